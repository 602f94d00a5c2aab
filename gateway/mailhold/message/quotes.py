"""A mail's text without the history that it quotes.

Losing new text is worse than keeping a quote, so whatever is in doubt stays.
"""

import re

from mailhold.message.attributions import attribution_at
from mailhold.message.characters import beyond_ascii
from mailhold.message.kinds import is_no_reply
from mailhold.message.model import Kind, Message

# A longer text is left whole.
_MAX_LINES = 20_000
_MAX_SIGNATURE_LINES = 15

_DIRECTION_MARKS = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_RULE = re.compile(r"[-_=*—]{5,}")
_FORWARD = re.compile(r"(?:fwd?|wg|tr|rv|enc|i|vb|vl|vs|pd|doorst|转发|轉寄|転送) ?[:：]", re.I)
_REPLY = re.compile(
    r"(?:\[[^\]]*\] ?)?(?:re|aw|sv|res?|r|antw|odp|ynt|回复|答复|回覆) ?[:：]", re.I
)
# An mbox file's escape of a line that starts with From, and "more than".
_LIKE_A_QUOTE = re.compile(r">(?:From |[\d=$€£])")
_DEVICE = r"(?:iphone|ipad|ipod|android|blackberry|galaxy|samsung|huawei|windows phone|smartphone)"
_PROGRAM = r"(?:outlook|yahoo mail|proton ?mail|mail for windows(?: 1\d)?)"
_PHONE_LINE = re.compile(
    r"(?:(?:sent (?:from|via|with)|get|envoyé (?:de|depuis|à partir de)|enviado (?:desde|do|de)"
    r"|inviato da|verstuurd vanaf|verzonden vanaf|skickat från|sendt fra|wysłane z|von|gesendet von"
    r"|отправлено с) (?:(?:my|mon|mi|meu|mijn|min|mojego|meinem) (?:\S+ ){0,2}?)?"
    rf"(?:{_DEVICE}|{_PROGRAM})(?: (?:{_DEVICE}|for|für|pour|para|on|ios|mobile|gesendet)){{0,3}}"
    rf"|{_DEVICE}から送信|发自我的 ?{_DEVICE})\.?(?: ?<\S+>)?",
    re.IGNORECASE,
)
_GREETING = re.compile(r"(?:\S+ ){0,3}\S+,|(?:hi|hello|hey|dear|hallo|bonjour|hola) \w+", re.I)
# How the notices start that lists, virus scanners and company servers append.
_FOOTER = re.compile(
    r"\S+ mailing list(?: -- \S+)?$|to unsubscribe(?:,| from| send)"
    r"|you received this (?:message|e-?mail) because"
    r"|this (?:e-?mail|message) (?:has been|was) (?:checked|scanned) (?:for|by)"
    r"|this (?:e-?mail|message)(?: message)?,? (?:and|including) (?:any|its|all) (?:attach|files)"
    r"|(?:confidentiality notice|disclaimer):",
    re.IGNORECASE,
)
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
    r"|\binline\b|\b(?:see below|siehe unten|voir ci-dessous|ver abajo|zie hieronder)\b"
)


def new_text(message: Message) -> str:
    """What the sender wrote in this mail: above, between or below the quotes."""
    if message.text.count("\n") >= _MAX_LINES:
        return message.text
    is_reply = bool(message.in_reply_to or message.references)
    is_forward = bool(_FORWARD.match(message.subject))
    if not (is_reply or is_forward) and _is_from_a_program(message):
        # A contact form lists From, Date and Subject too.
        return message.text
    return _Reader(message, is_reply=is_reply, is_forward=is_forward).new_text()


def _is_from_a_program(message: Message) -> bool:
    if message.kind is Kind.REPORT:
        return True
    return message.sender is not None and is_no_reply(message.sender.address)


