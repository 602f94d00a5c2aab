"""Where the store is: a SQLite file, or a PostgreSQL database."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from mailhold.config.home import absolute
from mailhold.config.secret import MASK, Secret

_SQLITE = re.compile(r"sqlite(\+pysqlite)?:///(?!:memory:|file:)[^?\0]*[^?\0/]")
_POSTGRES = re.compile(r"postgres(ql)?(\+psycopg)?://", re.IGNORECASE)
_EXAMPLE = "postgresql+psycopg://user:password@host/database"


class DatabaseUrl(Secret):
    """A PostgreSQL database. `reveal` gives what libpq takes, and `str` hides the password."""

    def __init__(self, url: str) -> None:
        super().__init__(_POSTGRES.sub("postgresql://", url, count=1))

    def __str__(self) -> str:
        rest = self.reveal().removeprefix("postgresql://")
        rest = re.sub(r"^([^:/@]*):[^/]*@", rf"\1:{MASK}@", rest)
        return "postgresql+psycopg://" + re.sub(r"(password=)[^&]*", rf"\1{MASK}", rest)


def checked(text: str) -> str:
    """No error repeats the text, which may hold a password."""
    url = text.strip()
    if _SQLITE.fullmatch(url):
        return url
    if not _POSTGRES.match(url):
        raise ValueError(f"is not supported. Write sqlite:///mailhold.db, or {_EXAMPLE}")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    is_garbled = re.search(r"[\s\0#]|%(?![0-9a-fA-F]{2})", url)
    if parts is None or is_garbled or url.count("@") > min(1, parts.netloc.count("@")):
        raise ValueError(
            f"cannot be read. Write {_EXAMPLE}, and in the user and the password write @ as %40, "
            "/ as %2F, ? as %3F, # as %23, % as %25 and a space as %20"
        )
    if not parts.path.strip("/") and "dbname=" not in parts.query and "service=" not in parts.query:
        raise ValueError(f"names no database. Write {_EXAMPLE}")
    return url


def location(url: str, home: Path) -> Path | DatabaseUrl:
    return DatabaseUrl(url) if _POSTGRES.match(url) else absolute(url.partition(":///")[2], home)
