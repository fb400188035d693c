"""A conversation as a flat list of things to show, which Markdown and HTML then draw."""

import json
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from letscode import (
    Agent,
    AssistantMessage,
    Compaction,
    CustomMessage,
    FileDetails,
    Image,
    ModelChange,
    Part,
    ReplyMeta,
    Session,
    ShellCommand,
    ToolCall,
    ToolMessage,
    UserMessage,
    command_line,
    one_line,
    printable,
)
from letscode.util.json_text import map_strings


class Block(NamedTuple):
    """One thing to show.

    A speaker is a heading, plain is typed text and prose is Markdown. A detail, an error and a diff
    are folded text.
    """

    kind: Literal["speaker", "plain", "prose", "detail", "error", "diff", "note", "image"]
    text: str
    label: str = ""


def title_of(session: Session) -> str:
    prompts = (m.typed or m.text for m in session.messages if isinstance(m, UserMessage))
    return one_line(session.name or next(prompts, ""), 80) or "letscode session"


def blocks_of(agent: Agent) -> Iterator[Block]:
    """Yield what is shown of the current branch, with its secrets masked."""
    gists: dict[str, str] = {}
    speaker, masked = "", agent.masks.apply
    for message in agent.session.messages:
        if isinstance(message, UserMessage):
            yield Block("speaker", speaker := "You")
            blocks = [Block("plain", message.typed)]
            attached = message.content[1 if message.typed else 0 :]
            blocks += _details(attached, "Attachment")
        elif isinstance(message, AssistantMessage):
            if speaker != "Assistant":
                yield Block("speaker", speaker := "Assistant")
            gists = {call.id: _gist(call, agent) for call in message.tool_calls}
            blocks = _reply(message, gists, masked)
        elif isinstance(message, ToolMessage):
            blocks = _result(message, gists.get(message.tool_call_id))
        else:
            blocks = _custom(message)
        for kind, text, label in blocks:
            if text.strip():
                yield Block(kind, masked(printable(text)), masked(one_line(label, 100)))


def _reply(
    message: AssistantMessage, gists: dict[str, str], masked: Callable[[str], str]
) -> list[Block]:
    meta = ReplyMeta.of(message)
    blocks = [
        Block("detail", meta.reasoning, "Reasoning"),
        Block("prose", message.text),
        Block("note", "Stopped by the user." if meta.aborted else ""),
    ]
    for call in message.tool_calls:
        arguments = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in map_strings(call.arguments, masked).items()
        )
        blocks.append(Block("detail", "\n".join(arguments) or "(no arguments)", gists[call.id]))
    return blocks


def _result(message: ToolMessage, gist: str | None) -> list[Block]:
    of = f" of {gist}" if gist else ""
    if message.is_error:
        return [Block("error", message.text, f"Failure{of}")]
    file = FileDetails.of(message)
    changes = [Block("diff", file.diff, f"Changes{of}")] if file and file.diff else []
    return _details(message.content, f"Result{of}") + changes


def _custom(message: CustomMessage) -> list[Block]:
    if compaction := Compaction.of(message):
        return [Block("detail", compaction.summary, "Compacted into this summary")]
    if change := ModelChange.of(message):
        return [Block("note", f"Model: {change.model}")]
    if ran := ShellCommand.of(message):
        return [Block("detail", ran.output or "(no output)", f"You ran: {ran.command}")]
    return []


def _details(parts: list[Part], label: str) -> list[Block]:
    return [
        Block("image", part.data, part.mime_type)
        if isinstance(part, Image)
        else Block("detail", part.text, label)
        for part in parts
    ]


def _gist(call: ToolCall, agent: Agent) -> str:
    return command_line(f"{call.name} {agent.effects_of(call).subject}", 200)
