"""The catalog's tables, and how a folder of notes is read into them."""

import json
import os
import sqlite3
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from letscode import one_line
from letscode_memory.notes.note import Note, read_note
from letscode_memory.text.likeness import announces_change, fingerprints, given_up
from letscode_memory.text.paths import paths_in
from letscode_memory.text.words import pieces, stem, words

Listing = tuple[bytes, list[int]]
"""A folder's file names, joined by slashes, and the change time of each."""

# The number goes up when the schema changes, or a note would be read or vetted differently.
FILE = "cache/memory-4.sqlite"
FORMER_FILES = tuple(f"cache/memory-{number}.sqlite" for number in (1, 2, 3))
SCHEMA = """
PRAGMA cache_size = -16000;
CREATE TABLE IF NOT EXISTS folders (folder TEXT PRIMARY KEY, listing BLOB);
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY, folder TEXT, file BLOB, problem TEXT, digest TEXT, arrived INTEGER,
    pin INTEGER, date REAL, changed INTEGER, name TEXT, summary TEXT, change TEXT,
    UNIQUE (folder, file));
CREATE INDEX IF NOT EXISTS by_arrival ON notes (folder, problem, arrived);
CREATE INDEX IF NOT EXISTS by_rank ON notes (pin, date, changed, file);
CREATE INDEX IF NOT EXISTS by_date ON notes (date, file);
CREATE INDEX IF NOT EXISTS changes ON notes (date) WHERE change > '';
CREATE TABLE IF NOT EXISTS tags (note INTEGER, tag INTEGER, PRIMARY KEY (note, tag)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_tag ON tags (tag);
CREATE TABLE IF NOT EXISTS contents (note INTEGER PRIMARY KEY, content TEXT);
CREATE TABLE IF NOT EXISTS vectors (note INTEGER PRIMARY KEY, model TEXT, vector BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = 'porter ascii');
CREATE VIRTUAL TABLE IF NOT EXISTS pieces USING fts5(text, tokenize = 'ascii');
"""
_INSERT = {
    "notes": "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    "contents": "INSERT INTO contents VALUES (?, ?)",
    "words": "INSERT INTO words (rowid, text) VALUES (?, ?)",
    "pieces": "INSERT INTO pieces (rowid, text) VALUES (?, ?)",
    "tags": "INSERT INTO tags VALUES (?, ?)",
}
_NO_FILES = msgspec.msgpack.encode((b"", []))
# Filling one table at a time takes half as long as adding one note at a time.
_NOTES_A_BATCH = 200
_Rows = dict[str, list[tuple[object, ...]]]


class _Stored(NamedTuple):
    row: int
    digest: str
    arrived: int
    changed: int


def update_folder(
    database: sqlite3.Connection, scope: str, folder: Path, listing: Listing, now: int
) -> bool:
    """Read the files that differ from the stored listing. Returns whether there were any."""
    found = database.execute("SELECT listing FROM folders WHERE folder = ?", [folder.name])
    stored = next((blob for (blob,) in found.fetchall()), _NO_FILES)
    if stored == (encoded := msgspec.msgpack.encode(listing)):
        return False
    old, new = _stamps(msgspec.msgpack.decode(stored)), _stamps(listing)
    query = "SELECT file FROM notes WHERE folder = ? AND problem > ''"
    unusable = {file for (file,) in database.execute(query, [folder.name])}
    to_read = sorted(file for file in new if old.get(file) != new[file] or file in unusable)
    with database:
        # This comes first, so that the write lock is held while row ids are chosen.
        database.execute("REPLACE INTO folders VALUES (?, ?)", [folder.name, encoded])
        for file in old.keys() - new.keys():
            if gone := _stored_note(database, folder.name, file):
                _remove(database, gone.row)
        for start in range(0, len(to_read), _NOTES_A_BATCH):
            files = to_read[start : start + _NOTES_A_BATCH]
            notes = {file: read_note(scope, folder / os.fsdecode(file)) for file in files}
            _store(database, folder.name, notes, now)
    return True


def path_tag(path: str) -> int:
    """Hash a path to a negative tag, to keep it apart from those that stand for fingerprints."""
    return -1 - zlib.crc32(path.encode(errors="replace"))


def _paths_of(note: Note) -> list[str]:
    """List the paths that a note rests on or names."""
    return [name.removeprefix("~").strip("/") for name in note.evidence] + paths_in(note.text)


def _stamps(listing: Listing) -> dict[bytes, int]:
    names, stamps = listing
    return dict(zip(names.split(b"/"), stamps, strict=False))


def _stored_note(database: sqlite3.Connection, folder: str, file: bytes) -> _Stored | None:
    query = "SELECT id, digest, arrived, changed FROM notes WHERE folder = ? AND file = ?"
    found = database.execute(query, [folder, file]).fetchone()
    return _Stored(*found) if found else None


def _remove(database: sqlite3.Connection, row: int) -> None:
    for table in ("notes", "contents", "words", "pieces", "vectors"):
        database.execute(f"DELETE FROM {table} WHERE rowid = ?", [row])
    database.execute("DELETE FROM tags WHERE note = ?", [row])


def _store(database: sqlite3.Connection, folder: str, notes: dict[bytes, Note], now: int) -> None:
    """Write the notes' rows. An unchanged text keeps its arrival, and is not announced again."""
    arrivals = dict.fromkeys(notes, now)
    for file, note in notes.items():
        if before := _stored_note(database, folder, file):
            if (before.digest, before.changed) == (note.digest, note.changed):
                del arrivals[file]
                continue
            if before.digest == note.digest:
                arrivals[file] = before.arrived
            _remove(database, before.row)
    [last_row] = database.execute("SELECT coalesce(max(id), 0) FROM notes").fetchone()
    rows: _Rows = {table: [] for table in _INSERT}
    for row, (file, arrived) in enumerate(arrivals.items(), last_row + 1):
        note = notes[file]
        state = (note.problem, note.digest, arrived, note.pin, note.date, note.changed)
        # What is wrong with a note may be a secret, so none of its words are kept.
        card = ("", "", "") if note.problem else _add_search_rows(rows, row, note)
        rows["notes"].append((row, folder, file, *state, *card))
    for table, statement in _INSERT.items():
        database.executemany(statement, rows[table])


def _add_search_rows(rows: _Rows, row: int, note: Note) -> tuple[str, str, str]:
    """Add the rows that a search needs. Returns the name, summary and any change announced."""
    name, text = note.name, note.text
    found = words(text)
    stems = frozenset(map(stem, found))
    if not name[:4].isdigit():  # A name that is only a time is not worth searching.
        found += words(name)
    rows["contents"].append((row, json.dumps([note.header, note.body])))
    rows["words"].append((row, " ".join(found)))
    if parts := pieces(found, text):
        rows["pieces"].append((row, " ".join(parts)))
    tags = {zlib.crc32(pair.encode()) for pair in fingerprints(stems)}
    tags.update(map(path_tag, _paths_of(note)))
    rows["tags"] += [(row, tag) for tag in tags]
    change = f"{' '.join(stems)}/{' '.join(given_up(text))}" if announces_change(text) else ""
    return name, one_line(note.description or text, 100), change
