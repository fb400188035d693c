"""Checking what a plugin made. Once in a session, a malformed message breaks every request."""

from typing import Any

import msgspec
from msgspec.structs import force_setattr

from letscode.core.messages import Part, Text, ToolCall


def check_inside(value: object) -> None:
    """Raise `TypeError` if a field of a struct has the wrong type. Plain strings become `Text`."""
    if not isinstance(value, msgspec.Struct):
        return
    name = type(value).__name__
    if hasattr(value, "content"):
        force_setattr(value, "content", as_parts(value.content))
    calls = getattr(value, "tool_calls", [])
    if not isinstance(calls, list) or not all(isinstance(call, ToolCall) for call in calls):
        raise TypeError(f"its {name}'s tool_calls are not a list of ToolCall")
    try:
        msgspec.convert(msgspec.to_builtins(value, str_keys=True, enc_hook=str), type(value))
    except (msgspec.ValidationError, RecursionError) as error:
        raise TypeError(f"its {name} is malformed: {error}") from None


def as_parts(content: Any) -> list[Part]:
    items = content if isinstance(content, list | tuple) else [content]
    parts = [Text(item) if isinstance(item, str) else item for item in items]
    if not all(isinstance(part, Part) for part in parts):
        raise TypeError(
            f"the content {content!r:.40} is neither a string nor a list of Text and Image"
        )
    return parts
