"""What Slack accepts in a message or a form, and what it makes of one.

Where Slack's documents are silent, the rule here is the less forgiving one.
"""

import html
import re
from dataclasses import dataclass, field

_ANGLED = re.compile(r"<[^<>]+>")
_ADDRESS = re.compile(r"\w+://\S+|\bwww\.\w\S*")
_BARE_HOST = re.compile(r"\b[\w-]+\.[a-z]{2,}\b", re.IGNORECASE)


class Refusal(Exception):
    def __init__(self, code, **more):
        super().__init__(code)
        self.answer = {"ok": False, "error": code, **more}


@dataclass
class Rendered:
    text: str = ""
    # The part that is not set as code.
    live_text: str = ""
    # By label, the whole element.
    buttons: dict = field(default_factory=dict)
    links: list = field(default_factory=list)
    pings: list = field(default_factory=list)


def require(condition, code="invalid_blocks"):
    if not condition:
        raise Refusal(code)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def escaped_size(text):
    return units(html.escape(text, quote=False))


def render(call, *, is_update=False):
    seen, blocks, fallback = Rendered(), call.get("blocks") or [], call.get("text", "")
    require(blocks or fallback, "no_text")
    require(escaped_size(fallback) <= 4000, "msg_too_long")
    require(len(blocks) <= 50)
    for block in blocks:
        require(block["type"] in ("rich_text", "actions") and block["elements"])
        for element in block["elements"]:
            (_rich_part if block["type"] == "rich_text" else _button)(element, seen)
    inner = (
        it for block in blocks for part in block["elements"] for it in part.get("elements", ())
    )
    size = sum(escaped_size(element.get("text", "")) for element in inner)
    require(size <= 12_000, "msg_blocks_too_long")

    # An update that names no `parse` is read as if a person had typed it.
    finds_names = call.get("link_names") or call.get("parse", "client" * is_update) not in (
        "",
        "none",
    )
    seen.pings += [it for it in _ANGLED.findall(fallback) if it[1] in "@!#"]
    seen.pings += re.findall(r"@\w+", fallback) if finds_names else []
    seen.links += _ADDRESS.findall(fallback) + _BARE_HOST.findall(fallback)
    seen.live_text += f"\n{fallback}"
    return seen


def check_view(view):
    require(view["type"] == "modal" and "submit" in view, "invalid_arguments")
    require(len(view.get("private_metadata", "")) <= 3000, "invalid_arguments")
    for name in ("title", "submit", "close"):
        _label(view[name], 24)
    for block in view["blocks"]:
        _label(block["label"], 2000)
        element = block["element"]
        require(element["type"] == "plain_text_input" and element["max_length"] <= 3000)
        require(0 < units(element.get("initial_value", "-")) <= element["max_length"])


def _rich_part(part, seen):
    require(part["type"] in ("rich_text_section", "rich_text_preformatted") and part["elements"])
    for element in part["elements"]:
        if element["type"] == "link":
            seen.links.append(element["url"])
        elif element["type"] != "text":
            seen.pings.append(element)
        require(text := element.get("text") or element.get("url"))
        seen.text += text
        seen.links += _ADDRESS.findall(text)
        if part["type"] == "rich_text_section" and not element.get("style", {}).get("code"):
            seen.live_text += text
    seen.text += "\n"


def _button(button, seen):
    require(button["type"] == "button" and len(seen.buttons) < 25)
    require(len(button.get("value", "")) <= 2000 and len(button.get("url", "")) <= 3000)
    taken = [other["action_id"] for other in seen.buttons.values()]
    require(len(button["action_id"]) <= 255 and button["action_id"] not in taken)
    seen.buttons[_label(button["text"], 75)] = button


def _label(text, most):
    require(text["type"] == "plain_text" and 0 < escaped_size(text["text"]) <= most)
    return text["text"]
