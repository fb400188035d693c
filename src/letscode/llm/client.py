"""The one way to a model: repair the history, make the request, try again if that may help."""

import asyncio

import msgspec
from msgspec.structs import replace

from letscode.core.errors import ProviderError
from letscode.core.events import Retry, StreamEvent
from letscode.core.messages import AssistantMessage, LLMMessage, Usage
from letscode.core.model import Model, Provider, ProviderFactory, Report, Request
from letscode.llm.failures import AdaptedError, refuses_tools
from letscode.llm.formats.claude import wants_cache_markers
from letscode.llm.models.keys import renew_key
from letscode.llm.models.rates import cost_of
from letscode.llm.repair import images
from letscode.llm.repair.history import repair_history
from letscode.llm.repair.repetition import RunawayError
from letscode.llm.repair.reply_filter import ReplyFilter
from letscode.llm.repair.thinking_levels import nearest
from letscode.llm.repair.trials import trial
from letscode.llm.retries import ATTEMPTS, Retries

FIRST_DELAY = 0.5
_MAX_CHANGES = 24
_LOOKUP_SECONDS = 5
_SECOND_PATIENCE = 3  # Repetition that comes back may be what the user asked for.
_DO_NOT_REPEAT = "Your last reply was discarded, because it repeated itself. Say each thing once."


async def send(provider: Provider, request: Request, emit: Report) -> AssistantMessage:
    """Get one reply, or raise `ProviderError`. A `Retry` voids what was emitted before it."""
    model = request.model
    request = _with_defaults(request)
    message = await _send_with_retries(provider, request, emit)
    if _called_though_forbidden(request, message):
        if message.text:
            await emit(Retry(2, ATTEMPTS, 0, "The model called a tool where it was to write text."))
        spent = message.usage
        message = await _send_with_retries(provider, replace(request, tools=[]), emit)
        if spent:
            message.usage = spent + (message.usage or Usage())
    message.meta["model"] = model.name
    await _add_cost(message.usage, model)
    return message


async def ask_once(factory: ProviderFactory, request: Request) -> AssistantMessage:
    """Send a trial on a connection of its own. A failure is raised at once, not waited out."""

    async def refuse_to_wait(event: StreamEvent | Retry) -> None:
        if isinstance(event, Retry) and event.delay_seconds:
            raise ProviderError(event.reason)

    provider = factory(request.model)
    try:
        return await send(provider, request, refuse_to_wait)
    finally:
        await provider.aclose()


async def greet(factory: ProviderFactory, model: Model, timeout: float) -> None:
    """Send the smallest request that proves an address, a key and a model's name."""
    await ask_once(factory, trial(Request(model=model, timeout=timeout)))


def _with_defaults(request: Request) -> Request:
    """Fill in the catalog's sampling and output limit, and the nearest level of thinking.

    The request's own values win over the catalog's, but never pass its output limit.
    """
    model = request.model
    limits = filter(None, (request.max_tokens, model.defaults.max_output))
    return replace(
        request,
        thinking=nearest(request.thinking, model.facts.thinking_levels),
        sampling=replace(model.defaults.sampling, **msgspec.to_builtins(request.sampling)),
        max_tokens=min(limits, default=None),
    )


def _called_though_forbidden(request: Request, message: AssistantMessage) -> bool:
    """Whether the model called a tool that was there only to keep the cache warm.

    Some servers ignore `tool_choice`, and Claude is told it only in words.
    """
    if not (request.tools and request.tool_choice == "none" and message.tool_calls):
        return False
    model = request.model
    return not message.text or model.api == "anthropic" or wants_cache_markers(model)


async def _add_cost(usage: Usage | None, model: Model) -> None:
    await model.facts.wait(_LOOKUP_SECONDS)
    model.facts.lookup = None  # Only the first reply waits for its price.
    if usage and usage.cost_usd is None and model.facts.rates:
        for_an_hour = model.defaults.cache == "1h"
        usage.cost_usd = cost_of(usage, model.facts.rates, cached_for_an_hour=for_an_hour)


async def _send_with_retries(
    provider: Provider, request: Request, emit: Report
) -> AssistantMessage:
    """Repair and send the request until a reply comes or the attempts run out.

    A request that was changed to suit the server uses up none of the attempts.
    """
    model = request.model
    refused = model.facts._refused_images
    retries, changes = Retries(request, FIRST_DELAY), 0
    key_is_new = ran_away = False
    billed: Usage | None = None  # For the attempts that failed.
    while True:
        visible = replace(request, messages=images.without_refused(request, refused))
        valid = replace(request, messages=repair_history(visible.messages, model.name))
        reply_filter = ReplyFilter(valid, emit, _SECOND_PATIENCE if ran_away else 1)
        try:
            message = await provider.stream(valid, reply_filter.emit)
            break
        except RunawayError as error:
            if ran_away:
                raise ProviderError(f"{error} Reword the request, or try another model.") from None
            # At temperature 0 the same request would get the same reply.
            request = replace(
                request, messages=[*request.messages, LLMMessage.user(_DO_NOT_REPEAT)]
            )
            ran_away, retry = True, Retry(2, 2, 0, str(error))
        except ProviderError as error:
            if error.usage:
                await _add_cost(error.usage, model)
                billed = error.usage + (billed or Usage())
            error.usage = billed
            model.facts._has_answered |= error.status is not None
            if request.tools and refuses_tools(error):
                model.facts.tools = False
            change = ""
            if isinstance(error, AdaptedError) and changes < _MAX_CHANGES:
                change = "Changing the request"
            elif _key_ran_out(error, model) and not key_is_new:
                await renew_key(model)
                change, key_is_new = "Using a new key", True
            elif blamed := await images.to_leave_out(error, visible, provider):
                refused |= blamed
                change = f"Leaving out {len(blamed)} of the images"
            if change:
                changes += 1
                attempt = retries.next_attempt
                retry = Retry(attempt, max(attempt, ATTEMPTS), 0, f"{change}, after: {error}")
            else:
                retry = retries.after(error)
        await emit(retry)
        await asyncio.sleep(retry.delay_seconds)
    model.facts._has_answered = True
    model.facts._refused_images = refused  # Only now is it proved that they were the cause.
    if billed and message.usage:  # Only the cost: a reply's tokens show how full the window is.
        await _add_cost(message.usage, model)
        message.usage += Usage(cost_usd=billed.cost_usd)
    await reply_filter.finish(message)
    return message


def _key_ran_out(error: ProviderError, model: Model) -> bool:
    expired = error.status == 401 or (error.status == 403 and "expired" in str(error).lower())
    return expired and bool(model.defaults.key_command)
