"""Others' words, made so that neither Obsidian nor a plugin finds any syntax in them.

Backslashes would not do. Templater and Dataview look through the rendered text and inside code,
and renderers link an address however it is escaped. So signs give way to their wide twins.
"""

import re

from mailhold.message.visible import make_visible

_WIDE = 0xFEE0
_ACTIVE = re.compile(
    r"""[][<>{}`*_~^#$@=|\\]
    | &(?!\s|$) | %(?=%) | (?<=%)%          # entities and comments
    | (?<=:): | :(?=\S)(?!(?<=\d:)\d\d\b)   # schemes and fields, but not 10:30
    | (?<=www)\. | (?<=www\d)\. | (?<=www\d\d)\. | (?<=www\d\d\d)\.
    | (?<!\s)(?<!\d)/ | /(?=/)   # example.com/path is a link to the editor
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN_ADDRESS = re.compile(r"[a-z0-9][a-z0-9._+-]*@[a-z0-9.-]+", re.ASCII | re.IGNORECASE)


def text(words: str) -> str:
    """For the middle or the end of a line, never its start."""
    line = make_visible(" ".join(words.split()), one_line=True)
    return _ACTIVE.sub(lambda sign: chr(ord(sign[0]) + _WIDE), line)


def address(written: str) -> str:
    """An ordinary one stays as it is, to be searched for and copied. As code it is no link."""
    return f"`{written}`" if _PLAIN_ADDRESS.fullmatch(written) else text(written)
