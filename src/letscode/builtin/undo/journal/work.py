"""What one run, or several in a row, did. What others did meanwhile is no part of it."""

import contextlib
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from letscode.builtin.undo.journal.git import GitWork, Repository
from letscode.builtin.undo.store.merge import ConflictError, applied
from letscode.builtin.undo.store.states import Change, Changes, backwards, files_in, ids_in
from letscode.builtin.undo.store.store import Store


class Work(Struct, tag="work", omit_defaults=True):
    """Some changes, of which those in `proven` are known to be the run's own.

    The `before` of such a change includes the lines that others added during the run, so reversing
    it keeps them. Where the run may have done more to a path, `possible` has the most that it may
    have done. `skipped` holds the changed folders that tools can make again, and `moves` leads
    from the old name of such a folder to the new. `branch` is the one that the files belong to.
    `is_partial` means that what commands changed could not be recorded.
    """

    proven: Changes = {}
    possible: Changes = {}
    git: dict[bytes, GitWork] = {}
    moves: dict[bytes, bytes] = {}
    skipped: set[bytes] = set()
    branch: str = ""
    is_partial: bool = False

    def __bool__(self) -> bool:
        return bool(self.proven or self.possible or self.git or self.moves)

    @property
    def widest(self) -> Changes:
        return self.proven | self.possible

    @property
    def reversed(self) -> "Work":
        return Work(
            backwards(self.proven),
            backwards(self.possible),
            {folder: work.reversed for folder, work in self.git.items()},
            {target: source for source, target in self.moves.items()},
            set(self.skipped),
            self.branch,
            self.is_partial,
        )

    @property
    def ids(self) -> set[str]:
        """All that it needs from the store."""
        parts = [self.proven, self.possible, *(work.files for work in self.git.values())]
        return set[str]().union(*map(ids_in, parts))

    def only(self, wanted: Callable[[bytes], bool]) -> "Work":
        """Give the part that concerns some paths, without what happened in git."""
        return Work(
            {path: change for path, change in self.proven.items() if wanted(path)},
            {path: change for path, change in self.possible.items() if wanted(path)},
            moves={old: new for old, new in self.moves.items() if wanted(old) or wanted(new)},
            skipped=set(filter(wanted, self.skipped)),
            branch=self.branch,
            is_partial=self.is_partial,
        )

    def relocated(self, place: Callable[[bytes], bytes]) -> "Work":
        def moved(changes: Changes) -> Changes:
            return {place(path): change for path, change in changes.items()}

        return replace(
            self,
            proven=moved(self.proven),
            possible=moved(self.possible),
            git={
                place(at): replace(work, files=moved(work.files)) for at, work in self.git.items()
            },
            moves={place(source): place(target) for source, target in self.moves.items()},
            skipped=set(map(place, self.skipped)),
        )

    def lost(self, store: Store) -> set[bytes]:
        """Give the paths whose old content is neither in the store nor under a new name."""
        changes = files_in(self.widest)
        for work in self.git.values():
            changes |= {path: change for path, change in work.files.items() if not change.after}
        present = {change.after.id for change in changes.values() if change.after}
        return {
            path
            for path, change in changes.items()
            if change.before and change.before.id not in present and not store.has(change.before)
        }

    def add(self, later: "Work", store: Store) -> None:
        """Extend this work with the work that came after it."""
        for path in later.widest:
            self._add_change(path, later.proven.get(path), later.possible.get(path), store)
        for folder, step in later.git.items():
            Repository(folder, store).add(self.git.setdefault(folder, GitWork()), step)
            if not self.git[folder].files:
                del self.git[folder]
        for source, target in later.moves.items():
            first = next((old for old, new in self.moves.items() if new == source), source)
            self.moves[first] = target
            if first == target:
                del self.moves[first]
        self.skipped |= later.skipped
        self.branch = later.branch or self.branch
        self.is_partial = self.is_partial or later.is_partial

    def _add_change(
        self, path: bytes, proven: Change | None, possible: Change | None, store: Store
    ) -> None:
        earlier = self.proven.pop(path, None)
        widest_earlier, widest_later = self.possible.pop(path, earlier), possible or proven
        # After a conflict only the later change can be taken back without harm to another's lines.
        with contextlib.suppress(ConflictError):
            proven = _joined(earlier, proven, store)
        try:
            possible = _joined(widest_earlier, widest_later, store)
        except ConflictError:
            assert widest_earlier and widest_later
            possible = Change(widest_earlier.before, widest_later.after)
        if proven and proven.before != proven.after:
            self.proven[path] = proven
        # A possible change that adds up to nothing still matters beside a proven one, which may
        # have restored what someone else removed.
        matters = possible and (possible.before != possible.after or path in self.proven)
        if possible and matters and possible != proven:
            self.possible[path] = possible


def in_sequence(works: Iterable[Work], store: Store) -> Work:
    net = Work()
    for work in works:
        net.add(work, store)
    return net


def _joined(earlier: Change | None, later: Change | None, store: Store) -> Change | None:
    """Make one change of two. What someone else did between them counts as there from the start."""
    if earlier is None or later is None:
        return earlier or later
    if not (earlier.of_file or later.of_file):
        return Change(earlier.before, later.after)
    return Change(applied(earlier.reversed, later.before, store), later.after, earlier.inode)
