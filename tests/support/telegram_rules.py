"""What Telegram accepts in a message, and what it makes of it."""

import json
import re
from dataclasses import dataclass, field

_MOST_ENTITIES = 100
_REMOVED = re.compile("[\r\u2028-\u202e\u030a\u0333\u033f]")


class ApiError(Exception):
    """With `is_json` off, the description is the whole answer, like a proxy's error page."""

    def __init__(self, status, description, *, is_json=True, **parameters):
        self.status, self.description = status, description
        self._is_json, self.parameters = is_json, parameters

    def body(self):
        answer = {"ok": False, "error_code": self.status, "description": self.description}
        answer |= {"parameters": self.parameters} if self.parameters else {}
        return (json.dumps(answer) if self._is_json else self.description).encode()


def bad_request(why):
    return ApiError(400, f"Bad Request: {why}")


@dataclass
class Message:
    id: int
    chat_id: int
    # As `(name, content)`.
    document: tuple[str, bytes] | None
    silent: bool
    reply_to: int | None
    forces_reply: bool
    time: float  # by time.monotonic()
    text: str = ""
    # Each as `(type, offset, length)`.
    entities: list = field(default_factory=list)
    # Callback data by label, now and ever.
    buttons: dict = field(default_factory=dict)
    past_data: set = field(default_factory=set)

    def show(self, text, entities, buttons):
        self.text, self.entities, self.buttons = text, entities, buttons
        self.past_data = self.past_data | set(buttons.values())

    def offers(self, label):
        return any(label in shown for shown in self.buttons)

    def data(self, label):
        [found] = [data for shown, data in self.buttons.items() if label in shown]
        return found

    def marked(self, kind):
        """The pieces of text under entities of that type."""
        raw = self.text.encode("utf-16-le")
        pieces = (raw[2 * at : 2 * (at + size)] for it, at, size in self.entities if it == kind)
        return [_REMOVED.sub("", piece.decode("utf-16-le")) for piece in pieces]

    @property
    def live_text(self):
        """The text in which Telegram looks for links, mentions and commands."""
        raw = bytearray(self.text.encode("utf-16-le"))
        for kind, at, size in self.entities:
            if kind in ("code", "pre"):
                raw[2 * at : 2 * (at + size)] = b" \0" * size
        return raw.decode("utf-16-le")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def checked_text(parameters, name, entities_name, longest):
    text = parameters.get(name, "")
    if "parse_mode" in parameters:
        raise bad_request("this stand-in parses no markup")
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > longest:
        raise bad_request(f"message {'caption ' if name == 'caption' else ''}is too long")
    listed = json.loads(parameters.get(entities_name, "[]"))
    entities = [(entity["type"], entity["offset"], entity["length"]) for entity in listed]
    raw = text.encode("utf-16-le")
    for _, at, size in entities:
        if at < 0 or size <= 0 or at + size > units(text):
            raise bad_request("ENTITY_BOUNDS_INVALID")
        if any(0xDC <= byte <= 0xDF for end in (at, at + size) for byte in raw[2 * end + 1 :][:1]):
            raise bad_request("entity begins or ends in a middle of a UTF-16 symbol")
    # Further ones are ignored without an error, which leaves their text live.
    return text, entities[:_MOST_ENTITIES]


def checked_buttons(parameters):
    rows = json.loads(parameters.get("reply_markup", "{}")).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    if not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
        raise bad_request("BUTTON_DATA_INVALID")
    return buttons
