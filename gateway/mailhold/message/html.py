"""HTML as the text that a reader sees, with its links. Nothing is fetched."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mailhold.message.cascade import Cascade
from mailhold.message.characters import is_plain, storable
from mailhold.message.css import Look
from mailhold.message.mime import PastLimit

_PREHEADER_CHARACTERS = 250
_MAX_QUOTE_MARKS = 20
_MAX_LABEL = 80
_MANY_TAGS = 1000

_NEVER_SHOWN = frozenset(
    [
        "head",
        "title",
        "style",
        "script",
        "template",
        "iframe",
        "noembed",
        "noframes",
        "datalist",
        "rp",
        "desc",
        "metadata",
        "defs",
        "audio",
        "video",
        "canvas",
        "xml",
    ]
)
# How many line breaks stand before and after an element.
_BREAKS = dict.fromkeys(
    [
        "div",
        "tr",
        "li",
        "dt",
        "dd",
        "table",
        "ul",
        "ol",
        "dl",
        "address",
        "article",
        "aside",
        "caption",
        "center",
        "details",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "header",
        "legend",
        "main",
        "nav",
        "option",
        "section",
        "summary",
    ],
    1,
) | dict.fromkeys(("p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr"), 2)
_WITH_EFFECT = frozenset((*_BREAKS, "a", "td", "th"))
_FORMATTING = re.compile(
    r"<(/?)(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.IGNORECASE
)
_CROWDED_TAG = re.compile(r"""<[a-zA-Z](?:(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^\s/>])*+[\s/]++){500}""")
_LINK_SCHEMES = ("http://", "https://", "mailto:", "tel:")
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{2,}")
_ABOUT_THE_TEMPLATE = re.compile(
    r"[<>{}]|\b(?:begin|start|end|css|html|outlook|gmail|clients?|header|footer|preheader|preview"
    r"|table|column|row|section|block|template|layout|width|padding|font|image|button|mobile)\b",
    re.IGNORECASE,
)
# Separate patterns, since each is far quicker alone than any as one of several alternatives.
_SIGNS_OF_HIDING = tuple(
    re.compile(sign)
    for sign in (
        r"hidden",
        r"display\s*:\s*none",
        r"opacity\s*:\s*0",
        r"font-size\s*:\s*[0-2.](?!\d[^e%])",
        r"color(?<!-color)(?<!bgcolor)\s*[:=][\s\"']*(?:#f|white|transparent|rgba?\(\s*25)",
        r":\s*-\d{3}",
    )
)


@dataclass(frozen=True, slots=True)
class Page:
    text: str
    # The hidden passages that say something which the text does not.
    hidden: tuple[str, ...]
    # Whether they are more than the preview line that newsletters start with.
    hides_text: bool


def may_hide_text(source: str) -> bool:
    """A quick look for the usual means, for HTML that need not be read otherwise."""
    lowered = source.encode("ascii", "ignore").lower().decode()
    return any(sign.search(lowered) for sign in _SIGNS_OF_HIDING)


def read_html(source: str) -> Page:
    """Raises `PastLimit`."""
    tags = source.count("<")
    if tags > _MANY_TAGS:
        # The parser reopens unclosed formatting in every later block, in quadratic memory.
        source = _FORMATTING.sub(r"<\1x-\2", source)
    if len(source) > 100_000 and _has_crowded_tag(source):
        raise PastLimit("Its HTML has a tag with more than 500 attributes.")
    tree = LexborHTMLParser(source)
    writer = _Writer()
    if tree.root:
        _walk(tree.root, Cascade(tree, tags), writer)
    return writer.page()


def _has_crowded_tag(source: str) -> bool:
    return any(len(piece) > 1000 and _CROWDED_TAG.match(f"<{piece}") for piece in source.split("<"))


def _walk(root: LexborNode, cascade: Cascade, writer: "_Writer") -> None:
    # For each open element: itself, its tag if closing it has an effect, and its parent's look.
    stack: list[tuple[LexborNode, str, Look, bool]] = []
    look, seen = Look(), True
    node: LexborNode | None = root
    while node is not None or stack:
        if node is None:
            node, tag, look, seen = stack.pop()
            if tag:
                writer.close(tag)
        elif (tag := node.tag or "") == "-text":
            (writer.text if seen else writer.hide)(node.text_content or "")
        elif tag == "-comment":
            writer.comment(node.comment_content or "")
        elif tag == "br":
            if not look.removed:
                writer.line_break()
        elif tag not in _NEVER_SHOWN:
            attributes, outer, outer_seen = node.attributes, look, seen
            if attributes or cascade.has_rules:
                look, seen = cascade.look(node, tag, attributes, look)
            if tag == "dialog" and "open" not in attributes:
                look, seen = look._replace(removed=True), False
            if tag == "img" and not look.removed and not look.invisible:
                writer.image(attributes)
            has_effect = tag in _WITH_EFFECT and not look.removed
            if has_effect:
                writer.open(tag, attributes)
            stack.append((node, tag if has_effect else "", outer, outer_seen))
            node = node.first_child
            continue
        node = node.next


class _Writer:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._breaks = 0
        self._space = False
        self._bullet = ""
        self._quotes = 0
        self._line_quotes = 0
        self._preformatted = 0
        # For each open list, the last number, or None if it has bullets.
        self._lists: list[int | None] = []
        # For each open link, its target and where its text starts.
        self._links: list[tuple[str, int]] = []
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
        elif words := text.split():
            self._space |= text[0].isspace()
            self._write(" ".join(words))
            self._space = text[-1].isspace()
        elif text:
            self._space = True

    def hide(self, text: str) -> None:
        if text.isspace():
            self._space = True
        else:
            is_at_top = not self._pieces
            (self._preheader if is_at_top else self._hidden).append(text)

    def comment(self, text: str) -> None:
        if text.count(" ") >= 5 and not _ABOUT_THE_TEMPLATE.search(text):
            self._comments.append(text)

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
            return
        self._separate(tag)
        if tag == "blockquote":
            self._quotes += 1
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
            return
        self._separate(tag)
        if tag == "blockquote":
            self._quotes -= 1
        elif tag == "pre":
            self._preformatted -= 1
        elif tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._bullet = ""

    def page(self) -> Page:
        text = storable("".join(self._pieces)).strip()
        if not (self._preheader or self._hidden or self._comments):
            return Page(text, (), False)
        shown = set(_WORD.findall(text.lower()))

        def new_words(passage: str) -> int:
            return len(set(_WORD.findall(passage.lower())) - shown)

        preheader = "".join(self._preheader)
        is_preview = text and sum(map(len, _WORD.findall(preheader))) <= _PREHEADER_CHARACTERS
        hidden = self._hidden if is_preview else self._preheader + self._hidden
        return Page(
            text,
            tuple(" ".join(passage.split()) for passage in hidden if new_words(passage) >= 3),
            new_words(" ".join(hidden)) >= 3 or any(new_words(c) >= 5 for c in self._comments),
        )

    def _separate(self, tag: str) -> None:
        breaks = _BREAKS.get(tag)
        if breaks is None:
            self._space = True
        elif breaks > self._breaks:
            self._breaks = breaks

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
        if not target.lower().startswith(_LINK_SCHEMES):
            return
        label = "".join(self._pieces[start : start + 8]).strip("\n> ")
        if not label and not self._picture:
            return
        if not label:
            self._write(f"[{self._picture}]")
        bare = target.partition(":")[2].strip("/")
        if label.rstrip("/") not in (bare, target.rstrip("/")):
            # Percent-encoding keeps a target one word, so that it cannot pass for prose.
            if " " in target or ">" in target or not is_plain(target):
                target = "".join(_percent_encoded(character) for character in target[:2000])
            self._pieces.append(f" <{target}>")


def _percent_encoded(character: str) -> str:
    if character in "\t\r\n":
        return ""
    if character not in " >" and is_plain(character):
        return character
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
