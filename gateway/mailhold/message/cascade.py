"""The look of each element of one page, from its style sheets, attributes and inline styles."""

import re
from collections.abc import Mapping
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mailhold.message.css import (
    Declarations,
    Look,
    read_declarations,
    styled,
)
from mailhold.message.mime import PastLimit

# Elements visited while matching selectors: about a second's work.
_MAX_MATCHING = 20_000_000
_MAX_APPLIED = 300_000
_NAMES = re.compile(r"[.#]([\w-]+)(?![^(\[]*[)\]])")
_COMBINATOR = re.compile(r"\s*[>+~]\s*|\s+")
_HAS_BACKGROUND = frozenset(("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th"))
_LINK: Declarations = {"color": "#00e"}
_PRESENTATIONAL = frozenset(("hidden", "bgcolor", "background", "color", "text", "size", "href"))


class Cascade:
    def __init__(
        self, tree: LexborHTMLParser, rules: list[tuple[str, Declarations]], tags: int
    ) -> None:
        self._variables: Declarations = {}
        self._from_sheets: dict[int, Declarations] = {}
        if rules:
            self._apply(rules, tree, tags)
        self.has_rules = bool(self._from_sheets)

    def look(
        self, node: LexborNode, tag: str, attributes: Mapping[str, str | None], parent: Look
    ) -> tuple[Look, bool]:
        """The element's look, and whether text directly inside it is seen."""
        ruled = self._from_sheets.get(node.mem_id) if self.has_rules else None
        has_implied = tag == "dialog" or not _PRESENTATIONAL.isdisjoint(attributes)
        inline = attributes.get("style") or ""
        implied = _implied(tag, attributes) if has_implied else None
        earlier = tuple(((implied or {}) | (ruled or {})).items()) if ruled or implied else ()
        if len(inline) < 1000 and "--" not in inline and not self._variables:
            return _usual_look(parent, earlier, inline)
        declared = dict(earlier) | read_declarations(inline)
        self._remember_variables(declared)
        look = styled(parent, declared, self._variables)
        return look, look.is_seen

    def _apply(
        self, rules: list[tuple[str, Declarations]], tree: LexborHTMLParser, tags: int
    ) -> None:
        names = {
            name.lower()
            for node in tree.css("[class], [id]")
            for name in f"{node.attrs.get('class')} {node.id}".split()
        }
        rules = [
            (selector, declared)
            for selector, declared in rules
            if len(selector) <= 500
            and ("\\" in selector or names.issuperset(_NAMES.findall(selector.lower())))
        ]
        depth = _depth(tree) if any(" " in selector for selector, _ in rules) else 1
        work = sum(tags * _steps(selector, depth, tags) + 200 for selector, _ in rules)
        applied = 0
        for selector, declared in sorted(rules, key=lambda rule: _specificity(rule[0])):
            if work > _MAX_MATCHING or applied > _MAX_APPLIED:
                raise PastLimit("Its style sheets are too intricate to tell what text is shown.")
            try:
                nodes = tree.css(selector)
            except SelectolaxError:
                continue
            self._remember_variables(declared)
            applied += len(nodes) * len(declared)
            kept = {name: value for name, value in declared.items() if "--" not in name}
            for node in nodes:
                self._from_sheets.setdefault(node.mem_id, {}).update(kept)

    def _remember_variables(self, declared: Declarations) -> None:
        self._variables.update(item for item in declared.items() if item[0].startswith("--"))


# Mail repeats a few styles many times.
@lru_cache(maxsize=2048)
def _usual_look(
    parent: Look, earlier: tuple[tuple[str, str], ...], inline: str
) -> tuple[Look, bool]:
    look = styled(parent, dict(earlier) | read_declarations(inline), {})
    return look, look.is_seen


def _implied(tag: str, attributes: Mapping[str, str | None]) -> Declarations:
    """The declarations that HTML's own attributes stand for."""
    implied = dict(_LINK) if tag == "a" and "href" in attributes else {}
    if "hidden" in attributes or (tag == "dialog" and "open" not in attributes):
        implied["display"] = "none"
    if tag in _HAS_BACKGROUND:
        if attributes.get("background"):
            implied["background-image"] = "url()"
        if background := attributes.get("bgcolor"):
            implied["background"] = background.strip().lower()[:40]
    is_font = tag.endswith("font")
    if colour := attributes.get("color" if is_font else "text" if tag == "body" else ""):
        implied["color"] = colour.strip().lower()[:40]
    if is_font and attributes.get("size"):
        implied["font-size"] = "medium"
    return implied


def _specificity(selector: str) -> tuple[int, int, int]:
    elements = len(re.findall(r"(?:^|[\s>+~])[A-Za-z]", selector))
    return selector.count("#"), sum(map(selector.count, ".[:")), elements


def _steps(selector: str, depth: int, tags: int) -> int:
    """At worst, how many elements are looked at to match one."""
    searches = selector.count("~") + selector.count(":has") + selector.count(":nth")
    climbs = len(_COMBINATOR.findall(selector))
    return (1 + climbs * depth) * int(max(1, tags // 4) ** min(searches, 3))


def _depth(tree: LexborHTMLParser) -> int:
    level, depth = [tree.root] if tree.root else [], 0
    while level:
        level, depth = [child for node in level for child in node.iter()], depth + 1
    return depth
