"""A call as hooks see it. Nothing here raises: if a call is faulty, its result says so."""

import contextlib

from letscode.core.effects import Effects, apparent_subject
from letscode.core.messages import ToolCall
from letscode.core.tools import Tool


def declared_effects(call: ToolCall, tool: Tool | None, *, checked: bool) -> Effects:
    if tool:
        with contextlib.suppress(Exception, SystemExit):
            return tool.effects_of(call.arguments if checked else tool.check(call.arguments))
    return Effects(subject=apparent_subject(call.arguments))


def single_calls(call: ToolCall, tool: Tool | None) -> list[ToolCall]:
    """The calls that a batch stands for, or else the call itself."""
    singles = []
    if tool and tool.split:
        with contextlib.suppress(Exception, SystemExit):
            parts = tool.split(call.arguments)
            singles = [ToolCall(call.id, call.name, dict(part)) for part in parts]
    return singles or [call]
