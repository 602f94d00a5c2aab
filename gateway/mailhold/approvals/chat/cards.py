"""Posts a draft's card and keeps it true. Each call is one step of that."""

import asyncio
import contextlib
from dataclasses import dataclass

from mailhold.approvals.card import Action, Card, load_card
from mailhold.approvals.chat import notices, prompts
from mailhold.approvals.chat.backlog import Backlog
from mailhold.approvals.chat.channel import (
    Busy,
    Chat,
    ChatError,
    Disconnected,
    Gone,
    Host,
    Post,
    Unfit,
)
from mailhold.approvals.chat.layout import NO_UPLOAD, NOT_TAKEN, Layout, lay_out
from mailhold.approvals.chat.ledger import Ledger, PostedCard, fingerprint
from mailhold.approvals.web.links import base_url
from mailhold.outbound.states import State
from mailhold.reviewer import Reviewer

_UPLOAD_TRIES = 3


@dataclass(slots=True)
class _Posting:
    """A card on its way. It is in the ledger only once whole, so a crash means starting over."""

    card: Card
    layout: Layout
    done: int = 0
    failures: int = 0


class Cards:
    def __init__(
        self, reviewer: Reviewer, chat: Chat, ledger: Ledger, backlog: Backlog, host: Host
    ) -> None:
        self._reviewer = reviewer
        self._chat = chat
        self._ledger = ledger
        self._backlog = backlog
        self._host = host
        self._posting: _Posting | None = None
        # Held while buttons may be on show that the ledger does not have yet.
        self.drawing = asyncio.Lock()

    @property
    def unfinished(self) -> str | None:
        """The draft whose card is partly posted."""
        posting = self._posting
        return posting.card.draft.id if posting and posting.done else None

    async def post_next_piece(self, draft_id: str) -> None:
        # Another card's turn ends a stuck one's, which starts over later: parts never interleave.
        if self._posting is None or self._posting.card.draft.id != draft_id:
            card = await load_card(self._reviewer, draft_id)
            self._posting = _Posting(card, self._lay_out(card, None))
        posting = self._posting
        try:
            await self._post_piece(posting)
        except (Busy, Disconnected):
            raise
        except ChatError as error:
            posting.failures += 1
            is_upload = posting.done < len(posting.layout.uploads)
            if not (isinstance(error, Unfit) or (is_upload and posting.failures >= _UPLOAD_TRIES)):
                raise
            # If the fault is the service's and not this mail's, the short card fails as well.
            short = self._lay_out(posting.card, NO_UPLOAD if is_upload else NOT_TAKEN)
            await self._post_last(posting.card, short)
            await self._host.mention(f"Draft {draft_id} got only a short card. {error}")
        else:
            posting.done, posting.failures = posting.done + 1, 0

    async def redraw(self, draft_id: str) -> None:
        card, before = await load_card(self._reviewer, draft_id), await self._ledger.card(draft_id)
        if before is not None:
            async with self.drawing:
                await self._ledger.set_card(draft_id, await self._redrawn(card, before))
        await self._end_questions(card)
        await self._drawn(card)

    async def announce(self, draft_id: str) -> None:
        """An edited card makes no sound, so what needs a person gets a message of its own."""
        card, posted = await load_card(self._reviewer, draft_id), await self._ledger.card(draft_id)
        if posted and (news := notices.news_of(card.draft)):
            await self._chat.post(notices.announcement(card, posted.message))
            await self._ledger.set_told({draft_id: news})
        await self._backlog.note(card.draft)

    async def _post_piece(self, posting: _Posting) -> None:
        layout, page = posting.layout, posting.done - len(posting.layout.uploads)
        if page < 0:
            upload = layout.uploads[posting.done]
            await self._chat.upload(
                upload.file, upload.caption, _key(posting.card, (posting.done, upload.caption))
            )
        elif page < len(layout.pages) - 1:
            post = Post(layout.pages[page], silent=True)
            await self._chat.post(post, _key(posting.card, post))
        else:
            await self._post_last(posting.card, layout)

    async def _post_last(self, card: Card, layout: Layout) -> None:
        if (await self._reviewer.draft(card.draft.id)).revision != card.draft.revision:
            card = await load_card(self._reviewer, card.draft.id)
            # Today's buttons under yesterday's pages would approve past a warning that they lack.
            if self._lay_out(card, layout.cut_short).pages != layout.pages:
                self._posting = None
                return
        async with self.drawing:
            post = layout.last_post(card)
            message = await self._chat.post(post, _key(card, post))
            posted = _record(message, card, layout)
            await self._ledger.add_card(card.draft.id, posted, notices.news_of(card.draft))
        self._posting = None
        await self._drawn(card)

    async def _redrawn(self, card: Card, before: PostedCard) -> PostedCard | None:
        """None if the card is of no more use, and the draft counts as having none."""
        layout = self._lay_out(card, before.cut_short)
        after = _record(before.message, card, layout, before)
        # With a new warning, or laid out by another version, our last page would not fit the rest.
        is_outgrown = fingerprint(layout.pages) != before.body
        # Reactions stay on a message, and cannot be given twice.
        is_used_up = not self._chat.limits.has_buttons and card.draft.round != before.round
        if card.draft.state is State.HELD and (is_outgrown or is_used_up):
            with contextlib.suppress(Gone):
                await self._chat.edit(before.message, notices.replaced(card.draft.id))
            return None
        try:
            if after.drawn != before.drawn:
                await self._chat.edit(before.message, layout.last_post(card))
        except Gone:
            await self._host.mention(f"The card of draft {card.draft.id} had been deleted.")
            return None
        return after

    async def _end_questions(self, card: Card) -> None:
        draft, questions = card.draft, await self._ledger.questions(card.draft.id)
        for message, round in list(questions.items()):
            if (draft.state, draft.round) != (State.HELD, round):
                with contextlib.suppress(Gone):
                    await self._chat.edit(message, prompts.confirmation_over(draft.id))
                del questions[message]
                await self._ledger.set_questions(draft.id, questions)

    async def _drawn(self, card: Card) -> None:
        await self._backlog.note(card.draft)
        self._backlog.touch_ups.pop(card.draft.id, None)

    def _lay_out(self, card: Card, cut_short: str | None) -> Layout:
        url = f"{base_url(self._reviewer.settings)}/drafts/{card.draft.id}"
        return lay_out(card, self._chat.limits, url, cut_short)


def _record(
    message: str, card: Card, layout: Layout, before: PostedCard | None = None
) -> PostedCard:
    approvable = Action.APPROVE in layout.actions(card)
    if before and card.draft.state is not State.HELD:
        approvable = before.approvable
    return PostedCard(
        message=message,
        revision=card.draft.revision,
        round=card.draft.round,
        approvable=approvable,
        cut_short=layout.cut_short,
        body=before.body if before else fingerprint(layout.pages),
        drawn=fingerprint(layout.last_post(card)),
    )


def _key(card: Card, piece: object) -> str:
    return fingerprint((card.draft.id, card.draft.revision, piece))
