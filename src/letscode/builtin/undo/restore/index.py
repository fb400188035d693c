"""Taking a change back in git's index while keeping what others have staged since."""

import os
import tempfile
from pathlib import Path

from letscode import LetscodeError, run_git
from letscode.builtin.undo.store.paths import as_path
from letscode.builtin.undo.store.states import Change, Sight, State
from letscode.builtin.undo.store.store import Store

# By file, its lines from `git ls-files --stage -v`. A file with a conflict has several.
_Entries = dict[bytes, list[bytes]]


def merged_index(path: bytes, now: State | None, change: Change, store: Store) -> State | None:
    """Store `now` with `change` made in it. None if the same files were staged anew. It blocks."""
    if not (now and change.before and change.after):
        return None
    try:
        with tempfile.TemporaryDirectory(dir=store.folder) as folder:
            draft = _Draft(Path(folder, "index"), os.path.dirname(path), store)
            start, goal = draft.load(change.before), draft.load(change.after)
            current = draft.load(now)
            names = {name for name in start | goal if start.get(name) != goal.get(name)}
            if any(current.get(name) not in (start.get(name), goal.get(name)) for name in names):
                return None
            kept = {name: lines for name, lines in current.items() if name not in names}
            due = {name: goal[name] for name in names if name in goal}
            draft.replace(names, due)
            if draft.entries() != kept | due:  # As when a file displaced a folder.
                return None
            merged = Sight.of(now.mode, draft.file.read_bytes())
        store.put(merged, use_reserve=True)
    except (LetscodeError, OSError):
        return None
    return merged.state


class _Draft:
    """An index outside the repository whose `.git` is `folder`."""

    def __init__(self, file: Path, folder: bytes, store: Store) -> None:
        self.file, self._store = file, store
        self._variables = {"GIT_DIR": os.fsdecode(folder), "GIT_INDEX_FILE": str(file)}

    def load(self, state: State) -> _Entries:
        self.file.write_bytes(self._store.read(state))
        return self.entries()

    def entries(self) -> _Entries:
        entries: _Entries = {}
        for line in self._git("ls-files", "--stage", "-v", "-z").split(b"\0")[:-1]:
            entries.setdefault(line.partition(b"\t")[2], []).append(line)
        return entries

    def replace(self, names: set[bytes], entries: _Entries) -> None:
        self._git("update-index", "--force-remove", "-z", "--stdin", feed=_records(list(names)))
        untagged = [line.partition(b" ")[2] for lines in entries.values() for line in lines]
        self._git("update-index", "-z", "--index-info", feed=_records(untagged))

    def _git(self, *words: str, feed: bytes = b"") -> bytes:
        return run_git(as_path(self._store.root), *words, feed=feed, variables=self._variables)


def _records(lines: list[bytes]) -> bytes:
    return b"".join(line + b"\0" for line in lines)
