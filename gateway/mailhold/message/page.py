"""The text of an HTML page, laid out as lines, and an account of what the page hides."""

import re
from dataclasses import dataclass

from mailhold.message.characters import is_plain, storable

_PREHEADER_CHARACTERS = 250
_MAX_QUOTE_MARKS = 20
_MAX_LABEL = 80
_LINK_SCHEMES = ("http://", "https://", "mailto:", "tel:")
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{2,}")
_ABOUT_THE_TEMPLATE = re.compile(
    r"[<>{}]|\b(?:begin|start|end|css|html|outlook|gmail|clients?|header|footer|preheader|preview"
    r"|table|column|row|section|block|template|layout|width|padding|font|image|button|mobile)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    # The words, in lower case, that the page hides and its text does not have.
    hidden_words: frozenset[str]
    # Whether it hides more than the preview line that newsletters start with.
    hides_text: bool
    # All that is not shown: hidden passages, the preview line, and comments in prose.
    unseen: tuple[str, ...] = ()


class Writer:
    """Is told of a page's content in order, and lays it out as lines."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._breaks = 0
        self._space = False
        self._bullet = ""
        self._quotes = 0
        # For each open blockquote, whether it is a quote.
        self._blocks: list[bool] = []
        self._line_quotes = 0
        self._preformatted = 0
        # For each open list, the last number, or None if it has bullets.
        self._lists: list[int | None] = []
        # For each open link, its target and where its text starts.
        self._links: list[tuple[str, int]] = []
        self._last_target = ""
        self._picture = ""
        self._preheader: list[str] = []
        self._hidden: list[str] = []
        self._comments: list[str] = []

    def text(self, text: str) -> None:
        if self._preformatted:
            for number, line in enumerate(text.split("\n")):
                self._breaks += bool(number)
                if line:
                    self._write(line)
        elif text.isspace():
            self._space = True
        elif text:
            self._space |= text[0].isspace()
            self._write(" ".join(text.split()))
            self._space = text[-1].isspace()

    def hide(self, text: str) -> None:
        if text.isspace():
            self._space = True
        else:
            is_at_top = not self._pieces
            (self._preheader if is_at_top else self._hidden).append(text)

    def comment(self, text: str) -> None:
        if text.count(" ") >= 5 and not _ABOUT_THE_TEMPLATE.search(text):
            self._comments.append(text)

    def separate(self, breaks: int) -> None:
        self._space = True
        if breaks > self._breaks:
            self._breaks = breaks

    def line_break(self) -> None:
        self._breaks += 1

    def image(self, attributes: dict[str, str | None]) -> None:
        """A picture's description is shown only as the name of a link that has no other."""
        is_speck = {attributes.get("width"), attributes.get("height")} & {"0", "1"}
        if self._links and not is_speck:
            label = " ".join((attributes.get("alt") or "").split())
            self._picture = label if 0 < len(label) <= _MAX_LABEL else "image"

    def open(self, tag: str, attributes: dict[str, str | None]) -> None:
        if tag == "a":
            self._links.append(((attributes.get("href") or "").strip(), len(self._pieces)))
            self._picture = ""
        elif tag == "blockquote":
            self._blocks.append(not _only_indents(attributes))
            self._quotes += self._blocks[-1]
        elif tag == "pre":
            self._preformatted += 1
        elif tag in ("ul", "ol"):
            start = attributes.get("start") or ""
            first = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
            self._lists.append(first - 1 if tag == "ol" else None)
        elif tag == "li":
            self._bullet = "- "
            if self._lists and (number := self._lists[-1]) is not None:
                self._lists[-1], self._bullet = number + 1, f"{number + 1}. "

    def close(self, tag: str) -> None:
        if tag == "a":
            self._close_link(*self._links.pop())
        elif tag == "blockquote":
            self._quotes -= self._blocks.pop()
        elif tag == "pre":
            self._preformatted -= 1
        elif tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._bullet = ""

    def page(self) -> Page:
        text = storable("".join(self._pieces)).strip()
        if not (self._preheader or self._hidden or self._comments):
            return Page(text, frozenset(), False)
        shown = words_in(text)

        def new_words(passage: str) -> int:
            return len(words_in(passage) - shown)

        preheader = "".join(self._preheader)
        is_preview = text and sum(map(len, _WORD.findall(preheader))) <= _PREHEADER_CHARACTERS
        hidden = self._hidden if is_preview else self._preheader + self._hidden
        # A word can be split over several hidden elements.
        pieces = self._preheader + self._hidden
        return Page(
            text,
            words_in(" ".join([*pieces, "".join(pieces)])) - shown,
            new_words(" ".join(hidden)) >= 3 or any(new_words(c) >= 5 for c in self._comments),
            tuple(filter(None, (preheader, " ".join(self._hidden), *self._comments))),
        )

    def _write(self, text: str) -> None:
        if self._breaks or not self._pieces:
            quotes = min(self._quotes, _MAX_QUOTE_MARKS)
            blank = "\n" + ">" * min(quotes, self._line_quotes) if self._breaks > 1 else ""
            self._pieces.append(f"{blank}\n{'>' * quotes}{' ' if quotes else ''}{self._bullet}")
            self._breaks, self._bullet, self._line_quotes = 0, "", quotes
        elif self._space:
            self._pieces.append(" ")
        self._pieces.append(text)
        self._space = False

    def _close_link(self, target: str, start: int) -> None:
        if not target[:8].lower().startswith(_LINK_SCHEMES):
            return
        label = "".join(self._pieces[start : start + 8]).strip("\n> ")
        if not label and not self._picture:
            return
        if not label:
            self._write(f"[{self._picture}]")
        bare = target.partition(":")[2].strip("/")
        # A picture and the heading beside it often lead to the same place.
        if target == self._last_target or label.rstrip("/") in (bare, target.rstrip("/")):
            return
        self._last_target = target
        # Percent-encoding keeps a target one word, so that it cannot pass for prose.
        if " " in target or ">" in target or not is_plain(target):
            target = "".join(map(_percent_encoded, target[:2000]))
        self._pieces.append(f" <{target}>")


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def _only_indents(attributes: dict[str, str | None]) -> bool:
    """The indent button of an editor makes a blockquote too, without a bar beside it."""
    style = (attributes.get("style") or "").lower().replace(" ", "")
    is_cited = "type" in attributes or "cite" in attributes or "border-left" in style
    return not is_cited and ("border:none" in style or "margin:00040px" in style)


def _percent_encoded(character: str) -> str:
    if character in "\t\r\n":
        return ""
    if character not in " >" and is_plain(character):
        return character
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
