"""Turns what an agent wants to send into a frozen, stored draft. Nothing here can send."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

import structlog

from mailhold import clock
from mailhold.config import Account, Settings
from mailhold.errors import NotFound, Refused
from mailhold.message.compose import Letter, compose
from mailhold.message.model import FrozenMail
from mailhold.message.parse import parse_headers
from mailhold.message.readymade import freeze_mime
from mailhold.message.wire import marked_automatic
from mailhold.outbound import limits, restored
from mailhold.outbound.draft import Authority, Caution, Draft, Route
from mailhold.outbound.editing import revised
from mailhold.outbound.proposal import Proposal, Revision
from mailhold.outbound.states import State, Step
from mailhold.outbound.warnings import warnings_for
from mailhold.store import Store, Tx, claims, drafts, errands, events, messages, proposals, remarks
from mailhold.store.events import EventKind
from mailhold.store.messages import StoredMail

log = structlog.get_logger()

MOST_LIVE_ANSWERS = 5
# Two robots can answer each other without marking their mail, from ever new addresses.
MOST_LIVE_IN_THREAD_PER_HOUR = 10


@dataclass(frozen=True, slots=True)
class _Frozen:
    proposal: Proposal
    account: Account
    parent: StoredMail | None
    mail: FrozenMail
    is_forward: bool
    warnings: list[Caution]

    @property
    def parent_ref(self) -> str | None:
        return self.parent.ref if self.parent else None


class Gate:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store

    async def hold(self, proposal: Proposal) -> Draft:
        return await self._accept(proposal, live=False)

    async def approve_as_live(self, proposal: Proposal) -> Draft:
        """Store the mail as approved by live mode, or as held where that mode's rules say so."""
        return await self._accept(proposal, live=True)

    async def _accept(self, proposal: Proposal, *, live: bool) -> Draft:
        proposal.check()
        if isinstance(proposal.mail, Revision):
            frozen = await asyncio.to_thread(self._freeze_revision, proposal, proposal.mail)
            draft, is_new = await self._store.write(self._revise, frozen, proposal.mail.draft_id)
        else:
            limits.check_before_composing(proposal.mail, self._settings)
            frozen = await asyncio.to_thread(self._freeze, proposal, proposal.mail)
            draft, is_new = await self._store.write_together(self._add_once, frozen, live)
        if is_new and draft.state is State.HELD:
            log.info(
                "mail held",
                draft=draft.id,
                ref=draft.parent_ref,
                account=draft.account,
                agent=draft.agent,
                recipients=len(draft.recipients),
            )
        return draft

    def _freeze(self, proposal: Proposal, written: Letter | bytes) -> _Frozen:
        parent = self._parent_of(proposal)
        account = self._settings.account(parent.account if parent else proposal.account)
        now = clock.now().astimezone(self._settings.zone)
        if isinstance(written, Letter):
            mail = compose(
                written,
                account.identities,
                parent=parent.message if parent else None,
                parent_is_ours=parent is not None and self._store.read_now(_is_ours, parent),
                now=now,
            )
        else:
            mail = freeze_mime(written, account.identities, recipients=proposal.recipients, now=now)
        limits.check(mail, self._settings, account)
        is_forward = isinstance(written, Letter) and written.forwards
        return self._judged(proposal, account, parent, mail, is_forward)

    def _freeze_revision(self, proposal: Proposal, revision: Revision) -> _Frozen:
        def read(tx: Tx) -> tuple[Draft, bytes, StoredMail | None]:
            old = drafts.get(tx, revision.draft_id)
            parent = messages.get(tx, old.parent_ref) if old.parent_ref else None
            return old, drafts.raw(tx, old.id), parent

        old, raw, parent = self._store.read_now(read)
        mail = revised(self._settings, old, raw, revision.edit)
        account = self._settings.account(old.account)
        return self._judged(proposal, account, parent, mail, old.is_forward)

    def _judged(
        self,
        proposal: Proposal,
        account: Account,
        parent: StoredMail | None,
        mail: FrozenMail,
        is_forward: bool,
    ) -> _Frozen:
        warnings = self._store.read_now(
            warnings_for,
            self._settings,
            mail,
            account=account.name,
            parent=parent,
            is_forward=is_forward,
        )
        return _Frozen(proposal, account, parent, mail, is_forward, warnings)

    def _revise(self, tx: Tx, frozen: _Frozen, draft_id: str) -> tuple[Draft, bool]:
        outcome = self._supersede(tx, frozen, draft_id)
        _acknowledge(tx, frozen.proposal)
        return outcome

    def _supersede(self, tx: Tx, frozen: _Frozen, draft_id: str) -> tuple[Draft, bool]:
        """In live mode too the result is held, since what it replaces was held for a reason."""
        old, by = drafts.get(tx, draft_id), f"agent:{frozen.proposal.agent}"
        if old.superseded_by and old.decided_by == by:
            successor = drafts.get(tx, old.superseded_by)
            if successor.fingerprint == frozen.mail.fingerprint:
                return successor, False
        if old.state is not State.HELD:
            raise Refused(drafts.why_not(old))
        if _answers_an_ended_request(tx, frozen.proposal, old):
            raise Refused(
                f"That request for changes to draft {old.id} is over, or a newer one has taken "
                "its place. Leave the draft as it is for now."
            )
        if old.comment:
            if old.fingerprint == frozen.mail.fingerprint:
                why, note = "It gave the same text again.", frozen.proposal.note
                return remarks.decline(tx, old, why, note), False
        elif old.supersedes and drafts.get(tx, old.supersedes).decided_by != by:
            raise Refused(f"A person has edited draft {old.id}, so it is theirs to change now.")
        new = self._store_draft(
            tx,
            frozen,
            frozen.mail,
            thread_ref=old.thread_ref,
            supersedes=old.id,
            reason=remarks.reason_to_hold(old),
        )
        decision: dict[str, Any] = {"decided_by": by, "decided_at": clock.now()}
        drafts.move(tx, old, Step.SUPERSEDE, by, superseded_by=new.id, **decision)
        return new, True

    def _parent_of(self, proposal: Proposal) -> StoredMail | None:
        if proposal.reply_to is not None:
            if parent := self._find(proposal.reply_to, proposal):
                return parent
            raise NotFound(
                f"There is no stored mail {proposal.reply_to[:200]!r} to reply to. "
                "Give the ref or Message-ID of a mail that was received or sent."
            )
        if isinstance(proposal.mail, bytes) and proposal.finds_parent:
            claimed = parse_headers(proposal.mail).in_reply_to
            return self._find(claimed[0], proposal) if claimed else None
        return None

    def _find(self, name: str, proposal: Proposal) -> StoredMail | None:
        during = proposal.during
        if proposal.account is not None:
            accounts = [self._settings.account(proposal.account).name]
        else:
            accounts = [account.name for account in self._settings.accounts]
        # Several mails can share a Message-ID. The one in hand is the one that is meant.
        mail = during.mail if during else None
        if during and during.remark and (parent_ref := during.remark.draft.parent_ref):
            mail = self._store.read_now(messages.get, parent_ref)
        if mail and mail.account in accounts and name in (mail.ref, mail.message.message_id):
            return mail
        return self._store.read_now(messages.find, name, accounts) if name.isprintable() else None

    def _add_once(self, tx: Tx, frozen: _Frozen, live: bool) -> tuple[Draft, bool]:
        proposal = frozen.proposal
        repeat = self._repeat_of(tx, frozen)
        if repeat:
            outcome = repeat, False
        elif old := _written_anew(tx, frozen):
            outcome = self._supersede(tx, frozen, old.id)
        else:
            outcome = self._add(tx, frozen, live), True
        if proposal.idempotency_key and not repeat:
            proposals.remember_key(tx, proposal.agent, proposal.idempotency_key, outcome[0].id)
        _acknowledge(tx, proposal)
        return outcome

    def _repeat_of(self, tx: Tx, frozen: _Frozen) -> Draft | None:
        proposal, key = frozen.proposal, frozen.proposal.idempotency_key
        content = (
            frozen.account.name,
            frozen.parent_ref,
            frozen.mail.fingerprint,
        )
        if key and (keyed := proposals.with_key(tx, proposal.agent, key)):
            if (keyed.account, keyed.parent_ref, keyed.fingerprint) != content:
                raise Refused(
                    f"That idempotency key was used for draft {keyed.id}, which says something "
                    "else. Use a new key for a new mail."
                )
            return keyed
        if key and frozen.parent is None:
            return None
        event_id = proposal.during.event_id if proposal.during else None
        same = proposals.with_content(tx, proposal.agent, *content, event_id)
        if key and same:
            proposals.remember_key(tx, proposal.agent, key, same.id)
        return same

    def _add(self, tx: Tx, frozen: _Frozen, live: bool) -> Draft:
        proposal, parent, mail = frozen.proposal, frozen.parent, frozen.mail
        reason = self._reason_to_hold(tx, frozen) if live else _second_answer(tx, proposal)
        reason = restored.reason_to_hold(tx, proposal, parent) or reason
        goes_live = live and reason is None
        if goes_live:
            mail = replace(mail, raw=marked_automatic(mail.raw, reply=parent is not None))
        else:
            limits.check_room(proposals.count_held(tx, proposal.agent), self._settings)
        draft = self._store_draft(
            tx,
            frozen,
            mail,
            thread_ref=parent.thread_ref if parent else None,
            reason=reason,
        )
        if not goes_live:
            return draft
        now, mode = clock.now(), Authority.LIVE_MODE
        return drafts.move(
            tx,
            draft,
            Step.APPROVE,
            mode,
            decided_by=mode,
            authority=mode,
            route=Route.SMTP,
            decided_at=now,
            release_at=now,
            went_live_at=now,
        )

    def _store_draft(self, tx: Tx, frozen: _Frozen, mail: FrozenMail, **columns: Any) -> Draft:
        proposal = frozen.proposal
        return drafts.add(
            tx,
            mail,
            account=frozen.account.name,
            agent=proposal.agent,
            by=f"agent:{proposal.agent}",
            parent_ref=frozen.parent_ref,
            warnings=frozen.warnings,
            is_forward=frozen.is_forward,
            is_composed=not isinstance(proposal.mail, bytes),
            event_id=proposal.during.event_id if proposal.during else None,
            event_attempt=proposal.during.attempt if proposal.during else None,
            note=proposal.note,
            **columns,
        )

    def _reason_to_hold(self, tx: Tx, frozen: _Frozen) -> str | None:
        policy, parent = claims.policy(tx, self._settings), frozen.parent
        if policy.holding:
            return "This home has been started with the switch on since this agent started."
        if _was_asked_for(tx, frozen):
            return "A reviewer asked for a draft, so it is theirs to approve."
        if _follows_feedback(tx, frozen.proposal):
            return "The agent wrote it while it was handling a reviewer's feedback."
        if strangers := policy.off_allowlist(frozen.mail.recipients):
            return f"Not in live.allowed_recipients: {', '.join(strangers)}."
        cap = self._settings.email.live.max_per_hour
        if proposals.count_live_this_hour(tx) >= cap:
            return f"Live mode has sent its {cap} mails for this hour (live.max_per_hour)."
        if reason := _second_answer(tx, frozen.proposal):
            return reason
        if parent is None:
            return None
        if proposals.count_answers(tx, parent.ref) >= MOST_LIVE_ANSWERS:
            return f"That mail has had {MOST_LIVE_ANSWERS} answers already."
        if proposals.count_live_this_hour(tx, parent.thread_ref) >= MOST_LIVE_IN_THREAD_PER_HOUR:
            return (
                f"This thread has had {MOST_LIVE_IN_THREAD_PER_HOUR} automatic answers within an "
                "hour, which looks like a loop."
            )
        return None


