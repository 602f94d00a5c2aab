"""What only the owner may do to the list. Nothing on an agent's side imports this."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mailhold import clock
from mailhold.errors import NotFound, Refused
from mailhold.followups.obligations import tiers
from mailhold.followups.obligations.showing import plain
from mailhold.message.characters import one_line
from mailhold.store import Store, Tx
from mailhold.store.obligations import rows
from mailhold.store.obligations.rows import USER, Row, Status

_LONGEST_REASON = 500


@dataclass(frozen=True, slots=True)
class Corrections:
    """Each takes a row's id or its source id, and says whether anything changed.

    `by` is the person, as `str` gives them. A refusal is `Refused`, and an unknown id `NotFound`.
    """

    store: Store

    async def ignore(self, name: str, by: object, reason: str | None = None) -> bool:
        if reason and len(reason) > _LONGEST_REASON:
            raise Refused(f"A reason may have at most {_LONGEST_REASON} characters.")
        note = {"reason": one_line(reason)} if reason else {}
        return await self._make(name, by, "ignored", "status", Status.IGNORED, note)

    async def unignore(self, name: str, by: object) -> bool:
        return await self._make(name, by, "restored", "status", Status.OPEN)

    async def done(self, name: str, by: object) -> bool:
        return await self._make(name, by, "completed", "status", Status.DONE)

    async def priority(self, name: str, by: object, tier: str | None) -> bool:
        """Pins the row. None takes the pin away."""
        if tier not in (*tiers.TIERS, None):
            raise Refused(f"A priority is one of {', '.join(tiers.TIERS)}.")
        return await self._make(name, by, "priority_override", "manual_priority", tier)

    async def snooze(self, name: str, by: object, until: datetime | None) -> bool:
        """None wakes the row."""
        if until is not None and until <= clock.now():
            raise Refused("That time has passed. Give one in the future.")
        return await self._make(
            name, by, "snoozed" if until else "unsnoozed", "snoozed_until", until
        )

    async def _make(
        self,
        name: str,
        by: object,
        event: str,
        column: str,
        value: object,
        note: dict[str, str] | None = None,
    ) -> bool:
        return await self.store.write(_correct, name, str(by), event, column, value, note or {})


def find(tx: Tx, name: str) -> Row:
    for row in rows.named(tx, [name] if name.isprintable() else []):
        return row
    raise NotFound(f"There is no obligation {name[:80]!r}. `mailhold obligations list` shows them.")


def _correct(
    tx: Tx, name: str, by: str, event: str, column: str, value: object, note: dict[str, str]
) -> bool:
    row = find(tx, name)
    if row.status == Status.DONE and event != "completed":
        raise Refused(f"The obligation {row.id} is done, and cannot be changed any more.")
    if row.status == Status.IGNORED and column != "status":
        raise Refused(f"The obligation {row.id} is ignored. Unignore it first.")
    before = None if column == "snoozed_until" and not row.is_snoozed else getattr(row, column)
    if before == value:
        return False
    changes: dict[str, Any] = {column: value}
    if column == "status":
        changes |= {"global_rank": None, "snoozed_until": None}
    if event == "snoozed":
        changes["snooze_count"] = row.snooze_count + 1
    rows.change(tx, row, **changes)
    was = {column: plain(before), "priority": row.priority}
    rows.record(tx, row.id, event, (USER, by), was, {column: plain(value), **note})
    tiers.rank_again(tx, by, accounted_for=[row.id])
    return True
