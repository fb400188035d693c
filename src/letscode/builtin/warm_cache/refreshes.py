"""Sending a request again for no reply, which starts its five minutes in the cache anew."""

import asyncio
import contextlib
import time

from msgspec.structs import replace

from letscode import AssistantMessage, Context, ProviderError, Request, Retry, Usage
from letscode.core.model import Rate
from letscode.llm.client import send
from letscode.llm.formats.anthropic import takes_a_budget
from letscode.llm.formats.claude import wants_cache_markers

INTERVAL_SECONDS = 270.0
_CACHE_SECONDS = 295  # Five minutes, less the time for a request to arrive.
_MAX_REFRESHES = 12
_USUAL_RATE = Rate(input=1, output=5, cache_read=0.1, cache_write=1.25)


class _Futile(set[str]):
    """The models for which a refresh has missed the cache, and was paid for in full."""


async def keep_warm(request: Request, sent_at: float, ctx: Context) -> None:
    """Refresh the cache of `request` for as long as that is likely to pay."""
    model, futile = request.model, ctx.state(_Futile)
    if model.name in futile or not _can_be_refreshed(request):
        return
    for done in range(_MAX_REFRESHES):
        await asyncio.sleep(min(sent_at + INTERVAL_SECONDS - time.time(), INTERVAL_SECONDS))
        # By the wall clock, since the machine may have been asleep.
        has_expired = time.time() - sent_at > _CACHE_SECONDS
        if has_expired or not _pays(done + 1, request) or not await _is_still_wanted(request, ctx):
            return
        sent_at = time.time()
        if not (usage := await _refresh(request, ctx)):
            return
        ctx.agent.usage += usage
        await ctx.fire("on_usage", model=model, usage=usage)
        if usage.cache_read_tokens < usage.input_tokens / 2:
            futile.add(model.name)
            return


def _can_be_refreshed(request: Request) -> bool:
    """Whether it is cached for five minutes, and can be sent for no reply without changing."""
    model = request.model
    # A budget for thinking is part of what is cached, and needs room for a reply.
    has_budget = request.thinking not in (None, "off") and takes_a_budget(model)
    is_cached = model.api in ("anthropic", "chat") and wants_cache_markers(model)
    return is_cached and model.defaults.cache != "1h" and not has_budget


def _pays(refreshes: int, request: Request) -> bool:
    """Whether so many cost at most half of what a miss would add. The person may not return."""
    listed = (rate for rate in request.model.facts.rates if rate.cache_read and rate.cache_write)
    rate = next(listed, _USUAL_RATE)
    read, write = rate.cache_read or 0, rate.cache_write or 0
    return refreshes * read <= (write - read) / 2 + 1e-9


async def _is_still_wanted(request: Request, ctx: Context) -> bool:
    """Whether the server does cache, and the next request would begin with this one."""
    replies = (m for m in reversed(ctx.session.messages) if isinstance(m, AssistantMessage))
    usage = next((reply.usage for reply in replies if reply.usage), Usage())
    if not (usage.cache_read_tokens or usage.cache_creation_tokens):
        return False
    coming = await ctx.agent.next_request()
    return (
        coming.model is request.model
        and (coming.system, coming.tools) == (request.system, request.tools)
        and coming.thinking == request.thinking
        and coming.messages[: len(request.messages)] == request.messages
    )


async def _refresh(request: Request, ctx: Context) -> Usage | None:
    """Send the request once. It is never changed to suit a refusal, as it would then miss."""

    async def refuse_retries(event: object) -> None:
        if isinstance(event, Retry):
            raise ProviderError(event.reason)

    model = request.model
    # Chat Completions cannot ask for no reply at all.
    no_reply = {"max_tokens": 0, "stream": False} if model.api == "anthropic" else {}
    silent = replace(request, max_tokens=1, extra=request.extra | no_reply)
    provider = ctx.agent.providers[model.api](model)
    with contextlib.suppress(ProviderError):  # The next real request will tell what is wrong.
        async with contextlib.aclosing(provider):
            return (await send(provider, silent, refuse_retries)).usage
    return None
