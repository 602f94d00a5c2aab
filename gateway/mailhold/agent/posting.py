"""Adds to an agent's boxes: a note to its inbox, or a draft through the guard."""

from collections.abc import Sequence
from dataclasses import replace

from mailhold.agent.boxes import Boxes
from mailhold.agent.drafting import Drafting
from mailhold.agent.items import Item
from mailhold.agent.view import View
from mailhold.errors import Refused, TooLarge
from mailhold.message.compose import Letter
from mailhold.message.model import Attachment, File
from mailhold.message.safe import PAGE_CHARACTERS
from mailhold.outbound.draft import Draft
from mailhold.store import memos
from mailhold.store.agents import Rights
from mailhold.store.memos import Memo


class TakesNoReply(Refused):
    """The note was posted with replies forbidden."""


class Posting:
    def __init__(self, view: View, boxes: Boxes, drafting: Drafting) -> None:
        self._view = view
        self._store = view.store
        self._boxes = boxes
        self._drafting = drafting

    async def send(self, letter: Letter) -> Item:
        return await self._boxes.peek((await self._drafting.write(letter)).id)

    async def reply(self, ref: str, letter: Letter) -> Item:
        """A reply to a note is a mail to the account's own address."""
        self._view.require(Rights.DRAFT)
        parent, account = await self._store.read(self._boxes.find, ref), self._view.account()
        if isinstance(parent, Draft):
            raise Refused("That is a draft that has not been sent. Reply to a mail.")
        if isinstance(parent, Memo):
            if not parent.takes_replies:
                raise TakesNoReply("That note was posted with reply_policy `none`.")
            subject = f"Re: {parent.subject.removeprefix('Re: ')}"
            draft = await self._drafting.write(replace(letter, to=account.address, subject=subject))
            await self._store.write(memos.note_reply, parent.ref, draft.id)
        else:
            draft = await self._drafting.write(letter, parent=parent.ref, account=account.name)
        return await self._boxes.peek(draft.id)

    async def note(
        self, subject: str, text: str, files: Sequence[File], takes_replies: bool
    ) -> Item:
        """Of its files, only the names and sizes are kept."""
        self._view.require(Rights.DRAFT)
        if len(subject) + len(text) > PAGE_CHARACTERS:
            raise TooLarge(f"A note has at most {PAGE_CHARACTERS:,} characters. Shorten it.")
        listed = [Attachment(file.name, len(file.content), file.media_type) for file in files]
        name = self._view.grant.name
        ref = await self._store.write(memos.add, name, subject, text, listed, takes_replies)
        return await self._boxes.peek(ref)
