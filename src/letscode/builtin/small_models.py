"""Help for small and slow models: a nudge after silence, a stop to loops, a sign of life."""

import asyncio
from collections import Counter

from msgspec.structs import replace

from letscode import (
    AgentEnd,
    AssistantMessage,
    Context,
    CustomMessage,
    Event,
    Image,
    LLMMessage,
    MessageEnd,
    MessageUpdate,
    Request,
    Retry,
    RunResult,
    Text,
    ToolCall,
    ToolMessage,
    TurnEnd,
    UserMessage,
    hookimpl,
    one_line,
    to_json,
)

WARN_AT = 3
STOP_AT = 6
QUIET_SECONDS = 15.0
_NUDGE = "Your reply was empty. Go on with the task, or give your answer if it is done."


class Watch:
    def __init__(self) -> None:
        self.timer: asyncio.TimerHandle | None = None
        self.restart()

    def restart(self) -> None:
        self.nudged = False
        self.seen: set[int] = set()
        self.this_turn: set[int] = set()
        self.repeats: Counter[int] = Counter()
        self.stuck_on = ""

    def times(self, outcome: int) -> int:
        """In how many turns it came since anything new did. New results are progress."""
        if outcome not in self.seen:
            self.seen.add(outcome)
            self.repeats.clear()
            self.stuck_on = ""
        if outcome not in self.this_turn:
            self.this_turn.add(outcome)
            self.repeats[outcome] += 1
        return self.repeats[outcome]


@hookimpl(tryfirst=True)
def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    watch, arguments = ctx.state(Watch), to_json(dict(sorted(call.arguments.items())))
    text = result.text
    for key in ("log", "job"):  # These are new each time, whatever the command did.
        text = text.replace(str(result.details.get(key, "")), "")
    images = (part for part in result.content if isinstance(part, Image))
    times = watch.times(hash((call.name, arguments, text, *images)))
    if times < WARN_AT:
        return None
    if times >= STOP_AT:
        watch.stuck_on = f"{call.name} {one_line(arguments.decode(), 100)}"
    warning = (
        f"[This same call has now given this same result {times} times. Repeating it will not "
        "help: try something else, or tell the user what is in the way.]"
    )
    return replace(result, content=[*result.content, Text(warning)])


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
    if isinstance(event, MessageEnd) and isinstance(event.message, UserMessage):
        watch.restart()
    elif isinstance(event, TurnEnd):
        watch.this_turn.clear()
        watch.nudged = watch.nudged and _is_empty(event.message)
        if watch.stuck_on:
            ctx.agent.abort(
                f"Stopped: the model is in a loop. It repeated {watch.stuck_on} {STOP_AT} times "
                "with the same result. Give it a hint, or try another model with /model."
            )


@hookimpl(tryfirst=True)
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    reply = next((m for m in reversed(run.messages) if isinstance(m, AssistantMessage)), None)
    if reply is None or not _is_empty(reply):
        return
    watch = ctx.state(Watch)
    if watch.nudged:
        ctx.ui.notify("The model gave an empty reply twice. Reword, or try /model.", "warning")
    else:
        watch.nudged = True
        ctx.agent.follow_up(CustomMessage("nudge"))


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    return LLMMessage.user(_NUDGE) if message.kind == "nudge" else None


def _is_empty(reply: AssistantMessage) -> bool:
    return not reply.tool_calls and not reply.text.strip()
