"""Full-text search with SQLite's FTS5, in an index that may be deleted at any time."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from letscode import LetscodeError
from letscode_memory.folder import Folder, cache_folder
from letscode_memory.store import Store
from letscode_memory.words import keywords, spaced

MAX_QUERY_CHARS = 20_000
MAX_TERMS = 64
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, fingerprint TEXT);
CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, folder TEXT, file TEXT, digest TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text, tokenize = 'porter unicode61');
"""
_BEST = """
SELECT folder, file FROM texts CROSS JOIN notes ON notes.id = texts.rowid
WHERE texts MATCH ? AND folder IN (?, ?) ORDER BY bm25(texts), texts.rowid DESC LIMIT ?
"""


def search(store: Store, text: str, limit: int) -> list[str]:
    # A long prompt has its question at one end.
    half = MAX_QUERY_CHARS // 2
    terms = keywords(text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}")
    del terms[MAX_TERMS // 2 : -MAX_TERMS // 2]
    if not terms or not store.count:
        return []
    # Terms are letters and digits only, and quoted, so none is ever query syntax.
    query = " OR ".join(f'"{term}"' for term in terms)
    try:
        return _search_in(_index_file(), store, query, limit)
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            with contextlib.suppress(OSError):
                _index_file().unlink()
    try:
        return _search_in(":memory:", store, query, limit)
    except sqlite3.Error as error:
        raise LetscodeError(str(error)) from None


def reindex(store: Store, *, purge: bool) -> None:
    """Catch up now, so that the next prompt need not. `purge` wipes deleted words from the disk."""
    with contextlib.suppress(OSError, sqlite3.Error), _opened(_index_file(), store) as database:
        if purge:
            database.executescript("INSERT INTO texts (texts) VALUES ('optimize')")


def _index_file() -> Path:
    path = cache_folder() / "search.sqlite"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    return path


def _search_in(path: Path | str, store: Store, query: str, limit: int) -> list[str]:
    scopes = {folder.path.name: scope for scope, folder in store.folders.items()}
    with _opened(path, store) as database:
        rows = database.execute(_BEST, (query, *scopes, limit))
        return [f"{scopes[name]}/{file}" for name, file in rows]


@contextlib.contextmanager
def _opened(path: Path | str, store: Store) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(path, timeout=1)) as database:
        database.executescript(_SCHEMA)
        indexed = dict(database.execute("SELECT name, fingerprint FROM folders"))
        for folder in store.folders.values():
            if indexed.get(folder.path.name, "") != folder.catalog.fingerprint:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    _update(database, folder.path.name, folder)
        yield database


def _update(database: sqlite3.Connection, name: str, folder: Folder) -> None:
    missing = {card.file: card.digest for card in reversed(folder.catalog.cards)}
    rows = database.execute("SELECT id, file, digest FROM notes WHERE folder = ?", (name,))
    for row, file, digest in rows.fetchall():
        if missing.get(file) == digest:
            del missing[file]
        else:
            database.execute("DELETE FROM notes WHERE id = ?", (row,))
            database.execute("DELETE FROM texts WHERE rowid = ?", (row,))
    for file, digest in missing.items():
        note = folder.note(file)
        title = "" if note.name[:4].isdigit() else note.name  # A time says nothing.
        added = database.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?)", (name, file, digest))
        text = spaced(f"{title}\n{note.text}")
        database.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", (added.lastrowid, text))
    database.execute("REPLACE INTO folders VALUES (?, ?)", (name, folder.catalog.fingerprint))
