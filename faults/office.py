"""The service at work: its servers, its customers, its agent and its reviewer."""

import asyncio
import contextlib
import logging
import re
import time
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import parse_qs, urlsplit

import httpx

from faults.balancer import Balancer
from faults.checker import case_in
from faults.cluster import Cluster
from faults.record import Record
from faults.reviewer import UNDO_SECONDS, Reviewer
from faults.service import Service
from faults.tap import IMAP_STAGES, Tap
from faults.traffic import AGENT, Traffic
from tests.support import tls
from tests.support.dovecot import Dovecot
from tests.support.smtp import SmtpSink
from tests.support.telegram import APPROVER, Telegram

ACCOUNTS = 8
_START_SECONDS = 90

# aiosmtpd warns of its own code at each login, and of each connection that is cut.
logging.getLogger("mail.log").setLevel(logging.ERROR)


@dataclass(eq=False)
class Account:
    name: str
    address: str
    room: int
    imap: Tap = field(init=False)
    smtp: Tap = field(init=False)
    lure_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    maildir_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # The number of the process that last waited for its mail.
    watcher: int | None = None


@dataclass
class Office:
    accounts: list[Account]
    dovecot: Dovecot
    chat: Telegram
    service: Service | Cluster
    page: httpx.AsyncClient
    traffic: Traffic
    reviewer: Reviewer
    record: Record

    async def is_ready(self):
        return {await process.readiness() for process in self.service.processes} == {200}

    async def finish(self, patience):
        """Let all that is under way end, and note what mailhold then lists."""
        self.reviewer.is_finishing, owed_at = True, time.monotonic()

        def is_quiet():
            nonlocal owed_at
            if self.traffic.unhanded or self.traffic.unreviewed or self.reviewer.leaving:
                owed_at = time.monotonic()
            return self.reviewer.saw_nothing_at > owed_at

        await wait_for(is_quiet, patience)
        for draft in await self.service.command("drafts", "list"):
            case = case_in(draft["subject"])
            self.record.note("listed", case=case, draft=draft["id"], state=draft["state"])
        code, *said = await self.service.attempt("audit", "verify")
        self.record.note("audited", ok=code == 0, said="".join(said))


async def wait_for(condition, seconds):
    """Whether the condition, which may be async, came true in time."""
    give_up_at = time.monotonic() + seconds
    while time.monotonic() < give_up_at:
        result = condition()
        if await result if asyncio.iscoroutine(result) else result:
            return True
        await asyncio.sleep(0.1)
    return False


@contextlib.asynccontextmanager
async def open_office(folder, seed, *, movable_clock, processes=1):
    loop = asyncio.get_running_loop()

    def on_mail(mail):
        record.note("received", sender=mail.sender, recipients=mail.recipients, raw=mail.raw)
        loop.call_soon_threadsafe(reviewer.arrived, case_in(mail.raw.decode("latin-1")))

    async with contextlib.AsyncExitStack() as stack:
        enter, open_ = stack.enter_context, stack.enter_async_context
        record = enter(contextlib.closing(Record(folder / "record.jsonl")))
        dovecot, smtp = enter(Dovecot()), enter(SmtpSink("none", on_mail))
        chat, accounts = enter(Telegram(rate=None)), []
        for number in range(ACCOUNTS):
            account = Account(f"desk{number}", f"desk{number}@example.test", APPROVER + number)
            on_imap, on_smtp = partial(_note_imap, record, account), partial(_note_smtp, record)
            account.imap = await open_(Tap(dovecot.imap_port, processes, on_imap))
            account.smtp = await open_(Tap(smtp.port, processes, on_smtp))
            accounts.append(account)
            chat.other_chats.add(account.room)
        traffic = Traffic(dovecot, record, seed)
        agent = enter(contextlib.closing(await traffic.listen()))
        environment = {"CAMPAIGN_AGENT_PORT": str(agent.sockets[0].getsockname()[1])}
        settings = [_settings(accounts, chat, origin) for origin in range(processes)]
        start = partial(Service, environment=environment, movable_clock=movable_clock)
        if processes == 1:
            service = start(folder, settings[0])
        else:
            service = await open_(Cluster.open(folder, settings, start))
        page = await open_(_client(Balancer(service.processes, "page")))
        reviewer = Reviewer(page, chat, traffic, record, seed, service.confirm_the_killed)
        office = Office(accounts, dovecot, chat, service, page, traffic, reviewer, record)

        rights = [word for account in accounts for word in ("--account", account.name)]
        token = (await service.command("agents", "add", AGENT, *rights))["token"]
        doors = Balancer(service.processes, "http_door")
        traffic.use_doors(
            await open_(_client(doors, Authorization=f"Bearer {token}")), doors, token
        )
        group = await open_(asyncio.TaskGroup())
        stack.callback(group.create_task(service.run()).cancel)
        await wait_for(lambda: service.crashes or office.is_ready(), _START_SECONDS)
        if not await office.is_ready():
            logs = "\n".join(process.log.read_text()[-3000:] for process in service.processes)
            raise RuntimeError(f"mailhold did not start:\n{logs}")
        link = (await service.command("open"))["url"]
        await page.post("/login", data={"token": parse_qs(urlsplit(link).query)["token"][0]})
        stack.callback(group.create_task(reviewer.run()).cancel)
        yield office


def _note_imap(record, account, link, data):
    if re.match(IMAP_STAGES["idle"].pattern, data):
        account.watcher = link.origin
        record.note("watching", process=link.origin, account=account.name)


def _note_smtp(record, link, data):
    if found := re.match(rb"RCPT TO:<(.*?)>", data):
        link.recipient = found[1].decode()
        record.note("addressed", process=link.origin, link=id(link))
    elif data.startswith(b"DATA\r\n"):
        record.note("begun", process=link.origin, link=id(link), to=link.recipient)


def _client(balancer, **headers):
    return httpx.AsyncClient(
        base_url=balancer.url, transport=balancer, headers=headers, timeout=30, trust_env=False
    )


def _settings(accounts, chat, origin):
    entries = [
        {
            "name": account.name,
            "address": account.address,
            "password": "secret",
            "imap": {"host": "127.0.0.1", "port": account.imap.ports[origin], "security": "tls"},
            "smtp": {"host": "127.0.0.1", "port": account.smtp.ports[origin], "security": "tls"},
            "approvals": {"channels": [f"telegram:{account.room}"]},
        }
        for account in accounts
    ]
    email = {"suppress_outbound": True, "release": "smtp", "allowed_senders": ["*"]}
    return {
        "timezone": "UTC",
        "platforms": {"email": email | {"ca_file": str(tls.ca_file()), "accounts": entries}},
        "approvals": {"undo_seconds": UNDO_SECONDS, "telegram": chat.settings()},
    }
