"""The journal's source where nothing reports writes: the project before and after a call."""

import contextlib
import math
import os
import stat
import threading
import time
from pathlib import Path

import msgspec

from letscode import GitError, LetscodeError, replacing_file, run_git
from letscode.builtin.undo.journal.journal import Journal
from letscode.builtin.undo.journal.scope import Scope, is_cache
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.paths import as_path, lineage
from letscode.builtin.undo.store.states import Sight, State, look_directly
from letscode.builtin.undo.store.store import Store
from letscode.util.files import holds_home
from letscode.util.stored import stored

LATEST = "journals/latest.listing"
# Some file systems count time in steps of two seconds, within which a change would not show.
_COARSEST_CLOCK_NS = 2_000_000_000


class Listed(msgspec.Struct, array_like=True, gc=False):
    """A file in a listing. `stamp` changes when it does, and `size` is that of any copy."""

    stamp: int
    state: State
    inode: int = 0
    size: int | None = None


class Listing(msgspec.Struct):
    """The project at one moment. `generated` has a stamp for each folder that is left out."""

    folders: list[bytes] = []
    files: dict[bytes, Listed] = {}
    generated: dict[bytes, int] = {}

    @classmethod
    def load(cls, file: Path) -> "Listing":
        return stored(file, cls) or cls()


