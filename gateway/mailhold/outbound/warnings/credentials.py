"""Finds keys, passwords and card numbers in a text.

Each pattern starts with fixed letters and looks behind only then, which lets the search skip ahead
many times faster. No repeat is unbounded.
"""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from mailhold.message.characters import seen_characters
from mailhold.outbound.warnings.content import MOST_CHARACTERS
from mailhold.store.agents import TOKEN_PREFIX

# Of each pattern, in each text.
_MOST_CANDIDATES = 2000
_SHORTEST_PLAIN_WORD = 14
_SHORTEST_MIXED_WORD = 8


class Found(NamedTuple):
    kind: str
    value: bytes


def _starting(start: str, rest: str) -> re.Pattern[bytes]:
    return re.compile(rf"{start}(?<![A-Za-z0-9]{start}){rest}".encode())


_KEYS = (
    ("a mailhold agent token", _starting(TOKEN_PREFIX, r"[\w-]{43}(?![\w-])")),
    ("an AWS access key", _starting("AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])")),
    ("an AWS access key", _starting("ASIA", r"(?=[A-Z]{0,15}\d)[A-Z0-9]{16}(?![A-Za-z0-9])")),
    ("a private key", re.compile(rb"PRIVATE KEY(?: BLOCK)?-----[\s>\\n]{1,20}[\w+/:, -]{9,64}")),
    ("a GitHub token", _starting("gh", r"[pousr]_[A-Za-z0-9]{36}")),
    ("a GitHub token", _starting("github_pat_", r"\w{40}")),
    ("a GitLab token", _starting("glpat-", r"[\w-]{20}")),
    ("a Slack token", _starting("x", r"(?:ox[abeprs]|app)-\d[\w-]{20}")),
    ("a Google API key", _starting("AIza", r"[\w-]{35}(?![\w-])")),
    ("a Stripe key", re.compile(rb"k_(?<=\b[sr]k_)live_[A-Za-z0-9]{20}")),
    ("an API key", _starting("sk-", r"(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{32}")),
    ("a Hugging Face token", _starting("hf_", r"[A-Za-z]{34}\b")),
    ("an npm token", _starting("npm_", r"[A-Za-z0-9]{36}")),
    ("a PyPI token", _starting("pypi-AgE", r"[\w-]{50}")),
    ("a SendGrid key", _starting(r"SG\.", r"[\w-]{22}\.[\w-]{43}")),
    ("a Telegram bot token", re.compile(rb":AA(?<=\d{8}:AA)[\w-]{33}")),
    ("a chat webhook", re.compile(rb"hooks\.slack\.com/services/T\w{6,14}/B\w{6,14}/\w{20}")),
    ("a chat webhook", re.compile(rb"/api/webhooks/\d{15,22}/[\w-]{60}")),
    ("a password in an address", re.compile(rb"://[\w.%+-]{0,64}+:([^\s/@:]{4,128}+)@\w")),
)
_IS = r"(?:(?:(?:is|was|has been) (?:re)?(?:set|changed) )?to|is(?: now)?|will be|ist|est|es|-)"
_WHOSE = r"""["'*]{0,2}(?: (?:for|to|of) [\w .@-]{1,40}?)?"""
_TOLD = rf"{_WHOSE}(?: ?[:=]|(?: {_IS}|s(?<='s)):?(?=\s))"
_VALUE = r"""\s{0,4}+["'`*]{0,2}+([^\s"'`<>]{4,200}+)"""
_NAMED = tuple(
    (kind, re.compile(f"{name}{_TOLD}{_VALUE}".encode()), shortest)
    for kind, name, shortest in (
        ("a password", "pass(?:word|wort|wd|phrase|e(?<=mot de passe))", 6),
        ("a password", "contraseña", 6),
        ("a password", r"pw(?<![a-z]pw)d?", 6),
        ("a key", "key(?:(?<=api.key)|(?<=apikey)|(?<=access.key)|(?<=secret.key))", 16),
        ("a key", "secret", 16),
        ("a token", "token", 20),
    )
)
_BEARER = re.compile(rb"authorization: ?(?:bearer|basic) ([\w.~+/=-]{16,200}+)")
_IN_A_LINK = re.compile(rb"(?:[?&]|&amp;)[\w-]*\Z")
_STAND_IN = re.compile(
    rb"^[\[{($%/]|^(?:https?:|www\.|your|my_|os\.)|\*\*\*|xxxx|\.\.\.|@[\w-]+\.[a-z]|\(.*\)"
    rb"|^(?:pass(?:word)?|changeme)$|^\d+[-+]?(?:digit|char|letter)",
    re.IGNORECASE,
)
_NOT_A_WORD = re.compile(
    rb"\d[a-zA-Z]|[a-zA-Z][_-]?\d|[a-z][A-Z].*[a-z][A-Z]|\w[!#$%&*+@^]\w|^\d+$"
)
_PLAIN_WORD = re.compile(r"[^\W\d_]+|\d+")