def _acknowledge(tx: Tx, proposal: Proposal) -> None:
    if proposal.acknowledges and proposal.during:
        events.acknowledge(tx, proposal.during.consumer, [proposal.during.event_id])


def _was_asked_for(tx: Tx, frozen: _Frozen) -> bool:
    agent, during = frozen.proposal.agent, frozen.proposal.during
    if frozen.parent and errands.was_asked_for(tx, frozen.parent.ref):
        return True
    if during:
        return during.errand is not None
    return errands.may_be_answered_by(tx, agent, frozen.mail.recipients)


def _follows_feedback(tx: Tx, proposal: Proposal) -> bool:
    if proposal.during:
        return proposal.during.remark is not None
    return events.has_remark_in_hand(tx, proposal.agent)


def _written_anew(tx: Tx, frozen: _Frozen) -> Draft | None:
    """The draft that this mail is a new wording of. Beside it, the two could both be sent."""
    proposal, parent_ref = frozen.proposal, frozen.parent_ref
    if proposal.during:
        asked = [proposal.request.draft] if proposal.request else []
    else:
        asked = remarks.answers_asked_about(tx, parent_ref) if parent_ref else []
    alike = (proposal.agent, frozen.account.name, parent_ref, frozen.is_forward)
    to = {address.lower() for address in frozen.mail.to}
    for old in asked:
        if (old.agent, old.account, old.parent_ref, old.is_forward) == alike and any(
            address.lower() in to for address in old.to
        ):
            return old
    return None


def _answers_an_ended_request(tx: Tx, proposal: Proposal, old: Draft) -> bool:
    during, request = proposal.during, proposal.request
    if during is None or request is None or request.draft.id != old.id:
        return False
    return not remarks.is_open(tx, during.event_id)


def _second_answer(tx: Tx, proposal: Proposal) -> str | None:
    during = proposal.during
    if during and proposals.answered_before(tx, proposal.agent, during.event_id, during.attempt):
        return "The agent was interrupted on this mail, and had already answered it."
    return None


def _is_ours(tx: Tx, mail: StoredMail) -> bool:
    """Mail both sent and received was written to the account, unless it is a copy of a draft."""
    if not (mail.is_sent and mail.is_received):
        return mail.is_sent
    if errands.was_asked_for(tx, mail.ref, EventKind.NUDGE):
        return True
    found = drafts.by_message_ids(tx, mail.account, [mail.message.message_id or ""])
    return any(draft.sent_ref == mail.ref for draft in found.values())
