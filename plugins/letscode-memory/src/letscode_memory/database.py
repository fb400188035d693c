"""An SQLite file that holds only what can be made again, and so may be deleted at any time."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from letscode import LetscodeError, make_private_folder

T = TypeVar("T")


class DisposableDatabase:
    """A file that is damaged, locked or read-only gives way to a database in memory."""

    def __init__(
        self, path: Path, schema: str, refill: Callable[[sqlite3.Connection], None] | None = None
    ) -> None:
        self._path, self._schema, self._refill = path, schema, refill
        self._connection: sqlite3.Connection | None = None

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on the database, and again on one in memory if the file fails."""
        try:
            return work(self._connection or self._open_file())
        except (OSError, sqlite3.Error) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                with contextlib.suppress(OSError):
                    self._path.unlink()
        try:
            return work(self._open(":memory:"))
        except sqlite3.Error as error:
            raise LetscodeError(f"Memory needs a Python whose sqlite3 has FTS5: {error}") from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open_file(self) -> sqlite3.Connection:
        make_private_folder(self._path.parent)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        return self._open(self._path)

    def _open(self, path: Path | str) -> sqlite3.Connection:
        self._connection = sqlite3.connect(path, timeout=2, check_same_thread=False)
        self._connection.executescript(f"PRAGMA secure_delete = ON; {self._schema}")
        if self._refill:
            self._refill(self._connection)
        return self._connection
