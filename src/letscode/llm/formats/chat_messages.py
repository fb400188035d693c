"""OpenAI-compatible Chat Completions: the messages of a request."""

from typing import Any

from letscode.core.messages import Image, LLMMessage, Part, Text, text_of
from letscode.core.model import Model, Request
from letscode.llm.formats.chat_dialects import Dialect
from letscode.llm.formats.claude import Signatures, is_claude
from letscode.llm.formats.thought_signatures import UNSIGNED_CALLS, ThoughtSignatures
from letscode.llm.json_fields import Json
from letscode.llm.tool_calls import id_like
from letscode.util.json_text import to_json

_IMAGES_FOLLOW = "The images from the tool results above:"


def chat_messages(
    request: Request, dialect: Dialect, signatures: Signatures, thoughts: ThoughtSignatures
) -> list[Json]:
    """Write the system prompt and the conversation, where `signatures` sees them grow."""
    written: list[Json] = signatures.written
    images: list[Part] = []

    def add_user(content: list[Part]) -> None:
        if dialect.reply_after_results and written and written[-1]["role"] == "tool":
            written.append({"role": "assistant", "content": "I have the results."})
        written.append({"role": "user", "content": _content(content)})

    def add_images() -> None:
        """Put the images after the last result, since a tool's message may hold only text."""
        add_user([Text(_IMAGES_FOLLOW), *images])
        images.clear()

    if request.system:
        written.append({"role": "system", "content": request.system})
    for message in request.messages:
        if images and message.role != "tool":
            add_images()
        if message.role == "user":
            add_user(message.content)
        elif message.role == "assistant":
            kept = message.meta.get("replay")
            replay = _replay(kept, request.model, signatures, thoughts) if kept else {}
            written.append(_assistant(message, dialect, replay))
        else:
            written.append(_result(message, dialect))
            for part in message.content:
                if isinstance(part, Image):
                    images.append(part)
    if images:
        add_images()
    return _users_merged(written) if dialect.merges_users else written


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


def _content(content: list[Part]) -> str | list[Json]:
    if all(isinstance(part, Text) for part in content):
        return text_of(content)
    return [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": data_url(part)}}
        for part in content
    ]


def _replay(kept: Json, model: Model, signatures: Signatures, thoughts: ThoughtSignatures) -> Json:
    """Return what must be sent back with an earlier reply, if it is still valid.

    Claude's thinking holds only while all before it is unchanged, and other models' until the
    server refuses it.
    """
    replay: Json = kept.get("chat", {})
    if "prefix" in replay or ("message" in replay and is_claude(model)):
        return replay if signatures.may_send(replay.get("prefix")) else {}
    return thoughts.to_send(replay)


def _assistant(message: LLMMessage, dialect: Dialect, replay: Json) -> Json:
    wire: Json = {"role": "assistant", "content": text_of(message.content) or None}
    reasoning = message.meta.get("reasoning", "")
    if replay.get("field") == "content":
        thinking = {"type": "thinking", "thinking": _parts(reasoning)}
        if "signature" in replay:
            thinking["signature"] = replay["signature"]
        wire["content"] = [thinking, *_parts(message.text)]
    elif "field" in replay and dialect.takes_reasoning:
        wire[replay["field"]] = reasoning
    wire |= replay.get("message", {})
    if message.tool_calls:
        extras = replay.get("calls") or (UNSIGNED_CALLS if dialect.needs_signatures else {})
        calls = wire["tool_calls"] = []
        for number, call in enumerate(message.tool_calls):
            function = {"name": call.name, "arguments": to_json(call.arguments).decode()}
            calls.append({"id": _id(call.id, dialect), "type": "function", "function": function})
            if extras and str(number) in extras:
                calls[-1]["extra_content"] = extras[str(number)]
        if dialect.needs_reasoning:
            wire.setdefault("reasoning_content", "")
    return wire


def _result(message: LLMMessage, dialect: Dialect) -> Json:
    call_id, text = _id(message.tool_call_id, dialect), text_of(message.content)
    return {"role": "tool", "tool_call_id": call_id, "content": text or "(image)"}


def _id(call_id: str, dialect: Dialect) -> str:
    return id_like("[A-Za-z0-9]{9}", call_id) if dialect.short_ids else call_id


def _parts(content: Any) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _users_merged(messages: list[Json]) -> list[Json]:
    merged: list[Json] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] == "user":
            first, second = merged[-1]["content"], message["content"]
            plain = isinstance(first, str) and isinstance(second, str)
            both = f"{first}\n\n{second}" if plain else _parts(first) + _parts(second)
            merged[-1] = {"role": "user", "content": both}
        else:
            merged.append(message)
    return merged
