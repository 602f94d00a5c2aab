"""Chat text as styled spans, so that mail is never parsed as markup. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Style(Enum):
    # Our own words.
    PLAIN = auto()
    STRONG = auto()
    # Anyone else's, within a line or as a block. A channel must set these apart and keep them
    # inert: no link, mention or command.
    VALUE = auto()
    BLOCK = auto()


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    style: Style = Style.PLAIN


Text = tuple[Span, ...]

# A span starts on the next page sooner than leave less than this behind.
_SHORTEST_PIECE = 200


def strong(text: str) -> Span:
    return Span(text, Style.STRONG)


def value(text: str) -> Span:
    return Span(text, Style.VALUE)


def block(text: str) -> Span:
    return Span(text, Style.BLOCK)


def line(*parts: Span | str) -> Text:
    return (*(Span(part) if isinstance(part, str) else part for part in parts), Span("\n"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def units(text: str) -> int:
    """Length in UTF-16 code units, which is how chat services count."""
    return len(text.encode("utf-16-le")) // 2


def length(text: Iterable[Span]) -> int:
    return sum(units(span.text) for span in text)


def clip(text: str, room: int) -> str:
    return text if _start(text, room) == text else _start(text, room - 1) + "…"


def paginate(spans: Iterable[Span], room: int, most_styled: int) -> list[Text]:
    """Pages that together hold every character, broken at a line's or word's end if one is near."""
    pages: list[list[Span]] = [[]]
    left, styles_left = room, most_styled
    for span in spans:
        rest, is_styled = span.text, span.style is not Style.PLAIN
        while rest:
            piece = _start(rest, left) if styles_left or not is_styled else ""
            if piece != rest:
                piece = _to_break(piece) if len(piece) >= _SHORTEST_PIECE or left == room else ""
            if piece:
                pages[-1].append(Span(piece, span.style))
                left, styles_left = left - units(piece), styles_left - is_styled
            if rest := rest[len(piece) :]:
                pages.append([])
                left, styles_left = room, most_styled
    return [tuple(page) for page in pages]


def _start(text: str, room: int) -> str:
    # Decoding drops the first half of a surrogate pair that the cut went through.
    return text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")


def _to_break(text: str) -> str:
    for gap in "\n ":
        if (at := text.rfind(gap, len(text) * 3 // 4)) >= 0:
            return text[: at + 1]
    return text
