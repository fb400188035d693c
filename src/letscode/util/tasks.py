"""Work that goes on beside its caller."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Tasks(set[asyncio.Task[Any]]):
    """Holds each task until it ends, since the event loop alone would let it be collected."""

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        return self.hold(asyncio.create_task(work))

    def hold(self, task: asyncio.Task[object]) -> asyncio.Task[object]:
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
