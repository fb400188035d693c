"""The loop: ask the model, run its calls, and go on until there is nothing left to do."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from letscode.agent.calls import run_calls
from letscode.agent.interruptions import Interruptions
from letscode.agent.parts import Parts
from letscode.core.errors import ContextOverflowError, LetscodeError
from letscode.core.events import (
    MessageStart,
    MessageUpdate,
    Retry,
    StreamEvent,
    TextDelta,
    ThinkingDelta,
    TurnEnd,
    TurnStart,
)
from letscode.core.messages import AssistantMessage, Message, Text, UserMessage
from letscode.core.model import Request, Turn
from letscode.core.replay import stream_of
from letscode.core.tokens import estimate_tokens

_MAX_OVERFLOWS = 8


class Loop:
    """The turns of one run."""

    def __init__(self, parts: Parts, interruptions: Interruptions) -> None:
        self._parts, self._interruptions = parts, interruptions
        self._agent, self._host, self._events = parts.agent, parts.host, parts.events

    async def run(
        self,
        before_finish: Callable[[], Awaitable[None]],
        is_taken_over: Callable[[LetscodeError], Awaitable[bool]],
    ) -> None:
        """Take turns until the model has answered and nothing is queued."""
        agent, interruptions = self._agent, self._interruptions
        for turn in itertools.count(1):
            await self._events.emit(TurnStart(turn))
            try:
                if await self._take_turn(turn):
                    await self._deliver_steering()
                    continue
                if not agent.steering and not agent.follow_ups:
                    async with interruptions.until_remark():
                        await before_finish()
                    interruptions.heed_giving_up()
            except LetscodeError as error:
                await interruptions.heed_stop()
                if not await is_taken_over(error):
                    raise
            if not (agent.steering or agent.follow_ups or interruptions.remark.is_set()):
                return
            await self._deliver_steering()
            await self._deliver(agent.follow_ups)

    async def _take_turn(self, turn: int) -> bool:
        """Get a reply and run its calls. False if the model has given its answer."""
        if (reply := await self._next_reply()) is None:
            return True
        results = await run_calls(self._parts, reply, self._interruptions)
        # A command that became a job has swallowed the cancellation.
        await self._interruptions.heed_stop()
        await self._events.emit(TurnEnd(turn, reply, results))
        self._interruptions.heed_giving_up()
        return bool(results)

    async def _deliver_steering(self) -> None:
        await self._deliver(self._agent.steering)
        self._interruptions.remark.clear()

    async def _deliver(self, queue: list[Message]) -> None:
        while queue:
            message = queue.pop(0)
            if isinstance(message, UserMessage):
                try:
                    message = await self._host.chain("user_input", message=message)
                except asyncio.CancelledError:
                    if not self._interruptions.failing:  # Else a plugin has refused it.
                        queue.insert(0, message)
                    raise
                message = replace(message, meta=message.meta | {"continues": True})
            await self._events.record(message)

    async def _next_reply(self) -> AssistantMessage | None:
        """Ask the model, and return None if a remark cuts in.

        After an overflow, go on while plugins make the request smaller.
        """
        draft: AssistantMessage | None = None
        overflow: ContextOverflowError | None = None
        refused_tokens = 0
        for _ in range(_MAX_OVERFLOWS):
            await self._host.all("before_request", overflow=overflow)
            await asyncio.sleep(0)  # A run that never waits must still let keys and signals in.
            self._interruptions.heed_giving_up()
            if self._interruptions.remark.is_set():
                await self._deliver_steering()
            request = await self._agent.next_request()
            if overflow and estimate_tokens(request) >= refused_tokens:
                break
            await self._host.all("on_request", request=request)
            if draft is None:
                await self._events.emit(MessageStart(draft := AssistantMessage()))
            await self._interruptions.heed_stop()
            try:
                async with self._interruptions.until_remark():
                    return await self._stream(request, draft)
                return None
            except ContextOverflowError as error:
                overflow, refused_tokens = error, estimate_tokens(request)
                model = request.model
                guess = min(model.context_window, refused_tokens * 9 // 10)
                model.context_window = error.window or guess
        raise LetscodeError(
            f"The conversation does not fit the model's window: {overflow} "
            "Try /compact or /reset, a shorter message, or a model with a larger window."
        )

    async def _stream(self, request: Request, draft: AssistantMessage) -> AssistantMessage:
        """Get one reply, passing on its pieces. If it breaks off, its text is saved as `draft`."""
        pieces: list[str] = []
        has_begun = False

        async def forward(event: StreamEvent | Retry) -> None:
            nonlocal has_begun
            has_begun = has_begun or not isinstance(event, ThinkingDelta)
            if isinstance(event, Retry):
                pieces.clear()
                has_begun = False
            elif isinstance(event, TextDelta):
                pieces.append(event.delta)
            await self._events.emit(event if isinstance(event, Retry) else MessageUpdate(event))
            await self._interruptions.heed_stop()

        respond = await self._host.first("responder", Callable, request=request) or _ask_once
        try:
            reply: AssistantMessage = await respond(Turn(request, self._parts.send, forward))
            if not has_begun:  # A responder may simply return its reply.
                for event in stream_of(reply):
                    await forward(event)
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
