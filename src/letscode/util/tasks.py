"""Work that goes on beside its caller."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")


class Tasks(set[asyncio.Task[Any]]):
    """Holds each task until it ends, since the event loop alone would let it be collected."""

    def start(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        return self.hold(asyncio.create_task(work))

    def hold(self, task: asyncio.Task[_T]) -> asyncio.Task[_T]:
        self.add(task)
        task.add_done_callback(self.discard)
        return task

    def cancel(self) -> None:
        for task in self:
            task.cancel()

    async def end(self) -> None:
        """Cancel every task, and wait until all have ended."""
        self.cancel()
        await asyncio.gather(*self, return_exceptions=True)
