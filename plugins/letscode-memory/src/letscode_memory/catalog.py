"""What is known of the notes without opening them, in an SQLite file that may be deleted."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from letscode import LetscodeError, make_private_folder, one_line, user_folder
from letscode_memory.notes import Note, read_note
from letscode_memory.words import keywords, spaced

T = TypeVar("T")
Listing = tuple[bytes, list[int]]
"""A folder's file names, joined by slashes, and the change time of each."""

MAX_QUERY_CHARS = 20_000
MAX_TERMS = 64
# The number goes up when the schema changes, or a note would be read differently.
_FILE = "cache/memory-1.sqlite"
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS folders (folder TEXT PRIMARY KEY, listing BLOB);
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY, folder TEXT, file BLOB, problem TEXT, digest TEXT, arrived INTEGER,
    preferred INTEGER, date REAL, changed INTEGER, name TEXT, summary TEXT, UNIQUE (folder, file));
CREATE INDEX IF NOT EXISTS by_arrival ON notes (folder, problem, arrived);
CREATE INDEX IF NOT EXISTS by_rank ON notes (preferred, date, changed, file);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text, tokenize = 'porter unicode61');
"""
_USABLE = "folder IN (:project, :global) AND problem = ''"
_KEY = "CASE folder WHEN :project THEN 'project/' ELSE 'global/' END || file"
_RANK = "ORDER BY preferred DESC, date DESC, changed DESC, file DESC"


class Catalog:
    def __init__(self, folders: dict[str, Path]) -> None:
        self._folders = folders
        self._listings: dict[str, Listing] = {}
        self._database: sqlite3.Connection | None = None

    def update(self, scope: str, listing: Listing) -> bool:
        """Read the files that differ from the last listing. Returns whether there were any."""
        self._listings[scope] = listing
        return self._attempt(lambda database: self._update(database, scope))

    def totals(self) -> tuple[int, int]:
        """How many notes are usable, and when the last was first seen, in nanoseconds."""
        [(count, last)] = self._rows(f"SELECT count(*), max(arrived) FROM notes WHERE {_USABLE}")
        return count, last or 0

    def ranked(self, limit: int) -> list[str]:
        """The first keys in the order of the index: `user` and `feedback`, then the newest."""
        query = f"SELECT {_KEY} FROM notes INDEXED BY by_rank WHERE {_USABLE} {_RANK} LIMIT :limit"
        return [key for (key,) in self._rows(query, limit=limit)]

    def arrived_after(self, moment: int) -> list[str]:
        query = f"SELECT {_KEY} FROM notes WHERE {_USABLE} AND arrived > :moment {_RANK}"
        return [key for (key,) in self._rows(query, moment=moment)]

    def cards(self) -> list[tuple[str, str, str]]:
        """Every usable note's key, name and summary."""
        return self._rows(f"SELECT {_KEY}, name, summary FROM notes WHERE {_USABLE} {_RANK}")

    def problems(self, scope: str) -> list[tuple[str, str]]:
        query = f"SELECT file, problem FROM notes WHERE folder = :{scope} AND problem > '' LIMIT 10"
        return [(os.fsdecode(file), problem) for file, problem in self._rows(query)]

    def search(self, text: str, limit: int) -> list[str]:
        """The keys of the notes that match `text` best."""
        half = MAX_QUERY_CHARS // 2  # A long prompt has its question at one end.
        terms = keywords(text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}")
        del terms[MAX_TERMS // 2 : -MAX_TERMS // 2]
        query = f"""SELECT {_KEY} FROM texts CROSS JOIN notes ON id = texts.rowid
            WHERE texts MATCH :words AND {_USABLE} ORDER BY bm25(texts), date DESC LIMIT :limit"""
        # Terms are letters and digits only, and quoted, so none is ever query syntax.
        words = " OR ".join(f'"{term}"' for term in terms)
        return [key for (key,) in self._rows(query, words=words, limit=limit)] if terms else []

    def purge(self) -> None:
        """Wipe the words of deleted notes from the disk."""
        self._attempt(lambda db: db.executescript("INSERT INTO texts (texts) VALUES ('optimize')"))

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _rows(self, query: str, **values: object) -> list[Any]:
        values |= {scope: folder.name for scope, folder in self._folders.items()}
        return self._attempt(lambda database: database.execute(query, values).fetchall())

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """A file that is damaged, locked or read-only gives way to a catalog in memory."""
        path = user_folder() / _FILE
        try:
            if self._database is None:
                make_private_folder(path.parent)
                if not path.exists():
                    path.touch(mode=0o600)
            return work(self._database or self._open(path))
        except (OSError, sqlite3.Error) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                with contextlib.suppress(OSError):
                    path.unlink()
        try:
            database = self._open(":memory:")
            for scope in self._listings:
                self._update(database, scope)
            return work(database)
        except sqlite3.Error as error:
            raise LetscodeError(f"Notes need a Python whose sqlite3 has FTS5: {error}") from None

    def _open(self, path: Path | str) -> sqlite3.Connection:
        self._database = sqlite3.connect(path, timeout=2, check_same_thread=False)
        self._database.executescript(_SCHEMA)
        return self._database

    def _update(self, database: sqlite3.Connection, scope: str) -> bool:
        folder, listing = self._folders[scope], self._listings[scope]
        found = database.execute("SELECT listing FROM folders WHERE folder = ?", [folder.name])
        before = next((blob for (blob,) in found.fetchall()), _NO_FILES)
        if before == (encoded := msgspec.msgpack.encode(listing)):
            return False
        old, new = _stamps(msgspec.msgpack.decode(before)), _stamps(listing)
        query = "SELECT file FROM notes WHERE folder = ? AND problem > ''"
        files = {file for file, stamp in new.items() if old.get(file) != stamp}
        files |= {file for (file,) in database.execute(query, [folder.name])}
        [(last,)] = database.execute("SELECT max(arrived) FROM notes")
        now = max(time.time_ns(), (last or 0) + 1)  # Even if the clock was set back.
        with database:
            for file in files | (old.keys() - new.keys()):
                note = read_note(scope, folder / os.fsdecode(file)) if file in new else None
                _replace(database, folder.name, file, note, now)
            database.execute("REPLACE INTO folders VALUES (?, ?)", [folder.name, encoded])
        return True


_NO_FILES = msgspec.msgpack.encode((b"", []))


def _stamps(listing: Listing) -> dict[bytes, int]:
    return dict(zip(listing[0].split(b"/"), listing[1], strict=False))


def _replace(db: sqlite3.Connection, folder: str, file: bytes, note: Note | None, now: int) -> None:
    query = "SELECT id, digest, arrived FROM notes WHERE folder = ? AND file = ?"
    for row, digest, arrived in db.execute(query, [folder, file]).fetchall():
        db.execute("DELETE FROM notes WHERE id = ?", [row])
        db.execute("DELETE FROM texts WHERE rowid = ?", [row])
        now = arrived if note and note.digest == digest else now
    if note is None:
        return
    # What is wrong with a note may be a secret, so none of its words are kept.
    name, text = ("", "") if note.problem else (note.name, note.text)
    summary = one_line(text and (note.description or text), 100)
    state = (note.problem, note.digest, now, note.preferred, note.date, note.changed)
    added = db.execute(
        "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [folder, file, *state, name, summary],
    )
    title = "" if name[:4].isdigit() else name  # A time says nothing.
    words = spaced(f"{title}\n{text}")
    db.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", [added.lastrowid, words])
