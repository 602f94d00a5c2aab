"""Generate a realistic, repeatable mailbox for tests and benchmarks.

    for mail in generate(20_000, seed=1):
        mail.folder, mail.raw, mail.subject, mail.token

The mix: conversations with quoted replies (the owner's own go to Sent), HTML newsletters,
short notifications, seven charsets and four transfer encodings, about 8% with attachments, a
mean size near 25 KB with a long tail, and words drawn from a Zipf distribution. Messages come
oldest first, with CRLF line ends. The same arguments give the same bytes. Every address and
link is under a reserved `.test` name. All messages are well formed: this is a load, not a
corpus of broken mail. Attachments are random bytes.
"""

from __future__ import annotations

import base64
import binascii
import itertools
import random
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone
from email.utils import format_datetime
from urllib.parse import quote

OWNER = "ann@example.test"
DEFAULT_END = date(2026, 1, 1)

_COMMON = [
    "the",
    "to",
    "and",
    "of",
    "a",
    "in",
    "you",
    "for",
    "is",
    "we",
    "on",
    "that",
    "this",
    "it",
    "with",
    "be",
    "are",
    "at",
    "your",
    "have",
    "will",
    "can",
    "please",
    "from",
    "our",
    "as",
    "if",
    "by",
    "or",
    "not",
    "thanks",
    "meeting",
    "update",
    "team",
    "new",
    "project",
    "time",
    "week",
    "next",
    "review",
    "report",
    "order",
    "account",
    "invoice",
    "schedule",
    "call",
    "today",
    "attached",
    "question",
    "budget",
    "draft",
    "contract",
    "payment",
    "delivery",
    "customer",
    "proposal",
    "deadline",
    "release",
    "ticket",
    "travel",
    "flight",
    "receipt",
    "agenda",
    "quarter",
    "renewal",
    "approval",
    "shipment",
    "estimate",
    "workshop",
    "refund",
    "warranty",
    "forecast",
    "audit",
    "lease",
    "insurance",
]
_SYLLABLES = [c + v for c in "bdfghklmnprstv" for v in ("a", "e", "i", "o", "u", "an", "er", "is")]
_FIRST = [
    "Ada",
    "Bo",
    "Chen",
    "Dara",
    "Eli",
    "Farah",
    "Gus",
    "Hana",
    "Ivo",
    "José",
    "Kai",
    "Léa",
    "Mina",
    "Nils",
    "Omar",
    "Priya",
    "Zoë",
]
_LAST = [
    "Adler",
    "Brandt",
    "Costa",
    "Diaz",
    "Eze",
    "Fox",
    "García",
    "Holm",
    "Ito",
    "Jung",
    "Khan",
    "Lund",
    "Müller",
    "Novak",
    "Park",
]
# Charset, weight, and a phrase that only decodes properly in that charset.
_CHARSETS = (
    ("utf-8", 62, "naïve café – 会议记录 ✓"),
    ("us-ascii", 20, "plain words"),
    ("iso-8859-1", 7, "Grüße aus Köln"),
    ("windows-1252", 6, "“déjà vu” for €20"),
    ("koi8-r", 2, "счёт на оплату"),
    ("iso-2022-jp", 2, "会議の議事録"),
    ("gb2312", 1, "项目进度报告"),
)
_FILE_TYPES = (
    ("pdf", "application/pdf"),
    ("pdf", "application/pdf"),
    ("jpg", "image/jpeg"),
    ("png", "image/png"),
    ("zip", "application/zip"),
)
_HTML_BLOCK = (
    '<tr><td align="left" valign="top" style="padding:18px 24px;font-family:Helvetica,Arial,'
    'sans-serif;font-size:15px;line-height:22px;color:#333333;border-bottom:1px solid #eeeeee">\n'
    '<table role="presentation" width="100%" cellpadding="0" cellspacing="0" border="0"><tr>\n'
    '<td width="120"><img src="https://img.{domain}/{key}.png" width="120" alt=""></td>\n'
    '<td style="padding-left:16px"><h2 style="margin:0;font-size:20px">{title}</h2>\n'
    '<p style="margin:8px 0">{text}</p>\n<a href="https://click.{domain}/{key}?utm_source=mail'
    '&amp;utm_medium=email" style="color:#0066cc;text-decoration:none">Read&nbsp;more</a>\n'
    "</td></tr></table></td></tr>\n"
)
_HTML_STYLE = "".join(
    f"@media (max-width:{300 + 10 * n}px){{.col{n}{{width:100%!important;display:block}}}}\n"
    for n in range(30)
)


