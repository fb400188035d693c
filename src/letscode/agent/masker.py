"""Masks on the way out, in messages and requests, and on the way back, in a call's arguments."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from letscode.core.context import Agent
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError
from letscode.core.masks import OPENING, Masks
from letscode.core.messages import AssistantMessage, LLMMessage, Message, Text
from letscode.core.model import Request
from letscode.core.tools import Tool

T = TypeVar("T")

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
        self._looked_into: set[int] = set()

    def message(self, message: Message) -> None:
        """Mask a message in place, for all who hold it. A reply is the model's own, and stays."""
        if isinstance(message, AssistantMessage):
            return
        names = ("content", "details", "payload")
        fields = {name: value for name in names if (value := getattr(message, name, None))}
        # All at once, since each look checks whether any file of secrets has changed.
        for name, value in self.data(fields).items():
            setattr(message, name, value)

    def data(self, value: T) -> T:
        """Give `value` with the texts in it masked: the same object if none of them needs it."""
        texts = list(_texts(value))
        self._look_into(texts)
        together, masked = "\n".join(texts), self._masks._replace
        return value if masked(together) == together else cast(T, _mapped(value, masked))

    def _look_into(self, texts: list[str]) -> None:
        """Learn of new secrets if a text is new. A result comes by four times on its way out."""
        if new := [text for text in texts if text and hash(text) not in self._looked_into]:
            self._masks.look("\n".join(new))
            self._looked_into.update(map(hash, new))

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
            masked = self.data(text)
            self._sent[key] = None if masked == text else masked
        return self._sent[key] or text

    async def values_for(
        self, given: dict[str, Any], tool: Tool, effects: Effects, env: ExecutionEnv
    ) -> dict[str, str]:
        """Find the values behind the masks in a call's arguments, as far as its files hold them.

        A mask that would be run or sent on as it stands raises `ToolError`.
        """
        text = "\n".join(_texts(given))
        if OPENING not in text:
            return {}
        paths = [*map(env.resolve, effects.writes)]
        self._masks.look(text, paths, everywhere=True)  # The mask may be from an earlier launch.
        found = self._masks.found_in(text)
        is_harmless = effects.command is None and tool.access_of(given) in ("read", "own")
        if found and not paths and not is_harmless:
            raise ToolError(f"Not done: {_only_a_mask(found)}.", advice=_USE_IT_UNSEEN)
        held = "\n".join([await _text_of(env, path) for path in paths]) if found else ""
        return {mask: value for mask, value in found.items() if value and value in held}


def unmasked(arguments: dict[str, Any], values: dict[str, str]) -> dict[str, Any]:
    """Copy a call's arguments with each of `values` in the place of its mask."""

    def filled_in(text: str) -> str:
        for mask, value in values.items():
            text = text.replace(mask, value)
        return text

    return {name: _mapped(argument, filled_in) for name, argument in arguments.items()}


async def refuse_new_secrets(agent: Agent, path: Path, data: bytes, values: dict[str, str]) -> None:
    """Raise `ToolError` if `data` brings a mask, or one of `values`, into a file that had none."""
    text = data.replace(b"\0", b"").decode(errors="replace")
    spellings = {mask: mask for mask in agent.masks.found_in(text)}
    spellings |= {mask: value for mask, value in values.items() if value in text}
    held = await _text_of(agent.env, path) if spellings else ""
    if new := [mask for mask, spelling in spellings.items() if spelling not in held]:
        raise ToolError(
            f"{_only_a_mask(new)}, and {path.name} does not hold that value.",
            advice=_USE_IT_UNSEEN,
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
