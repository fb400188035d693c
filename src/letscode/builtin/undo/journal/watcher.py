"""The journal's source for watched commands.

The supervisor reports a write before it happens, which is when its path is opened. inotify says
when it is over, which is when its result is noted, so that a later save is not taken for part of
it. Should that notice never come, the path is settled when its command ends.
"""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from letscode.builtin.undo.journal import inotify
from letscode.builtin.undo.journal.inotify import Inotify
from letscode.builtin.undo.journal.journal import Journal, Threat
from letscode.builtin.undo.journal.scope import SIGNS, Scope, is_cache
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.paths import as_on_disk, is_within
from letscode.builtin.undo.store.states import NOTHING, Sight, look, look_directly
from letscode.workspace.sandbox.writes import Write

_ENDS: dict[str, tuple[int, Threat]] = {
    "write": (inotify.CLOSE_WRITE, "write"),
    "make": (inotify.CREATE, "none"),
    "link": (inotify.CREATE, "none"),
    "mode": (inotify.ATTRIB, "none"),
    "remove": (inotify.DELETE, "removal"),
}
_SAVES = (inotify.CLOSE_WRITE, inotify.MOVED_TO, inotify.DELETE)


class _Awaited(NamedTuple):
    """The event that ends a write, and what the write leaves at each path; None is not known."""

    event: int
    command: str
    results: dict[bytes, Sight | None]