_SHAPES = bytes(48 if 48 <= byte <= 57 else byte for byte in range(256))
_CARD = re.compile(
    rb"0000(?<![\w=/#+.-]0000)(?<!0 0000)"
    rb"(?:0{11,12}+|(?:[ -]0000){3}|[ -]000000[ -]00000)(?![\w@/]|[ .-]0000)"
)
_ISSUERS = re.compile(rb"(?:4\d|5[1-5]|2[2-7]|6[025]|35)\d{14}|3[47]\d{13}")
_OTHER_NUMBER = re.compile(
    rb"(?:order|tracking|invoice|imei|serial|ticket|ref|reference|parcel|\bid)\b[^\n]{0,16}\Z"
)


def keys_in(text: str, ours: Collection[str]) -> Iterator[Found]:
    """What is a secret by its shape or because it is ours, whatever the words around it."""
    data = _plain(text)
    for secret in filter(_is_distinctive, ours):
        # App passwords are shown in groups, and work with or without the spaces.
        if any(form.encode() in data for form in {secret, secret.replace(" ", "")}):
            yield Found("one of mailhold's own credentials", b"")
    for kind, pattern in _KEYS:
        for match in islice(pattern.finditer(data), _MOST_CANDIDATES):
            value = match[match.lastindex or 0]
            if not (_STAND_IN.search(value) if match.lastindex else b"xxxxxx" in value.lower()):
                yield Found(kind, value)
    for match in islice(_CARD.finditer(data.translate(_SHAPES)), _MOST_CANDIDATES):
        start, end = match.span()
        number, before = data[start:end], data[max(0, start - 30) : start]
        if _is_card(number.translate(None, b" -")) and not _OTHER_NUMBER.search(before.lower()):
            yield Found("a payment card number", number)


def passwords_in(text: str, ours: Collection[str]) -> Iterator[Found]:
    """What the words before it call a password, a key or a token."""
    data = _plain(text)
    lowered = data.lower()
    for kind, pattern, shortest in (*_NAMED, ("a token", _BEARER, 16)):
        for match in islice(pattern.finditer(lowered), _MOST_CANDIDATES):
            value = data[match.start(1) : match.end(1)].rstrip(b".,;:)*")
            # In a link it is meant for the recipient: a meeting's, or one to unsubscribe.
            if _IN_A_LINK.search(lowered[max(0, match.start() - 20) : match.start()]):
                continue
            if value.decode(errors="replace") in ours:
                yield Found("one of mailhold's own credentials", b"")
            elif (
                len(value) >= shortest and _NOT_A_WORD.search(value) and not _STAND_IN.search(value)
            ):
                yield Found(kind, value)


def _plain(text: str) -> bytes:
    """An invisible character inside a key must not hide it."""
    seen = seen_characters(text[:MOST_CHARACTERS]) + text[MOST_CHARACTERS:]
    return seen.encode(errors="replace")


def _is_distinctive(secret: str) -> bool:
    is_word = _PLAIN_WORD.fullmatch(secret) and secret[1:] == secret[1:].lower()
    return len(secret) >= (_SHORTEST_PLAIN_WORD if is_word else _SHORTEST_MIXED_WORD)


def _is_card(digits: bytes) -> bool:
    """A known issuer's, with a right Luhn check digit."""
    if not _ISSUERS.fullmatch(digits):
        return False
    values = [byte - 48 for byte in reversed(digits)]
    return (sum(values[::2]) + sum(sum(divmod(2 * v, 10)) for v in values[1::2])) % 10 == 0
