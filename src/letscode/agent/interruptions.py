"""The two ways to interrupt a run: a stop ends it, and a remark ends only its present step."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from letscode.core.errors import LetscodeError


class Interruptions:
    """What has been asked of one run. `remark` is set until the model has been given it.

    `stopping` means that it was aborted, and `failing` that a plugin did so with an error.
    `given_up` says why a plugin holds that the model cannot go on.
    """

    def __init__(self) -> None:
        self.stopping = self.failing = False
        self.remark = asyncio.Event()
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

        async def cancel_at_remark() -> None:
            await self.remark.wait()
            if grace:
                await grace()
            if not self.stopping:  # A second cancellation would interrupt the clean-up.
                scope.reschedule(0)

        scope, watcher = asyncio.timeout(None), asyncio.create_task(cancel_at_remark())
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            watcher.cancel()
        if scope.expired():
            await self.heed_stop()
