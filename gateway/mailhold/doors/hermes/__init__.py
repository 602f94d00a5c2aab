"""Hermes Agent: the plugin that runs inside it, and what we read and write in its home."""
