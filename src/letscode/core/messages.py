"""The two tiers of messages: the transcript that is saved, and what the model is sent."""

import os
import time
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

StopReason = Literal["end_turn", "tool_calls", "max_tokens", "error"]


def new_id() -> str:
    """A random id for a message or a call."""
    return os.urandom(12).hex()


class Text(Struct, tag="text", frozen=True):
    """A piece of text in a message."""

    text: str


class Image(Struct, tag="image", frozen=True):
    """`data` is base64."""

    data: str
    mime_type: str


Part = Text | Image
"""One piece of a message's `content`."""


def text_of(content: list[Part]) -> str:
    texts = []
    for part in content:  # This runs for every message of every request, and a loop is quickest.
        if isinstance(part, Text) and part.text:
            texts.append(part.text)
    return "\n\n".join(texts)


class ToolCall(Struct):
    """The model's request to run the tool `name`. Its result has `id` as `tool_call_id`."""

    id: str
    name: str
    arguments: dict[str, Any] = {}


class Usage(Struct):
    """`input_tokens` is the whole prompt, cached parts included. An unknown cost is None."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_tokens: int = 0
    cache_read_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        return self._plus(other, 1)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._plus(other, -1)

    def _plus(self, other: "Usage", sign: int) -> "Usage":
        priced = self.cost_usd is not None or other.cost_usd is not None
        return Usage(
            self.input_tokens + sign * other.input_tokens,
            self.output_tokens + sign * other.output_tokens,
            self.cache_creation_tokens + sign * other.cache_creation_tokens,
            self.cache_read_tokens + sign * other.cache_read_tokens,
            self.reasoning_tokens + sign * other.reasoning_tokens,
            (self.cost_usd or 0) + sign * (other.cost_usd or 0) if priced else None,
        )


class _Stored(Struct, tag_field="role", kw_only=True):
    id: str = field(default_factory=new_id)
    timestamp: float = field(default_factory=time.time)


def _accept_plain_text(message: Any) -> None:
    if isinstance(message.content, str):
        force_setattr(message, "content", [Text(message.content)])


class UserMessage(_Stored, tag="user"):
    """The first part is what was typed; attachments follow. `PromptMeta` reads its `meta`."""

    content: list[Part]
    meta: dict[str, Any] = {}

    def __post_init__(self) -> None:
        _accept_plain_text(self)

    @property
    def text(self) -> str:
        """Its text parts, attachments included, joined by blank lines."""
        return text_of(self.content)

    @property
    def typed(self) -> str:
        """The text without attachments."""
        return text_of(self.content[:1])


class AssistantMessage(_Stored, tag="assistant"):
    """A model's reply.

    `ReplyMeta` reads its `meta`. A provider keeps under `meta["replay"]` what it must be sent back.
    """

    content: list[Part] = []
    tool_calls: list[ToolCall] = []
    stop_reason: StopReason | None = None
    usage: Usage | None = None
    meta: dict[str, Any] = {}

    def __post_init__(self) -> None:
        _accept_plain_text(self)

    @property
    def text(self) -> str:
        """Its text parts, joined by blank lines."""
        return text_of(self.content)


class ToolMessage(_Stored, tag="tool"):
    """A tool's result. The model sees `content`; `details` is for frontends and plugins."""

    tool_call_id: str
    content: list[Part] = []
    is_error: bool = False
    details: dict[str, Any] = {}

    def __post_init__(self) -> None:
        _accept_plain_text(self)

    @property
    def ran(self) -> bool:
        """False if the call was refused or cancelled before its tool was called."""
        return self.details.get("ran") is not False

    @property
    def text(self) -> str:
        """Its text parts, joined by blank lines."""
        return text_of(self.content)


class CustomMessage(_Stored, tag="custom"):
    """A plugin's entry. It reaches the model only if a plugin renders its `kind`."""

    kind: str
    payload: dict[str, Any] = {}
    meta: dict[str, Any] = {}


Message = UserMessage | AssistantMessage | ToolMessage | CustomMessage
"""Anything that a session holds."""


class LLMMessage(Struct, frozen=True):
    """A message as a provider receives it.

    `meta` is that of the assistant message it came from; `kind` is that of the custom message.
    """

    role: Literal["user", "assistant", "tool"]
    content: list[Part] = []
    tool_calls: list[ToolCall] = []
    tool_call_id: str = ""
    is_error: bool = False
    meta: dict[str, Any] = {}
    kind: str = ""

    @classmethod
    def user(cls, text: str) -> "LLMMessage":
        """A message that the model reads as the user's."""
        return cls("user", [Text(text)])

    @classmethod
    def assistant(cls, text: str) -> "LLMMessage":
        """A message that the model reads as its own."""
        return cls("assistant", [Text(text)])

    def __post_init__(self) -> None:
        _accept_plain_text(self)

    @property
    def text(self) -> str:
        """Its text parts, joined by blank lines."""
        return text_of(self.content)
