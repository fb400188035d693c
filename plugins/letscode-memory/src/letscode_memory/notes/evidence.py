"""The files that a note rests on, written as `path#hash`."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from letscode import LetscodeError
from letscode_memory.notes.folder import settled
from letscode_memory.notes.note import MAX_EVIDENCE, Note
from letscode_memory.notes.store import Store

MAX_HASHED_BYTES = 32 << 20


def cite(paths: Iterable[Path], scope: str, store: Store) -> str | list[str]:
    """Write the header's value. A project's paths are relative, to hold in every worktree."""
    citations = []
    for path in dict.fromkeys(paths):
        if not os.path.isfile(path):
            raise LetscodeError(f"Not saved: the evidence {path} is not a file.")
        inside = scope == "project" and path.is_relative_to(store.root)
        citations.append(f"{path.relative_to(store.root) if inside else path}#{_hash(path, store)}")
    if len(citations) > MAX_EVIDENCE:
        raise LetscodeError(f"Not saved: a note can rest on at most {MAX_EVIDENCE} files.")
    return citations if "," in "".join(citations) else ", ".join(citations)


def locate(name: str, store: Store) -> Path:
    """Turn a cited name into a path."""
    return store.root / (os.path.expanduser(name) if name.startswith("~/") else name)


def doubt(note: Note, store: Store) -> str:
    """Say why the note may be stale, or return an empty string."""
    failing = note.field("failing")
    reasons = [f"its command failed on {failing}"] if failing else []
    for name, digest in note.evidence.items():
        path = locate(name, store)
        try:
            if digest:
                has_changed = _hash(path, store) != digest[:12]
            else:
                has_changed = path.stat().st_mtime_ns > note.changed
            if has_changed:
                reasons.append(f"{name} changed")
        except (OSError, ValueError):
            reasons.append(f"{name} is gone")
    return f"possibly stale: {', '.join(reasons)}" if reasons else ""


def _hash(path: Path, store: Store) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_HASHED_BYTES:
        return hashlib.sha256(f"{status.st_size} {status.st_mtime_ns}".encode()).hexdigest()[:12]
    identity = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    if identity in store.hashes:
        return store.hashes[identity]
    now = time.time_ns()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    if settled(status.st_ctime_ns, now):
        store.hashes[identity] = digest
    return digest
