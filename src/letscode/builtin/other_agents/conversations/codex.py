"""Codex's `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`: a log of the Responses API's items."""

import contextlib
from collections.abc import Iterable
from typing import Any

import msgspec

from letscode import Message, from_json
from letscode.builtin.other_agents.conversations.transcript import (
    Block,
    Lines,
    Transcript,
    records,
    texts_of,
)

_SEALED_SUMMARY = (
    "Codex summarised the conversation up to here in a form that only it can read. Go by the "
    "user's requests, and look at the project to see what has been done."
)


class _Payload(msgspec.Struct):
    type: str = ""
    cwd: str = ""
    source: Any = None
    role: str = ""
    content: list[Block] | None = None
    call_id: str | None = None
    name: str = ""
    arguments: str = ""
    input: str = ""
    action: Any = None
    output: str | list[Block] = ""
    message: str = ""
    num_turns: int = 0


class _Line(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: str = ""


def folder_of(lines: Iterable[bytes]) -> str:
    """Read the working folder from the first line. A helper's log has none that counts."""
    first = next(records(lines, _Line), None)
    if first is None or first.type != "session_meta":
        return ""
    source = first.payload.source
    return "" if isinstance(source, dict) and "subagent" in source else first.payload.cwd


def messages_of(lines: Lines) -> list[Message]:
    transcript = Transcript()
    for line in records(lines(), _Line):
        transcript.at(line.timestamp)
        if line.type == "response_item":
            _add(line.payload, transcript)
        elif line.type == "compacted":
            transcript.summary(line.payload.message or _SEALED_SUMMARY)
        elif line.payload.type == "thread_rolled_back":
            transcript.take_back(line.payload.num_turns)
    return transcript.finished()


def _add(item: _Payload, transcript: Transcript) -> None:
    call_id = item.call_id or ""
    match item.type:
        case "message" if item.role == "user":
            transcript.prompt(texts_of(item.content or []))
        case "message" if item.role == "assistant":
            transcript.reply(texts_of(item.content or []))
        case "function_call":
            transcript.call(call_id, item.name, _parsed(item.arguments))
        case "custom_tool_call":
            transcript.call(call_id, item.name, item.input)
        case "local_shell_call":
            transcript.call(call_id, "shell", item.action)
        case "function_call_output" | "custom_tool_call_output":
            transcript.result(call_id, texts_of(item.output))


def _parsed(arguments: str) -> Any:
    with contextlib.suppress(ValueError):
        return from_json(arguments)
    return arguments
