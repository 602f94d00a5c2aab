"""The preferences job: three like corrections make a line on the preferences page.

It uses no model, and changes no obligation.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from mailhold import clock, jobs
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.followups.memory.observed import add_observed, log_run
from mailhold.followups.obligations.collecting import SCOPE, apply_retention, own_addresses
from mailhold.outbound.warnings.domains import PROVIDERS
from mailhold.spans import counted
from mailhold.store import Store, Tx, facts
from mailhold.store.obligations import rows
from mailhold.store.obligations.items import SLACK
from mailhold.store.obligations.rows import Row

A_PATTERN = 3
_LEARNED_TO = "learned-to"
_IGNORED = "ignored"
_ADVICE = {
    _IGNORED: "Skip them unless they are plainly urgent.",
    "pinned high": "Rank them first.",
    "pinned medium": "Rank them in the middle.",
    "pinned low": "Rank them last.",
}
# The page speaks for the owner, and a stranger chooses their own address.
_PLAIN_SENDER = re.compile(r"[\w.+=-]{1,64}(@[\w.-]{1,80})?")


@dataclass(frozen=True, slots=True)
class Learned:
    corrections: int
    patterns: list[str]


async def learn(settings: Settings, store: Store) -> Learned:
    async with jobs.alone(store, "preferences"):
        corrected, last_id = await store.read(_standing_corrections)
        findings = _patterns(corrected, settings)
        # The page first: after a crash the same lines are written again, and none is lost.
        await asyncio.to_thread(_write_down, settings, len(corrected), findings)
        await store.write(facts.put, SCOPE, {_LEARNED_TO: last_id})
        await store.write_when_quiet(apply_retention, settings)
    return Learned(len(corrected), [f"{group}: {what}" for group, what in findings.items()])


def _standing_corrections(tx: Tx) -> tuple[list[tuple[Row, str]], int]:
    """Each row once, and none that the owner took back."""
    last_id = facts.get(tx, SCOPE, _LEARNED_TO) or 0
    ignored: dict[str, str | None] = {}
    pinned: dict[str, str | None] = {}
    for event in rows.corrections_after(tx, last_id):
        last_id = event.id
        if event.type in (_IGNORED, "restored"):
            ignored[event.obligation_id] = _IGNORED if event.type == _IGNORED else None
        elif event.type == "priority_override":
            tier = event.after["manual_priority"]
            pinned[event.obligation_id] = tier and f"pinned {tier}"
    deeds = {name: deed for name, deed in (*pinned.items(), *ignored.items()) if deed}
    return [(row, deeds[row.id]) for row in rows.named(tx, deeds)], last_id


def _patterns(corrected: list[tuple[Row, str]], settings: Settings) -> dict[str, str]:
    """A correction counts for its narrowest pattern only: one sender says nothing of all mail."""
    too_wide = PROVIDERS | {address.rpartition("@")[2] for address in own_addresses(settings)}

    def by_sender(row: Row) -> str | None:
        what = "Slack messages" if row.source == SLACK else "Mails"
        return f"{what} from `{row.sender_key}`" if _is_plain(row) else None

    def by_domain(row: Row) -> str | None:
        domain = row.sender_key.partition("@")[2]
        is_telling = domain and _is_plain(row) and domain not in too_wide
        return f"Mails from anyone at `{domain}`" if is_telling else None

    def by_kind(row: Row) -> str | None:
        what = "Slack messages" if row.source == SLACK else "Mails"
        return (
            row.kind and f"{what} that ask for {'an' if row.kind == 'action' else 'a'} {row.kind}"
        )

    findings: dict[str, str] = {}
    group_of: Callable[[Row], str | None]
    for group_of in (by_sender, by_domain, by_kind):
        groups = defaultdict(list)
        for row, deed in corrected:
            groups[group_of(row), deed].append(row.id)
        for (group, deed), ids in sorted(groups.items(), key=lambda each: len(each[1])):
            if group and len(ids) >= A_PATTERN:
                advice = _ADVICE[deed]
                if group_of is by_kind and deed == _IGNORED:
                    # A skip is final, and this group is half of all that comes.
                    advice = "Rank them lower."
                findings[group] = f"{deed} {len(ids)} times. {advice}"
                corrected = [each for each in corrected if each[0].id not in ids]
    return findings


def _is_plain(row: Row) -> bool:
    return _PLAIN_SENDER.fullmatch(row.sender_key) is not None


def _write_down(settings: Settings, corrections: int, findings: dict[str, str]) -> None:
    now = clock.now().astimezone(settings.zone)
    what = f"{counted(corrections, 'correction')}, {counted(len(findings), 'pattern')}"
    try:
        if findings:
            add_observed(settings.home, now.date(), findings)
        log_run(settings.home, now, what)
    except OSError as error:
        raise Refused(
            f"{error.filename} cannot be written: {error.strerror}. The corrections are kept for "
            "the next run."
        ) from None
