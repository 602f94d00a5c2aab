"""A mail's text without the history that it quotes.

Losing new text is worse than keeping a quote, so whatever is in doubt stays.
"""

import re

from mailhold.message.attributions import attribution_at
from mailhold.message.kinds import is_no_reply
from mailhold.message.model import Kind, Message

# Lines past this many are judged by their quote marks alone.
_MAX_SEARCHED_LINES = 20_000
_MAX_SIGNATURE_LINES = 15

_DIRECTION_MARKS = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_RULE = re.compile(r"[-_=*—]{5,}")
_FORWARD = re.compile(r"(?:fwd?|wg|tr|rv|enc|i|vb|vl|vs|pd|doorst|转发|轉寄|転送) ?[:：]", re.I)
_GREETING = re.compile(r"(?:\S+ ){0,3}\S+,|(?:hi|hello|hey|dear|hallo|bonjour|hola) \w+", re.I)
_POSTSCRIPT = re.compile(r"p\.? ?s\b", re.IGNORECASE)
_ANSWERS_INSIDE = re.compile(
    r"\b(?:answers?|answered|comments?|repl(?:y|ies|ied)|responses?|responded|notes|remarks"
    r"|feedback|see|antworten|kommentare|anmerkungen|réponses|commentaires|respuestas|comentarios"
    r"|respostas|risposte|antwoorden) (?:\S+ ){0,5}"
    r"(?:in-? ?line|in (?:red|blue|green|bold|caps|rot|blau|rosso|rood)|im text|en (?:rouge|bleu)"
    r"|dans le texte|en (?:rojo|azul)|entre líneas|em vermelho)\b"
    r"|\b(?:answers|answered|comments|replies|responses|antworten|kommentare|réponses|respuestas"
    r"|respostas|risposte|antwoorden) (?:\S+ ){0,4}"
    r"(?:below|unten|ci-dessous|abajo|abaixo|sotto|hieronder)\b"
)


def new_text(message: Message) -> str:
    """What the sender wrote in this mail: above, between or below the quotes."""
    is_reply = bool(message.in_reply_to or message.references)
    is_forward = bool(_FORWARD.match(message.subject))
    if not (is_reply or is_forward) and _is_from_a_program(message):
        # A contact form lists From, Date and Subject too.
        return message.text
    reader = _Reader(message.text, is_reply=is_reply, is_forward=is_forward)
    return reader.new_text()


def _is_from_a_program(message: Message) -> bool:
    if message.kind is Kind.REPORT:
        return True
    return message.sender is not None and is_no_reply(message.sender.address)


