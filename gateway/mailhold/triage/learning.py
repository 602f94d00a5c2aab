"""What the owner's corrections and habits suggest. It only ever proposes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from mailhold import clock
from mailhold.spans import counted
from mailhold.store import Tx
from mailhold.store.triage import inbox, ledger, news, proposals
from mailhold.store.triage.ledger import Entry, State
from mailhold.triage.patterns import comparable_address, read_address
from mailhold.triage.values import Action, Field, Rules, Stage

REPEATED = 3
FLAG_IS_OLD_AFTER = timedelta(days=7)
_REMEMBERED_FOR = timedelta(days=90)
_ASKS_ABOUT_A_FLAG_EVERY = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class Observation:
    sender: str
    action: Action
    pattern: str
    times: int

    @property
    def evidence(self) -> str:
        return f"{self.pattern}: {counted(self.times, 'mail')}."


def note_corrections(tx: Tx, account: str) -> None:
    ledger.mark(tx, [entry.ref for entry in inbox.came_back(tx, account)], State.CORRECTED)


def learn(tx: Tx, account: str, rules: Rules) -> None:
    note_corrections(tx, account)
    proposed = {(each.sender, each.action) for each in proposals.of_account(tx, account)}
    candidates = [
        seen
        for seen in observations(tx, account)
        if (seen.sender, seen.action) not in proposed and _would_be_a_new_rule(seen, rules)
    ]
    history = _by_sender(ledger.of_senders(tx, account, {seen.sender for seen in candidates}))
    for seen in candidates:
        if seen.action is Action.KEEP or not any(map(_mattered, history[seen.sender])):
            proposals.add(tx, account, seen.sender, seen.action, seen.evidence)


def bring_up_old_flags(tx: Tx, account: str) -> None:
    now = clock.now()
    news.forget(tx, account, news.Kind.OLD_FLAG, now - _ASKS_ABOUT_A_FLAG_EVERY)
    old = [
        entry.ref
        for entry in inbox.needing_attention(tx, account)
        if entry.state is State.DONE
        and entry.changes_mailbox
        and entry.decided_at <= now - FLAG_IS_OLD_AFTER
    ]
    news.owe(tx, account, news.Kind.OLD_FLAG, old)


def observations(tx: Tx, account: str) -> list[Observation]:
    since = clock.now() - _REMEMBERED_FOR
    advised = ledger.advised_away(tx, account, since)
    sources = [
        (Action.KEEP, "You brought it back", ledger.in_state(tx, account, State.CORRECTED)),
        (Action.ARCHIVE, "You archived it unread", inbox.archived_unread(tx, account, since)),
        *(
            (act, f"A model would {act} it", [e for e in advised if e.decision.unheeded is act])
            for act in (Action.ARCHIVE, Action.QUARANTINE)
        ),
    ]
    return [
        Observation(sender, action, pattern, len(theirs))
        for action, pattern, entries in sources
        for sender, theirs in _by_sender(entries).items()
        if sender
    ]


def _would_be_a_new_rule(seen: Observation, rules: Rules) -> bool:
    address = comparable_address(seen.sender)
    if read_address(seen.sender) != (Field.SENDER, address) or rules.keep.for_address(address):
        return False
    if seen.action is Action.KEEP:
        return True
    has_rule = rules.flag.for_address(address) or rules.filters.for_address(address)
    return seen.times >= REPEATED and not has_rule


def _mattered(entry: Entry) -> bool:
    """One such mail is enough for its sender's mail not to be all clutter."""
    decision = entry.decision
    return (
        entry.was_flagged
        or entry.state in (State.CORRECTED, State.UNDONE)
        or Action.FLAG in (decision.action, decision.unheeded)
        or decision.stage in (Stage.KEEP_RULE, Stage.FLAG_RULE, Stage.SAFEGUARD)
        or (decision.stage is Stage.MODEL and not (decision.unheeded or decision.failure))
    )


def _by_sender(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.sender].append(entry)
    return grouped