@dataclass(frozen=True, slots=True)
class Mail:
    """One message, with the facts that a test can check a parser or an index against."""

    raw: bytes
    folder: str  # "INBOX" or "Sent"
    kind: str  # "conversation", "newsletter" or "notification"
    date: datetime
    message_id: str
    thread_id: str  # the Message-ID of the first message in the thread
    subject: str
    token: str  # a word in the body; elsewhere only in replies that quote it
    phrase: str  # words in the body that need the declared charset
    attachments: tuple[str, ...]


@dataclass(slots=True)
class _Thread:
    subject: str
    contact: tuple[str, str]
    charset: str
    phrase: str
    ids: list[str] = field(default_factory=list)
    last_text: str = ""


def vocabulary(size: int = 50_000) -> list[str]:
    """The words in use, most frequent first; the same for every seed."""
    rng = random.Random(0)
    words = dict.fromkeys(_COMMON)
    while len(words) < size:
        words["".join(rng.choices(_SYLLABLES, k=rng.choice((2, 2, 3, 3, 4))))] = None
    return list(words)[:size]


def generate(
    count: int, *, seed: int = 1, end: date = DEFAULT_END, days: int = 365, owner: str = OWNER
) -> Iterator[Mail]:
    """Yield `count` messages dated within the `days` days before `end` (midnight UTC)."""
    writer = _Writer(seed, owner)
    last = datetime.combine(end, time(), UTC)
    ages = sorted((writer.rng.randint(1, days * 86400) for _ in range(count)), reverse=True)
    for number, age in enumerate(ages):
        yield writer.mail(number, last - timedelta(seconds=age))