class _Reader:
    def __init__(self, text: str, *, is_reply: bool, is_forward: bool) -> None:
        self._written = text.split("\n")
        plain = _DIRECTION_MARKS.sub("", text).split("\n")
        self._lines = [" ".join(line.split()) for line in plain]
        self._is_reply, self._is_forward = is_reply, is_forward
        self._kept: list[int] = []
        # Where the history starts, and how many lines were kept by then.
        self._history: tuple[int, int] | None = None

    def new_text(self) -> str:
        self._read()
        if self._history is None:
            self._drop_bare_quotes()
        else:
            start, above = self._history
            below = [self._lines[number] for number in self._kept[above:]]
            if not any(below) or (self._has_answer(above) and _is_signature(below)):
                del self._kept[above:]
                words = " ".join(self._lines[number] for number in self._kept)
                # Answers typed into the quoted mail cannot be told from it.
                if not self._is_forward and _ANSWERS_INSIDE.search(words[:2000].lower()):
                    self._kept += range(start, len(self._lines))
        return self._joined()

    def _read(self) -> None:
        lines, number, has_answer = self._lines, 0, False
        while number < len(lines):
            if self._is_quoted(number):
                if self._history is None and self._starts_with_attribution(number):
                    self._start_history(number)
                if self._history is None:
                    self._kept.append(number)
                number += 1
                continue
            is_searched = lines[number] and number < _MAX_SEARCHED_LINES
            if is_searched and (found := attribution_at(lines, number)):
                end = number + found.length
                is_marked = self._is_quote_next(end)
                if is_marked or found.is_certain:
                    if found.own_words:
                        self._written[number], has_answer = found.own_words, True
                        self._kept.append(number)
                    self._start_history(number + bool(found.own_words))
                    # With nothing above an unmarked quote, the answer is somewhere below it.
                    if not is_marked and (has_answer or self._is_forward):
                        return
                    if not is_marked:
                        self._kept += range(end, len(lines))
                        return
                    number = end
                    continue
            self._kept.append(number)
            has_answer = has_answer or _is_answer(lines[number])
            number += 1

    def _is_quoted(self, number: int) -> bool:
        line = self._lines[number]
        if line.startswith(">From "):
            # So an mbox file escapes a line that starts with that word.
            return number > 0 and self._lines[number - 1].startswith(">")
        return line.startswith(">") and not self._written[number].startswith(("    ", "\t"))

    def _is_quote_next(self, start: int) -> bool:
        """Whether marked lines follow, at once or after the header block under a banner."""
        number = self._next_words(start)
        if number is not None and not self._is_quoted(number):
            block = attribution_at(self._lines, number)
            number = self._next_words(number + block.length) if block and block.length > 2 else None
        return number is not None and self._is_quoted(number)

    def _next_words(self, start: int) -> int | None:
        return next((n for n in range(start, len(self._lines)) if self._lines[n]), None)

    def _starts_with_attribution(self, number: int) -> bool:
        """Apple Mail and Hotmail put it inside the quote."""
        if number >= _MAX_SEARCHED_LINES or (number and self._is_quoted(number - 1)):
            return False
        unmarked = [line.lstrip("> ") for line in self._lines[number : number + 12]]
        first = next((n for n, line in enumerate(unmarked) if line), None)
        found = None if first is None else attribution_at(unmarked, first)
        return found is not None and not found.own_words

    def _start_history(self, number: int) -> None:
        floor = self._history[1] if self._history else 0
        while len(self._kept) > floor and not _has_words(self._lines[self._kept[-1]]):
            self._kept.pop()
        self._history = self._history or (number, len(self._kept))

    def _has_answer(self, count: int) -> bool:
        return any(_is_answer(self._lines[number]) for number in self._kept[:count])

    def _drop_bare_quotes(self) -> None:
        """Outside a reply, marked lines may be a citation or a command, unless they come last."""
        own = [number for number in self._kept if not self._is_quoted(number)]
        last = next((number for number in reversed(own) if self._lines[number]), None)
        if self._is_reply:
            self._kept = own
        elif last is not None and not self._lines[last].endswith(":"):
            del self._kept[last + 1 :]

    def _joined(self) -> str:
        """One blank line stands where lines were left out."""
        pieces: list[str] = []
        previous, is_gap = -1, False
        for number in self._kept:
            is_gap = is_gap or number != previous + 1
            previous = number
            if is_gap and not self._lines[number]:
                continue
            if is_gap:
                while pieces and not pieces[-1].strip():
                    pieces.pop()
                pieces.append("")
            pieces.append(self._written[number])
            is_gap = False
        return "\n".join(pieces).rstrip().lstrip("\n")


def _has_words(line: str) -> bool:
    return bool(line) and not _RULE.fullmatch(line)


def _is_answer(line: str) -> bool:
    return _has_words(line) and not (len(line) < 80 and _GREETING.fullmatch(line))


def _is_signature(lines: list[str]) -> bool:
    """Whether this is only the signature that a program put under the quote."""
    first, *rest = filter(None, lines)
    return (
        first == "--"
        and len(rest) <= _MAX_SIGNATURE_LINES
        and not any(map(_POSTSCRIPT.match, rest))
    )
