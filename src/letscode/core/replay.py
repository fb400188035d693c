"""Tells a finished reply as the events in which it would have arrived."""

from collections.abc import Iterator

from letscode.core import events
from letscode.core.messages import AssistantMessage
from letscode.util.json_text import to_json


def stream_of(reply: AssistantMessage, piece_chars: int = 1_000) -> Iterator[events.StreamEvent]:
    text = reply.text
    for start in range(0, len(text), piece_chars):
        yield events.TextDelta(text[start : start + piece_chars])
    for call in reply.tool_calls:
        yield events.ToolCallStart(call.id, call.name)
        yield events.ToolCallArgsDelta(call.id, to_json(call.arguments).decode())
        yield events.ToolCallEnd(call.id)
    yield events.Stop(reply.stop_reason or ("tool_calls" if reply.tool_calls else "end_turn"))
    if reply.usage:
        yield events.UsageReport(reply.usage)
