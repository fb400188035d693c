"""Time limits that measure a server, and so stand still while it waits for the person."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator


class Deadlines:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._running: set[asyncio.Timeout] = set()
        self._pauses = 0

    @contextlib.asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Put a time limit on the block. Raises `TimeoutError`."""
        async with asyncio.timeout(None if self._pauses else self._seconds) as timeout:
            self._running.add(timeout)
            try:
                yield
            finally:
                self._running.remove(timeout)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop every limit during the block, and start each afresh after it."""
        self._pauses += 1
        self._reschedule()
        try:
            yield
        finally:
            self._pauses -= 1
            self._reschedule()

    def _reschedule(self) -> None:
        when = None if self._pauses else asyncio.get_running_loop().time() + self._seconds
        for timeout in self._running:
            if not timeout.expired():
                timeout.reschedule(when)
