"""A conversation as a flat list of things to show, which both formats then draw."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from letscode import (
    AssistantMessage,
    CustomMessage,
    Image,
    Message,
    Part,
    Session,
    ToolCall,
    ToolMessage,
    UserMessage,
    one_line,
    printable,
)
from letscode.core.text import call_line


class Block(NamedTuple):
    """speaker: a heading. plain: typed text. prose: Markdown. detail, error, diff: folded text."""

    kind: Literal["speaker", "plain", "prose", "detail", "error", "diff", "note", "image"]
    text: str
    label: str = ""


def title_of(session: Session) -> str:
    prompts = (m.typed for m in session.messages if isinstance(m, UserMessage))
    return one_line(session.name or next(prompts, ""), 80) or "letscode session"


def blocks_of(messages: Sequence[Message]) -> Iterator[Block]:
    calls = {}
    speaker = ""
    for message in messages:
        if isinstance(message, UserMessage):
            yield Block("speaker", speaker := "You")
            blocks = [Block("plain", message.typed)]
            attached = message.content[1 if message.typed else 0 :]
            blocks += _details(attached, "Attachment")
        elif isinstance(message, AssistantMessage):
            if speaker != "Assistant":
                yield Block("speaker", speaker := "Assistant")
            calls = {call.id: call for call in message.tool_calls}
            blocks = _reply(message)
        elif isinstance(message, ToolMessage):
            blocks = _result(message, calls.get(message.tool_call_id))
        else:
            blocks = _custom(message)
        for kind, text, label in blocks:
            if text.strip():
                yield Block(kind, printable(text), one_line(label, 100))


def _reply(message: AssistantMessage) -> list[Block]:
    blocks = [
        Block("detail", str(message.meta.get("reasoning") or ""), "Reasoning"),
        Block("prose", message.text),
        Block("note", "Stopped by the user." if message.meta.get("aborted") else ""),
    ]
    for call in message.tool_calls:
        arguments = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in call.arguments.items()
        )
        blocks.append(Block("detail", "\n".join(arguments) or "(no arguments)", _gist(call)))
    return blocks


def _result(message: ToolMessage, call: ToolCall | None) -> list[Block]:
    of = f" of {_gist(call)}" if call else ""
    if message.is_error:
        return [Block("error", message.text, f"Failure{of}")]
    diff = message.details.get("diff")
    changes = [Block("diff", diff, f"Changes{of}")] if isinstance(diff, str) else []
    return _details(message.content, f"Result{of}") + changes


def _custom(message: CustomMessage) -> list[Block]:
    payload = message.payload
    if message.kind == "compaction":
        return [Block("detail", str(payload.get("summary") or ""), "Compacted into this summary")]
    if message.kind == "model_change":
        return [Block("note", f"Model: {payload.get('model')}")]
    if message.kind == "shell":
        output = str(payload.get("output") or "(no output)")
        return [Block("detail", output, f"You ran: {payload.get('command')}")]
    return []


def _details(parts: list[Part], label: str) -> list[Block]:
    return [
        Block("image", part.data, part.mime_type)
        if isinstance(part, Image)
        else Block("detail", part.text, label)
        for part in parts
    ]


def _gist(call: ToolCall) -> str:
    return call_line(call.name, call.arguments, 200)
