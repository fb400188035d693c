"""The two ways to interrupt a run: a stop ends it, and a remark ends only its present step."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from letscode.core.errors import LetscodeError
from letscode.util.tasks import Tasks


class _Remark(asyncio.Event):
    """An event that also calls its listeners, so that no task has to wait for it."""

    def __init__(self) -> None:
        super().__init__()
        self.listeners: list[Callable[[], None]] = []

    def set(self) -> None:
        super().set()
        for listener in self.listeners:
            listener()


class Interruptions:
    """What has been asked of one run. `remark` is set until the model has been given it.

    `stopping` means that it was aborted, and `failing` that a plugin did so with an error.
    `given_up` says why a plugin holds that the model cannot go on.
    """

    def __init__(self) -> None:
        self.stopping = self.failing = False
        self.remark = _Remark()
        self.given_up: str | None = None

    def heed_giving_up(self) -> None:
        """Raise the reason for giving up, if there is one, and forget it."""
        reason, self.given_up = self.given_up, None
        if reason:
            raise LetscodeError(reason)

    async def heed_stop(self) -> None:
        """Stop here if asked to, even if a plugin or a library swallowed the cancellation."""
        if self.stopping:
            await asyncio.sleep(0)  # One that is still on its way must not land in the clean-up.
            raise asyncio.CancelledError

    @contextlib.asynccontextmanager
    async def until_remark(
        self, grace: Callable[[], Awaitable[None]] | None = None
    ) -> AsyncIterator[None]:
        """Run a block that a remark cancels, after `grace`. The run goes on below the block."""

        scope, watcher = asyncio.timeout(None), Tasks()

        async def cancel() -> None:
            if grace:
                await grace()
            if not self.stopping:  # A second cancellation would interrupt the clean-up.
                scope.reschedule(0)

        def hear_remark() -> None:
            if not watcher and scope.when() is None:  # Only the first one counts.
                watcher.start(cancel())

        self.remark.listeners.append(hear_remark)
        if self.remark.is_set():
            hear_remark()
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            self.remark.listeners.remove(hear_remark)
            watcher.cancel()
        if scope.expired():
            await self.heed_stop()
