"""Approval in a chat, whichever service carries it.

A channel provides what `channel.py` describes, and the runner does the rest. For each room, the
backlog follows the store and knows what the room is owed, the board posts that, and the desk turns
what people do there into decisions.
"""
