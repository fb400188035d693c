"""The current branch with nothing left out, for a pager."""

from typing import Any

from letscode.core.context import Agent
from letscode.core.messages import (
    AssistantMessage,
    Image,
    Message,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from letscode.core.records import Compaction, FileDetails, ReplyMeta, ShellCommand
from letscode.frontends.shared.diff import diff_layout, painted
from letscode.frontends.shared.style import Paint, visible, wrap
from letscode.util.json_text import to_json
from letscode.util.text import printable


def full_transcript(agent: Agent, paint: Paint, width: int) -> str:
    blocks: list[str] = []
    calls: dict[str, ToolCall] = {}
    for message in agent.session.messages:
        if isinstance(message, ToolMessage):
            if call := calls.pop(message.tool_call_id, None):
                blocks.append(_call(agent, call, paint) + _result(message, paint, width))
            continue
        blocks += _words(message, paint, width)
        if isinstance(message, AssistantMessage):
            calls |= {call.id: call for call in message.tool_calls}
    blocks += [_call(agent, call, paint) + "  (no result yet)" for call in calls.values()]
    return "\n".join(f"{block.rstrip()}\n" for block in blocks if block.strip())


def argument_lines(arguments: dict[str, Any]) -> list[str]:
    """List every argument in full, hiding nothing."""
    lines: list[str] = []
    for name, value in arguments.items():
        text = value if isinstance(value, str) else to_json(value).decode()
        lines += visible(f"{name}: {text}").rstrip("\n").split("\n")
    return lines


def _words(message: Message, paint: Paint, width: int) -> list[str]:
    if isinstance(message, UserMessage):
        typed = "\n  ".join(wrap(visible(message.typed), width - 2))
        return [paint("› ", "bold cyan") + paint(typed, "bold")]
    if isinstance(message, AssistantMessage):
        reasoning = printable(ReplyMeta.of(message).reasoning)
        thought, said = ("\n".join(wrap(t, width)) for t in (reasoning, printable(message.text)))
        return [paint(thought, "dim italic"), said]
    if compaction := Compaction.of(message):
        return [paint(printable(f"Compacted here, to:\n{compaction.summary}"), "dim")]
    if ran := ShellCommand.of(message):
        typed = paint("› ", "bold cyan") + paint(visible(f"!{ran.command}"), "bold")
        return [f"{typed}\n{printable(ran.output)}"]
    return []


def _call(agent: Agent, call: ToolCall, paint: Paint) -> str:
    subject = agent.effects_of(call).subject
    others = {name: value for name, value in call.arguments.items() if value != subject}
    rows = [paint(visible(f"● {call.name} {subject}"), "bold")]
    rows += [paint(f"  {line}", "dim") for line in argument_lines(others)]
    return "\n".join(rows) + "\n"


def _result(result: ToolMessage, paint: Paint, width: int) -> str:
    file = FileDetails.of(result)
    rows = painted(diff_layout(file.diff, width - 2), paint, "  ") if file and file.diff else []
    style = "red" if result.is_error else ""
    rows += [paint(f"  {line}", style) for line in printable(result.text).split("\n")]
    rows += ["  (an image)" for part in result.content if isinstance(part, Image)]
    return "\n".join(rows)
