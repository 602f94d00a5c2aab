"""Each chat service as the people in it meet it. tests/channels runs against every one.

A channel's driver is the module of its name here. It defines a subclass of `Chat`, and
`open_chat(request)`, an async context manager that yields one.
"""