class _Writer:
    def __init__(self, seed: int, owner: str) -> None:
        self.rng = rng = random.Random(seed)
        self.seed = seed
        self.owner = ("Ann Example", owner)
        self.words = vocabulary()
        self.word_weights = _zipf(len(self.words))
        self.contacts = [
            (f"{rng.choice(_FIRST)} {rng.choice(_LAST)}", f"{word}@company{n % 60}.test")
            for n, word in enumerate(self.words[1000:1400])
        ]
        self.contact_weights = _zipf(len(self.contacts))
        self.threads: deque[_Thread] = deque(maxlen=25)

    def mail(self, number: int, when: datetime) -> Mail:
        rng = self.rng
        kind = rng.choices(("conversation", "newsletter", "notification"), (50, 20, 30))[0]
        when = when.astimezone(timezone(timedelta(hours=rng.choice((-8, -5, 0, 1, 2, 5.5, 9)))))
        thread = self._thread(kind)
        is_reply = bool(thread.ids)
        sent = kind == "conversation" and rng.random() < (0.4 if is_reply else 0.15)
        sender, recipient = (self.owner, thread.contact) if sent else (thread.contact, self.owner)
        domain = sender[1].partition("@")[2]
        message_id = f"<{self.seed}.{number}.{rng.getrandbits(48):x}@{domain}>"
        subject = f"Re: {thread.subject}" if is_reply else thread.subject
        token = f"ref{self.seed}x{number}"

        headers = [] if sent else self._trace(domain, when)
        headers += [
            f"From: {_address(sender)}",
            f"To: {_address(recipient)}",
            f"Subject: {_encoded(subject, thread.charset)}",
            f"Date: {format_datetime(when)}",
            f"Message-ID: {message_id}",
            "MIME-Version: 1.0",
        ]
        if is_reply:
            headers += [f"In-Reply-To: {thread.ids[-1]}", "References: " + "\n ".join(thread.ids)]
        opening = f"{thread.phrase} {token}"
        if kind == "conversation":
            if rng.random() < 0.2:
                headers.append("Cc: " + ",\n ".join(map(_address, rng.sample(self.contacts, 2))))
            body = self._conversation(thread, opening)
        elif kind == "newsletter":
            headers += [f"List-Id: <news.{domain}>", f"List-Unsubscribe: <https://{domain}/leave>"]
            body = self._bulk(thread.charset, opening, domain, self._amount(26, 0.55, 150))
        else:
            headers.append("Auto-Submitted: auto-generated")
            body = self._bulk(thread.charset, opening, domain, rng.choice((0, 1, 2, 4)))

        names: tuple[str, ...] = ()
        if rng.random() < {"conversation": 0.13, "newsletter": 0, "notification": 0.05}[kind]:
            files = [self._attachment() for _ in range(rng.choice((1, 1, 1, 2)))]
            names = tuple(name for name, _ in files)
            body = self._multipart("mixed", body, *(part for _, part in files))
        thread.ids.append(message_id)
        raw = ("\n".join(headers).encode("ascii") + b"\n" + body).replace(b"\n", b"\r\n")
        folder = "Sent" if sent else "INBOX"
        return Mail(
            raw, folder, kind, when, message_id, thread.ids[0], subject, token, thread.phrase, names
        )

    def _thread(self, kind: str) -> _Thread:
        rng = self.rng
        if kind == "conversation" and self.threads and rng.random() < 0.65:
            return rng.choice(self.threads)
        charset, _, phrase = rng.choices(_CHARSETS, [weight for _, weight, _ in _CHARSETS])[0]
        subject = " ".join(self._words(rng.randint(3, 8))).capitalize()
        if rng.random() < 0.2:
            subject += f" {phrase}"
        if kind != "conversation":
            brand = self.words[2000 + rng.randrange(40)]
            contact = (brand.title(), f"{kind}@{brand}.test")
            return _Thread(subject, contact, charset, phrase)
        contact = rng.choices(self.contacts, cum_weights=self.contact_weights)[0]
        self.threads.append(_Thread(subject, contact, charset, phrase))
        return self.threads[-1]

    def _conversation(self, thread: _Thread, opening: str) -> bytes:
        paragraphs = [
            self._prose(self._amount(35, 0.7, 400)) for _ in range(self.rng.randint(1, 4))
        ]
        text = "\n\n".join([f"Hello,\n{opening}", *paragraphs, "Best regards"])
        if thread.last_text:
            quoted = "\n".join(f"> {line}" for line in thread.last_text.split("\n")[:150])
            text += f"\n\nEarlier, you wrote:\n{quoted}"
        thread.last_text = text
        plain = self._text("plain", text, thread.charset)
        if self.rng.random() < 0.4:
            return plain
        markup = text.replace(">", "&gt;").replace("\n", "<br>\n")
        html = self._text("html", f'<div dir="ltr">{markup}</div>', thread.charset)
        return self._multipart("alternative", plain, html)

    def _bulk(self, charset: str, opening: str, domain: str, blocks: int) -> bytes:
        stories = [self._prose(self._amount(30, 0.5, 200)) for _ in range(max(blocks, 1))]
        text = "\n\n".join([opening, *stories])
        if not blocks:
            return self._text("plain", text, charset)
        rows = "".join(
            _HTML_BLOCK.format(
                domain=domain, key=self.rng.randbytes(20).hex(), title=self._prose(5), text=story
            )
            for story in stories
        )
        page = (
            f"<!DOCTYPE html>\n<html><head><style>\n{_HTML_STYLE}</style></head>\n"
            f'<body><p>{opening}</p>\n<table width="600">\n{rows}</table></body></html>'
        )
        html = self._text("html", page, charset)
        if self.rng.random() < 0.4:
            return html
        return self._multipart("alternative", self._text("plain", text, charset), html)

    def _text(self, subtype: str, text: str, charset: str) -> bytes:
        data = f"{text}\n".encode(charset)
        encoding = "7bit"
        if not data.isascii():
            encoding = self.rng.choices(("quoted-printable", "base64", "8bit"), (65, 20, 15))[0]
        if encoding == "quoted-printable":
            data = binascii.b2a_qp(data)
        elif encoding == "base64":
            data = base64.encodebytes(data.replace(b"\n", b"\r\n"))
        head = f'Content-Type: text/{subtype}; charset="{charset}"\n'
        return f"{head}Content-Transfer-Encoding: {encoding}\n\n".encode() + data

    def _attachment(self) -> tuple[str, bytes]:
        extension, content_type = self.rng.choice(_FILE_TYPES)
        name = f"{self.rng.choice(self.words[30:500])}-{self.rng.randrange(1000)}.{extension}"
        parameter = f'filename="{name}"'
        if self.rng.random() < 0.15:
            name = f"Übersicht {name}"
            parameter = f"filename*=utf-8''{quote(name)}"
        head = (
            f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n"
            f"Content-Disposition: attachment;\n {parameter}\n\n"
        )
        data = self.rng.randbytes(self._amount(38_000, 1.3, 8_000_000))
        return name, head.encode() + base64.encodebytes(data)

    def _multipart(self, subtype: str, *parts: bytes) -> bytes:
        boundary = f"=_{self.rng.getrandbits(96):024x}"
        head = f'Content-Type: multipart/{subtype};\n boundary="{boundary}"\n'.encode()
        mark = f"\n--{boundary}".encode()
        return head + b"".join(mark + b"\n" + part for part in parts) + mark + b"--\n"

    def _trace(self, domain: str, when: datetime) -> list[str]:
        signature = base64.encodebytes(self.rng.randbytes(256)).decode().strip()
        hops = [
            f"Received: from mx{hop}.{domain} (mx{hop}.{domain} [192.0.2.{hop + 1}])\n"
            f" by mail.example.test with ESMTPS id {self.rng.getrandbits(64):X};\n"
            f" {format_datetime(when)}"
            for hop in range(self.rng.randint(2, 4))
        ]
        return [
            f"Return-Path: <bounce@{domain}>",
            *hops,
            f"Authentication-Results: mail.example.test; spf=pass; dkim=pass header.d={domain}",
            f"DKIM-Signature: v=1; a=rsa-sha256; d={domain}; s=mail; h=from:to:subject:date;\n b="
            + signature.replace("\n", "\n "),
        ]

    def _prose(self, length: int) -> str:
        words = self._words(length)
        return (
            "\n".join(" ".join(words[n : n + 11]) for n in range(0, length, 11)).capitalize() + "."
        )

    def _words(self, length: int) -> list[str]:
        return self.rng.choices(self.words, cum_weights=self.word_weights, k=length)

    def _amount(self, median: int, spread: float, most: int) -> int:
        return max(1, min(most, round(median * self.rng.lognormvariate(0, spread))))


def _zipf(size: int) -> list[float]:
    return list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))


def _encoded(text: str, charset: str) -> str:
    """Encode a header value as folded RFC 2047 words, unless it is ASCII."""
    if text.isascii():
        return text
    pieces = (text[n : n + 14].encode(charset) for n in range(0, len(text), 14))
    return "\n ".join(f"=?{charset}?B?{base64.b64encode(piece).decode()}?=" for piece in pieces)


def _address(person: tuple[str, str]) -> str:
    return f"{_encoded(person[0], 'utf-8')} <{person[1]}>"
