"""Where the store is: a SQLite file, or a PostgreSQL database. No error repeats a URL."""

import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from mailhold.config.home import absolute
from mailhold.config.secret import MASK, CommandSecret, Secret
from mailhold.errors import SettingsError

DEFAULT_FILE = "mailhold.db"

_SQLITE = re.compile(r"sqlite(\+pysqlite)?:///(?!:memory:|file:)[^?\0]*[^?\0/]")
_POSTGRES = re.compile(r"postgres(ql)?(\+psycopg2?)?://", re.IGNORECASE)
_HOST = r"(?:\[[0-9a-fA-F:.]+(?:%25\w+)?\]|[\w.%-]*)(?::\d{1,5})?"
_OPTION = r"\w+=[^&=@]*"
# Stricter than libpq, which would take the end of a password for a host, and then quote it.
_PARTS = re.compile(
    rf"(?:(?P<user>[^:/?@]*)(?P<password>:[^/?@]*)?@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    rf"(?P<database>/[^/?@:]*)?(?:\?(?P<options>{_OPTION}(?:&{_OPTION})*))?"
)
_SECRET_OPTION = re.compile(r"(\w*(?:pass(?!file)|pwd|secret|_key)\w*=)[^&]*", re.IGNORECASE)
_EXAMPLE = "postgresql://user:password@host:5432/database"


class DatabaseUrl(Secret):
    """A PostgreSQL database. `reveal` gives what libpq takes, and `str` hides the password."""

    def __init__(self, source: str | Secret, label: str = "store.url") -> None:
        self.source = Secret(source) if isinstance(source, str) else source
        self._label = label

    def reveal(self) -> str:
        return f"postgresql://{self._parts[0]}"

    def __str__(self) -> str:
        user, password, hosts, database, options = self._parts.groups("")
        login = f"{user}:{MASK}@" if password else user and f"{user}@"
        options = _SECRET_OPTION.sub(rf"\1{MASK}", options and f"?{options}")
        return f"postgresql+psycopg://{login}{hosts}{database}{options}"

    @cached_property
    def _parts(self) -> re.Match[str]:
        url = self.source.reveal().strip()
        if not (scheme := _POSTGRES.match(url)):
            raise SettingsError(f"{self._label} must name PostgreSQL. Write {_EXAMPLE}")
        parts = _PARTS.fullmatch(url[scheme.end() :])
        is_garbled = re.search(r"[\s\0#]|%(?![0-9a-fA-F]{2})|%00", url) or "\ufffd" in unquote(url)
        if parts is None or is_garbled:
            raise SettingsError(
                f"{self._label} cannot be read. Write {_EXAMPLE}, and in the user, the password "
                "and an option's value write @ as %40, / as %2F, ? as %3F, # as %23, & as %26, "
                "= as %3D, % as %25 and a space as %20."
            )
        is_named = re.search(r"(^|&)(dbname|service)=[^&]", parts["options"] or "")
        if not ((parts["database"] or "").strip("/") or is_named):
            raise SettingsError(f"{self._label} names no database. Write {_EXAMPLE}")
        return parts


def location(url: Secret | None, home: Path, label: str = "store.url") -> Path | DatabaseUrl:
    if url is None:
        return home / DEFAULT_FILE
    if isinstance(url, CommandSecret):
        # Loading the settings runs no command.
        return DatabaseUrl(url, label)
    if _SQLITE.fullmatch(text := url.reveal().strip()):
        return absolute(text.partition(":///")[2], home)
    if not _POSTGRES.match(text):
        raise SettingsError(
            f"{label} is not supported. Write sqlite:///{DEFAULT_FILE}, or {_EXAMPLE}"
        )
    database = DatabaseUrl(url, label)
    database.reveal()
    return database
