"""A run's tool calls, as the steps that a `Teacher` follows."""

from collections.abc import Iterator

from letscode import AssistantMessage, CommandDetails, Denial, Message, ToolCall, ToolMessage
from letscode_memory.learning.lessons import Step
from letscode_memory.state import Memory


def steps_of(messages: list[Message], memory: Memory) -> Iterator[Step]:
    """List the commands, with an empty step for each other call that may have changed a file."""
    agent = memory.ctx.agent
    calls: dict[str, ToolCall] = {}
    unsandboxed = False
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.tool_calls}
        if not (isinstance(message, ToolMessage) and message.ran and message.tool_call_id in calls):
            continue
        call = calls[message.tool_call_id]
        effects, ended = agent.effects_of(call), CommandDetails.of(message)
        if Denial.of(message):
            yield Step()
        elif effects.command and ended and ended.job is None:
            # It may be the sandbox that made the difference.
            if effects.unsandboxed != unsandboxed:
                unsandboxed = effects.unsandboxed
                yield Step()
            yield Step(effects.command, ended.exit_code, ended.hidden_exit_code, message.text)
        elif not (effects.only_reads or _keeps_to_itself(call, memory)):
            yield Step()


def _keeps_to_itself(call: ToolCall, memory: Memory) -> bool:
    tool = memory.ctx.agent.tools.get(call.name)
    return tool is None or tool.access_of(call.arguments) in ("read", "own")
