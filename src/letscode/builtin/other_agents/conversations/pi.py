"""pi's `sessions/FOLDER/TIME_ID.jsonl`: a header, and then a tree of entries."""

from collections.abc import Iterable
from typing import Any

import msgspec

from letscode import Message
from letscode.builtin.other_agents.conversations.transcript import (
    Block,
    Lines,
    Transcript,
    branch,
    records,
    texts_of,
)


class _Block(Block):
    id: str = ""
    name: str = ""
    arguments: Any = None


class _Message(msgspec.Struct, rename="camel"):
    role: str = ""
    content: str | list[_Block] = ""
    tool_call_id: str = ""
    is_error: bool = False


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    id: str = ""
    """Version 1 of the format has no ids, and so no branches."""
    parent_id: str | None = None
    cwd: str = ""
    timestamp: str = ""
    message: _Message = msgspec.field(default_factory=_Message)
    summary: str = ""
    first_kept_entry_id: str = ""
    first_kept_entry_index: int | None = None
    """In version 1, the number of a line, from 0."""


def folder_of(lines: Iterable[bytes]) -> str:
    header = next(records(lines, _Entry), None)
    return header.cwd if header and header.type == "session" else ""


def messages_of(lines: Lines) -> list[Message]:
    """Read the branch that ends at the last entry."""
    parents = {e.id: e.parent_id for e in records(lines(), _Entry) if e.id and e.type != "session"}
    current = branch(parents, next(reversed(parents))) if parents else {""}
    transcript = Transcript()
    starts: dict[str | int | None, int] = {}
    for number, entry in enumerate(records(lines(), _Entry)):
        if entry.id not in current:
            continue
        count = starts[entry.id or number] = len(transcript.messages)
        transcript.at(entry.timestamp)
        if entry.type == "message":
            _add(entry.message, transcript)
        elif entry.type == "compaction":
            start = starts.get(entry.first_kept_entry_id or entry.first_kept_entry_index, count)
            transcript.summary(entry.summary, kept=count - start)
        elif entry.type == "branch_summary":
            transcript.reply([f"A summary of a branch that we left:\n\n{entry.summary}"])
    return transcript.finished()


def _add(message: _Message, transcript: Transcript) -> None:
    texts = texts_of(message.content)
    if message.role == "user":
        transcript.prompt(texts)
    elif message.role == "toolResult":
        transcript.result(message.tool_call_id, texts, is_error=message.is_error)
    elif message.role == "assistant":
        transcript.reply(texts)
        for block in message.content:
            if isinstance(block, _Block) and block.type == "toolCall":
                transcript.call(block.id, block.name, block.arguments or {})
