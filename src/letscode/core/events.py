"""What happens during a run. Encoded as JSON, each event is an object with a `type`."""

from typing import Any, Literal

from msgspec import Struct

from letscode.core.messages import AssistantMessage, Message, StopReason, ToolMessage, Usage

ChangeReason = Literal["move", "reset", "new", "fork", "switch"]


class TextDelta(Struct, tag="text_delta"):
    """More text of the reply, to be added to what came before."""

    delta: str


class ThinkingDelta(Struct, tag="thinking_delta"):
    """More of the model's reasoning, to be added to what came before."""

    delta: str


class ToolCallStart(Struct, tag="tool_call_start"):
    """The model begins to write a call to the tool `name`."""

    tool_call_id: str
    name: str


class ToolCallArgsDelta(Struct, tag="tool_call_args_delta"):
    """More of the JSON text of a call's arguments."""

    tool_call_id: str
    delta: str


class ToolCallEnd(Struct, tag="tool_call_end"):
    """The model has finished writing a call, which has not run yet."""

    tool_call_id: str


class UsageReport(Struct, tag="usage"):
    """The tokens that the server counted for this request."""

    usage: Usage


class Stop(Struct, tag="stop"):
    """The model has ended its reply."""

    reason: StopReason


StreamEvent = (
    TextDelta | ThinkingDelta | ToolCallStart | ToolCallArgsDelta | ToolCallEnd | UsageReport | Stop
)
"""What a provider emits while a reply arrives. Listeners get it inside a `MessageUpdate`."""


class AgentStart(Struct, tag="agent_start"):
    """A run begins. `messages` holds its prompt, which a woken run shares with the one before."""

    messages: list[Message]


class TurnStart(Struct, tag="turn_start"):
    """The model is about to be asked. The first turn of each run is number 1."""

    turn: int


class MessageStart(Struct, tag="message_start"):
    """A message begins. A reply is still empty, and `MessageUpdate` events follow."""

    message: Message


class MessageUpdate(Struct, tag="message_update"):
    """A piece of the reply that is arriving."""

    stream_event: StreamEvent


class MessageEnd(Struct, tag="message_end"):
    """A message is complete and has been saved."""

    message: Message


class ToolExecutionStart(Struct, tag="tool_execution_start"):
    """Sent just before the call is put to the gates, so a question that follows is about it."""

    tool_call_id: str
    tool_name: str
    arguments: dict[str, Any]


class ToolExecutionUpdate(Struct, tag="tool_execution_update"):
    """`partial` is new output, to be added to what came before."""

    tool_call_id: str
    partial: str


class ToolExecutionEnd(Struct, tag="tool_execution_end"):
    """A call is over, whether it ran, failed, was refused or was cancelled."""

    tool_call_id: str
    result: ToolMessage


class TurnEnd(Struct, tag="turn_end"):
    """A reply has arrived, and all its calls have their results."""

    turn: int
    message: AssistantMessage
    tool_results: list[ToolMessage]


class AgentEnd(Struct, tag="agent_end"):
    """`error` is None after a success and "aborted" after the user stopped the run."""

    messages: list[Message]
    error: str | None


class ErrorEvent(Struct, tag="error"):
    """A run or a command failed. Frontends show this; `AgentEnd.error` only repeats it."""

    error: str
    recoverable: bool


class Retry(Struct, tag="retry"):
    """The reply streamed so far is void; attempt number `attempt` starts after the delay."""

    attempt: int
    total_attempts: int
    delay_seconds: float
    reason: str


class SessionChange(Struct, tag="session_change"):
    """The conversation is now another one. `left` is the branch as it was before."""

    reason: ChangeReason
    left: list[Message]


Event = (
    AgentStart
    | TurnStart
    | MessageStart
    | MessageUpdate
    | MessageEnd
    | ToolExecutionStart
    | ToolExecutionUpdate
    | ToolExecutionEnd
    | TurnEnd
    | AgentEnd
    | ErrorEvent
    | Retry
    | SessionChange
)
"""Anything that `Agent.subscribe` and the hook `on_event` can get."""
