"""What is open, within a token's reach, and the judging of obligations. No correction is here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from mailhold.agent.drafting import as_safe_read
from mailhold.agent.reading import MOST_OF_A_THREAD
from mailhold.agent.view import View
from mailhold.archive.finding import Scope
from mailhold.errors import Forbidden, Refused
from mailhold.followups import dossiers, loops, obligations
from mailhold.followups.agenda import agenda_of
from mailhold.followups.dossiers import Dossier
from mailhold.followups.dossiers.open_items import MOST_FOR_AGENTS
from mailhold.followups.items import Freshness, Loop, LoopKind
from mailhold.followups.obligations import Judge, Pass
from mailhold.store import Tx, messages, reach
from mailhold.store.agents import Rights
from mailhold.store.messages import StoredMail

MOST_LISTED = MOST_FOR_AGENTS
_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class OpenLoops:
    loops: list[Loop]
    has_more: bool
    freshness: Freshness


class Followups:
    def __init__(self, view: View) -> None:
        self._view = view
        self._settings = view.settings
        self._store = view.store

    async def loops(
        self, kind: LoopKind | None = None, limit: int = 50, offset: int = 0
    ) -> OpenLoops:
        """Oldest first. Refused when none of the token's accounts is up to date."""
        await loops.catch_up(self._settings, self._store)
        return await self._store.read(self._loops, kind, limit, offset)

    async def dossier(self, name: str, limit: int = 20) -> Dossier:
        await loops.catch_up(self._settings, self._store)
        return await self._store.read(self._dossier, name, limit)

    async def take_slice(self, pass_: Pass, limit: int | None = None) -> dict[str, Any]:
        judge = self._judge()
        return await obligations.take_slice(self._settings, self._store, judge, pass_, limit)

    async def apply(self, envelope: bytes) -> dict[str, int]:
        judge = self._judge()
        parsed = obligations.parse_envelope(envelope)
        return await obligations.apply_envelope(self._settings, self._store, judge, parsed)

    def _judge(self) -> Judge:
        if not self._view.grant.judges:
            raise Forbidden(
                "This token may not judge obligations, which shows every account's mail, Slack "
                "and the owner's memory. It would need --judge."
            )
        if not self._sees_obligations:
            raise Forbidden(
                "Judging shows every account's mail, and this token does not reach all of it. It "
                "would need --whole-mailbox, and --account for each account."
            )
        self._view.require(Rights.READ)
        return Judge(f"agent:{self._view.grant.name}")

    @property
    def _sees_obligations(self) -> bool:
        """Checked each time, since an account may be newer than the token."""
        grant = self._view.grant
        return grant.judges and grant.reaches_all_of([it.name for it in self._settings.accounts])

    def _loops(self, tx: Tx, kind: LoopKind | None, limit: int, offset: int) -> OpenLoops:
        if (freshness := self._freshness(tx)).is_unusable:
            raise Refused(
                " ".join([*freshness.problems, "There is no telling what is open. Tell the owner."])
            )
        wanted = [it for it in loops.open_loops(tx, self._settings) if kind in (None, it.kind)]
        found = list(islice(self._within_reach(tx, wanted), offset, offset + limit + 1))
        shown = self._all_shown(tx, found[:limit])
        return OpenLoops(shown, len(found) > limit, freshness)

    def _dossier(self, tx: Tx, name: str, limit: int) -> Dossier:
        view = self._view
        scope = Scope(view.account_names, view.keep, sees_text=view.allows(Rights.READ))
        dossier = dossiers.read_dossier(
            tx, self._settings, name, limit=limit, scope=scope, agent=view.grant.name
        )
        entries = (*dossier.agenda.owed, *dossier.agenda.awaited, *dossier.agenda.drafted)
        # A judge wrote its titles with all mail and the owner's memory in sight.
        ranked = [it for e in entries for it in e.obligations if self._sees_obligations]
        found = [it for entry in entries for it in entry.loops]
        drafts = [it for entry in entries for it in entry.drafts if view.allows(Rights.READ)]
        agenda = agenda_of(
            self._freshness(tx),
            ranked[:MOST_LISTED],
            self._all_shown(tx, list(self._within_reach(tx, found[:MOST_LISTED]))),
            map(as_safe_read, drafts[:MOST_LISTED]),
        )
        is_cut = max(len(ranked), len(found), len(drafts)) > MOST_LISTED
        return replace(dossier, agenda=agenda, has_more=dossier.has_more or is_cut)

    def _within_reach(self, tx: Tx, found: Sequence[Loop]) -> Iterator[tuple[Loop, StoredMail]]:
        accounts = self._view.account_names
        found = [loop for loop in found if loop.account in accounts]
        for start in range(0, len(found), _AT_ONCE):
            some = found[start : start + _AT_ONCE]
            mails = messages.by_refs(tx, {loop.ref for loop in some})
            kept = {mail.ref: mail for mail in self._view.keep(tx, list(mails.values()))}
            yield from ((loop, kept[loop.ref]) for loop in some if loop.ref in kept)

    def _all_shown(self, tx: Tx, found: Sequence[tuple[Loop, StoredMail]]) -> list[Loop]:
        older = [loop for loop, mail in found if loop.since < mail.received_at]
        firsts = reach.received_at(tx, {it.thread_ref for it in older}, {it.since for it in older})
        seen = {(mail.thread_ref, mail.received_at) for mail in self._view.keep(tx, firsts)}
        return [self._shown(tx, it, mail, (it.thread_ref, it.since) in seen) for it, mail in found]

    def _shown(self, tx: Tx, loop: Loop, mail: StoredMail, sees_first: bool) -> Loop:
        view = self._view
        if loop.since < mail.received_at and not sees_first:
            # The oldest unanswered mail may be one that this token does not reach.
            thread = messages.thread(tx, loop.thread_ref, MOST_OF_A_THREAD, view.account_names)
            times = (each.received_at for each in (mail, *view.keep(tx, thread)))
            loop = replace(loop, since=min(at for at in times if at >= loop.since))
        return loop if view.allows(Rights.READ) else replace(loop, quote=None, due=None)

    def _freshness(self, tx: Tx) -> Freshness:
        """In our own words, since a failure's are a server's."""
        each = {
            account.name: loops.freshness(
                tx, self._settings.model_copy(update={"accounts": (account,)})
            )
            for account in self._view.accounts
        }
        return Freshness(
            tuple(
                f"The account '{name}' is not up to date." for name in each if each[name].problems
            ),
            is_unusable=all(one.is_unusable for one in each.values()),
        )
