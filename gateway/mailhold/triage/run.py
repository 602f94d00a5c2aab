"""One run for one account: sync, plan, check the breakers, act, verify, report."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import structlog

from mailhold import imap, jobs
from mailhold.cluster import pages
from mailhold.config import Access, Account, Settings
from mailhold.errors import MailholdError, Refused
from mailhold.store import Store
from mailhold.store.triage import standing
from mailhold.store.triage.ledger import State
from mailhold.triage import breakers, edits, files, journal, learning, planning, scanning, telling
from mailhold.triage.acting import Hands
from mailhold.triage.breakers import Breaker, Tripped
from mailhold.triage.report import Report
from mailhold.triage.showing import show
from mailhold.triage.values import Action, Decision, Rules

log = structlog.get_logger()

_MOST_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Options:
    is_dry: bool = False
    # Instead of the batch size in rules.md, which is still its limit.
    batch: int | None = None
    # Lifts the limits on the batch and on the share of the inbox, and accepts a shorter rules.md.
    is_forced: bool = False


def turn_of(store: Store, account: str) -> AbstractAsyncContextManager[None]:
    """Runs and undos of one account take turns, over all processes."""
    return jobs.alone(store, f"triage-{account}")


class Triage:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._planner = planning.Planner(settings)

    async def run(
        self,
        account: Account,
        options: Options | None = None,
        deliver: Callable[[Report], None] | None = None,
    ) -> Report:
        """A failure is in the report. Nothing counts as told until `deliver` has returned."""
        options, store, name = options or Options(), self._store, account.name
        report = Report(name, options.is_dry, options.is_forced)
        async with contextlib.AsyncExitStack() as stack:
            is_real = False
            with _failures_into(report):
                await stack.enter_async_context(turn_of(store, name))
                is_real = not options.is_dry
                await self._work(account, options, report)
            if is_real:
                with _failures_into(report):
                    await store.read(telling.fill, report)
                    await journal.write_log(self._settings, store, name)
            if deliver:
                deliver(report)
            if is_real:
                await store.write(telling.note_told, report)
                if report.run_id or report.as_text():
                    # The next run writes them anew, and the log's failure has been reported.
                    with contextlib.suppress(Refused):
                        await journal.write_notes(self._settings, store, name)
        return report

    async def _work(self, account: Account, options: Options, report: Report) -> None:
        store, name = self._store, account.name
        folder = files.folder_of(self._settings, name)
        await pages.level(self._settings, store, pages.rules_of(name))
        rules, edit = await store.read(edits.read_rules, name, folder, options.is_forced)
        most, hands = options.batch or rules.batch_size, Hands(self._settings, store, account)
        await scanning.sync(self._settings, store, account, older=most)
        doubt = await store.read(scanning.doubt, name)
        if not options.is_dry:
            await hands.finish()
            await store.write(learning.learn, name, rules)
            await store.write(learning.bring_up_old_flags, name)
        reopened = await store.read(edits.concerned, account, edit) if edit else []
        if edit and not options.is_dry:
            await store.write(edits.take_up, name, edit, reopened)
        batch = await store.read(scanning.next_batch, account, most, options.is_dry, reopened)
        if not batch.uids:
            report.stop = doubt
            return
        plan = await self._planner.plan(rules, batch)
        decisions = list(plan.values())
        by_size = await self._by_size(account, hands, rules, decisions, batch.inbox_size, options)
        stop = breakers.by_readers(
            decisions, (await store.read(standing.get, name)).reader_failures
        )
        if options.is_dry or account.access is not Access.ORGANIZE:
            report.would_stop, changes = by_size, State.ADVISED
        else:
            stop = stop or by_size
            changes = State.WAITING if stop else State.PLANNED
        if options.is_dry:
            shown = report.decided = await store.read(show, planning.entries_of(name, batch, plan))
            report.attention = [each for each in shown if each.entry.action is Action.FLAG]
            report.would_move = [each for each in shown if each.entry.action.removes]
        else:
            report.run_id, entries = await store.write(planning.record, name, batch, plan, changes)
            await hands.carry_out([entry for entry in entries if entry.state is State.PLANNED])
            await store.write(learning.learn, name, rules)
        if stop:
            raise Tripped(stop.breaker, f"Nothing was moved. {stop}")
        report.stop = breakers.by_silence(decisions)

    async def _by_size(
        self,
        account: Account,
        hands: Hands,
        rules: Rules,
        plan: list[Decision],
        inbox_size: int,
        options: Options,
    ) -> Tripped | None:
        command = f"mailhold triage --account {account.name}"
        if len(plan) >= rules.batch_size:
            # More may be waiting, and would trip the next run too.
            whole = min(inbox_size, hands.limit.per_hour, _MOST_BATCH)
            command += f" --batch {max(whole, len(plan))}"
        tripped = breakers.by_size(rules, plan, inbox_size, command)
        if tripped and not options.is_forced:
            return tripped
        if leaving := sum(decision.action.removes for decision in plan):
            try:
                await self._store.read(hands.limit.check_pace, account.name, leaving)
            except Refused as error:
                return Tripped(Breaker.SHARE, str(error).replace(" Nothing was moved.", ""))
        return None


@contextlib.contextmanager
def _failures_into(report: Report) -> Iterator[None]:
    """The first failure is the one that is reported."""
    try:
        yield
    except Tripped as tripped:
        report.stop = report.stop or tripped
    except MailholdError as error:
        breaker = Breaker.CONNECTION if isinstance(error, imap.ImapError) else Breaker.ERROR
        report.stop = report.stop or Tripped(breaker, str(error))
    except Exception as error:
        log.exception("triage failed unexpectedly", account=report.account)
        why = f"An error of mailhold's own ({type(error).__name__}). The log has the details."
        report.stop = report.stop or Tripped(Breaker.ERROR, why)
