"""The index of past sessions' passages, and its search."""

import asyncio
import itertools
import os
import re
import sqlite3
import time
from datetime import date
from typing import NamedTuple

from letscode import user_folder
from letscode_memory.database import DisposableDatabase
from letscode_memory.history.other_agents import allowed_conversations
from letscode_memory.history.sessions import (
    SavedSession,
    other_sessions,
    passages_of,
    saved_sessions,
)
from letscode_memory.state import Memory
from letscode_memory.text.word_lists import word_list
from letscode_memory.text.words import any_of, query_words, words

# The number goes up when the schema changes, or the filter of secrets does.
_FILE = "cache/conversations-1/{project}.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, session INTEGER, date REAL, speaker TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_session ON passages (session);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = 'porter ascii');
"""
_CANDIDATES = 100
_EXCERPTS_A_SESSION = 2
_SECONDS_A_STEP = 1
_DAY = 86_400
_DAYS_BACK = {"today": 1, "yesterday": 2, "week": 14, "month": 62}
_PERIOD = re.compile(r"\b(?:(today|yesterday)|(?:last|this|past) (week|month))\b", re.IGNORECASE)
_ASKING_WORDS = word_list("asking")


class Excerpt(NamedTuple):
    session: str
    date: float
    text: str

    def __str__(self) -> str:
        return f"- {date.fromtimestamp(self.date)}, session {self.session}\n  {self.text}"


async def search_conversations(memory: Memory, text: str, limit: int) -> list[Excerpt]:
    """Find the passages that match best, each with what came next, in the other sessions."""
    ctx, checkouts = memory.ctx, memory.store.checkouts
    sessions = await asyncio.to_thread(saved_sessions, memory.store.root, checkouts)
    sessions.pop(os.fsencode(ctx.session.path or ""), None)
    sessions |= other_sessions(await allowed_conversations(memory))
    path = user_folder() / _FILE.format(project=checkouts[0].project)
    database = DisposableDatabase(path, _SCHEMA)
    # In steps, so that Ctrl+C is heard and what has been read stays read.
    while True:
        found = await asyncio.to_thread(database.use, lambda db: _step(db, sessions, text, limit))
        if found is not None:
            database.close()
            return found
        ctx.warn_once(f"Indexing {len(sessions):,} past conversations. This is done only once.")


def _step(
    database: sqlite3.Connection, sessions: dict[bytes, SavedSession], text: str, limit: int
) -> list[Excerpt] | None:
    """Index for a while, and search if the index is then complete."""
    deadline = time.monotonic() + _SECONDS_A_STEP
    indexed = dict(database.execute("SELECT path, stamp FROM sessions"))
    with database:
        if gone := indexed.keys() - sessions.keys():
            for path in gone:
                _remove(database, path)
            database.execute("INSERT INTO words (words) VALUES ('optimize')")  # Wipes their words.
        for path, saved in sessions.items():
            if indexed.get(path) != saved.stamp:
                _remove(database, path)
                _add(database, path, saved)
                if time.monotonic() > deadline:
                    return None
    return _search(database, sessions, text, limit)


def _remove(database: sqlite3.Connection, path: bytes) -> None:
    passages = "FROM passages WHERE session = (SELECT id FROM sessions WHERE path = ?)"
    database.execute(f"DELETE FROM words WHERE rowid IN (SELECT id {passages})", [path])
    database.execute(f"DELETE {passages}", [path])
    database.execute("DELETE FROM sessions WHERE path = ?", [path])


def _add(database: sqlite3.Connection, path: bytes, saved: SavedSession) -> None:
    added = database.execute("INSERT INTO sessions VALUES (NULL, ?, ?)", [path, saved.stamp])
    for when, speaker, text in passages_of(saved):
        values = [added.lastrowid, when, speaker, text]
        row = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
        found = " ".join(words(text))
        database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [row, found])


def _search(
    database: sqlite3.Connection, sessions: dict[bytes, SavedSession], text: str, limit: int
) -> list[Excerpt]:
    found = query_words(_PERIOD.sub(" ", text))
    terms = [word for word in found if word not in _ASKING_WORDS] or found
    if not terms:
        return []
    period = _PERIOD.search(text)
    recent = time.time() - _DAY * _DAYS_BACK[(period[1] or period[2]).lower()] if period else 0
    query = f"""SELECT passages.id, session FROM words CROSS JOIN passages ON id = words.rowid
        WHERE words MATCH ? ORDER BY bm25(words) * (1 + 2 * (date >= ?)), date DESC
        LIMIT {_CANDIDATES}"""
    shown: dict[int, list[int]] = {}
    for row, session in database.execute(query, [_any_form_of(terms), recent]):
        rows = shown.setdefault(session, [])
        if len(rows) < _EXCERPTS_A_SESSION and all(abs(row - other) > 1 for other in rows):
            rows.append(row)
    in_order = itertools.chain.from_iterable(map(sorted, shown.values()))
    excerpts = (_excerpt(database, sessions, row) for row in in_order)
    # A fork repeats the start of the session that it came from.
    return list({(each.date, each.text): each for each in excerpts}.values())[:limit]


def _any_form_of(terms: list[str]) -> str:
    """Build a query that also seeks a long word by its start: the index stems only English."""
    starts = (term[: max(len(term) - 3, 5)] for term in terms if term.isalpha() and len(term) > 5)
    return " OR ".join([any_of(terms), *(f'"{start}"*' for start in starts)])


def _excerpt(
    database: sqlite3.Connection, sessions: dict[bytes, SavedSession], row: int
) -> Excerpt:
    """Join a passage to the next, because a match is often a question and the decision follows."""
    query = """SELECT path, date, speaker, text FROM passages JOIN sessions ON session = sessions.id
        WHERE passages.id IN (:row, :row + 1)
        AND session = (SELECT session FROM passages WHERE id = :row) ORDER BY passages.id"""
    rows = database.execute(query, {"row": row}).fetchall()
    said = "\n  ".join(f"{speaker}: {text}" for _, _, speaker, text in rows)
    return Excerpt(sessions[rows[0][0]].name, rows[0][1], said)
