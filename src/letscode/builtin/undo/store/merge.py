"""The three-way merge, which makes a change to a file that has been changed elsewhere since."""

import stat
from typing import NamedTuple

from letscode.builtin.undo.store.states import Change, Sight, State
from letscode.builtin.undo.store.store import Store
from letscode.workspace.files.diffs import changed_spans, whole_lines


class ConflictError(Exception):
    """Both changed the same lines, or the thing is not text."""


class _Hunk(NamedTuple):
    """`text` takes the place of the lines from `start` up to, but without, `end`."""

    start: int
    end: int
    text: str


def applied(change: Change, now: State | None, store: Store) -> State | None:
    """Give what `now` becomes through `change`."""
    before, after = change.before, change.after
    if store.same(now, before):
        return after
    if store.same(now, after):
        return now
    if not (now and before and after):
        raise ConflictError
    if not all(stat.S_ISREG(state.mode) for state in (now, before, after)):
        raise ConflictError
    mode = after.mode if now.mode == before.mode else now.mode
    if now.id in (before.id, after.id):
        return State(mode, after.id)
    if before.id == after.id:
        return State(mode, now.id)
    base, one, other = (lines_of(state, store) for state in (before, now, after))
    if base is None or one is None or other is None:
        raise ConflictError
    merged = Sight.of(mode, _merged(base, one, other).encode("latin-1"))
    try:
        store.put(merged, use_reserve=True)
    except OSError:
        raise ConflictError from None
    return merged.state


def lines_of(state: State | None, store: Store) -> list[str] | None:
    """Give a file's lines with one character for each byte, or None unless it is stored text."""
    if state is None or state.is_folder:
        return []
    if state.is_bulky or not store.has(state):
        return None
    content = store.read(state)
    return None if b"\0" in content else whole_lines(content.decode("latin-1"))


def _merged(base: list[str], one: list[str], other: list[str]) -> str:
    # `git merge-file` would refuse changes to lines that are merely next to each other.
    pieces: list[str] = []
    last = _Hunk(-1, 0, "")
    for hunk in sorted(_hunks(base, one) | _hunks(base, other)):
        added_at_one_place = last.start == last.end == hunk.start == hunk.end
        if hunk.start < last.end or added_at_one_place:
            raise ConflictError
        pieces += [*base[last.end : hunk.start], hunk.text]
        last = hunk
    pieces = [piece for piece in pieces + base[last.end :] if piece]
    if not all(piece.endswith("\n") for piece in pieces[:-1]):
        raise ConflictError  # Two lines would run together.
    return "".join(pieces)


def _hunks(old: list[str], new: list[str]) -> set[_Hunk]:
    spans = changed_spans(old, new)
    return {_Hunk(gone.start, gone.stop, "".join(new[come])) for gone, come in spans}
