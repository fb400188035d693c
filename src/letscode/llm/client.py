"""The one way to a model: repair the history, make the request, try again if that may help."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import get_args

from msgspec.structs import replace

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import Retry, StreamEvent
from letscode.core.messages import AssistantMessage, Image, LLMMessage, Usage
from letscode.core.model import Model, Provider, ProviderFactory, Request, Thinking
from letscode.llm.failures import UnreachableError
from letscode.llm.history import repair
from letscode.llm.inline import InlineFilter
from letscode.llm.prices import cost_of
from letscode.llm.repetition import RunawayError

ATTEMPTS = 6
ATTEMPTS_WHEN_UNREACHABLE = 4
FIRST_DELAY = 0.5
LONGEST_WAIT = 90
_LOOKUP_SECONDS = 5
_SECOND_PATIENCE = 3  # Repetition that comes back may be what the user asked for.
_DO_NOT_REPEAT = "Your last reply was discarded, because it repeated itself. Say each thing once."

Emit = Callable[[StreamEvent | Retry], Awaitable[None]]


async def send(provider: Provider, request: Request, emit: Emit) -> AssistantMessage:
    """Get one reply, or raise `ProviderError`. A `Retry` voids what was emitted before it."""
    model = request.model
    _adopt_options(model)
    request = replace(request, thinking=_nearest_level(request.thinking, model))
    message = await _persistently(provider, request, emit)
    if request.tools and request.tool_choice == "none" and message.tool_calls and not message.text:
        # Some servers ignore `tool_choice`. The tools were there only to keep the cache warm.
        spent = message.usage
        message = await _persistently(provider, replace(request, tools=[]), emit)
        if spent:
            message.usage = spent + (message.usage or Usage())
    message.meta["model"] = model.name
    await model.facts.wait(_LOOKUP_SECONDS)
    model.facts.lookup = None  # Only the first reply waits for its price.
    usage, rates = message.usage, model.facts.rates
    if usage and usage.cost_usd is None and rates:
        usage.cost_usd = cost_of(usage, rates)
    return message


async def ask_once(factory: ProviderFactory, request: Request) -> AssistantMessage:
    """A trial on a connection of its own, whose failure is an answer and not worth waiting out."""

    async def ignore(event: StreamEvent | Retry) -> None:
        if isinstance(event, Retry) and event.delay_seconds:
            raise ProviderError(event.reason)

    provider = factory(request.model)
    try:
        return await send(provider, request, ignore)
    finally:
        await provider.aclose()


async def greet(factory: ProviderFactory, model: Model, timeout: float) -> None:
    """The smallest request that proves an address, a key and a model's name."""
    hello = [LLMMessage.user("Reply with the word OK.")]
    await ask_once(factory, Request(model=model, messages=hello, max_tokens=16, timeout=timeout))


def _adopt_options(model: Model) -> None:
    """A plugin written for 1.0 states these facts as keys of `options`."""
    for name in model.options.keys() & {"vision", "thinking_levels", "max_output"}:
        setattr(model.facts, name, model.options[name])


async def _persistently(provider: Provider, request: Request, emit: Emit) -> AssistantMessage:
    model = request.model
    refused: frozenset[int] = model.options.get("refused_images", frozenset())

    def can_see(image: Image) -> bool:
        return model.facts.vision is not False and hash(image.data) not in refused

    attempt, ran_away = 1, False
    while True:
        valid = replace(request, messages=repair(request.messages, model.name, can_see))
        inline = InlineFilter(valid, emit, _SECOND_PATIENCE if ran_away else 1)
        try:
            message = await provider.stream(valid, inline.emit)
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
            attempt += 1
            if images := _suspect_images(error, valid):
                refused |= images
                reason = f"Leaving out the images, after: {error}"
                retry = Retry(attempt, max(attempt, ATTEMPTS), 0, reason)
            else:
                retry = _next_attempt(error, attempt)
        await emit(retry)
        await asyncio.sleep(retry.delay_seconds)
    if refused:  # Only now is it proved that they were the cause.
        model.options["refused_images"] = refused
    await inline.finish(message)
    return message


def _nearest_level(level: Thinking | None, model: Model) -> Thinking | None:
    offered = model.facts.thinking_levels
    if level is None or offered is None:
        return level
    rank = get_args(Thinking).index
    return min(offered, key=lambda own: (abs(rank(own) - rank(level)), -rank(own)), default=None)


def _suspect_images(error: ProviderError, request: Request) -> set[int]:
    """Servers refuse images in too many wordings to know, so any flat refusal counts."""
    if error.retryable or error.status not in (400, 404, 415, 422, 500, 501):
        return set()
    parts = (part for message in request.messages for part in message.content)
    return {hash(part.data) for part in parts if isinstance(part, Image)}


def _next_attempt(error: ProviderError, attempt: int) -> Retry:
    """Raises if there is to be none."""
    total = ATTEMPTS_WHEN_UNREACHABLE if isinstance(error, UnreachableError) else ATTEMPTS
    if not error.retryable or attempt > total or isinstance(error, ContextOverflowError):
        raise error
    delay = error.retry_after
    if delay is None:
        delay = round(FIRST_DELAY * 2 ** (attempt - 2) * random.uniform(0.8, 1), 2)
    elif delay > LONGEST_WAIT:
        message = f"{error}. The server asks for a wait of {delay / 60:,.0f} minutes."
        raise ProviderError(message, status=error.status, retry_after=delay) from error
    return Retry(attempt, total, delay, str(error))