class Comparer:
    """Compares the project around calls, which may overlap. Its methods block."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.cancelled = threading.Event()
        self._listing: Listing | None = None
        self._is_saved = False
        self._linked: set[State] = set()
        self._cloned: set[State] = set()
        self._copied: set[State] = set()
        self._known_at_start: dict[bytes, State | None] = {}
        self._lock = threading.Lock()

    def begin(self, journal: Journal, folders: list[bytes]) -> None:
        """See and keep all that a call may change. Raises `LetscodeError` if it is too much."""
        with self._lock:
            if any(holds_home(as_path(folder)) for folder in folders):
                raise LetscodeError("the project holds your home folder")
            if self._is_saved and not (self.store.folder / LATEST).exists():
                self._listing, self._is_saved = None, False  # The store has been deleted.
            self._listing = self._scan(folders)
            self._keep_bulky_files(self._listing)
            self._known_at_start = dict(journal.latest)
            self._save(self._listing, unfinished_file(journal))

    def end(self, journal: Journal) -> None:
        """Record what has changed since `begin` as unproven."""
        with self._lock:
            if (old := self._listing) and old.folders:
                new = self._listing = self._scan(old.folders)
                self._release(new)
                self._record_files(old, new, journal)
                _record_generated_folders(old, new, journal)
            unfinished_file(journal).unlink(missing_ok=True)

    def finish(self, journal: Journal) -> None:
        """End the comparison that a killed letscode began."""
        self._listing = Listing.load(unfinished_file(journal))
        self._known_at_start = dict(journal.latest)
        self.end(journal)

    def keeps_git(self) -> bool:
        """Say whether `begin` got a copy of every file in a `.git`, or a link to it."""
        with self._lock:
            assert self._listing
            scope, files = Scope(self._listing.folders), self._listing.files
            in_git = filter(scope.git_folder_of, files)
            return all(self.store.has(files[path].state) for path in in_git)

    def _scan(self, folders: list[bytes]) -> Listing:
        if self._listing is None:
            self._listing = Listing.load(self.store.folder / LATEST)
        known, scope, limit = self._listing.files, Scope(folders), self.store.limits.max_files
        new, fresh = Listing(folders), dict[bytes, os.stat_result]()
        for entry, is_generated in (found for root in scope.roots for found in scope.walk(root)):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if is_generated:
                new.generated[entry.path] = hash((status.st_ino, status.st_mtime_ns))
            elif (listed := known.get(entry.path)) and listed.stamp == _stamp(status):
                new.files[entry.path] = listed
            else:
                fresh[entry.path] = status
            if len(new.files) + len(fresh) > limit:
                raise LetscodeError(f"the project has over {limit:,} files (max_files)")
        self._take_in(fresh, new)
        self._is_saved = self._is_saved and new == self._listing
        return new

    def _take_in(self, fresh: dict[bytes, os.stat_result], listing: Listing) -> None:
        """Copy new and changed files, the smallest first, as far as the limits allow."""
        if not fresh:
            return
        limits, recently = self.store.limits, time.time_ns() - _COARSEST_CLOCK_NS
        room = limits.max_total_mb * 1e6 - sum(file.size or 0 for file in listing.files.values())
        unwanted = self._ignored_beyond_budget(fresh, listing)
        for path, status in sorted(fresh.items(), key=lambda item: item[1].st_size):
            if self.cancelled.is_set():
                raise LetscodeError("it was stopped")
            size, is_file = status.st_size, stat.S_ISREG(status.st_mode)
            fits = size <= min(room, limits.max_file_mb * 1e6) and path not in unwanted
            sight = look_directly(path) if fits or not is_file else Sight(State.unread(status))
            if sight.state is None:
                continue
            is_settled = status.st_ctime_ns < recently or sight.state.is_folder
            listed = Listed(_stamp(status) if is_settled else 0, sight.state, sight.inode)
            listing.files[path] = listed
            with contextlib.suppress(OSError):
                self.store.put(sight)
                if is_file and fits:
                    listed.size, room = size, room - size

    def _ignored_beyond_budget(
        self, fresh: dict[bytes, os.stat_result], listing: Listing
    ) -> set[bytes]:
        limits = self.store.limits
        if limits.max_ignored_mb is None and limits.max_ignored_files is None:
            return set()
        try:
            words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
            names = run_git(as_path(self.store.root), *words).split(b"\0")[:-1]
        except GitError:
            return set()
        sizes = {path: listed.size or 0 for path, listed in listing.files.items()}
        sizes |= {path: status.st_size for path, status in fresh.items()}
        ignored = {os.path.join(self.store.root, name) for name in names} & sizes.keys()
        room = math.inf if limits.max_ignored_mb is None else limits.max_ignored_mb * 1e6
        for path in sorted(ignored, key=sizes.__getitem__)[: limits.max_ignored_files]:
            if (room := room - sizes[path]) >= 0:
                ignored.remove(path)
        return ignored

    def _keep_bulky_files(self, listing: Listing) -> None:
        """Copy those that fit. The others get a clone during the call, or else a link."""
        for path, listed in listing.files.items():
            if not listed.state.is_bulky or self.cancelled.is_set():
                continue
            if listed.size is not None:
                with contextlib.suppress(OSError):
                    if not self.store.has(listed.state):
                        self._copied.add(listed.state)
                    self.store.copy(path, listed.state)
            if not self.store.has(listed.state):
                with contextlib.suppress(OSError):
                    self._hold(path, listed.state)

    def _hold(self, path: bytes, state: State) -> None:
        try:
            self.store.clone(path, state)
            self._cloned.add(state)
            self._copied.add(state)
        except OSError:  # A link still saves the file from a removal.
            self.store.link(path, state)
            self._linked.add(state)

    def _release(self, now: Listing) -> None:
        """Keep a clone or a link only if it holds content that the project no longer has."""
        if not (self._cloned or self._linked):
            return
        present = {listed.state.id for listed in now.files.values()}
        while self._cloned:
            if (state := self._cloned.pop()).id in present:
                self.store.drop(state)
        while self._linked:
            state = self._linked.pop()
            with contextlib.suppress(OSError):
                kept = State.unread(os.stat(self.store.copy_of(state)))
                if state.id in present or kept.id != state.id:
                    self.store.drop(state)

    def _record_files(self, old: Listing, new: Listing, journal: Journal) -> None:
        scope = Scope(old.folders)
        # What another source has recorded meanwhile is known better.
        recorded = dict(journal.latest.items() - self._known_at_start.items())
        unlisted = {*old.generated, *new.generated}
        differing = {path for path, listed in old.files.items() if new.files.get(path) != listed}
        for path in (differing | (new.files.keys() - old.files.keys())) - journal.opened.keys():
            before, after = old.files.get(path), new.files.get(path)
            start = recorded.get(path, before.state if before else None)
            end = after.state if after else None
            # Of what only one side has listed, only a removal is known.
            is_known = unlisted.isdisjoint(lineage(path)) or (before and not os.path.lexists(path))
            if start == end or not is_known:
                continue
            git = scope.git_folder_of(path)
            with journal.lock:
                journal.open(path, Sight(start, None, before.inode if before else 0), "none", git)
                journal.settle(path, Sight(end), proven=False)
            if start in self._copied and start.id not in journal.originals and not git:
                self.store.drop(start)  # The run made it, and has changed it again.

    def _save(self, listing: Listing, unfinished: Path) -> None:
        """Store the listing for the next letscode, which ends the comparison after a crash."""
        latest = self.store.folder / LATEST
        with contextlib.suppress(OSError):
            if not self._is_saved:
                data = msgspec.msgpack.encode(listing)
                self.store.require_room(len(data))
                with replacing_file(latest, durable=False) as draft:
                    draft.write(data)
                self._is_saved = True
            os.link(latest, unfinished)


def unfinished_file(journal: Journal) -> Path:
    return journal.file.with_suffix(".listing")


def _stamp(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def _record_generated_folders(old: Listing, new: Listing, journal: Journal) -> None:
    appeared = {stamp: path for path, stamp in new.generated.items() if path not in old.generated}
    gone = {path: stamp for path, stamp in old.generated.items() if path not in new.generated}
    moves = {path: appeared.pop(stamp) for path, stamp in gone.items() if stamp in appeared}
    changed = {*gone, *appeared.values()} - moves.keys()
    skipped = {folder for folder in changed if not is_cache(folder, folder)}
    if moves or skipped:
        journal.add(Work(moves=moves, skipped=skipped))
