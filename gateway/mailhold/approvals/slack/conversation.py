"""One channel, or one person's chat with the app: posts, edits and files."""

import asyncio

from mailhold import tasks
from mailhold.approvals.chat.channel import ChatError, Post
from mailhold.approvals.slack import blocks
from mailhold.approvals.slack.api import Api, field, shut_out, translated
from mailhold.message.model import File
from mailhold.spans import Text

# About 20 s in all.
_SHARING_LOOKS = 14


class Conversation:
    limits = blocks.LIMITS

    def __init__(self, api: Api, place: str) -> None:
        self._api = api
        self._web = api.web
        self._place = place
        # By its key, the file that Slack has and has yet to show. Another try only waits for it.
        self._awaited: dict[str | None, str] = {}

    async def name(self) -> str:
        with translated(self._place):
            channel = (await self._web.conversations_info(channel=self._place))["channel"]
            if channel.get("is_archived"):
                raise shut_out(self._place, "is_archived")
            if channel.get("is_im"):
                return f"with {channel['user']}"
            if not channel.get("is_member"):
                raise shut_out(self._place, "not_in_channel")
            return f"#{channel['name']}"

    async def post(self, post: Post, key: str | None = None) -> str:
        """Never in a thread, where a question or a failure would go unseen."""
        with translated(self._place):
            posted = await self._web.chat_postMessage(
                channel=self._place,
                parse="none",
                mrkdwn=False,
                unfurl_links=False,
                unfurl_media=False,
                **blocks.message(post),
            )
            return field(posted, "ts")

    async def edit(self, message: str, post: Post) -> None:
        with translated(self._place):
            await self._web.chat_update(
                channel=self._place, ts=message, parse="none", **blocks.message(post)
            )

    async def upload(self, file: File, caption: Text, key: str | None = None) -> None:
        """Slack shows a file only after a scan, and the card's buttons must not overtake it."""
        with translated(self._place):
            if key is None or key not in self._awaited:
                self._awaited = {key: await self._hand_over(file, caption)}
            for look in range(1, _SHARING_LOOKS + 1):
                if await self._is_shared(self._awaited[key]):
                    self._awaited = {}
                    return
                await asyncio.sleep(tasks.backoff(look, 16) / 8)
        raise ChatError("Slack took a file, but does not show it in the channel.")

    async def _hand_over(self, file: File, caption: Text) -> str:
        slot = await self._web.files_getUploadURLExternal(
            filename=file.name, length=len(file.content)
        )
        await self._api.send_bytes(field(slot, "upload_url"), file.content)
        await self._web.files_completeUploadExternal(
            files=[{"id": field(slot, "file_id"), "title": blocks.unlinked(file.name)}],
            channel_id=self._place,
            blocks=[blocks.rich_text(caption)],
        )
        return field(slot, "file_id")

    async def _is_shared(self, file_id: str) -> bool:
        shares = (await self._web.files_info(file=file_id))["file"].get("shares") or {}
        return any(self._place in places for places in shares.values())
