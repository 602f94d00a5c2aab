"""Posts the store's notices that are for this room, in order and a page at a time."""

from mailhold.approvals.chat import prompts
from mailhold.approvals.chat.channel import Chat, Host, Post, Unfit
from mailhold.approvals.chat.ledger import Ledger, Topic, fingerprint
from mailhold.approvals.chat.scope import Scope
from mailhold.reviewer import TEST_CARD, Notice, Reviewer
from mailhold.spans import paginate


class Outbox:
    def __init__(
        self, reviewer: Reviewer, scope: Scope, chat: Chat, ledger: Ledger, host: Host
    ) -> None:
        self._reviewer = reviewer
        self._scope = scope
        self._chat = chat
        self._ledger = ledger
        self._host = host
        # The last notice that is dealt with, and how many pages of the next one are.
        self._done = self._pages = 0
        self.next: Notice | None = None

    async def open(self) -> None:
        self._done, self._pages = await self._ledger.get("notices") or (0, 0)

    async def catch_up(self) -> None:
        while self.next is None and (found := await self._reviewer.notices(self._done)):
            self.next = next(filter(self._is_ours, found), None)
            if self.next is None:
                self._done, self._pages = found[-1].id, 0

    async def post_next_page(self) -> None:
        notice = self.next
        assert notice is not None
        posts, page = self._posts(notice), self._pages
        try:
            if page < len(posts):
                message = await self._chat.post(posts[page], fingerprint((notice, page)))
                if posts[page].buttons:
                    await self._ledger.set_topic(message, Topic(None))
        except Unfit as error:
            await self._host.mention(f"Part of the notice {notice.key} was left out. {error}")
        self._pages += 1
        if self._pages >= len(posts):
            self._done, self._pages, self.next = notice.id, 0, None
        await self._ledger.put({"notices": [self._done, self._pages]})

    def _is_ours(self, notice: Notice) -> bool:
        return notice.key.startswith(TEST_CARD) or self._scope.covers(notice.account)

    def _posts(self, notice: Notice) -> list[Post]:
        if notice.key.startswith(TEST_CARD):
            return [prompts.test_card()]
        limits = self._chat.limits
        pages = paginate(notice.text, limits.text_units, limits.styled_spans)
        filled = (page for page in pages if any(span.text.strip() for span in page))
        return [Post(page, silent=number > 0) for number, page in enumerate(filled)]
