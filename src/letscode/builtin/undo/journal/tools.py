"""The journal's source for tools: the files that a call declares, or writes through `ctx.env`."""

import functools
import stat
from collections import defaultdict
from typing import Literal

from letscode.builtin.undo.journal.journal import Journal
from letscode.builtin.undo.places import Place
from letscode.builtin.undo.store.paths import lineage
from letscode.builtin.undo.store.states import NOTHING, Sight, content_id

_Written = bytes | None | Literal["not yet"]
"""What a call has put in a file. None stands for its removal."""


class ToolWrites:
    def __init__(self, journal: Journal, place: Place) -> None:
        self._journal, self._place = journal, place
        self.calls: defaultdict[str, dict[bytes, _Written]] = defaultdict(dict)

    async def declare(self, call_id: str, path: bytes, *, may_lose: bool = False) -> None:
        """Open a file, and the folders that must be made for it. Raises `OSError`."""
        paths = self.calls[call_id]

        def open_part(part: bytes, now: Sight) -> Sight:
            if part == path or now.state is None:
                self._journal.open(part, now, self._place.threat, may_lose=may_lose)
            return now

        for part in lineage(path):
            now = await self._place.examine(part, functools.partial(open_part, part))
            if part == path or now.state is None:
                paths.setdefault(part, "not yet")
            if now.state:
                break

    async def write(self, call_id: str, path: bytes, data: bytes | None) -> None:
        """Prepare for a write. What has happened to the file so far may be a save of the user's."""
        paths = self.calls[call_id]

        def open_anew(now: Sight) -> None:
            self._settle_between_writes(path, paths[path], now)
            self._journal.open(path, now, self._place.threat, may_lose=True)

        if path in paths:
            await self._place.examine(path, open_anew)
        else:
            await self.declare(call_id, path, may_lose=True)
        paths[path] = data

    async def settle(self, call_id: str, *, failed: bool) -> None:
        paths = self.calls[call_id]
        for path, written in list(paths.items()):
            await self._place.examine(path, functools.partial(self._settle, path, written, failed))
            del paths[path]
        del self.calls[call_id]

    def _settle_between_writes(self, path: bytes, written: _Written, now: Sight) -> None:
        journal = self._journal
        with journal.lock:
            if (opened := journal.opened.get(path)) is None or journal.result_of(path):
                return
            if written != "not yet":
                journal.settle(path, now if _holds(now, written) else _as_written(written, now))
            elif now.state != opened.before:
                journal.settle(path, Sight(opened.before))

    def _settle(self, path: bytes, written: _Written, failed: bool, now: Sight) -> None:
        journal = self._journal
        with journal.lock:
            if (opened := journal.opened.get(path)) is None or journal.result_of(path):
                journal.settle(path)  # A watched command has written it since.
            elif written == "not yet":
                is_folder = bool(now.state and now.state.is_folder)
                journal.settle(path, now, proven=is_folder or not failed)
            elif _holds(now, written):
                journal.settle(path, now)
            elif failed or now.state == opened.before:
                journal.settle(path, now, proven=False)
            else:
                # A formatter has done the rest, or the user has, and nothing says which.
                journal.settle(path, step := _as_written(written, now))
                journal.open(path, step, "none")
                journal.settle(path, now, proven=False)


def _holds(now: Sight, written: bytes | None) -> bool:
    if now.state is None or written is None:
        return now.state is None and written is None
    if now.state.is_bulky:
        return now.state.id.startswith(f"{len(written)}-")
    return now.state.id == content_id(written)


def _as_written(written: bytes | None, now: Sight) -> Sight:
    is_file = now.state and stat.S_ISREG(now.state.mode)
    mode = now.state.mode if now.state and is_file else stat.S_IFREG | 0o644
    return NOTHING if written is None else Sight.of(mode, written)
