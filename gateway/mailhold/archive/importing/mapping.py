"""The YAML file that says which column of an older tool's table holds what."""

from dataclasses import dataclass

from mailhold.config.written import Written
from mailhold.config.yaml_file import parse_yaml
from mailhold.errors import SettingsError

HEADERS = {
    "from": "From",
    "to": "To",
    "cc": "Cc",
    "reply_to": "Reply-To",
    "subject": "Subject",
    "date": "Date",
    "message_id": "Message-ID",
    "in_reply_to": "In-Reply-To",
    "references": "References",
}
_PARTS = (*HEADERS, "body", "html")
_KEYS = ("table", "raw", *_PARTS, "folder", "sent")


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    place: str


@dataclass(frozen=True, slots=True)
class ColumnMapping:
    table: Name
    columns: dict[str, Name]


def parse_mapping(text: str, file_name: str) -> ColumnMapping:
    written = parse_yaml(text, lambda line: f"{file_name}, line {line}")
    if not isinstance(written.value, dict):
        raise SettingsError(f"{file_name}: expected lines such as 'table: mails' and 'raw: mime'.")
    names: dict[str, Name] = {}
    for given, value in written.value.items():
        key = given.strip().lower().replace("-", "_")
        if key not in _KEYS:
            raise SettingsError(
                f"{value.place}: {given!r} is not a key. The keys are: {', '.join(_KEYS)}."
            )
        if key in names:
            raise SettingsError(f"{value.place}: {key} is given twice. Keep one.")
        names[key] = _name(key, value)
    if "table" not in names:
        raise SettingsError(f"{file_name}: name the table that holds the mail: 'table: NAME'.")
    if "raw" not in names and not ("from" in names and names.keys() & {"body", "html", "subject"}):
        raise SettingsError(
            f"{file_name}: name the column that holds whole mails ('raw: NAME'), or else those "
            "for from, to, subject, date and body."
        )
    return ColumnMapping(names.pop("table"), names)


def _name(key: str, written: Written) -> Name:
    if not isinstance(written.value, str) or not written.value.strip():
        kind = "table" if key == "table" else "column"
        raise SettingsError(f"{written.place}: {key} needs the name of one {kind}.")
    return Name(written.value.strip(), written.place)
