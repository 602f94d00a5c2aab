"""The customers who write, and the agent who drafts through its handler and both doors."""

import asyncio
import contextlib
import itertools
import json
import random
import smtplib
import time
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

import httpx

from faults.checker import case_in

AGENT = "bot"
# For each mail that comes in: how often the handler replies, and each door gets a new mail.
_REPLIES, _BY_EACH_DOOR = 0.15, 0.025
_WORDS = ["order", "parcel", "Tuesday", "thanks", "größer", "naïve", "注文", "the", "late", "we"]


@dataclass
class Case:
    number: int
    account: object
    # What the reviewer is to do, where the campaign needs the mail to leave.
    fate: str | None
    began_at: float
    envelope: dict | None = None


class Traffic:
    """`unhanded` and `unreviewed` hold the cases that mailhold has taken and not yet passed on."""

    def __init__(self, dovecot, record, seed):
        self.cases, self.unhanded, self.unreviewed, self.mails = {}, {}, {}, 0
        self._dovecot, self._record, self._seed = dovecot, record, seed
        self._numbers, self._wordings = itertools.count(1), itertools.count(1)
        self._reviewed = set()
        # Each is awaited with the handler's pid, before the handler gets a reply to return.
        self.before_reply = []

    async def listen(self):
        """For the handler's questions."""
        return await asyncio.start_server(self._answer_handler, "127.0.0.1", 0)

    def use_doors(self, http, balancer, token):
        self._http, self._balancer, self._token = http, balancer, token

    def was_reviewed(self, number):
        self._reviewed.add(number)
        self.unreviewed.pop(number, None)

    async def ordinary(self, account):
        """One mail comes in, and now and then the agent writes one of its own."""
        dice = self._dice(await self.deliver(account), "doors")
        if dice.random() < _BY_EACH_DOOR:
            await self.draft_by_http(account)
        if dice.random() < _BY_EACH_DOOR:
            await self.draft_by_smtp(account)

    async def deliver(self, account, fate=None):
        case = self._open(account, fate)
        text = self._text(case, "Hello")
        mail = self._mail(case, _customer(case), account.address, text)
        self.unhanded[case.number] = case
        while True:
            # As a sending server does, it tries until it is told that the mail was taken.
            with contextlib.suppress(OSError):
                async with account.maildir_lock:
                    await asyncio.to_thread(self._dovecot.deliver, account.address, mail)
                break
            await asyncio.sleep(0.3)
        self.mails += 1
        self._record.note("delivered", case=case.number, text=text)
        return case

    async def draft_by_http(self, account, fate=None, tries=30, via=None):
        """The last answer, if any came. Each try has the same idempotency key."""
        case, answer = self._open(account, fate), None
        to, bcc = _customer(case), f"copy{case.number}@customer.test"
        text = self._write(case, "We have news", [to, bcc])
        letter = {"account": account.name, "to": to, "bcc": bcc, "body": text}
        letter |= {"subject": f"Case {case.number}", "idempotency_key": str(case.number)}
        for attempt in range(tries):
            await asyncio.sleep(attempt and 1)
            with contextlib.suppress(httpx.TransportError):
                answer = await self._http.post("/v1/drafts", json=letter, extensions={"via": via})
                if answer.is_success:
                    self._accepted(case)
                    break
        return answer

    async def draft_by_smtp(self, account, via=None):
        """The code of the door's last answer, if one came."""
        case, port = self._open(account, None), (via or self._balancer.choose()).smtp_door
        text = self._write(case, "A note", [_customer(case)])
        mail = self._mail(case, account.address, _customer(case), text)

        def submit():
            door = smtplib.SMTP("127.0.0.1", port, "agent.test", timeout=30)
            with contextlib.closing(door):
                door.login(AGENT, self._token)
                door.sendmail(account.address, [_customer(case)], mail)

        try:
            await asyncio.to_thread(submit)
        except OSError as error:
            return getattr(error, "smtp_code", None)
        self._accepted(case)
        return 250

    def edited_text(self, number):
        case = self.cases[number]
        text = self._text(case, "Edited")
        self._record.note("written", **case.envelope, case=number, text=text)
        return text

    async def _answer_handler(self, reader, writer):
        with contextlib.suppress(OSError, ValueError), contextlib.closing(writer):
            mail, reply = json.loads(await reader.readline()), None
            case = self.cases[case_in(mail["subject"])]
            self._record.note("handed", case=case.number, text=mail["text"])
            self.unhanded.pop(case.number, None)
            if case.fate or self._dice(case, "reply").random() < _REPLIES:
                # Asked twice, a model words it differently.
                reply = self._write(case, f"Answer {next(self._wordings)}", [_customer(case)])
                self._accepted(case)
                for hook in self.before_reply[:]:
                    await hook(mail["pid"])
            writer.write(json.dumps(reply).encode() + b"\n")

    def _open(self, account, fate):
        case = Case(next(self._numbers), account, fate, time.monotonic())
        self.cases[case.number] = case
        return case

    def _write(self, case, opening, recipients):
        text = self._text(case, opening)
        case.envelope = {"sender": case.account.address, "recipients": recipients}
        self._record.note("written", **case.envelope, case=case.number, text=text)
        return text

    def _accepted(self, case):
        self._record.note("accepted", case=case.number)
        if case.number not in self._reviewed:
            self.unreviewed[case.number] = case

    def _dice(self, case, purpose):
        return random.Random(f"{self._seed} {case.number} {purpose}")

    def _text(self, case, opening):
        dice = self._dice(case, opening)
        lines = [" ".join(dice.choices(_WORDS, k=9)) for _ in range(dice.randint(1, 12))]
        # A line that begins with a dot is escaped in SMTP.
        return "\n".join([f"{opening},", *lines, ".", ".and that is all."])

    def _mail(self, case, sender, to, text):
        mail, dice = EmailMessage(SMTP), self._dice(case, "file")
        mail["From"], mail["To"], mail["Subject"] = sender, to, f"Case {case.number}"
        mail["Date"], mail["Message-ID"] = formatdate(), f"<{case.number}@customer.test>"
        mail.set_content(text, cte="quoted-printable")
        if dice.random() < 0.1:
            content = dice.randbytes(dice.randint(1, 40_000))
            mail.add_attachment(content, "application", "pdf", filename="order.pdf")
        return mail.as_bytes()


def _customer(case):
    return f"pat{case.number % 500}@customer.test"
