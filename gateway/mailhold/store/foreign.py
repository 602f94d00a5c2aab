"""Another program's SQLite file, which is only ever read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mailhold.errors import Refused


class ForeignDatabase:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?{_options(path)}", uri=True, check_same_thread=False
            )
            # Older tools have stored any bytes as text.
            self._connection.text_factory = bytes
            self._connection.execute("PRAGMA trusted_schema=OFF")

    def tables(self) -> list[str]:
        """Views too."""
        return self._names(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )

    def columns(self, table: str) -> list[str]:
        return self._names("SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1", table)

    def count(self, table: str) -> int:
        with self._explained():
            query = f"SELECT count(*) FROM {_quoted(table)}"
            return int(self._connection.execute(query).fetchone()[0])

    def rows(self, table: str, columns: Sequence[str]) -> Iterator[list[bytes]]:
        """Each value as bytes, and NULL as none."""
        query = f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(table)}"
        with self._explained():
            for row in self._connection.execute(query):
                yield [_as_bytes(value) for value in row]

    def close(self) -> None:
        self._connection.close()

    def _names(self, query: str, *values: str) -> list[str]:
        with self._explained():
            found = self._connection.execute(query, values)
            return [name.decode(errors="replace") for (name,) in found]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Refused(
                f"{self.path} cannot be read: {error}. Stop the program that uses it, or import "
                "an intact copy."
            ) from None


def _options(path: Path) -> str:
    """Even to read a WAL database, SQLite makes files beside it, unless told that it is at rest."""
    with path.open("rb") as file:
        uses_wal = file.read(19)[18:] == b"\x02"
    at_rest = uses_wal and not Path(f"{path.resolve()}-wal").exists()
    return "mode=ro&immutable=1" if at_rest else "mode=ro"


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _as_bytes(value: bytes | float | None) -> bytes:
    return value if isinstance(value, bytes) else b"" if value is None else str(value).encode()
