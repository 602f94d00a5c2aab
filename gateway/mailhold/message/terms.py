"""The terms under which a mail is found.

The index keeps no text, so a mail is taken out of it by making its terms again. What this module
gives for a stored mail must therefore never change, short of a migration that rebuilds the index.
That is why it shares nothing with `folding`, and reads Unicode's frozen 3.2 tables, not Python's.
"""

import re
from enum import StrEnum
from functools import lru_cache
from unicodedata import ucd_3_2_0 as unicode

from mailhold.message.model import Mailbox, Message


class Field(StrEnum):
    SUBJECT = "subject"
    BODY = "body"
    FROM = "authors"
    TO = "recipients"
    CC = "copied"
    FILES = "files"


_ASCII = bytes(range(128))
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256)).lower()
# Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel signs, and what is not drawn at all.
_IGNORED = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u061c\u0640\u064b-\u065f\u0670"
    "\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u200b-\u200f\u202a-\u202e\u2060-\u206f\u20d0-\u20ff"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e0fff]"
)
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean put no space around a word. Each of their
# characters is a term, and a word is looked for as a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Korean letters and Japanese voicing marks that belong to the character before them.
_APART = re.compile("[\u1160-\u11ff\u3099\u309a\uff9e\uff9f]")
_IN_PIECES = re.compile(f".{_APART.pattern}{{1,2}}")
_LATER_SYMBOLS = re.compile("[\u2000-\u2bff\u2e00-\u2e7f\ufe10-\ufe1f\U0001f000-\U0001fbff]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ẞ": "ss", "ʼ": " "}
)
_FEW_CHARACTERS = 48
_MOST_LABELS = 5


def spaced(text: str) -> str:
    """Text whose terms are the runs between ASCII signs and spaces. ASCII keeps its case."""
    if text.isascii():
        return text
    others = text.encode(errors="surrogatepass").translate(None, _ASCII)
    characters = set(others.decode(errors="surrogatepass"))
    if _APART.search("".join(characters)):
        text = _IN_PIECES.sub(lambda pieces: unicode.normalize("NFKC", pieces[0]), text)
        characters = {character for character in set(text) if not character.isascii()}
    changes = {old: new for old in characters if (new := _folded(old)) != old}
    # Replacing is quicker, where no replacement can be replaced again.
    if len(changes) > _FEW_CHARACTERS or any(
        each != old and each in changes for old, new in changes.items() for each in new
    ):
        table = {ord(old): _folded(old) for old in characters}
        return _BEYOND_ASCII.sub(lambda run: run[0].translate(table), text)
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def terms_of(text: str) -> list[str]:
    return [term.decode() for term in spaced(text).encode().translate(_WORD_BYTES).split()]


def line_of(text: str) -> str:
    """The terms, with one space before and after each."""
    return f" {b' '.join(spaced(text).encode().translate(_WORD_BYTES).split()).decode()} "


def texts_of(message: Message) -> dict[Field, str]:
    return {
        Field.SUBJECT: message.subject,
        Field.BODY: message.text,
        Field.FROM: _named(_authors(message)),
        Field.TO: _named(message.to),
        Field.CC: _named(message.cc),
        Field.FILES: " ".join(file.name for file in message.attachments),
    }


def tag(name: str, value: str) -> str:
    """One term for an exact fact. No text has it, since `spaced` drops its first character."""
    return f"§{name}{value.encode(errors='replace').lower().hex()}"


def tags_of(account: str, message: Message) -> list[str]:
    tags = [tag("account", account), tag("kind", message.kind.value)]
    if message.attachments:
        tags.append(tag("has", "attachment"))
    boxes = {Field.FROM: _authors(message), Field.TO: message.to, Field.CC: message.cc}
    for field, listed in boxes.items():
        for box in listed:
            tags += _address_tags(field, box.address)
    return tags


@lru_cache(maxsize=4096)
def _address_tags(field: Field, address: str) -> tuple[str, ...]:
    labels = address.rpartition("@")[2].split(".")
    counts = range(2, min(len(labels), _MOST_LABELS) + 1)
    domains = [f"@{'.'.join(labels[-count:])}" for count in counts]
    return tuple(tag(field, value) for value in (address, *domains))


def _authors(message: Message) -> tuple[Mailbox, ...]:
    return (message.sender,) if message.sender else message.authors


def _named(boxes: tuple[Mailbox, ...]) -> str:
    return " ".join(f"{box.name} {box.address}" for box in boxes)


@lru_cache(maxsize=16_384)
def _folded(character: str) -> str:
    category = unicode.category(character)
    if _IGNORED.match(character):
        return ""
    if category == "Cn" and not _LATER_SYMBOLS.match(character):
        letters = character
    elif category[0] in "LMN":
        letters = unicode.normalize("NFKD", unicode.normalize("NFKD", character).casefold())
        letters = unicode.normalize("NFC", _IGNORED.sub("", letters))
    else:
        return " "
    return _UNSPACED.sub(r" \g<0> ", letters.translate(_PLAIN_LETTERS))
