"""Settings as a person wrote them: text that remembers its place, before any meaning is given."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from mailhold.errors import SettingsError

KeyPath = tuple[str | int, ...]

MAX_FILE_BYTES = 256 * 1024
UNDECODABLE = "\N{REPLACEMENT CHARACTER}"
NOT_UTF8 = "has a character that is not UTF-8. Save the file as UTF-8."

_CURLY_QUOTED = re.compile("[“”„‘’‚].*[“”‘’\"']", re.DOTALL)
# A comment set well apart from the value. Anything tighter may be part of a password.
_CLEAR_COMMENT = re.compile(r"(\s{2,}|\t)#\s")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@dataclass(frozen=True, slots=True)
class Written:
    value: "str | list[Written] | dict[str, Written]" = field(repr=False)
    place: str = field(compare=False)
    # Why this text, if it is a secret, may differ from the one its author meant.
    doubt: str | None = field(default=None, compare=False)

    def at(self, *keys: str) -> "Written | None":
        if not keys:
            return self
        child = self.value.get(keys[0]) if isinstance(self.value, dict) else None
        return child.at(*keys[1:]) if child else None


def line_place(file: Path, line: int) -> str:
    return f"{file}, line {line}"


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def check_text(text: str, place: str, *, quoted: bool) -> None:
    """Refuses a value that an editor has visibly damaged."""
    if UNDECODABLE in text:
        raise SettingsError(f"{place}: the value {NOT_UTF8}")
    if "\0" in text:
        raise SettingsError(f"{place}: the value holds a NUL. For a backslash, use single quotes.")
    if not quoted and _CURLY_QUOTED.fullmatch(text):
        raise SettingsError(f"{place}: the value is in curly quotes. Use straight ones.")


def unquoted_doubt(text: str, rest_of_line: str) -> str | None:
    if rest_of_line.lstrip().startswith("#") and not _CLEAR_COMMENT.match(rest_of_line):
        return "is followed by a # that may be a comment or part of it. Put it in single quotes."
    if re.fullmatch(r"\$\{\w+\}", text):
        return (
            "looks like a variable, and those are not expanded. Write {env: NAME} in "
            "config.yaml, or put it in single quotes if it is meant as it stands."
        )
    return None


def read_text(file: Path) -> str:
    """The file's text with LF line ends. A byte that is not UTF-8 becomes UNDECODABLE."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise SettingsError(f"{file} is larger than the {MAX_FILE_BYTES // 1024} KiB allowed.")
    encoding = _encoding(data)
    text = data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
    # PowerShell's >> appends UTF-16 to any file, and other shells append UTF-8.
    if damage := re.search("\0" if encoding == "utf-8" else f"[\0{UNDECODABLE}]", text):
        place = line_place(file, text.count("\n", 0, damage.start()) + 1)
        raise SettingsError(f"{place}: the file mixes encodings or is damaged. Save it as UTF-8.")
    # Joining files leaves a byte-order mark at the start of a later line.
    return re.sub("(?m)^\ufeff+", "", text)


def _encoding(data: bytes) -> str:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"
