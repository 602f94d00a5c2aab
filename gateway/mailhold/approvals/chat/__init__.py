"""Approval in a chat, whichever service carries it.

The backlog follows the store and knows what the chat is owed, the board posts that, and the desk
turns what people do there into decisions. A service supplies a `Chat` and calls the desk.
"""
