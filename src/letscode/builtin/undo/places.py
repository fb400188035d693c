"""Where the files are: on this machine's disk, or in an environment that a plugin supplies."""

import asyncio
import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from letscode import Context, LetscodeError
from letscode.builtin.undo.journal.journal import Threat
from letscode.builtin.undo.restore import disk
from letscode.builtin.undo.store.paths import as_on_disk, as_path
from letscode.builtin.undo.store.states import NOTHING, Change, Changes, Sight, State, look
from letscode.builtin.undo.store.store import Store, store_of

_T = TypeVar("_T")
# An environment keeps a file's mode by itself, and does not tell it.
_FILE, _FOLDER = stat.S_IFREG | 0o644, stat.S_IFDIR | 0o755


class Disk:
    is_local = True
    threat: Threat = "write"

    def spelled(self, path: Path) -> bytes:
        return as_on_disk(os.fsencode(path))

    async def examine(self, path: bytes, step: Callable[[Sight], _T]) -> _T:
        """Give what is at `path` to `step`, which may block."""
        return await asyncio.to_thread(lambda: step(look(path)))

    async def present(self, changes: Changes, store: Store) -> dict[bytes, State | None]:
        """See what is now at the path of each change, and keep a copy of what is not bulky."""
        return await asyncio.to_thread(disk.present, changes, store)

    async def apply(
        self, steps: Changes, moves: dict[bytes, bytes], store: Store
    ) -> dict[bytes, str]:
        """Make the steps, and give the reason for each path that failed."""
        # Not on a thread: Ctrl+C must not come between the files and the conversation.
        return disk.apply(steps, moves, store)


class Elsewhere:
    """Another environment's files, of which only what goes through `ctx.env` is seen."""

    is_local = False
    threat: Threat = "none"

    def __init__(self, ctx: Context) -> None:
        self._env, self._max_bytes = ctx.env, store_of(ctx).limits.max_file_mb * 1e6

    def spelled(self, path: Path) -> bytes:
        return os.fsencode(path)

    async def examine(self, path: bytes, step: Callable[[Sight], _T]) -> _T:
        return await asyncio.to_thread(step, await self._look(path))

    async def _look(self, path: bytes) -> Sight:
        info = await self._env.stat(as_path(path))
        if info is None or info.kind == "folder":
            return Sight(State(_FOLDER)) if info else NOTHING
        if info.kind != "file" or info.size > self._max_bytes:
            return Sight(State(_FILE, f"{info.size}-{info.mtime_ns}"))
        return Sight.of(_FILE, await self._env.read_bytes(as_path(path)))

    async def present(self, changes: Changes, store: Store) -> dict[bytes, State | None]:
        states = {}
        for path in changes:
            store.put(sight := await self._look(path))
            states[path] = sight.state
        return states

    async def apply(
        self, steps: Changes, moves: dict[bytes, bytes], store: Store
    ) -> dict[bytes, str]:
        failures = {}
        for path in sorted(steps, reverse=True):
            try:
                await self._apply(as_path(path), steps[path], store)
            except (OSError, LetscodeError) as error:
                failures[path] = disk.reason(error)
        return failures

    async def _apply(self, path: Path, step: Change, store: Store) -> None:
        if not store.has(step.before):
            raise LetscodeError("what is there now is too large to keep")
        if step.after and step.after.id:
            await self._env.write_bytes(path, store.read(step.after))
        elif step.after is None and step.of_file:
            await self._env.remove(path)
        elif step.after is None:
            with contextlib.suppress(OSError):  # A folder goes only if it is empty.
                await self._env.remove(path)


Place = Disk | Elsewhere


def place_of(ctx: Context) -> Place:
    return Disk() if ctx.agent.local else Elsewhere(ctx)
