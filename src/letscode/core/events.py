"""What happens during a run. Encoded as JSON, each event is an object with a `type`."""

from typing import Any, Literal

from msgspec import Struct

from letscode.core.messages import AssistantMessage, Message, StopReason, ToolMessage, Usage

ChangeReason = Literal["move", "reset", "new", "fork", "switch"]


class TextDelta(Struct, tag="text_delta"):
    delta: str


class ThinkingDelta(Struct, tag="thinking_delta"):
    delta: str


class ToolCallStart(Struct, tag="tool_call_start"):
    tool_call_id: str
    name: str


class ToolCallArgsDelta(Struct, tag="tool_call_args_delta"):
    tool_call_id: str
    delta: str


class ToolCallEnd(Struct, tag="tool_call_end"):
    tool_call_id: str


class UsageReport(Struct, tag="usage"):
    usage: Usage


class Stop(Struct, tag="stop"):
    reason: StopReason


StreamEvent = (
    TextDelta | ThinkingDelta | ToolCallStart | ToolCallArgsDelta | ToolCallEnd | UsageReport | Stop
)


class AgentStart(Struct, tag="agent_start"):
    messages: list[Message]


class TurnStart(Struct, tag="turn_start"):
    turn: int


class MessageStart(Struct, tag="message_start"):
    message: Message


class MessageUpdate(Struct, tag="message_update"):
    stream_event: StreamEvent


class MessageEnd(Struct, tag="message_end"):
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
    tool_call_id: str
    result: ToolMessage


class TurnEnd(Struct, tag="turn_end"):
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
