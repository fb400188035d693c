"""Changes as line counts and as a patch."""

import stat
from typing import Any

from letscode import printable
from letscode.builtin.checkpoints.changes import Change, Changes, State, label
from letscode.builtin.checkpoints.store import Store

MAX_SUMMARY_FILES = 200
MAX_PATCH_FILES = 1_000
MAX_PATCH_BYTES = 2_000_000


def files_in(changes: Changes) -> list[tuple[bytes, Change]]:
    return [(path, changes[path]) for path in sorted(changes) if changes[path].of_file]


def summary(changes: Changes, store: Store) -> list[dict[str, Any]]:
    """The first files, with the lines added and removed; those are None for a binary file."""
    files = files_in(changes)[:MAX_SUMMARY_FILES]
    counts: dict[int, tuple[int | None, int | None]] = {}
    for line in _compare(files, store, "--numstat").splitlines():
        added, removed, number = line.split()
        counts[int(number)] = (None, None) if added == b"-" else (int(added), int(removed))
    return [
        {"path": label(path, store), "change": _verb(change)}
        | dict(zip(("added", "removed"), counts.get(number, (0, 0)), strict=True))
        for number, (path, change) in enumerate(files)
    ]


def patch(changes: Changes, store: Store) -> str:
    files = files_in(changes)
    output = _compare(files[:MAX_PATCH_FILES], store, "--patch")
    bodies: dict[int, bytes] = {}
    for section in (b"\n" + output).split(b"\ndiff --git a/")[1:]:
        hunks = section.partition(b"\n@@")[2].removesuffix(b"\n")
        binary = b"Binary files differ" if b"\nBinary files" in section else b""
        bodies[int(section.partition(b" ")[0])] = b"@@" + hunks if hunks else binary
    lines: list[str] = []
    room = MAX_PATCH_BYTES
    for number, (path, change) in enumerate(files[:MAX_PATCH_FILES]):
        body = bodies.get(number, b"")
        if len(body) > room:
            body = b"Too large to show"
        room -= len(body)
        lines += _header(label(path, store), change)
        lines += [printable(body.decode(errors="replace"))] if body else []
    if len(files) > MAX_PATCH_FILES:
        lines.append(f"… and {len(files) - MAX_PATCH_FILES:,} more files")
    return "\n".join(lines)


def _compare(files: list[tuple[bytes, Change]], store: Store, how: str) -> bytes:
    """Diff two flat trees that name each file by its number, so no name needs quoting."""
    if not files:
        return b""

    def tree(states: list[State | None]) -> str:
        entries = (
            b"100644 %06d\0%s" % (number, bytes.fromhex(state.oid))
            for number, state in enumerate(states)
            if state and state.oid
        )
        return store.put(b"".join(entries), b"tree")

    old, new = tree([c.before for _, c in files]), tree([c.after for _, c in files])
    return store.git("diff-tree", "--no-renames", how, old, new)


def _verb(change: Change) -> str:
    if not (change.before and change.before.oid):
        return "added"
    return "modified" if change.after and change.after.oid else "deleted"


def _header(name: str, change: Change) -> list[str]:
    verb, inside = _verb(change), name.lstrip("/")
    lines = [
        "--- /dev/null" if verb == "added" else f"--- a/{inside}",
        "+++ /dev/null" if verb == "deleted" else f"+++ b/{inside}",
    ]
    if verb == "modified" and change.before and change.after:
        old, new = stat.filemode(change.before.mode), stat.filemode(change.after.mode)
        lines += [f"Mode changed from {old} to {new}"] if old != new else []
    return lines
