"""The index of the notes, which answers questions without opening their files."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from letscode import user_folder
from letscode_memory.database import DisposableDatabase
from letscode_memory.notes.catalog_tables import (
    FILE,
    FORMER_FILES,
    SCHEMA,
    Listing,
    path_tag,
    update_folder,
)
from letscode_memory.notes.note import Note, Pin
from letscode_memory.text.words import any_of

_USABLE = "folder IN (:project, :global) AND problem = ''"
_KEY = "CASE folder WHEN :project THEN 'project/' ELSE 'global/' END || file"
_RANK = "ORDER BY pin DESC, date DESC, changed DESC, file DESC"
_LARGEST_FAMILY = 12


class Catalog:
    def __init__(self, folders: dict[str, Path]) -> None:
        self._folders = folders
        self._listings: dict[str, Listing] = {}
        self._database = DisposableDatabase(user_folder() / FILE, SCHEMA, self._refill)
        self._changed: set[str] = set()

    def update(self, scope: str, listing: Listing) -> bool:
        """Read the files that differ from the last listing. Returns whether there were any."""
        self._listings[scope] = listing
        self._changed.discard(scope)
        self._database.use(lambda database: self._update(database, scope))
        return scope in self._changed

    def totals(self) -> tuple[int, int]:
        """Count the usable notes, and say when the last was first seen, in nanoseconds."""
        [(count, last)] = self._rows(f"SELECT count(*), max(arrived) FROM notes WHERE {_USABLE}")
        return count, last or 0

    def ranked(self, limit: int) -> list[str]:
        """List the first keys in the order of the index: the pinned, then the newest."""
        return self._keys(f"notes INDEXED BY by_rank WHERE {_USABLE} {_RANK} LIMIT {limit}")

    def pinned(self, pin: Pin, limit: int) -> list[str]:
        """List the notes that are pinned for one reason, newest first."""
        where = f"pin = {pin.value} AND {_USABLE}"
        return self._keys(f"notes INDEXED BY by_rank WHERE {where} {_RANK} LIMIT {limit}")

    def unpinned_before(self, date: float) -> list[str]:
        """List the notes up to a date that are sent only if they match, oldest first."""
        where = f"pin = {Pin.NONE.value} AND date < :date AND {_USABLE}"
        return self._keys(f"notes INDEXED BY by_rank WHERE {where} ORDER BY date", date=date)

    def newest(self, limit: int) -> list[str]:
        order = "ORDER BY date DESC, file DESC"
        return self._keys(f"notes INDEXED BY by_date WHERE {_USABLE} {order} LIMIT {limit}")

    def arrived_after(self, moment: int) -> list[str]:
        return self._keys(f"notes WHERE {_USABLE} AND arrived > {moment} {_RANK}")

    def cards(self) -> list[tuple[str, str, str]]:
        """List every usable note's key, name and summary."""
        return self._rows(f"SELECT {_KEY}, name, summary FROM notes WHERE {_USABLE} {_RANK}")

    def problems(self, scope: str) -> list[tuple[str, str]]:
        """List a few of the files that cannot be used, each with the reason."""
        query = f"SELECT file, problem FROM notes WHERE folder = :{scope} AND problem > '' LIMIT 10"
        return [(os.fsdecode(file), problem) for file, problem in self._rows(query)]

    def note(self, key: str) -> Note | None:
        """Return a usable note as it was last read, which is quicker than reading its file."""
        query = """SELECT content, date, changed, digest FROM notes JOIN contents ON note = id
            WHERE folder = ? AND file = ?"""
        scope, _, file = key.partition("/")
        if found := self._database.use(lambda db: db.execute(query, self._place(key)).fetchall()):
            [(content, date, changed, digest)] = found
            header, body = json.loads(content)
            return Note(scope, self._folders[scope] / file, header, body, date, changed, digest)
        return None

    def matches(
        self, index: Literal["words", "pieces"], terms: list[str], limit: int
    ) -> dict[str, float]:
        """Score the notes that match best by BM25, the best first."""
        query = f"""SELECT {_KEY}, -bm25({index}) AS score
            FROM {index} CROSS JOIN notes ON id = {index}.rowid
            WHERE {index} MATCH :terms AND {_USABLE} ORDER BY score DESC, date DESC LIMIT {limit}"""
        return dict(self._rows(query, terms=any_of(terms))) if terms else {}

    def common(self, terms: list[str]) -> list[str]:
        """Pick the terms that a large share of the indexed notes hold, but not nearly all."""
        [(total,)] = self._rows("SELECT count(*) FROM contents")
        query = "SELECT count(*) FROM words WHERE words MATCH :term"
        counts = {term: self._rows(query, term=any_of([term]))[0][0] for term in terms}
        return [term for term, count in counts.items() if 0.25 * total < count < 0.9 * total]

    def saved_beside(self, key: str, places: int, seconds: float) -> list[list[str]]:
        """List the notes saved just before this one, and those just after, the nearest first."""
        [(date, file)] = self._about([key], "date, file") or [(0, b"")]
        usable = f"notes INDEXED BY by_date WHERE {_USABLE}"
        before = f"""{usable} AND date >= :date - :seconds AND (date, file) < (:date, :file)
            ORDER BY date DESC, file DESC LIMIT {places}"""
        after = f"""{usable} AND date <= :date + :seconds AND (date, file) > (:date, :file)
            ORDER BY date, file LIMIT {places}"""
        return [self._keys(side, date=date, file=file, seconds=seconds) for side in (before, after)]

    def families(self, keys: Iterable[str]) -> list[list[str]]:
        """Group the notes that share a fingerprint with one of these.

        A large group is left out: its notes follow one pattern, and do not correct each other.
        """
        query = f"""SELECT group_concat({_KEY}, char(10))
            FROM tags CROSS JOIN notes ON id = note WHERE {_USABLE} AND tag IN (
                SELECT tag FROM tags WHERE tag >= 0 AND note IN (SELECT value FROM json_each(:ids)))
            GROUP BY tag HAVING count(*) BETWEEN 2 AND {_LARGEST_FAMILY}"""
        ids = json.dumps([row for (row,) in self._about(keys, "id")])
        return [family.split("\n") for family in sorted({f for (f,) in self._rows(query, ids=ids)})]

    def changes(self, limit: int) -> list[tuple[str, str]]:
        """List the newest notes that announce a change, with their stems and what they give up."""
        query = f"""SELECT {_KEY}, change FROM notes INDEXED BY changes
            WHERE change > '' AND {_USABLE} ORDER BY date DESC LIMIT {limit}"""
        return self._rows(query)

    def naming(self, path: str, limit: int) -> list[str]:
        """List the notes that rest on this path or name it, newest first."""
        where = f"tag = {path_tag(path)} AND {_USABLE} ORDER BY date DESC LIMIT {limit}"
        return self._keys(f"tags CROSS JOIN notes ON id = note WHERE {where}")

    def vectors(self, model: str) -> list[tuple[str, bytes | None]]:
        """List every usable note, newest first, with the vector that this model made of it."""
        query = f"""SELECT {_KEY}, vector FROM notes
            LEFT JOIN vectors ON note = id AND model = :model WHERE {_USABLE} ORDER BY date DESC"""
        return self._rows(query, model=model)

    def keep_vectors(self, model: str, vectors: Iterable[tuple[Note, bytes]]) -> None:
        """Store the vectors, except those of notes that have changed since they were read."""
        query = """REPLACE INTO vectors
            SELECT id, ?, ? FROM notes WHERE folder = ? AND file = ? AND digest = ?"""
        rows = [(model, vector, *self._place(note.key), note.digest) for note, vector in vectors]

        def write(database: sqlite3.Connection) -> None:
            with database:
                database.executemany(query, rows)

        self._database.use(write)

    def purge(self) -> None:
        """Wipe the words of deleted notes from the disk."""
        script = "".join(f"INSERT INTO {t} ({t}) VALUES ('optimize');" for t in ("words", "pieces"))
        self._database.use(lambda database: database.executescript(script))
        for former in FORMER_FILES:
            with contextlib.suppress(OSError):
                (user_folder() / former).unlink()

    def close(self) -> None:
        self._database.close()

    def _place(self, key: str) -> tuple[str, bytes]:
        scope, _, file = key.partition("/")
        return self._folders[scope].name, os.fsencode(file)

    def _about(self, keys: Iterable[str], columns: str) -> list[Any]:
        query = f"SELECT {columns} FROM notes WHERE folder = ? AND file = ?"
        places = [self._place(key) for key in keys]
        return self._database.use(lambda db: [r for p in places for r in db.execute(query, p)])

    def _keys(self, source: str, **values: object) -> list[str]:
        return [key for (key,) in self._rows(f"SELECT {_KEY} FROM {source}", **values)]

    def _rows(self, query: str, **values: object) -> list[Any]:
        values |= {scope: folder.name for scope, folder in self._folders.items()}
        return self._database.use(lambda database: database.execute(query, values).fetchall())

    def _refill(self, database: sqlite3.Connection) -> None:
        for scope in self._listings:
            self._update(database, scope)

    def _update(self, database: sqlite3.Connection, scope: str) -> None:
        now = self._next_arrival(database)
        if update_folder(database, scope, self._folders[scope], self._listings[scope], now):
            self._changed.add(scope)

    def _next_arrival(self, database: sqlite3.Connection) -> int:
        """Choose a time later than every note's arrival, even if the clock has gone back."""
        query = "SELECT coalesce(max(arrived), 0) FROM notes WHERE folder = ? AND problem = ''"
        lasts = [database.execute(query, [f.name]).fetchone()[0] for f in self._folders.values()]
        return int(max(time.time_ns(), max(lasts) + 1))
