"""The service behind `mailhold run`: what is started, and in which order it stops."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from mailhold import holding, jobs, tasks
from mailhold.adapter import EmailAdapter
from mailhold.agent import Agents
from mailhold.agent.built_in import BuiltIn
from mailhold.agent.handler import Answerer, Handler
from mailhold.approvals import web
from mailhold.approvals.channels import load_channel
from mailhold.approvals.chat import runner
from mailhold.approvals.chat.siren import Siren
from mailhold.approvals.playground import Playground
from mailhold.config import Settings
from mailhold.doors import open_doors
from mailhold.errors import Refused, SettingsError
from mailhold.followups import loops
from mailhold.followups.dossiers.schedule import dossier_jobs
from mailhold.followups.obligations.schedule import obligation_jobs
from mailhold.oauth.upkeep import keep_signed_in
from mailhold.operations.alerts import Alerts
from mailhold.operations.memory import keep_giving_back
from mailhold.operations.trail import Trail
from mailhold.outbound.courier import GRACE_SECONDS, Courier
from mailhold.reviewer import Reviewer
from mailhold.store import Store, health, locks
from mailhold.store.agents import DEFAULT_AGENT


@contextlib.asynccontextmanager
async def service(
    settings: Settings, handler: Handler | None = None, playground: Playground | None = None
) -> AsyncIterator[Reviewer]:
    """Watch, review and send for as long as the block lasts."""
    holding.require_account(settings)
    for name in settings.approvals.chats:
        load_channel(name)
    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(contextlib.closing(holding.open_store(settings)))
        lock = store.lock(locks.SERVICE)
        if not await asyncio.to_thread(lock.acquire, 1):
            raise Refused(f"mailhold is already running for {settings.home}. Stop that one first.")
        stack.callback(lock.release)
        scheduled = _jobs(settings, store)
        await store.write(health.forget, [job.name for job in scheduled])
        holding.declare(settings, store, as_service=True)

        reviewer, adapter = Reviewer(settings, store), EmailAdapter._for_service(settings, store)
        if settings.responder:
            adapter._mailroom.set_consumer(DEFAULT_AGENT, _built_in(adapter, store, handler))
        elif handler is not None:
            adapter.set_message_handler(handler)
        agents = Agents(settings, store, adapter._propose)

        def is_ready() -> bool:
            return adapter._mailroom.is_ready

        is_level, siren = adapter._mailroom.has_caught_up, Siren()
        page = web.serve(reviewer, is_ready, playground)
        await stack.enter_async_context(page)
        if settings.metrics:
            from mailhold.operations.scraping import serving_metrics

            await stack.enter_async_context(serving_metrics(settings, store))
        chat = partial(runner.run, reviewer, siren=siren)
        parts: dict[str, Callable[[], Awaitable[object]]] = {
            "courier": Courier(settings, store).run,
            "trail": Trail(store).run,
            "alerts": Alerts(settings, store, siren).run,
            "memory": keep_giving_back,
            "loops": partial(loops.keep_current, settings, store),
            **{name: partial(chat, name) for name in settings.approvals.chats},
            **{job.name: partial(jobs.keep_to_schedule, store, job, is_level) for job in scheduled},
        }
        for grant in filter(None, (account.oauth for account in settings.accounts)):
            parts[f"sign-in {grant.account}"] = partial(keep_signed_in, grant, settings, store)
        running = [asyncio.create_task(tasks.supervise(*part)) for part in parts.items()]
        stack.push_async_callback(tasks.cancel, running, GRACE_SECONDS + 10)
        stack.push_async_callback(adapter.disconnect)
        # Before the watchers, so that /readyz says yes only once every door listens.
        await stack.enter_async_context(open_doors(agents))
        await adapter._mailroom.start()
        yield reviewer


def _jobs(settings: Settings, store: Store) -> list[jobs.Job]:
    scheduled: list[jobs.Job] = []
    if minutes := settings.triage.every_minutes:
        from mailhold.triage.job import triage_jobs

        scheduled += triage_jobs(settings, store, minutes)
    if settings.digest.is_on:
        from mailhold.followups.digest.job import digest_job

        scheduled.append(digest_job(settings, store))
    return scheduled + obligation_jobs(settings, store) + dossier_jobs(settings, store)


def _built_in(adapter: EmailAdapter, store: Store, handler: Handler | None) -> BuiltIn:
    """The responder answers its accounts, and the handler any others."""
    from mailhold.doors.responder import Responder

    settings, propose = adapter._settings, adapter._propose
    answerer = None if handler is None else Answerer(handler, propose, settings, store)
    built_in = BuiltIn(settings, store, propose, Responder(settings), answerer)
    if answerer and all(account.name in built_in.accounts for account in settings.accounts):
        raise SettingsError(
            "The responder answers every account, so --agent would get no mail. Leave --agent "
            "out, remove the responder section, or name fewer accounts in responder.accounts."
        )
    return built_in