class Watcher:
    """Records watched writes, and blocks. It is made before the run's first change."""

    def __init__(self, journal: Journal, scope: Scope) -> None:
        self._journal, self.scope, self._began = journal, scope, time.time()
        self._inotify: Inotify | None = None
        self._is_closed = False
        self._awaited: defaultdict[bytes, list[_Awaited]] = defaultdict(list)
        self._paths: set[bytes] = set()
        self._doubted: set[bytes] = set()
        self._skipped: set[bytes] = set()
        self._linked: dict[int, bytes] = {}
        self._command, self._may_lose = "", False  # Of the write that is being heard.

    @property
    def has_open_paths(self) -> bool:
        return bool(self._paths)

    def hear(self, write: Write, *, may_lose: bool = False) -> None:
        """Prepare for a write. Raises `OSError` if what it would destroy cannot be kept."""
        if write.kind == "attributes":
            return
        path, source = os.fsencode(write.path), os.fsencode(write.source or write.path)
        if not (self.scope.is_inside(path) or self.scope.is_inside(source)):
            return
        with self._journal.lock:
            if self._is_closed:
                return
            self._read_events()
            self._may_lose, self._command = may_lose, write.origin.command
            if write.kind in ("rename", "exchange"):
                self._hear_rename(as_on_disk(source), path, is_exchange=write.kind == "exchange")
            elif self._covers(path):
                self._hear_change(write, as_on_disk(path), source)

    def _covers(self, path: bytes) -> bool:
        """Say whether `path` is to be recorded, and note the folder for whose sake it is not."""
        scope, (folder, name) = self.scope, os.path.split(path)
        made_now = (opened := self._journal.opened.get(folder)) and opened.before is None
        if name in SIGNS and made_now:
            scope.note_sign(folder)
            for inner in [inner for inner in self._journal.opened if is_within(inner, folder)]:
                self._journal.note_result(inner, Sight(self._journal.opened[inner].before))
                self._awaited.pop(inner, None)
        if scope.covers(path):
            return True
        generated = scope.generated_folder_of(path) if scope.is_inside(path) else None
        if generated and generated not in self._skipped and not is_cache(path, generated):
            self._skipped.add(generated)
            with contextlib.suppress(OSError):
                self._journal.add(Work(skipped={generated}))
        return False

    def _hear_change(self, write: Write, path: bytes, source: bytes) -> None:
        event, threat = _ENDS[write.kind]
        now = self._open(path, threat)
        results: dict[bytes, Sight | None] = {path: NOTHING if write.kind == "remove" else None}
        if write.kind == "link" and self.scope.covers(source):
            with contextlib.suppress(OSError):  # It may be a file that has no name yet.
                self._linked[os.lstat(source).st_ino] = source
        elif write.kind in ("write", "mode") and (twin := self._linked.get(now.inode)):
            self._open(twin, threat)
            results[twin] = None
        self._await(path, event, results)

    def _hear_rename(self, source: bytes, target: bytes, *, is_exchange: bool) -> None:
        replaced = as_on_disk(target)
        if replaced != source:  # Otherwise only the case of the name changes.
            target = replaced
        results = self._carry(source, target)
        if is_exchange:
            back = self._carry(target, source)
            results = back | results | {p: sight for p, sight in back.items() if sight != NOTHING}
        if results:
            self._await(target, inotify.MOVED_TO, results)

    def _carry(self, source: bytes, target: bytes) -> dict[bytes, Sight | None]:
        """Open both names of all that a rename moves, and give what each will then hold."""
        scope, results = self.scope, dict[bytes, Sight | None]()
        is_folder = os.path.isdir(source) and not os.path.islink(source)
        if is_folder and scope.is_inside(target) and scope.generated_folder_of(source) == source:
            self._journal.add(Work(moves={source: target}))
            return results
        leaves, arrives = self._covers(source), self._covers(target)
        if arrives and not scope.is_inside(source):
            # What was there before the run is somebody's file, and not the command's own draft.
            leaves = os.lstat(source).st_mtime < self._began
        if not (leaves or arrives):
            return results
        inside = list(scope.walk(source)) if is_folder else []
        for old, is_generated in [(source, False), *((e.path, flag) for e, flag in inside)]:
            new = target + old[len(source) :]
            if is_generated:
                self._journal.add(Work(moves={old: new}))
                continue
            moved = look_directly(old)
            if leaves:
                if moved.state and not arrives:  # It lives on under a name that is not watched.
                    moved = moved._replace(inode=os.lstat(old).st_ino)
                self._open(old, "none" if arrives else "removal", moved)
                results[old] = NOTHING
            if arrives:
                self._open(new, "removal")
                results[new] = self._moved(old, new, moved)
        return results

    def _moved(self, old: bytes, new: bytes, sight: Sight) -> Sight | None:
        """Give what a renamed file will hold, which is not known while it is still open."""
        if writes := self._awaited.pop(old, None):
            self._awaited[new] += (write._replace(results={new: None}) for write in writes)
            return None
        self._journal.keep_result(old, sight, self.scope.git_folder_of(old))
        return Sight(sight.state)

    def _open(self, path: bytes, threat: Threat, now: Sight | None = None) -> Sight:
        now, git = now or look(path), self.scope.git_folder_of(path)
        self._journal.open(path, now, threat, git, may_lose=self._may_lose)
        self._paths.add(path)
        return now

    def _await(self, path: bytes, event: int, results: dict[bytes, Sight | None]) -> None:
        self._inotify = self._inotify or Inotify(self._on_news, self._on_lull)
        self._inotify.watch(os.path.dirname(path))
        self._awaited[path].append(_Awaited(event, self._command, results))

    def _on_news(self) -> None:
        with self._journal.lock, contextlib.suppress(OSError):
            self._read_events()

    def _on_lull(self) -> None:
        """Settle the writes that are over, so that they stay proven if letscode is killed.

        That is done once for each path, or a log would be stored in all its versions.
        """
        journal = self._journal
        with journal.lock, contextlib.suppress(OSError):
            self._read_events()
            for path in self._paths - journal.latest.keys():
                if journal.result_of(path):
                    journal.settle(path)

    def _read_events(self) -> None:
        for path, event in self._inotify.events() if self._inotify else ():
            awaited = self._awaited.get(path, [])
            if write := next((write for write in awaited if write.event == event), None):
                awaited.remove(write)
                self._note_results(write)
            elif event in _SAVES and path in self._paths and path in self._journal.opened:
                self._note_save(path)

    def _note_results(self, write: _Awaited) -> None:
        for path, result in write.results.items():
            if not self._awaited.get(path):
                proven = path not in self._doubted
                self._journal.note_result(path, result or look(path), proven=proven)

    def _note_save(self, path: bytes) -> None:
        """Doubt a write's result if this save by someone else may have become a part of it."""
        result = self._journal.result_of(path)
        if result is None:
            self._doubted.add(path)
        elif result.state and result.state == look(path).state:
            self._journal.note_result(path, result, proven=False)

    def settle(self, running: Collection[str]) -> None:
        """Settle each path, unless one of the `running` commands is still writing to it."""
        with self._journal.lock:
            self._read_events()
            for path, writes in list(self._awaited.items()):
                self._awaited[path] = [write for write in writes if write.command in running]
                if not self._awaited[path]:
                    del self._awaited[path]
            writes = [write for writes in self._awaited.values() for write in writes]
            busy = {path for write in writes for path in write.results}
            for path in self._paths - busy:
                self._journal.settle(path, proven=path not in self._doubted)
            self._paths &= busy
            self._doubted &= busy
            if self._inotify and not busy:
                self._inotify.forget_folders()

    def close(self) -> None:
        with self._journal.lock:
            self._is_closed = True
            try:
                self.settle(running=())
            finally:
                if self._inotify:
                    self._inotify.close()
