"""Gathers what the owner has yet to hear, and notes that it has been told."""

import secrets
from datetime import timedelta

from mailhold import clock
from mailhold.store import Tx, notices
from mailhold.store.triage import ledger, news, proposals, standing
from mailhold.store.triage.news import Kind
from mailhold.store.triage.standing import Standing, Stop
from mailhold.triage.breakers import Breaker, Tripped
from mailhold.triage.report import Report
from mailhold.triage.showing import show

_STOPS_KEPT = 20
_REPEATS_A_FAILURE_AFTER = timedelta(days=1)


def fill(tx: Tx, report: Report) -> None:
    account = report.account
    report.attention = show(tx, news.untold(tx, account, Kind.ATTENTION))
    report.would_move = show(tx, news.untold(tx, account, Kind.WOULD_MOVE))
    report.old_flags = show(tx, news.untold(tx, account, Kind.OLD_FLAG))
    report.unsubscribe = show(tx, news.untold(tx, account, Kind.UNSUBSCRIBE))
    report.proposals = [each for each in proposals.unreviewed(tx, account) if not each.is_told]
    report.decided = show(tx, ledger.of_run(tx, report.run_id)) if report.run_id else []


def note_told(tx: Tx, report: Report) -> None:
    """The chat's notice commits with the marks, so that it gets each thing exactly once."""
    account, stop = report.account, report.stop
    before = standing.get(tx, account)
    is_news = stop is not None and _is_news(stop, before)
    if text := report.for_chat(with_stop=is_news):
        notices.add(tx, f"triage:{secrets.token_hex(6)}", text, account)
    news.mark_told(tx, account)
    proposals.mark_told(tx, [each.id for each in report.proposals])
    stops = before.stops
    if stop and is_news:
        stops = (Stop(clock.now(), stop.breaker, str(stop)), *stops)[:_STOPS_KEPT]
    standing.change(tx, account, ran_at=clock.now(), problem=stop and str(stop), stops=stops)


def _is_news(stop: Tripped, before: Standing) -> bool:
    """A failure that lasts is posted once a day, not at every run."""
    if not (before.problem and before.stops) or stop.breaker != before.stops[0].breaker:
        return True
    last = before.stops[0]
    is_another = stop.breaker in (Breaker.UNVERIFIED, Breaker.ERROR) and str(stop) != last.why
    return is_another or clock.now() - last.at >= _REPEATS_A_FAILURE_AFTER
