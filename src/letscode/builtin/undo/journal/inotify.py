"""Linux's notices that something has been done to a file."""

import contextlib
import os
import select
import struct
import threading
from collections.abc import Callable, Iterator

from letscode.workspace.sandbox.kernel import call

ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
_ALL = ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE
_LULL_MS = 200
_EVENT = struct.Struct("iIII")


class Inotify:
    """Calls `on_news` on a thread of its own whenever there are events to read.

    It calls `on_lull` once they have stopped coming. The system limits how many folders can be
    watched. Beyond that, no event comes.
    """

    def __init__(self, on_news: Callable[[], None], on_lull: Callable[[], None]) -> None:
        self._folders: dict[int, bytes] = {}
        self._descriptor = self._stopper = -1
        with contextlib.suppress(OSError):
            self._descriptor = call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
            stop, self._stopper = os.pipe()
            arguments = (self._descriptor, stop, on_news, on_lull)
            threading.Thread(target=_wait, args=arguments, daemon=True).start()

    def watch(self, folder: bytes) -> None:
        with contextlib.suppress(OSError):
            self._folders[call("inotify_add_watch", self._descriptor, folder, _ALL)] = folder

    def forget_folders(self) -> None:
        while self._folders:
            with contextlib.suppress(OSError):
                call("inotify_rm_watch", self._descriptor, self._folders.popitem()[0])

    def events(self) -> Iterator[tuple[bytes, int]]:
        """Yield the path and the kind of each event that has come."""
        while data := self._read():
            start = 0
            while start < len(data):
                watch, kind, _, length = _EVENT.unpack_from(data, start)
                start += _EVENT.size + length
                if length and watch in self._folders:
                    name = data[start - length : start].rstrip(b"\0")
                    yield os.path.join(self._folders[watch], name), kind & _ALL

    def _read(self) -> bytes:
        with contextlib.suppress(OSError):
            return os.read(self._descriptor, 1 << 16)
        return b""

    def close(self) -> None:
        if self._stopper >= 0:
            os.close(self._stopper)
        self._descriptor = self._stopper = -1


def _wait(
    descriptor: int, stop: int, on_news: Callable[[], None], on_lull: Callable[[], None]
) -> None:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    waiting.register(stop, select.POLLIN)
    while stop not in dict(waiting.poll()):
        on_news()
        if not waiting.poll(_LULL_MS):
            on_lull()
    os.close(stop)
    os.close(descriptor)  # This takes the kernel some milliseconds, for which nobody should wait.
