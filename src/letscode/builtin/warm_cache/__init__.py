"""Keeps Claude's prompt cache alive while a person reads, thinks or is asked to approve."""

import asyncio
import time

from letscode import Context, Request, hookimpl


class _Keeper:
    """The task that keeps the latest request in the cache."""

    task: asyncio.Task[None] | None = None

    async def stop(self) -> None:
        if task := self.task:
            self.task = None
            task.cancel()
            await asyncio.wait([task])


@hookimpl
async def letscode_on_request(request: Request, ctx: Context) -> None:
    keeper = ctx.state(_Keeper)
    await keeper.stop()
    if ctx.ui.interactive and not ctx.agent.one_shot:
        from letscode.builtin.warm_cache.refreshes import keep_warm

        keeper.task = asyncio.create_task(keep_warm(request, time.time(), ctx))


@hookimpl
async def letscode_session_end(ctx: Context) -> None:
    await ctx.state(_Keeper).stop()
