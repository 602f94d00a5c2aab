"""What Discord accepts in a message or modal, and how its clients draw Markdown."""

import re
import unicodedata

NO_EMBEDS, EPHEMERAL, SILENT, COMPONENTS_V2 = 4, 64, 4096, 32768

# In the order in which the client's parser tries them at each position.
_RULES = {
    "block": re.compile(r"```(?:[a-z0-9_+\-.#]+?\n)?\n*([^\n].*?)\n*```", re.I | re.S),
    "escape": re.compile(r"\\([^0-9A-Za-z\s])"),
    "link": re.compile(r"<([^: >]+:/[^ >]+)>"),
    "bold": re.compile(r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)", re.S),
    "code": re.compile(r"(`+)(.*?[^`])\1(?!`)", re.S),
    "styled": re.compile(r"(\|\||~~|__|\*|\b_)(.+?)\1", re.S),
    "text": re.compile(r"(.[^`\\<*|~_]*)", re.S),
}
_INVITE = re.compile(r"discord(?:app)?\.(?:gg|gift|new|com/invite)/\w", re.I)


class Invalid(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Invalid(why)


def sized(text, most, what):
    require(0 < len(text.encode("utf-16-le")) // 2 <= most, f"{what} must be 1 to {most} long")


def stored(text):
    """Discord strips some controls, and the combining marks of a message that has many."""
    text = re.sub("[\x00\x0c\r\u202e]", "", text)
    if sum(map(bool, map(unicodedata.combining, text))) > 150:
        text = "".join(c for c in text if not unicodedata.combining(c))
    return text.strip()


def drawn(source):
    """All that a person sees, and the part of it that is outside code."""
    shown, live, at = "", "", 0
    while at < len(source):
        kind, match = next((k, m) for k, rule in _RULES.items() if (m := rule.match(source, at)))
        inner, at = match[match.lastindex], match.end()
        if kind in ("bold", "styled"):
            inner, inner_live = drawn(inner)
        else:
            inner_live = " " if kind in ("block", "code") else inner
        shown, live = shown + inner, live + inner_live
    return shown, live


def source_of(body):
    displays = [it["content"] for it in body.get("components", []) if it["type"] == 10]
    return stored("\n".join([body.get("content", ""), *displays]))


def buttons_of(body):
    rows = [it["components"] for it in body.get("components", []) if it["type"] == 1]
    return {button["label"]: button["custom_id"] for row in rows for button in row}


def check_message(body):
    components = body.get("components", [])
    displays = "".join(it["content"] for it in components if it["type"] == 10)
    if body.get("flags", 0) & COMPONENTS_V2:
        require(not {"content", "embeds"} & body.keys(), "content with IS_COMPONENTS_V2")
        require(not body.get("attachments"), "an attachment that no component shows")
        sized(displays, 4000, "the text of all components")
    else:
        require(not displays, "a text display without IS_COMPONENTS_V2")
        sized(body.get("content", ""), 2000, "content")
    require(source_of(body), "an empty message")
    require(len(str(body.get("nonce", ""))) <= 25, "a nonce over 25 characters")
    rows = [it["components"] for it in components if it["type"] == 1]
    require(len(rows) <= 5 and all(0 < len(row) <= 5 for row in rows), "1 to 5 buttons a row")
    buttons = [button for row in rows for button in row]
    require(len({it["custom_id"] for it in buttons}) == len(buttons), "a repeated custom_id")
    for button in buttons:
        require(button["type"] == 2 and button["style"] in (1, 2, 3, 4), "not a button")
        sized(button["label"], 80, "label")
        sized(button["custom_id"], 100, "custom_id")


def check_modal(modal):
    sized(modal["title"], 45, "title")
    sized(modal["custom_id"], 100, "custom_id")
    require(0 < len(modal["components"]) <= 5, "1 to 5 components in a modal")
    for label in modal["components"]:
        field = label["component"]
        require((label["type"], field["type"]) == (18, 4), "not a label with a text input")
        sized(label["label"], 45, "label")
        require(field.get("max_length", 1) <= 4000, "max_length over 4000")
        if "value" in field:
            sized(field["value"], field.get("max_length", 4000), "value")


def check_command(command):
    require(re.fullmatch(r"[-_a-z0-9]{1,32}", command["name"]), "a command's name")
    sized(command["description"], 100, "description")
    for option in command.get("options", []):
        check_command(option)


def left_on(body):
    """Whatever could ping or unfurl. Each request decides that afresh, an edit too."""
    mentions = body.get("allowed_mentions")
    if mentions is None or any(mentions.values()):
        yield "mentions are on"
    if not body.get("flags", 0) & NO_EMBEDS:
        yield "previews are on"
    if body.get("embeds"):
        yield "an embed, which some people do not see"
    if _INVITE.search(source_of(body)):
        yield "an invitation, which clients draw in spite of the flag"
