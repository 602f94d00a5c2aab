"""An inbox on Dovecot under triage, with a wire that can be cut at any command."""

import imaplib
import re

import pytest

from mailhold.triage.run import Options, Triage
from tests.support.mails import mail
from tests.support.scripted_imap import ScriptedImap
from tests.support.syncing import Archive

BODY = "The zebra crossed at dawn, see https://tracker.test/zebra"
QUARANTINE = "Agent-Quarantine"
RULES = """\
## Flag rules
- subject: `sign` reason: contracts wait for me

## Archive rules
- sender: `receipts@shop.test`
"""


def letter(subject, **options):
    return mail(BODY, subject=subject, **options)


def promo(subject, sender="deals@ads.test", **options):
    unsubscribe = {"List-Unsubscribe": "<https://tracker.test/leave>"}
    return letter(subject, sender=sender, headers=unsubscribe, **options)


def receipt(subject):
    return letter(subject, sender="receipts@shop.test")


def _held(imap, folder):
    status, [count] = imap.select(folder, readonly=True)
    if status != "OK" or count == b"0":
        return []
    held = []
    for part in imap.fetch("1:*", "(FLAGS BODY.PEEK[HEADER])")[1]:
        if isinstance(part, tuple):
            flags = sorted(set(imaplib.ParseFlags(part[0])) - {b"\\Recent"})
            held.append(b" ".join([re.search(rb"Subject: (\w+)", part[1])[1], *flags]).decode())
    return sorted(held)


class Wire(ScriptedImap):
    """`cut(at)` breaks the link at the command with that number in `commands`, or that pattern.

    With `after`, the server carries the command out and its answer is lost. `then` runs first.
    Numbers count from 0, in the connection that follows `logouts` others.
    """

    _cut = None

    def cut(self, at, *, after, logouts=0, then=lambda: None):
        self.commands.clear()
        self._cut, self._logouts = (at, after, then), logouts

    @property
    def was_cut(self):
        return self._cut is None

    def _is_at(self, at):
        if not isinstance(at, int):
            return re.match(at, self.commands[-1])
        starts = [0] + [n for n, command in enumerate(self.commands, 1) if command == "LOGOUT"]
        return len(starts) > self._logouts and len(self.commands) == starts[self._logouts] + at + 1

    def _break(self, link):
        then, self._cut = self._cut[2], None
        then()
        link.abort()

    async def _from_client(self, link, reader):
        async for line in super()._from_client(link, reader):
            if self._cut and self._is_at(self._cut[0]):
                if not self._cut[1]:
                    self._break(link)
                    return
                link.notes.add("loses its answer")
            yield line

    async def _from_server(self, link, reader):
        async for response in super()._from_server(link, reader):
            if "loses its answer" not in link.notes:
                yield response
            elif not response.startswith(b"*"):
                self._break(link)
                return


class Inbox(Archive):
    def __init__(self, home, wire, mailbox):
        super().__init__(home, wire)
        self.mailbox = mailbox
        self.folder = home.path / "accounts" / "support"
        home.configure(account={"access": "organize"})
        self.rules(RULES)

    def rules(self, text):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "rules.md").write_text(text)

    def fill(self, *raws):
        self.mailbox.deliver_all(raws)

    def fill_one_of_each(self):
        self.fill(
            letter("hello"),
            letter("sign"),
            receipt("bought"),
            promo("sale"),
        )

    def held_in(self, folder="INBOX"):
        """Each mail's subject, followed by its flags."""
        with self.mailbox.client() as imap:
            return _held(imap, folder)

    def everything(self):
        with self.mailbox.client() as imap:
            return tuple(_held(imap, folder) for folder in ("INBOX", "Archive", QUARANTINE))

    async def run(self, stops=None, **options):
        """`stops` is the breaker that is expected to trip, or `...` for whichever or none."""
        settings = self.home.settings
        report = await Triage(settings, self.home.store).run(settings.account(), Options(**options))
        assert stops in (..., report.stop and report.stop.breaker), report.stop
        return report

    @property
    def owner(self):
        return self.home.reviewer.triage

    async def explain(self, subject):
        return await self.owner.explain(self.mail(subject).ref)

    async def told_in_chat(self):
        return ["".join(s.text for s in n.text) for n in await self.home.reviewer.notices(0)]


@pytest.fixture
def inbox(office, dovecot, mailbox):
    with Wire(dovecot.imap_port) as wire:
        yield Inbox(office, wire, mailbox)
