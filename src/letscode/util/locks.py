"""A lock between processes. The kernel drops it when its holder dies, however it dies."""

import fcntl
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from letscode.util.files import make_private_folder

_POLL_SECONDS = 0.02


class FileLock:
    """Locks a folder that exists, or a file, which is created for the user alone if need be.

    `with FileLock(path):` waits for the lock and gives it back. Many may hold a `shared` lock at
    once. On a file system that has no locks, as some on a network, every attempt succeeds.
    """

    def __init__(self, path: Path, *, shared: bool = False) -> None:
        self.path = path
        self._kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        self._descriptor: int | None = None

    def acquire(self, timeout: float | None = None) -> bool:
        """Take the lock, or return False after `timeout` seconds. With 0 it does not wait."""
        if timeout is None:
            return self._take(self._kind)
        deadline = time.monotonic() + timeout
        while not self._take(self._kind | fcntl.LOCK_NB):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    async def wait(self, on_wait: Callable[[], None] | None = None) -> Self:
        """Take the lock without blocking the event loop. `on_wait` is called once if it is busy."""
        import asyncio

        if not self.acquire(timeout=0) and on_wait:
            on_wait()
        while not self.acquire(timeout=0):
            await asyncio.sleep(_POLL_SECONDS)
        return self

    def release(self) -> None:
        """Give the lock back, if it is held. A child that inherited `fileno()` still holds it."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def fileno(self) -> int:
        """The descriptor that holds the lock. A file is open for reading and appending."""
        if self._descriptor is None:
            raise ValueError(f"The lock on {self.path} is not held.")
        return self._descriptor

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self, operation: int) -> bool:
        if self._descriptor is not None:
            return True
        make_private_folder(self.path.parent)
        flags = os.O_RDONLY if self.path.is_dir() else os.O_RDWR | os.O_APPEND | os.O_CREAT
        self._descriptor = os.open(self.path, flags, 0o600)
        try:
            fcntl.flock(self._descriptor, operation)
        except BlockingIOError:
            self.release()
            return False
        except OSError:
            pass  # There are no locks here, and the work matters more.
        except BaseException:
            self.release()
            raise
        return True
