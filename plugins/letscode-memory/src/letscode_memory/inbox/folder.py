"""The `inbox` folder beside the notes, with one file for each proposal.

A proposal is written like a note, and its header says what a yes does. The file is named for its
subject, and stays as `NAME.refused` after a no, so that the same thing is proposed only once.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from letscode import LetscodeError, plural, write_atomically
from letscode_memory.notes.folder import INBOX
from letscode_memory.notes.store import Store

if TYPE_CHECKING:
    from letscode_memory.notes.note import Note

WAITING, REFUSED = ".proposed", ".refused"
_MOST_WAITING = 200


def name_for(subject: str) -> str:
    return hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:12]


class Inbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def folder(self, scope: str = "project") -> Path:
        return self._store.folders[scope] / INBOX

    def files(self, suffix: str) -> list[tuple[str, Path]]:
        """List the files of one kind, each after its scope."""
        scopes = self._store.folders if self._store.exists else ()
        return [(scope, path) for scope in scopes for path in self.folder(scope).glob(f"*{suffix}")]

    def read(self, suffix: str = WAITING) -> "list[Note]":
        """Read the proposals that wait, or those that were refused, the oldest first."""
        from letscode_memory.notes.note import read_note

        proposals = [read_note(scope, path) for scope, path in self.files(suffix)]
        return sorted(proposals, key=lambda proposal: proposal.saved_at)

    def has_seen(self, subject: str) -> bool:
        """Say whether a proposal on this subject is waiting, or was refused."""
        stems = (self.folder(scope) / name_for(subject) for scope in self._store.folders)
        return any(os.path.exists(f"{stem}{end}") for stem in stems for end in (WAITING, REFUSED))

    def add(
        self, scope: str, subject: str, header: dict[str, Any], text: str, suffix: str = WAITING
    ) -> None:
        from letscode_memory.notes.note import compose, now

        if suffix == WAITING and len(self.files(WAITING)) >= _MOST_WAITING:
            raise LetscodeError(f"{_MOST_WAITING} proposals are waiting for /memory review.")
        content = compose({"modified": now()} | header, text)
        self.write(self.folder(scope) / f"{name_for(subject)}{suffix}", content)

    def write(self, path: Path, content: str | bytes) -> None:
        with _changing(path):
            write_atomically(path, content)

    def remove(self, path: Path) -> None:
        with _changing(path):
            path.unlink(missing_ok=True)

    def refuse(self, proposal: "Note") -> None:
        with _changing(proposal.path), contextlib.suppress(FileNotFoundError):
            proposal.path.replace(proposal.path.with_suffix(REFUSED))


def waiting_notice(count: int) -> str:
    return f"Memory has {plural(count, 'proposal')} waiting. See /memory review."


@contextlib.contextmanager
def _changing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LetscodeError(f"Cannot change {path}: {error.strerror}.") from None
