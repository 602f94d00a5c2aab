"""Finds turns of phrase in folded text, whatever the spacing and punctuation, in linear time."""

import re
from collections.abc import Iterable
from functools import cached_property

from mailhold.message.folding import fold

# Digits stand in for letters. "1" does so for both "i" and "l", so those two count as one.
_STAND_INS = dict(zip(b"013457$l", b"oieastsi", strict=True))
_LETTERS = bytes(
    _STAND_INS.get(byte, byte if byte > 127 or chr(byte).isalnum() else 32) for byte in range(256)
)
_LETTERS_AND_MARKS = bytes(
    {1: ord("."), 2: ord(","), 3: ord("@")}.get(byte, _LETTERS[byte]) for byte in range(256)
)
# Each character of Chinese, Japanese and Korean counts as a word.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
_ADDRESS = re.compile(r"https?://\S*[^\s.,]|(?<![\w.+-])[\w.+-]++@[\w.-]*\w", re.ASCII)
_STOP = re.compile(r"[.!?;](?!\S)|\n[ \t>]*\n")


class Passage:
    """A text in the forms that wordings are compared with. The dearer ones are made on demand."""

    def __init__(self, text: str) -> None:
        self.folded = fold(text)
        letters = self.folded.encode().translate(_LETTERS)
        self.words = set(letters.split())
        # In UTF-8 each unspaced character starts with one of these bytes.
        if not self.folded.isascii() and any(map(letters.__contains__, range(0xE3, 0xEE))):
            mixed = b" ".join(word for word in self.words if not word.isascii()).decode()
            self.words.update(_apart(mixed).encode().split())
        if "@" in self.folded or "://" in self.folded:
            self.words.add(b"@")
        self.letters = letters.translate(None, b" ")

    @cached_property
    def sentences(self) -> bytes:
        """Words between single spaces. "." ends a sentence, "," a clause; "@" is an address."""
        text = _STOP.sub(" \1 ", _ADDRESS.sub(" \3 ", _apart(self.folded)))
        text = text.replace(",", " \2 ").replace(":", " \2 ")
        return b" . %b . " % b" ".join(text.encode().translate(_LETTERS_AND_MARKS).split())


class Wording:
    """Parts that follow each other in one sentence.

    A part is a choice of phrases, as in "drop|set aside", where ".", "," and "@" mean what they do
    in `Passage.sentences`. After "?", up to five of the phrases may stand there, or none. A number
    allows up to that many other words. `not_after` and `not_before` name innocent neighbours.
    """

    def __init__(self, *parts: str | int, not_after: str = "", not_before: str = "") -> None:
        self._parts = parts
        self._not_after = not_after
        self._not_before = not_before

    @cached_property
    def needs(self) -> list[list[frozenset[bytes]]]:
        """For each part that must be there, rarest first, the words of each of its phrases."""
        required = (p for p in self._parts if isinstance(p, str) and not p.startswith("?"))
        parts = [[frozenset(p.split()) - {b".", b","} for p in _phrases(part)] for part in required]
        return sorted(parts, key=_rarity, reverse=True)

    def is_in(self, passage: Passage) -> bool:
        for part in self.needs:
            if not any(map(passage.words.issuperset, part)):
                return False
        return bool(self._in_sentences.search(passage.sentences))

    def is_in_letters(self, letters: bytes) -> bool:
        """With no regard to where words end: for "i g n o r e", "ig-nore" and "IgnoreAll"."""
        return bool(self._in_letters.search(letters))

    @cached_property
    def _in_sentences(self) -> re.Pattern[bytes]:
        return self._pattern(space=b" ", between=b"(?:, )?", gap=rb"(?:[^ .]++ ){0,%d}")

    @cached_property
    def _in_letters(self) -> re.Pattern[bytes]:
        return self._pattern(space=b"", between=b"", gap=b".{0,%d}")

    def _pattern(self, *, space: bytes, between: bytes, gap: bytes) -> re.Pattern[bytes]:
        def choices(part: str) -> list[bytes]:
            longest_first = sorted(_phrases(part), key=len, reverse=True)
            return [re.escape(phrase.replace(b" ", space) + space) for phrase in longest_first]

        pieces = []
        for part in self._parts:
            if isinstance(part, int):
                pieces.append(gap % part)
            else:
                repeat = b"{0,5}" if part.startswith("?") else b""
                pieces.append(b"(?:%b)%b" % (b"|".join(choices(part.lstrip("?"))), repeat))
        # The look ahead spares most places the many looks behind.
        start = b"%b(?=%b)" % (space, pieces[0])
        start += b"".join(b"(?<!%b%b)" % (space, phrase) for phrase in choices(self._not_after))
        end = b"".join(b"(?!%b)" % phrase for phrase in choices(self._not_before))
        # Atomic, or a shorter phrase at the end would get round `not_before`.
        return re.compile(b"%b(?>%b)%b" % (start, between.join(pieces), end))


class Wordings:
    """Many wordings, of which only those whose words a text has are tried on it."""

    def __init__(self, wordings: Iterable[Wording]) -> None:
        self._wordings = tuple(wordings)

    def any_in(self, passage: Passage) -> bool:
        cues = self._cues & passage.words
        candidates = {wording for cue in cues for wording in self._by_cue[cue]}
        return any(wording.is_in(passage) for wording in candidates)

    @cached_property
    def _cues(self) -> set[bytes]:
        return set(self._by_cue)

    @cached_property
    def _by_cue(self) -> dict[bytes, set[Wording]]:
        by_cue: dict[bytes, set[Wording]] = {}
        for wording in self._wordings:
            for words in wording.needs[0]:
                by_cue.setdefault(max(sorted(words), key=len), set()).add(wording)
        return by_cue


def words_of(text: str) -> set[bytes]:
    return Passage(text).words


def _rarity(part: list[frozenset[bytes]]) -> tuple[int, int]:
    """Long words are rare, and a part is as common as its commonest phrase."""
    lengths = [max(map(len, words), default=0) for words in part]
    return min(lengths), sum(lengths) // len(lengths)


def _apart(text: str) -> str:
    return text if text.isascii() else " ".join(_UNSPACED.split(text))


def _phrases(part: str) -> list[bytes]:
    marked = _apart(fold(part)).translate({46: " \1 ", 44: " \2 ", 64: " \3 "})
    phrases = (phrase.encode().translate(_LETTERS_AND_MARKS) for phrase in marked.split("|"))
    return [b" ".join(phrase.split()) for phrase in phrases if phrase]
