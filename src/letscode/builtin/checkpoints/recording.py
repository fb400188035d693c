"""Recording one run: a snapshot before its first change, and what differs at its end."""

import asyncio
import contextlib
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from letscode import (
    AssistantMessage,
    Context,
    CustomMessage,
    ToolCall,
    ToolMessage,
    describe_error,
    user_folder,
)
from letscode.builtin.checkpoints.changes import (
    Change,
    Changes,
    Record,
    lineage,
    linked_inode,
    listing,
    state_of,
)
from letscode.builtin.checkpoints.compare import files_in, summary
from letscode.builtin.checkpoints.scan import TooLargeError, take_snapshot
from letscode.builtin.checkpoints.snapshot import (
    Snapshot,
    between,
    load_snapshot,
    save_snapshot,
)
from letscode.builtin.checkpoints.store import GitError, Store
from letscode.workspace.watchdog import if_we_die

# A file's time comes from a clock that lags ours, by whole seconds on some file systems.
_CLOCK_LAG = 0.05
_COARSE_CLOCK_LAG = 2.0
_SLOW_SECONDS = 3


class _Verdict:
    """Why this agent's project gets no snapshots. Finding that out can take seconds."""

    too_large = ""


def record_name(entry: CustomMessage) -> str:
    """Where the record that a "checkpoint" or "undo" entry stands for is kept."""
    return "runs/" + re.sub(r"\W", "_", entry.id)


