"""Claude Code's `projects/FOLDER/ID.jsonl`: a tree of lines, with one block of a reply in each."""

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
    input: Any = None
    tool_use_id: str = ""
    content: str | list[Block] | None = None
    is_error: bool | None = None


class _Message(msgspec.Struct):
    id: str = ""
    model: str = ""
    content: str | list[_Block] = ""


class _Attachment(msgspec.Struct, rename="camel"):
    type: str = ""
    command_mode: str = "prompt"
    prompt: str | list[Block] = ""


class _MessageId(msgspec.Struct, frozen=True):
    id: str = ""


class _Link(msgspec.Struct, rename="camel"):
    """A line's place in the tree."""

    uuid: str
    type: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    """Leads across a compaction, whose own parent is null."""
    is_sidechain: bool = False
    message: _MessageId = _MessageId()


class _Line(msgspec.Struct, rename="camel"):
    uuid: str
    type: str = ""
    cwd: str = ""
    timestamp: str = ""
    is_meta: bool = False
    is_compact_summary: bool = False
    message: _Message = msgspec.field(default_factory=_Message)
    attachment: _Attachment = msgspec.field(default_factory=_Attachment)


def folder_of(lines: Iterable[bytes]) -> str:
    return next((line.cwd for line in records(lines, _Line) if line.cwd), "")


def messages_of(lines: Lines) -> list[Message]:
    """Read the branch that ends at the last message. A helper's lines are left out."""
    links = {link.uuid: link for link in records(lines(), _Link) if not link.is_sidechain}
    spoken = [link for link in links.values() if link.type in ("user", "assistant")]
    if not spoken:
        return []
    parents = {uuid: link.parent_uuid or link.logical_parent_uuid for uuid, link in links.items()}
    current = branch(parents, spoken[-1].uuid)
    # Calls that ran side by side, and their results, hang beside the branch.
    replies = {links[uuid].message.id for uuid in current} - {""}
    transcript = Transcript()
    for line in records(lines(), _Line):
        if not links.pop(line.uuid, None):  # It is a helper's, or was written a second time.
            continue
        transcript.at(line.timestamp)
        for block in _blocks(line, "tool_result"):
            texts = texts_of(block.content or "")
            transcript.result(block.tool_use_id, texts, is_error=bool(block.is_error))
        if (line.uuid in current or line.message.id in replies) and not line.is_meta:
            _add(line, transcript)
    return transcript.finished()


def _add(line: _Line, transcript: Transcript) -> None:
    texts = texts_of(line.message.content)
    if line.is_compact_summary:
        transcript.summary("\n\n".join(texts))
    elif line.type == "user":
        transcript.prompt(texts)
    elif (line.attachment.type, line.attachment.command_mode) == ("queued_command", "prompt"):
        transcript.prompt(texts_of(line.attachment.prompt))  # It was typed during a run.
    elif line.type == "assistant" and line.message.model != "<synthetic>":  # That is an error.
        transcript.reply(texts)
        for block in _blocks(line, "tool_use"):
            transcript.call(block.id, block.name, block.input or {})


def _blocks(line: _Line, kind: str) -> list[_Block]:
    content = line.message.content
    return [] if isinstance(content, str) else [block for block in content if block.type == kind]
