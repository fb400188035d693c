"""Finding what a server objects to, when its refusal does not say."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from letscode.core.errors import ProviderError
from letscode.core.events import StreamEvent
from letscode.core.messages import LLMMessage, Part, Text
from letscode.core.model import Request
from letscode.llm.failures import AdaptedError

T = TypeVar("T")


async def offenders(items: list[T], attempt: Callable[[list[T]], Awaitable[object]]) -> list[T]:
    """Find by halving the items that make `attempt` fail. None do if it fails without any."""

    async def is_refused(some: list[T]) -> bool:
        try:
            await attempt(some)
        except AdaptedError:
            return await is_refused(some)
        except ProviderError as error:
            # A server that is only busy has said nothing of the items.
            return not error.retryable or error.status == 500
        return False

    async def among(some: list[T]) -> list[T]:
        if not await is_refused(some):
            return []
        half = len(some) // 2
        return await among(some[:half]) + await among(some[half:]) if half else some

    return [] if await is_refused([]) else await among(items)


def trial(request: Request, *parts: Part) -> Request:
    """Make a request to the same model that costs next to nothing."""
    message = LLMMessage("user", [Text("Reply with the word OK."), *parts])
    return Request(model=request.model, messages=[message], max_tokens=16, timeout=request.timeout)


async def ignore_event(event: StreamEvent) -> None:
    """Drop an event of a reply that nobody reads."""
