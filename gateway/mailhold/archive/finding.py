"""One page of a search, newest first, for a person or within an agent's scope."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mailhold import clock
from mailhold.archive.query import parse_query
from mailhold.archive.recheck import Candidate, widened
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.message.criteria import Criterion, Tagged, all_of, any_of
from mailhold.message.safe import SafePreview
from mailhold.message.terms import tag
from mailhold.store import Tx, hits
from mailhold.store.messages import StoredMail

# With a scope, one call looks at between this many candidates and twice as many.
CANDIDATES = 300
_LARGEST_BATCH = 500


@dataclass(frozen=True, slots=True)
class Hits:
    mails: Sequence[StoredMail]
    # By ref, of each of them.
    previews: Mapping[str, SafePreview]
    # The words and phrases that were asked for, as typed, for snippets and highlighting.
    words: tuple[str, ...]
    # The `before` of the next page. With a scope, even an empty page can have one.
    next: int | None
    # Sentences for whoever asked, on parts of the query that were not understood.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Scope:
    """The mail that an agent may find. It is found by what the safe read shows of it."""

    accounts: Sequence[str]
    # Given candidates, returns those that the agent may read.
    keep: Callable[[Tx, Sequence[StoredMail]], list[StoredMail]] | None = None
    # Without it, no word of a body counts.
    sees_text: bool = True


def find(
    tx: Tx,
    settings: Settings,
    query: str,
    limit: int,
    before: int | None = None,
    scope: Scope | None = None,
) -> Hits:
    """An empty query lists all mail. Of a mail in several accounts, the first copy is the hit."""
    if limit < 1:
        raise Refused(f"A search's limit must be at least 1, not {limit}.")
    own = [each.address for account in settings.accounts for each in account.identities]
    asked = parse_query(query, clock.now().astimezone(settings.zone), own)
    start = hits.END if before is None else max(0, min(before, hits.END))
    search = _Search(tx, settings, asked.wanted, asked.words, scope)
    mails, following = search.page(limit, start)
    previews = {mail.ref: search.candidate(mail).preview for mail in mails}
    return Hits(mails, previews, asked.words, following, asked.notes)


class _Search:
    def __init__(
        self,
        tx: Tx,
        settings: Settings,
        wanted: Criterion,
        words: Sequence[str],
        scope: Scope | None,
    ) -> None:
        self._words = words
        self._accepted_by_ref: dict[str, Candidate] = {}
        self._tx, self._settings, self._wanted, self._scope = tx, settings, wanted, scope
        names = scope.accounts if scope else [account.name for account in settings.accounts]
        self._accounts = names
        self._in_accounts = any_of(*(Tagged(tag("account", name)) for name in names))
        self._candidates = all_of(widened(wanted), self._in_accounts) if scope else wanted

    def candidate(self, mail: StoredMail) -> Candidate:
        sees_text = self._scope is None or self._scope.sees_text
        return self._accepted_by_ref.get(mail.ref) or Candidate(
            self._tx, self._settings, mail, self._words, sees_text=sees_text
        )

    def page(self, limit: int, before: int) -> tuple[list[StoredMail], int | None]:
        # Candidates include mail that the agent may not see. Were the bound fixed, a query tuned to
        # just reach it would tell whether one more mail is a candidate.
        room = CANDIDATES + secrets.randbelow(CANDIDATES) if self._scope else hits.END
        found: dict[str, StoredMail] = {}
        at, size = before, limit + 1
        while room:
            size = min(size, room, _LARGEST_BATCH)
            positions = hits.positions(self._tx, self._candidates, size, at)
            for mail in self._unseen(self._accepted(positions), before):
                found.setdefault(mail.identity, mail)
            mails = list(found.values())
            if len(mails) > limit:
                return mails[:limit], mails[limit - 1].position
            if len(positions) < size:
                return mails, None
            at, size, room = positions[-1], 2 * size, room - size
        # For the same reason the next page does not start at the last candidate, but at a point
        # that was surely passed and that hidden text has no bearing on.
        passed = hits.positions(self._tx, self._in_accounts, CANDIDATES, before)[-1]
        return mails, min([passed, *(mail.position for mail in mails)])

    def _accepted(self, positions: Sequence[int]) -> list[StoredMail]:
        mails = hits.mails_at(self._tx, positions)
        if self._scope is None:
            return mails
        mails = [mail for mail in mails if mail.account in self._scope.accounts]
        if self._scope.keep and mails:
            kept = {mail.ref for mail in self._scope.keep(self._tx, mails)}
            mails = [mail for mail in mails if mail.ref in kept]
        for mail in mails:
            if (candidate := self.candidate(mail)).meets(self._wanted):
                self._accepted_by_ref[mail.ref] = candidate
        return [mail for mail in mails if mail.ref in self._accepted_by_ref]

    def _unseen(self, mails: list[StoredMail], before: int) -> list[StoredMail]:
        """Without those of which an earlier page had another account's copy."""
        if before == hits.END:
            return mails
        copies = hits.copies_since(self._tx, mails, self._accounts, before)
        met = [at for at in copies if hits.positions(self._tx, self._candidates, 1, at + 1, at)]
        shown = {mail.identity for mail in self._accepted(met)}
        return [mail for mail in mails if mail.identity not in shown]
