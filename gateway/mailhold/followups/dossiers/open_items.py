"""The part of the agenda that belongs in one dossier."""

from dataclasses import dataclass, replace
from itertools import islice

from mailhold.followups import agenda, loops, obligations
from mailhold.followups.agenda import Agenda
from mailhold.followups.dossiers import rules, topics
from mailhold.followups.dossiers.sight import Sight
from mailhold.followups.dossiers.topics import Topic
from mailhold.followups.items import Freshness, Loop, Obligation
from mailhold.outbound.draft import Draft
from mailhold.store import drafts

# An agent is shown no more loops than this. Its agenda may stop anywhere beyond that.
MOST_FOR_AGENTS = 200
_AT_ONCE = 60


@dataclass(frozen=True, slots=True)
class OpenItems:
    """Read once, for any number of dossiers."""

    freshness: Freshness
    ranked: list[Obligation]
    loops: list[Loop]
    drafts: list[Draft]


def read_open_items(sight: Sight, agent: str | None) -> OpenItems:
    tx, settings, scope = sight.tx, sight.settings, sight.scope
    ranked, found = obligations.open_obligations(tx), loops.open_loops(tx, settings)
    if scope is None:
        waiting = drafts.listing(tx, agenda.UNSENT)
        return OpenItems(agenda.freshness(tx, settings), ranked, found, waiting)
    accounts = tuple(account for account in settings.accounts if account.name in scope.accounts)
    freshness = loops.freshness(tx, settings.model_copy(update={"accounts": accounts}))
    waiting = [
        d
        for d in drafts.listing(tx, agenda.UNSENT)
        if d.agent == agent and d.account in scope.accounts
    ]
    if not scope.sees_text:
        # A title and a quote tell of a mail's text.
        ranked, found = [], [replace(loop, quote=None) for loop in found]
    return OpenItems(freshness, ranked, found, waiting)


def agenda_for(sight: Sight, topic: Topic, items: OpenItems) -> Agenda:
    every: list[Obligation | Loop | Draft] = [*items.ranked, *items.drafts, *items.loops]
    threads = {
        draft.thread_ref
        for draft in items.drafts
        if draft.thread_ref not in topic.by_hand
        and any(rules.covers(topic.parties, each) for each in (*draft.to, *draft.cc, *draft.bcc))
    }
    if topic.kind != "project":
        # A no-reply sender may ask for something too.
        threads |= {o.thread_ref for o in items.ranked if rules.covers(topic.parties, o.sender_key)}
    early = {item.thread_ref for item in every if not isinstance(item, Loop)}
    looped = _refs_by_thread(items.loops)
    belonging = topics.each_among(sight, topic, dict.fromkeys(item.thread_ref for item in every))
    room = MOST_FOR_AGENTS
    # Threads with nothing but loops come last, oldest first, so an agent's list can end early.
    while batch := list(islice(belonging, _AT_ONCE)):
        threads.update(batch)
        late = [ref for thread in batch if thread not in early for ref in looped[thread]]
        if sight.scope and (room := room - len(sight.visible_refs(late))) < 0:
            break
    ranked = [each for each in items.ranked if each.thread_ref in threads]
    found = [loop for loop in items.loops if loop.thread_ref in threads]
    seen = sight.visible_refs({*(each.source_id for each in ranked), *(loop.ref for loop in found)})
    return agenda.agenda_of(
        items.freshness,
        [each for each in ranked if each.source_id in seen],
        [loop for loop in found if loop.ref in seen],
        [draft for draft in items.drafts if draft.thread_ref in threads],
    )


def _refs_by_thread(found: list[Loop]) -> dict[str, list[str]]:
    refs: dict[str, list[str]] = {}
    for loop in found:
        refs.setdefault(loop.thread_ref, []).append(loop.ref)
    return refs