class Recording:
    """A failure here is a warning. It never stops a tool or a run."""

    def __init__(self, ctx: Context, prompt_id: str) -> None:
        self._ctx = ctx
        self._entry = CustomMessage("checkpoint", {"prompt": prompt_id, "whole_project": False})
        self._record = Record()
        self._baseline: Snapshot | None = None
        self._store: Store | None = None
        self._begun = False
        self._dismiss_witness: Callable[[bool], None] = lambda _: None
        self._stop = threading.Event()
        self._notices: list[str] = []
        self._rests: list[tuple[float, float]] = []
        self._changes: Changes = {}
        self._told: Changes = {}
        self._updated_after = ""

    def rest(self) -> None:
        """The model is being asked, so whatever changes now is someone else's doing."""
        if not self._resting and not self._ctx.env.jobs():
            self._rests.append((time.time(), math.inf))

    @property
    def _resting(self) -> bool:
        return bool(self._rests) and self._rests[-1][1] == math.inf

    def _wake(self) -> None:
        if self._resting:
            self._rests[-1] = (self._rests[-1][0], time.time())

    async def before_call(self, call: ToolCall) -> None:
        with self._warning("This run cannot be undone"):
            if not self._begun:
                await self._begin()
            path = call.arguments.get("path")
            if self._store and isinstance(path, str) and "\0" not in path:
                resolved = os.fsencode(self._ctx.env.resolve(path))
                await asyncio.to_thread(self._name, self._store, resolved)
        self._wake()

    async def _begin(self) -> None:
        self._begun = True
        notice = "Saving a checkpoint. The first one copies the project; later ones are quick."
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self._ctx.ui.notify, notice)
        try:
            store = Store(self._ctx)
            await asyncio.to_thread(self._take_baseline, store)
            self._store = store
        except Exception:
            # An entry without a record, so that /undo does not claim that nothing changed.
            self._ctx.session.append(self._entry)
            raise
        finally:
            slow.cancel()
        self._entry.payload["whole_project"] = self._baseline is not None
        self._ctx.session.append(self._entry)
        # The time of a kill, once commands have ended, tells the run's work from later edits.
        self._dismiss_witness = if_we_die('sleep 0.1; : > "$0"', _died_file(self._entry, store))

    def _take_baseline(self, store: Store) -> None:
        with store.locked():
            self._baseline = self._snapshot(store)
            if self._baseline:
                self._record.baseline = save_snapshot(self._baseline, store)
            store.save(record_name(self._entry), self._record)

    def _snapshot(self, store: Store) -> Snapshot | None:
        verdict, session_file = self._ctx.state(_Verdict), self._ctx.session.path
        private = [user_folder(), *([session_file.parent] if session_file else [])]
        try:
            if not verdict.too_large:
                snapshot = take_snapshot(store, private, self._stop)
                self._note_too_large(snapshot.too_large, store)
                return snapshot
        except TooLargeError as error:
            verdict.too_large = str(error)
        self._notices.append(
            f"/undo covers only what edit and write change, not commands: {verdict.too_large}."
        )
        return None

    def _note_too_large(self, paths: set[bytes], store: Store) -> None:
        if paths:
            self._notices.append(
                f"Too large for checkpoints, so /undo leaves out: {listing(paths, store, 5)}. "
                "The limits are under [checkpoints]."
            )

    def _name(self, store: Store, path: bytes) -> None:
        """Copy a file that a tool names, since it may be ignored or outside the project."""
        if path in self._record.named:
            return
        with store.locked():
            for part in lineage(path):
                state = state_of(part, store, save=True)
                if state and not state.restorable:
                    self._note_too_large({part} if os.path.isfile(part) else set(), store)
                if state is None or part == path:
                    self._record.named.setdefault(part, state)
                if state:
                    break
            if inode := linked_inode(path):
                self._record.inodes[path] = inode
            store.save(record_name(self._entry), self._record)

    async def update(self) -> None:
        """Tell the session what has changed so far, if that is news."""
        self._wake()  # A check may run next.
        session = self._ctx.session
        if self._store is None or session.messages[-1].id == self._updated_after:
            return
        with self._warning("This run's changes could not be recorded"):
            if payload := await asyncio.to_thread(self._compare, self._store):
                session.append(CustomMessage(kind="changes", payload=payload))
                # Not on the thread, which goes on after a cancellation has dropped its answer.
                self._told = self._changes
            self._updated_after = session.messages[-1].id

    def _compare(self, store: Store) -> dict[str, Any] | None:
        with store.locked():
            old = self._baseline
            new = self._snapshot(store) if old else None
            changes: Changes = {}
            if old and new:
                store.keep(new.tree)
                changes = between(old, new, store)
                unknown = (old.root + b"/" + path for path in old.unknown - new.unknown)
                self._record.lost = [path for path in unknown if not os.path.lexists(path)]
            for path, before in self._record.named.items():
                if not (old and new and old.covers(path) and new.covers(path)):
                    after = state_of(path, store, save=True)
                    if before != after and all(s.restorable for s in (before, after) if s):
                        changes[path] = Change(
                            before, after, inode=self._record.inodes.get(path, 0)
                        )
            self._record.lost = [path for path in self._record.lost if path not in changes]
            self._changes = changes
            if changes == self._told:
                return None
            files = {"files": summary(changes, store), "file_count": len(files_in(changes))}
            return {"prompt": self._entry.payload.get("prompt")} | files

    async def close(self) -> None:
        try:
            await self.update()
            if self._store and self._updated_after:
                with self._warning("This run's changes could not be recorded"):
                    await asyncio.to_thread(self._save, self._store)
        finally:
            # If the record is unfinished, the time is noted, and the next start tries again.
            self._dismiss_witness(self._record.changes is None)

    def _save(self, store: Store) -> None:
        changes = {
            path: Change(change.before, change.after, self._changed_at_rest(path), change.inode)
            for path, change in self._changes.items()
        }
        with store.locked():
            store.save(record_name(self._entry), Record(changes=changes, lost=self._record.lost))
            self._record.changes = changes
            try:
                store.prune()
            except (OSError, GitError) as error:
                self._notices.append(
                    f"Old checkpoints could not be pruned: {describe_error(error)}."
                )

    def _changed_at_rest(self, path: bytes) -> bool:
        try:
            changed = os.lstat(path).st_ctime
        except OSError:
            return False  # Nothing tells when it went, and bringing it back harms nobody.
        lag = _COARSE_CLOCK_LAG if changed.is_integer() else _CLOCK_LAG
        return any(start < changed < end - lag for start, end in self._rests)

    @contextlib.contextmanager
    def _warning(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except asyncio.CancelledError:
            if self._store is None:
                self._stop.set()  # The first snapshot may be long, and nothing needs it now.
            raise
        except Exception as error:
            self._notices.append(f"{consequence}: {describe_error(error)}.")
        finally:
            while self._notices:
                self._ctx.warn_once(self._notices.pop(0))

    async def resume(self, entry: CustomMessage, store: Store, record: Record) -> None:
        self._entry, self._store, self._record = entry, store, record
        self._rests = [(_time_of_death(entry, store, self._ctx), time.time() + _COARSE_CLOCK_LAG)]
        with self._warning("The interrupted run cannot be undone"):
            if record.baseline:
                self._baseline = await asyncio.to_thread(load_snapshot, record.baseline, store)
            await self.close()


async def recover(entry: CustomMessage, ctx: Context) -> None:
    """Finish the record of a run that letscode did not live to see the end of."""
    store = Store(ctx)
    record = store.load(record_name(entry), Record)
    if record and record.changes is None:
        await Recording(ctx, "").resume(entry, store, record)


def _died_file(entry: CustomMessage, store: Store) -> str:
    return f"{store.folder / record_name(entry)}.died"


def _time_of_death(entry: CustomMessage, store: Store, ctx: Context) -> float:
    """From when on changes are not the run's: its last entry, unless a tool was still running."""
    waiting: set[str] = set()
    for message in ctx.session.messages:
        if isinstance(message, AssistantMessage):
            waiting = {call.id for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            waiting.discard(message.tool_call_id)
    if waiting:
        with contextlib.suppress(OSError):
            return os.stat(_died_file(entry, store)).st_mtime
    return ctx.session.messages[-1].timestamp
