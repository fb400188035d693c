"""One run's journal. A path is opened before the run changes it, and settled afterwards."""

import contextlib
import os
import threading
from pathlib import Path
from typing import Literal

from letscode import FileLock, write_atomically
from letscode.builtin.undo.journal.file import Entry, Header, Opened, Settled, entries_in, framed
from letscode.builtin.undo.journal.git import GitWork, Repository
from letscode.builtin.undo.journal.work import Work, in_sequence
from letscode.builtin.undo.store.states import Change, Sight, State, look
from letscode.builtin.undo.store.store import Store

Threat = Literal["write", "removal", "none"]
"""What is about to happen to a file's content, which decides how a bulky one is kept."""

_MAX_PENDING_BYTES = 32 << 20


class Journal:
    """Records a run's changes. Its methods block, on any thread; `lock` makes one of several."""

    def __init__(self, file: Path, store: Store) -> None:
        self.file, self.store = file, store
        self.lock = threading.RLock()
        self.header: Header | None = None
        self.opened: dict[bytes, Opened] = {}
        self.latest: dict[bytes, State | None] = {}
        """What the run has left at each path that it has settled."""
        self.originals: set[str] = set()
        """The ids of the bulky files that the run found and changed."""
        self.length = 0
        self.may_have_lost = False
        self._work = Work()
        self._writer = FileLock(file)
        self.moved_repositories: set[bytes] = set()
        # A file that is written again and again is stored only as it ends up.
        self._results: dict[bytes, tuple[Sight, bool]] = {}
        self._pending_bytes = 0

    @classmethod
    def begin(cls, entry_id: str, header: Header, store: Store) -> "Journal":
        """Start a journal. Raises `OSError`."""
        store.open()
        journal = cls(store.journal_of(entry_id), store)
        journal._writer.acquire()
        journal._append(header)
        return journal

    @classmethod
    def read(cls, file: Path, store: Store) -> "Journal":
        journal = cls(file, store)
        for entry, end in entries_in(file):
            journal._take_in(entry)
            journal.length = end
        return journal

    @staticmethod
    def save(entry_id: str, header: Header, work: Work, store: Store) -> None:
        """Store work that is complete as a journal of its own."""
        store.open()
        write_atomically(store.journal_of(entry_id), framed(header) + framed(work), durable=False)

    def take_over(self) -> bool:
        """Become the writer of a journal that was read, unless a living letscode still is."""
        return self._writer.acquire(timeout=0)

    def close(self) -> None:
        with self.lock:
            self._writer.release()

    def work(self) -> Work:
        """Give what has been settled so far."""
        with self.lock:
            return in_sequence([self._work], self.store)

    def open(
        self, path: bytes, now: Sight, threat: Threat, git: bytes = b"", *, may_lose: bool = False
    ) -> None:
        """Keep what `path` holds before the run changes it.

        If that fails it raises `OSError`, unless the content may be lost.
        """
        with self.lock:
            if path in self._results and self._results[path][0].state != now.state:
                self.settle(path)  # Someone else has changed it since.
            try:
                if path not in self.opened:
                    now = self._put(path, now, threat)
                self._keep_bulky(path, now, threat, git)
            except OSError:
                if not may_lose:
                    raise
                self.may_have_lost = True
            if path not in self.opened:
                self._append(Opened(path, now.state, now.inode, git))
            self._forget_result(path)

    def _put(self, path: bytes, now: Sight, threat: Threat) -> Sight:
        """Store a file's content. Without room, one that is being removed counts as bulky."""
        try:
            self.store.put(now)
        except OSError:
            if threat != "removal" or os.path.islink(path):
                raise
            return Sight(State.unread(os.lstat(path)), None, now.inode)
        return now

    def _is_draft(self, path: bytes, state: State) -> bool:
        """Say whether the run made this content itself, so that no undo will lead back to it."""
        is_runs_own = path in self.opened or self.latest.get(path) == state
        return is_runs_own and state.id not in self.originals and not self.store.has(state)

    def _keep_bulky(self, path: bytes, now: Sight, threat: Threat, git: bytes) -> None:
        if not (now.state and now.state.is_bulky) or (not git and self._is_draft(path, now.state)):
            return
        if threat == "write":
            self.store.copy(path, now.state)
        elif threat == "removal":
            self.store.link_or_copy(path, now)
        if self.latest.get(path) != now.state:
            self.originals.add(now.state.id)

    def keep_result(self, path: bytes, result: Sight, git: bytes) -> None:
        """Store what the run has made, if there is room. Only a diff or a merge needs it."""
        with contextlib.suppress(OSError):
            self.store.put(result)
            # Git's index and refs are compared by what they mean, which takes their content.
            is_gits_state = git and b"/objects/" not in path[len(git) :]
            is_bulky = result.state and result.state.is_bulky
            if is_gits_state and is_bulky and look(path).state == result.state:
                self.store.link_or_copy(path, result)

    def note_result(self, path: bytes, result: Sight, *, proven: bool = True) -> None:
        """Say what a write has left at an opened path. Whatever follows is not the run's."""
        with self.lock:
            if path not in self.opened:
                return
            self._forget_result(path)
            self._results[path] = (result, proven)
            self._pending_bytes += len(result.content or b"")
            if self._pending_bytes > _MAX_PENDING_BYTES:
                for finished in list(self._results):
                    self.settle(finished)

    def result_of(self, path: bytes) -> Sight | None:
        noted = self._results.get(path)
        return noted[0] if noted else None

    def _forget_result(self, path: bytes) -> None:
        if path in self._results:
            self._pending_bytes -= len(self._results.pop(path)[0].content or b"")

    def settle(self, path: bytes, result: Sight | None = None, *, proven: bool = True) -> None:
        """End the change to an opened path, with the given result, the noted one or a look."""
        with self.lock:
            if (opened := self.opened.get(path)) is None:
                return
            is_sure = True
            if result is None:
                result, is_sure = self._results.get(path) or (look(path), True)
            self._forget_result(path)
            after = result.state
            self.keep_result(path, result, opened.git)
            if opened.git:
                if Repository(opened.git, self.store).same(path, opened.before, after):
                    after = opened.before
                else:
                    self.moved_repositories.add(opened.git)
            elif opened.before:
                self.store.release(path, opened.before)
            self._append(Settled(path, after, proven and is_sure))
            self.latest[path] = result.state

    def note_heads(self) -> None:
        """Note where HEAD stands in each repository that has changed since the last time."""
        with self.lock:
            while self.moved_repositories:
                folder = self.moved_repositories.pop()
                self.add(Work(git={folder: GitWork(head=Repository(folder, self.store).head())}))

    def add(self, work: Work) -> None:
        with self.lock:
            self._append(work)

    def _append(self, entry: Entry) -> None:
        data, descriptor = framed(entry), self._writer.fileno()
        if os.fstat(descriptor).st_size != self.length:  # A crash or a full disk cut an entry.
            os.ftruncate(descriptor, self.length)
        written = 0
        while written < len(data):
            written += os.write(descriptor, data[written:])
        self.length += len(data)
        self._take_in(entry)

    def _take_in(self, entry: Entry) -> None:
        if isinstance(entry, Header):
            self.header = entry
        elif isinstance(entry, Opened):
            self.opened[entry.path] = entry
        elif isinstance(entry, Work):
            self._work.add(entry, self.store)
        else:
            opened = self.opened.pop(entry.path)
            if opened.before != entry.after:
                self._work.add(_step(opened, entry), self.store)


def _step(opened: Opened, settled: Settled) -> Work:
    changes = {opened.path: Change(opened.before, settled.after, opened.inode)}
    if opened.git:
        return Work(git={opened.git: GitWork(changes, proven=settled.proven)})
    return Work(proven=changes) if settled.proven else Work(possible=changes)
