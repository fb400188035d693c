"""Keeps Claude's prompt cache alive while a person reads, thinks or is asked to approve."""

import time

from letscode import Context, Request, hookimpl
from letscode.util.tasks import Tasks


class _Keeper(Tasks):
    """The task that keeps the latest request in the cache."""


@hookimpl
async def letscode_on_request(request: Request, ctx: Context) -> None:
    keeper = ctx.state(_Keeper)
    await keeper.end()
    if ctx.ui.interactive and not ctx.agent.one_shot:
        from letscode.builtin.warm_cache.refreshes import keep_warm

        keeper.start(keep_warm(request, time.time(), ctx))


@hookimpl
async def letscode_session_end(ctx: Context) -> None:
    await ctx.state(_Keeper).end()
