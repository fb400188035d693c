"""Help for models that err or are slow: honest endings, a stop to loops, a sign of life."""

import asyncio
import time

from letscode import (
    AgentEnd,
    AssistantMessage,
    Context,
    CustomMessage,
    Event,
    LLMMessage,
    MessageEnd,
    MessageUpdate,
    Request,
    Retry,
    RunResult,
    SessionChange,
    ToolCall,
    ToolMessage,
    TurnEnd,
    UserMessage,
    hookimpl,
)
from letscode.builtin.small_models.endings import Endings, nudge_text
from letscode.builtin.small_models.loops import Loops

QUIET_SECONDS = 15.0


class Watch:
    """What is watched during a run.

    `timer` tells of a slow start. The rest begins afresh with each message of the user, and on
    another branch.
    """

    def __init__(self) -> None:
        self.timer: asyncio.TimerHandle | None = None
        self.restart()

    def restart(self) -> None:
        self.loops, self.endings = Loops(), Endings()


@hookimpl
def letscode_before_tool_call(call: ToolCall, ctx: Context) -> None:
    ctx.state(Watch).loops.started[call.id] = time.monotonic()


@hookimpl
def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    return ctx.state(Watch).loops.after_call(call, result, ctx)


@hookimpl
def letscode_on_request(request: Request, ctx: Context) -> None:
    if not ctx.ui.interactive:  # Where someone watches, the frontend shows the wait.
        text = f"Waiting for {request.model.name} to start its reply (up to {request.timeout:g} s)."
        watch = ctx.state(Watch)
        if watch.timer:
            watch.timer.cancel()
        watch.timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, ctx.ui.notify, text)


@hookimpl
def letscode_on_event(event: Event, ctx: Context) -> None:
    watch = ctx.state(Watch)
    if watch.timer and isinstance(event, MessageUpdate | MessageEnd | Retry | AgentEnd):
        watch.timer.cancel()
        watch.timer = None
    is_from_user = isinstance(event, MessageEnd) and isinstance(event.message, UserMessage)
    if is_from_user or (isinstance(event, SessionChange) and event.reason == "move"):
        watch.restart()
    elif isinstance(event, TurnEnd):
        if event.tool_results:
            watch.endings.chances_given.clear()
        watch.loops.after_turn(ctx)


@hookimpl
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    if reply := next((m for m in reversed(run.messages) if isinstance(m, AssistantMessage)), None):
        ctx.state(Watch).endings.judge(reply, ctx)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    return LLMMessage.user(nudge_text(message)) if message.kind == "nudge" else None
