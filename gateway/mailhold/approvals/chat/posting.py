"""Posting from outside the service, which has no board to keep the pace."""

import asyncio

from mailhold.approvals.chat.channel import Busy, Chat, Post

_LONGEST_WAIT_SECONDS = 30


async def post_patiently(chat: Chat, post: Post) -> str:
    """Waits out one short rate limit."""
    try:
        return await chat.post(post)
    except Busy as error:
        if error.seconds > _LONGEST_WAIT_SECONDS:
            raise
        await asyncio.sleep(error.seconds)
    return await chat.post(post)
