"""The journal's source for tools: the files that a call declares, or writes through `ctx.env`."""

import asyncio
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

    async def open(self, call_id: str, path: bytes, *, without_copy: bool = False) -> None:
        """Open a file, and the folders that must be made for it. Raises `OSError`."""
        for part in lineage(path):
            now = await self._place.look(part)
            if part == path or now.state is None:
                if without_copy:
                    await asyncio.to_thread(self._journal.open, part, Sight(now.state), "none")
                else:
                    await asyncio.to_thread(self._journal.open, part, now, self._place.threat)
                self.calls[call_id].setdefault(part, "not yet")
            if now.state:
                break

    async def prepare_for_write(self, call_id: str, path: bytes) -> None:
        """Settle what has happened to an opened file so far, which may be a save of the user's."""
        if path in self.calls[call_id]:
            written, now = self.calls[call_id].pop(path), await self._place.look(path)
            await asyncio.to_thread(self._settle_between_writes, path, written, now)

    async def settle(self, call_id: str, *, failed: bool) -> None:
        paths = self.calls[call_id]
        for path in list(paths):
            now = await self._place.look(path)
            await asyncio.to_thread(self._settle, path, paths[path], now, failed)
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

    def _settle(self, path: bytes, written: _Written, now: Sight, failed: bool) -> None:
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
