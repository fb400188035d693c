"""Masks on the way out, in messages and requests, and on the way back, in a call's arguments."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError
from letscode.core.masks import OPENING, Masks
from letscode.core.messages import AssistantMessage, LLMMessage, Message, Text
from letscode.core.model import Request
from letscode.core.tools import Tool

_MAX_FILE_BYTES = 32 << 20
_SHORTEST_KEY = 20  # A local server takes a word, such as "ollama".
_USE_IT_UNSEEN = (
    "Have the program read it from its variable or its file, or copy it with a command that does "
    "not spell it out."
)


class Masker:
    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._sent: dict[int, str | None] = {}
        """By the hash of each text of earlier requests: its masked form, or None if it had none."""

    def message(self, message: Message) -> None:
        """Mask a message in place, for all who hold it. A reply is the model's own, and stays."""
        if isinstance(message, AssistantMessage):
            return
        for field in ("content", "details", "payload"):
            value = getattr(message, field, None)
            together = "\n".join(_texts(value))  # One look is enough for most messages.
            if self._masks.apply(together) != together:
                setattr(message, field, _mapped(value, self._masks.apply))

    def request(self, request: Request) -> Request:
        """Mask what never was a message, such as instruction files and plugins' own questions."""
        if request.model.api_key and len(request.model.api_key) >= _SHORTEST_KEY:
            self._masks.add("API_KEY", request.model.api_key)
        sections = [replace(each, text=self._as_sent(each.text)) for each in request.sections]
        messages = [self._sendable(message) for message in request.messages]
        return replace(request, sections=sections, messages=messages)

    def _sendable(self, message: LLMMessage) -> LLMMessage:
        if message.role == "assistant":
            return message
        for part in message.content:
            if isinstance(part, Text) and self._as_sent(part.text) is not part.text:
                return replace(message, content=_mapped(message.content, self._as_sent))
        return message

    def _as_sent(self, text: str) -> str:
        """Mask a text the first time and repeat the outcome, so that the cached prefix holds."""
        key = hash(text)
        if key not in self._sent:
            masked = self._masks.apply(text)
            self._sent[key] = None if masked == text else masked
        return self._sent[key] or text

    async def arguments(
        self, given: dict[str, Any], tool: Tool, effects: Effects, env: ExecutionEnv
    ) -> dict[str, Any]:
        """Give a call's arguments with the values that its files hold in place of their masks.

        A mask that would be saved or run as it stands raises `ToolError`.
        """
        text = "\n".join(_texts(given))
        if OPENING not in text:
            return given
        paths = [*map(env.resolve, effects.writes)]
        self._masks.look(text, paths, everywhere=True)  # The mask may be from an earlier launch.
        if not (found := self._masks.found_in(text)):
            return given
        if not paths:
            if effects.command is None and tool.access_of(given) in ("read", "own"):
                return given
            raise ToolError(f"Not done: {_only_a_mask(found)}. {_USE_IT_UNSEEN}")
        held = "\n".join([await _text_of(env, path) for path in paths])
        values = {mask: value for mask, value in found.items() if value and value in held}

        def unmasked(text: str) -> str:
            for mask, value in values.items():
                text = text.replace(mask, value)
            return text

        return {key: _mapped(item, unmasked) for key, item in given.items()} if values else given


async def refuse_new_masks(masks: Masks, env: ExecutionEnv, path: Path, data: bytes) -> None:
    """Raise `ToolError` if `data` holds a mask that the file does not."""
    if found := masks.found_in(data.replace(b"\0", b"").decode(errors="replace")):
        held = await _text_of(env, path)
        if new := [mask for mask in found if mask not in held]:
            raise ToolError(
                f"{_only_a_mask(new)}, and {path.name} does not hold that value. {_USE_IT_UNSEEN}"
            )


def _only_a_mask(masks: Iterable[str]) -> str:
    return f"{next(iter(masks))} is only a mask for a secret value"


async def _text_of(env: ExecutionEnv, path: Path) -> str:
    from letscode.workspace.files.textfile import readable_text

    with contextlib.suppress(OSError):
        return readable_text(await env.read_bytes(path, 0, _MAX_FILE_BYTES)) or ""
    return ""


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | Text):
        yield value if isinstance(value, str) else value.text
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """Copy `value` with each of the texts in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Text):
        return Text(change(value.text))
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(item, change) for item in value]
    return value
