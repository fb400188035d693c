"""The one way to a model: repair the history, make the request, try again if that may help."""

import asyncio
import random
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import Retry, StreamEvent
from letscode.core.messages import AssistantMessage, Image
from letscode.core.model import Provider, Request
from letscode.llm.failures import UnreachableError
from letscode.llm.history import repair

ATTEMPTS = 6
ATTEMPTS_WHEN_UNREACHABLE = 4
FIRST_DELAY = 0.5
LONGEST_WAIT = 90

Emit = Callable[[StreamEvent | Retry], Awaitable[None]]


async def send(provider: Provider, request: Request, emit: Emit) -> AssistantMessage:
    """Get one reply, or raise `ProviderError`. A `Retry` voids what was emitted before it."""
    model = request.model
    refused: frozenset[int] = model.options.get("refused_images", frozenset())

    def can_see(image: Image) -> bool:
        return model.options.get("vision") is not False and hash(image.data) not in refused

    attempt = 1
    while True:
        valid = replace(request, messages=repair(request.messages, model.name, can_see))
        try:
            message = await provider.stream(valid, emit)
            break
        except ProviderError as error:
            attempt += 1
            if images := _suspect_images(error, valid):
                refused |= images
                retry = Retry(attempt, max(attempt, ATTEMPTS), 0, f"{error}; leaving out images")
            else:
                retry = _next_attempt(error, attempt)
        await emit(retry)
        await asyncio.sleep(retry.delay_seconds)
    if refused:  # Only now is it proved that they were the cause.
        model.options["refused_images"] = refused
    message.meta["model"] = model.name
    return message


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
