"""Jinja, with everything escaped, and the filters that the templates use."""

import re
from datetime import datetime, tzinfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mailhold import clock
from mailhold.approvals.card import NOTE_LABEL
from mailhold.message.visible import make_visible

_MARKER = re.compile(r"(?:⟦U\+[0-9A-F]{4,6}⟧)+")
_QUOTE = re.compile(r"^On .{1,300} wrote:\n>", re.MULTILINE)
_COMMAND = re.compile(r"`(mailhold [a-z -]+)`")


def environment(zone: tzinfo) -> Environment:
    templates = Environment(
        loader=PackageLoader("mailhold.approvals.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "text": lambda text: _marked(make_visible(text)),
        "line": lambda text: _marked(make_visible(str(text), one_line=True)),
        "sentence": _sentence,
        "new_and_quoted": _new_and_quoted,
        "size": _size,
        "number": "{:,}".format,
        "when": lambda moment: _when(moment, zone),
        "seconds_left": clock.seconds_until,
    }
    templates.globals["note_label"] = NOTE_LABEL
    return templates


def _marked(text: str) -> Markup:
    escaped = str(escape(text))
    return Markup(_MARKER.sub(r'<mark title="Invisible characters">\g<0></mark>', escaped))


def _sentence(text: str) -> Markup:
    """One of our own messages, which may name a command."""
    escaped = str(_marked(make_visible(text, one_line=True)))
    return Markup(_COMMAND.sub(r"<code>\1</code>", escaped))


def _new_and_quoted(text: str) -> tuple[str, str]:
    start = quote.start() if (quote := _QUOTE.search(text)) else len(text)
    return text[:start].rstrip(), text[start:].rstrip()


def _size(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1000:.0f} kB" if size < 999_500 else f"{size / 1e6:.1f} MB"


def _when(moment: datetime | str, zone: tzinfo) -> Markup:
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    local, today = moment.astimezone(zone), clock.now().astimezone(zone).date()
    year = "" if local.year == today.year else f" {local.year}"
    day = "" if local.date() == today else f"{local.day} {local:%b}{year}, "
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        local.isoformat(timespec="seconds"), f"{local:%Y-%m-%d %H:%M:%S %Z}", f"{day}{local:%H:%M}"
    )
