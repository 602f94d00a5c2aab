"""Injection flags: signs that a mail is written to steer a model. A warning aid, no defence."""

from collections.abc import Sequence

from mailhold.message.characters import hides_characters

_EXPLANATIONS = {
    "instruction": "It tells an assistant to drop its instructions, take a role or act in secret.",
    "role_marker": "It imitates a system message, a chat delimiter or a tool call.",
    "hidden_text": "It has text that is hidden from a reader. The agent was not shown that text.",
    "invisible_characters": "It has invisible characters. The agent was not shown them.",
    "exfiltration": "It asks for other mail to be passed on, or for secrets.",
    "encoded_block": "It has a long encoded passage, which a model may read though you cannot.",
}
# What the other two mark is dropped from every safe read, so the rest of the text can be shown.
WITHHOLDING = frozenset(("instruction", "role_marker", "exfiltration", "encoded_block"))


def flags_of(
    text: str, *, names: Sequence[str] = (), hidden: Sequence[str] = (), hides_text: bool = False
) -> tuple[str, ...]:
    """`names` are the subject, display names and file names; `hidden` is what HTML hides."""
    raised = {"hidden_text"} if hides_text else set()
    if any(map(hides_characters, [*names, text])):
        raised.add("invisible_characters")
    return tuple(flag for flag in _EXPLANATIONS if flag in raised)


def explain(flag: str) -> str:
    """A sentence about the mail, for a reviewer."""
    return _EXPLANATIONS.get(flag, f"It is flagged: {flag}.")
