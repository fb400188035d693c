"""Taking a snapshot. Git's index finds what changed; only that is looked at from Python.

`git add` would not do: it leaves out nested repositories, empty folders and most of a mode, and
it has no limit on size.
"""

import contextlib
import os
import stat
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from letscode import GitError, LetscodeError, git_folders
from letscode.builtin.checkpoints.storage.changes import can_copy, lineage
from letscode.builtin.checkpoints.storage.copying import ScanProgress, update_tree
from letscode.builtin.checkpoints.storage.ignored import contents, is_cache, is_generated
from letscode.builtin.checkpoints.storage.snapshot import Identity, Snapshot, is_git_folder
from letscode.builtin.checkpoints.storage.store import Limits, Store, fields_of

CACHE_FILE = "latest"
_MAX_OVERSIZED_FOLDERS = 4
# Git compares times to the second, so it can miss a second change to a file this fresh.
_FRESH_NS = 2_000_000_000


class TooLargeError(LetscodeError):
    """The project as a whole gets no snapshot."""


class _Cache(msgspec.Struct):
    """What one scan leaves for the next, beside the store's index."""

    limits: Limits
    snapshot: Snapshot
    fresh: dict[bytes, int] = {}  # The ctime of each file that had only just changed.
    oversized: set[bytes] = set()  # Folders left out to stay within the limits.
    tracked: set[bytes] = set()  # Paths that a repository tracks although they are ignored.
    repositories: dict[bytes, int] = {}  # For each one's folder, the time of its index when read.
    ignored: dict[bytes, int] = {}  # The size of each ignored file that is copied.
    crowded: set[bytes] = set()  # Ignored folders that hold too many files to copy.


def has_been_scanned(store: Store) -> bool:
    return (store.folder / CACHE_FILE).exists()


def take_snapshot(store: Store, private: list[Path], progress: ScanProgress) -> Snapshot:
    """`private` lists letscode's own folders, which are left out if they are in the project."""
    if store.root in (b"/", os.fsencode(Path.home().resolve())):
        raise TooLargeError("the project's root is the home folder or /")
    cache = store.load(CACHE_FILE, _Cache)
    if cache and cache.limits == store.limits and cache.snapshot.root == store.root:
        # If git cannot use the index, a new one mends that.
        with contextlib.suppress(GitError):
            return Scan(store, cache, private, progress).run()
    for name in (CACHE_FILE, "index"):
        (store.folder / name).unlink(missing_ok=True)
    return Scan(store, _Cache(store.limits, Snapshot(store.root)), private, progress).run()


