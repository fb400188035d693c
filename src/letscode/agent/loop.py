"""The loop: ask the model, run its calls, and go on until there is nothing left to do."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from letscode.agent.calls import run_calls
from letscode.agent.parts import Parts
from letscode.core.errors import ContextOverflowError, LetscodeError
from letscode.core.events import (
    MessageStart,
    MessageUpdate,
    Retry,
    StreamEvent,
    TextDelta,
    TurnEnd,
    TurnStart,
)
from letscode.core.messages import AssistantMessage, Message, Text, UserMessage
from letscode.core.model import Request, Turn
from letscode.core.tokens import estimate_tokens

_MAX_OVERFLOWS = 8


class Loop:
    """The turns of one run. `heed_abort` raises if the run has been asked to stop."""

    def __init__(self, parts: Parts, heed_abort: Callable[[], Awaitable[None]]) -> None:
        self._parts, self._heed_abort = parts, heed_abort
        self._agent, self._host, self._events = parts.agent, parts.host, parts.events

    async def run(self, before_finish: Callable[[], Awaitable[None]]) -> None:
        agent = self._agent
        for turn in itertools.count(1):
            await self._events.emit(TurnStart(turn))
            reply = await self._next_reply()
            results = await run_calls(self._parts, reply, self._heed_abort)
            await self._heed_abort()  # A command that became a job has swallowed the cancellation.
            await self._events.emit(TurnEnd(turn, reply, results))
            if results:
                await self._deliver(agent.steering)
                continue
            if not agent.steering and not agent.follow_ups:
                await before_finish()
            if not agent.steering and not agent.follow_ups:
                return
            await self._deliver(agent.steering)
            await self._deliver(agent.follow_ups)

    async def _deliver(self, queue: list[Message]) -> None:
        while queue:
            message = queue[0]
            if isinstance(message, UserMessage):
                message = await self._host.chain("user_input", message=message)
            del queue[:1]  # Only now, so that a cancellation above leaves it queued.
            await self._events.record(message)

    async def _next_reply(self) -> AssistantMessage:
        """Ask the model. After an overflow, go on while plugins make the request smaller."""
        draft: AssistantMessage | None = None
        overflow: ContextOverflowError | None = None
        refused = 0
        for _ in range(_MAX_OVERFLOWS):
            await self._host.all("before_request", overflow=overflow)
            await asyncio.sleep(0)  # A run that never waits must still let keys and signals in.
            request = await self._agent.next_request()
            if overflow and estimate_tokens(request) >= refused:
                break
            await self._host.all("on_request", request=request)
            if draft is None:
                await self._events.emit(MessageStart(draft := AssistantMessage()))
            await self._heed_abort()
            try:
                return await self._stream(request, draft)
            except ContextOverflowError as error:
                overflow, refused = error, estimate_tokens(request)
                model = request.model
                model.context_window = error.window or min(model.context_window, refused * 9 // 10)
        raise LetscodeError(
            f"The conversation does not fit the model's window: {overflow} "
            "Try /compact or /reset, a shorter message, or a model with a larger window."
        )

    async def _stream(self, request: Request, draft: AssistantMessage) -> AssistantMessage:
        """Get one reply, passing on its pieces. If it breaks off, its text is saved as `draft`."""
        pieces: list[str] = []

        async def forward(event: StreamEvent | Retry) -> None:
            if isinstance(event, Retry):
                pieces.clear()
            elif isinstance(event, TextDelta):
                pieces.append(event.delta)
            await self._events.emit(event if isinstance(event, Retry) else MessageUpdate(event))
            await self._heed_abort()

        respond = await self._host.first("responder", Callable, request=request) or _ask_once
        try:
            reply: AssistantMessage = await respond(Turn(request, self._parts.send, forward))
        except (asyncio.CancelledError, Exception) as error:
            if (text := "".join(pieces)).strip() and not isinstance(error, ContextOverflowError):
                draft.content, draft.stop_reason = [Text(text)], "error"
                draft.meta = {"aborted": isinstance(error, asyncio.CancelledError)}
                await self._events.record(draft, started=True)
            raise
        reply.id = draft.id
        if reply.stop_reason == "max_tokens" and not reply.tool_calls:
            self._agent.ui.notify("The answer was cut off at the model's output limit.", "warning")
        return reply


async def _ask_once(turn: Turn) -> AssistantMessage:
    return await turn.send(turn.request, turn.report)