class _Reader:
    def __init__(self, message: Message, *, is_reply: bool, is_forward: bool) -> None:
        self._subject = message.subject
        self._written = message.text.split("\n")
        plain = self._written
        if _DIRECTION_MARKS.search(beyond_ascii(message.text)):
            plain = _DIRECTION_MARKS.sub("", message.text).split("\n")
        self._lines = [
            line.strip() if line.isprintable() and "  " not in line else " ".join(line.split())
            for line in plain
        ]
        self._quoted = _quoted(self._lines, self._written)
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
        self._drop_phone_line()
        return self._joined()

    def _read(self) -> None:
        lines, number, has_answer = self._lines, 0, False
        while number < len(lines):
            if self._quoted[number]:
                if self._history is None and self._starts_with_attribution(number):
                    self._start_history(number)
                if self._history is None:
                    self._kept.append(number)
                number += 1
                continue
            if lines[number] and (found := attribution_at(lines, number)):
                end = number + found.length
                is_marked = not found.is_in_line and self._is_quote_next(end)
                is_history = found.is_certain and not self._is_pasted(number, end)
                if found.is_in_line:
                    # What shares the line may be the answer, unless one stands above it.
                    is_history &= self._history is None and (has_answer or bool(found.own_words))
                    is_history &= not any(self._quoted[end : end + 3])
                if is_marked or is_history:
                    if found.own_words:
                        self._written[number] = _as_written(found.own_words, self._written[number])
                        has_answer = True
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

    def _is_pasted(self, start: int, end: int) -> bool:
        """Whether the writer or a contact form put this here, and may go on below it."""
        if self._is_forward:
            return False
        above = next(filter(None, reversed(self._lines[max(0, start - 3) : start])), "")
        if above.endswith((":", "：")) and self._history is None:
            return True
        if self._is_reply or _REPLY.match(self._subject) or end - start < 3:
            return False
        block = " ".join(self._lines[start:end])
        # Only a mail program writes an address so.
        return "[mailto:" not in block and not (self._subject and self._subject in block)

    def _is_quote_next(self, start: int) -> bool:
        """Whether marked lines follow, at once or after the header block under a banner."""
        number = self._next_words(start)
        if number is not None and not self._quoted[number]:
            block = attribution_at(self._lines, number)
            number = self._next_words(number + block.length) if block and block.length > 2 else None
        return number is not None and self._quoted[number]

    def _next_words(self, start: int) -> int | None:
        return next((n for n in range(start, len(self._lines)) if self._lines[n]), None)

    def _starts_with_attribution(self, number: int) -> bool:
        """Apple Mail and Hotmail put it inside the quote."""
        if number and self._quoted[number - 1]:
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
        own = [number for number in self._kept if not self._quoted[number]]
        last = next((number for number in reversed(own) if self._lines[number]), None)
        if self._is_reply:
            self._kept = own
        elif last is not None and not self._lines[last].endswith(":"):
            del self._kept[last + 1 :]

    def _drop_phone_line(self) -> None:
        words = [number for number in self._kept if self._lines[number]]
        if len(words) > 1 and _is_phone_line(self._lines[words[-1]]):
            del self._kept[self._kept.index(words[-1]) :]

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


def _quoted(lines: list[str], written: list[str]) -> list[bool]:
    """For each line, whether it is marked as a quote."""
    # With no shallower quote beside them, these are the prompts of a Python session.
    if all(line.startswith(">>> ") for line in lines if line.startswith(">")):
        return [False] * len(lines)
    quoted, is_inside = [], False
    for line, as_written in zip(lines, written, strict=True):
        is_marked = line.startswith(">") and not as_written.startswith(("    ", "\t"))
        is_inside = is_marked and (is_inside or not _LIKE_A_QUOTE.match(line))
        quoted.append(is_inside)
    return quoted


def _as_written(words: str, line: str) -> str:
    """The start of the line that has these words, with its own spacing."""
    left = len(words) - words.count(" ")
    for position, character in enumerate(line):
        if not left:
            return line[:position]
        left -= not (character.isspace() or _DIRECTION_MARKS.match(character))
    return line


def _is_phone_line(line: str) -> bool:
    return len(line) < 200 and bool(_PHONE_LINE.fullmatch(line))


def _has_words(line: str) -> bool:
    return bool(line) and not _RULE.fullmatch(line)


def _is_answer(line: str) -> bool:
    is_greeting = len(line) < 80 and _GREETING.fullmatch(line)
    return _has_words(line) and not is_greeting and not _is_phone_line(line)


def _is_signature(lines: list[str]) -> bool:
    """Whether this is only the signature or the notice that a program put under the quote."""
    first, *rest = filter(None, lines)
    is_footer = rest and not first.strip("-_=*") and _FOOTER.match(rest[0])
    return (
        (first == "--" or bool(is_footer))
        and len(rest) <= _MAX_SIGNATURE_LINES
        and not any(map(_POSTSCRIPT.match, rest))
    )