class Scan:
    def __init__(
        self, store: Store, cache: _Cache, private: list[Path], progress: ScanProgress
    ) -> None:
        self.store, self.cache, self.snapshot = store, cache, cache.snapshot
        self.progress = progress
        self.prefix = store.root + b"/"
        self.private = {os.fsencode(p.resolve()).removeprefix(self.prefix) for p in private}
        shared = git_folders(Path(os.fsdecode(store.root)))[1]
        self.excludes = ("-c", f"core.excludesFile={shared}/info/exclude")
        self.began = time.time_ns()
        self.added: dict[bytes, os.stat_result] = {}
        self.removed: set[bytes] = set()
        self.ignored: set[bytes] = set()

    def run(self) -> Snapshot:
        self._find_changes()
        # While the index changes, the cache is untrue; if we die here, both are built again.
        (self.store.folder / CACHE_FILE).unlink(missing_ok=True)
        self._record()
        self.store.save(CACHE_FILE, self.cache)
        return self.snapshot

    def _find_changes(self) -> None:
        git = self.store.start_git
        with (
            git("diff-files", "-z", "--name-only", "--ignore-submodules") as changed,
            git("ls-files", "-z", "--others", "--directory") as others,
        ):
            self.snapshot.unknown, self.snapshot.too_large = set(), set()
            self._check_folders()
            for folder in {b"", *self.cache.repositories}:
                self._note_repository(folder)
            missed = {p for p, ctime in self.cache.fresh.items() if self._ctime(p) != ctime}
            dirty = set(fields_of(self.store.output_of(changed)))
            new = {path.rstrip(b"/") for path in fields_of(self.store.output_of(others))}
        self.removed = missed - dirty  # Git would not read these again while it lists them.
        for path in dirty | missed:
            status = self._status(path)
            if status and stat.S_ISDIR(status.st_mode):
                new.add(path)
            elif status:
                self._add(path, status)
            if path not in self.added:
                self.removed.add(path)
        self._walk(list(new))
        self._take_ignored()
        self.snapshot.identities = {
            path: identity
            for path in self.snapshot.unknown - self.private
            if not is_cache(path) and (identity := Identity.of(self.prefix + path))
        }

    def _status(self, path: bytes) -> os.stat_result | None:
        folder = path.rpartition(b"/")[0]
        if folder and folder not in self.snapshot.folders:
            return None  # Gone, or now a link that leads elsewhere.
        try:
            return os.lstat(self.prefix + path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self.snapshot.unknown.add(path)
            return None

    def _ctime(self, path: bytes) -> int | None:
        status = self._status(path)
        return status.st_ctime_ns if status else None

    def _check_folders(self) -> None:
        known, self.snapshot.folders = self.snapshot.folders, {}
        for path in known:  # Parents come first.
            if (status := self._status(path)) and stat.S_ISDIR(status.st_mode):
                self.snapshot.folders[path] = status.st_mode

    def _note_repository(self, folder: bytes) -> None:
        """Learn which ignored files it tracks all the same. `folder` is empty or ends in a slash.

        Only its index is read. Its config can name programs, which even `ls-files` would run.
        """
        if os.path.lexists(self.prefix + folder + b".git"):
            self.snapshot.unknown.add(folder + b".git")
        index = git_folders(Path(os.fsdecode(self.prefix + folder)))[0] / "index"
        as_of = index.stat().st_mtime_ns if os.path.isfile(index) else 0
        if as_of and as_of != self.cache.repositories.get(folder):
            only_ignored = () if folder else ("--ignored", "--exclude-standard")
            listing = (*self.excludes, "ls-files", "-z", "--cached", *only_ignored)
            with contextlib.suppress(GitError):  # Such as an index that uses SHA-256.
                git = self.store.start_git(*listing, GIT_INDEX_FILE=str(index))
                paths = (folder + path for path in fields_of(self.store.output_of(git)))
                self.cache.tracked |= {p for path in self._ignored(paths) for p in lineage(path)}
        self.cache.repositories[folder] = as_of

    def _walk(self, paths: list[bytes]) -> None:
        """Go through what the index lacks, one level at a time, ignored folders aside."""
        self.cache.oversized &= set(paths)
        # Each path is mapped to the one in `paths` that it lies under, which bears its weight.
        level = {path: path for path in paths}
        counts: Counter[bytes] = Counter()
        sizes: Counter[bytes] = Counter()
        while level:
            below: dict[bytes, bytes] = {}
            for path in self._not_left_out(level):
                self.progress.raise_if_stopped()
                if not (status := self._status(path)):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    below |= dict.fromkeys(self._enter(path, status), level[path])
                elif self._add(path, status):
                    sizes[level[path]] += status.st_size
                counts[level[path]] += 1
            self._leave_out_heaviest(counts, sizes, below)
            level = {path: top for path, top in below.items() if top not in self.cache.oversized}
        self.snapshot.unknown |= self.cache.oversized
        self.snapshot.too_large |= self.cache.oversized

    def _ignored(self, paths: Iterable[bytes]) -> set[bytes]:
        # Without the dot, a name that starts with a colon would be read as a pattern.
        feed = b"".join(b"./%s\0" % path for path in paths)
        check = (*self.excludes, "check-ignore", "--no-index", "--stdin", "-z")
        return {path[2:] for path in fields_of(self.store.git(*check, feed=feed, allowed_exit=1))}

    def _not_left_out(self, paths: Iterable[bytes]) -> list[bytes]:
        barred = (self.private | self.cache.oversized).intersection(paths)
        ignored = self._ignored(paths) - self.cache.tracked - barred
        self.snapshot.unknown |= barred
        self.ignored |= ignored
        left_out = barred | ignored
        return [path for path in paths if path not in left_out and not is_git_folder(path)]

    def _take_ignored(self) -> None:
        """Copy what is ignored and cannot be made again, the smallest first, within the budget."""
        limits, sizes = self.store.limits, self.cache.ignored
        self.cache.crowded &= self.ignored
        for path in self.removed - self.added.keys():
            sizes.pop(path, None)
        files: dict[bytes, os.stat_result] = {}
        for top in sorted(self.ignored):
            self.progress.raise_if_stopped()
            if not is_git_folder(top) and self._status(top):
                files |= self._ignored_files_at(top)
        room = limits.max_ignored_mb * 1e6 - sum(sizes.values())
        # Nearest to the root first, so that a folder of data never crowds out `.env`.
        for path in sorted(files, key=lambda path: (path.count(b"/"), files[path].st_size)):
            size = files[path].st_size
            fits = size <= min(room, limits.max_file_bytes)
            if not fits or len(sizes) >= limits.max_ignored_files:
                self.snapshot.unknown.add(path)
            elif self._add(path, files[path]):
                sizes[path] = size
                room -= size

    def _ignored_files_at(self, top: bytes) -> dict[bytes, os.stat_result]:
        found = None
        if not is_generated(top) and top not in self.cache.crowded:
            most = self.store.limits.max_ignored_files
            found = contents(self.prefix, top, self.private, most)
            if found is None:
                self.cache.crowded.add(top)
        if found is None:
            self.snapshot.unknown.add(top)
            return {}
        self.snapshot.folders |= found.folders
        self.snapshot.unknown |= found.left_out
        return found.files

    def _enter(self, folder: bytes, status: os.stat_result) -> list[bytes]:
        try:
            names = os.listdir(self.prefix + folder)
        except OSError:
            self.snapshot.unknown.add(folder)
            return []
        self.snapshot.folders[folder] = status.st_mode
        if b".git" in names:
            self._note_repository(folder + b"/")
        return [folder + b"/" + name for name in names]

    def _add(self, path: bytes, status: os.stat_result) -> bool:
        regular = stat.S_ISREG(status.st_mode)
        copyable = regular and can_copy(self.prefix + path, status, self.store)
        if copyable or stat.S_ISLNK(status.st_mode):
            self.added[path] = status
            return True
        if regular:
            self.snapshot.unknown.add(path)
            if status.st_size > self.store.limits.max_file_bytes:
                self.snapshot.too_large.add(path)
        return False

    def _leave_out_heaviest(
        self, counts: Counter[bytes], sizes: Counter[bytes], below: dict[bytes, bytes]
    ) -> None:
        """Leave out the heaviest of the new folders until the rest is within the limits."""
        limits, oversized = self.store.limits, self.cache.oversized
        while True:
            if counts.total() > limits.max_files:
                # Shallow folders are counted in full by now; deep ones are only beginning.
                heaviest = (counts + Counter(below.values())).most_common(1)[0][0]
            elif sizes.total() > limits.max_total_mb * 1e6:
                heaviest = sizes.most_common(1)[0][0]
            else:
                return
            if len(oversized) >= _MAX_OVERSIZED_FOLDERS or heaviest in oversized:
                raise TooLargeError(
                    f"the project is over [checkpoints] max_files = {limits.max_files} "
                    f"or max_total_mb = {limits.max_total_mb:g}"
                )
            oversized.add(heaviest)
            del counts[heaviest], sizes[heaviest]
            for path in [path for path, top in below.items() if top == heaviest]:
                del below[path]
            for found in (self.added, self.snapshot.folders):
                for path in [path for path in found if heaviest in lineage(path)]:
                    del found[path]

    def _record(self) -> None:
        snapshot, added = self.snapshot, self.added
        if not snapshot.tree and added:
            snapshot.umask = _usual_umask(added.values())
        for path in self.removed | added.keys():
            snapshot.modes.pop(path, None)
            snapshot.inodes.pop(path, None)
            self.cache.fresh.pop(path, None)
        for path, status in added.items():
            mode = status.st_mode
            if stat.S_ISREG(mode) and mode != snapshot.usual_mode(mode):
                snapshot.modes[path] = mode
            if status.st_nlink > 1:
                snapshot.inodes[path] = status.st_ino
        ctimes = self.cache.fresh | {path: status.st_ctime_ns for path, status in added.items()}
        self.cache.fresh = {
            p: ctime for p, ctime in ctimes.items() if ctime > self.began - _FRESH_NS
        }
        if self.removed or added or not snapshot.tree:
            snapshot.tree = update_tree(self.store, added, self.removed, self.progress)


def _usual_umask(files: Iterable[os.stat_result]) -> int:
    """The umask that explains the most modes, so that few have to be stored."""
    missing_bits = Counter(~status.st_mode & 0o066 for status in files)
    umask = missing_bits.most_common(1)[0][0]
    return umask | ((umask & 0o044) >> 2)  # Whoever may not read may not execute either.
