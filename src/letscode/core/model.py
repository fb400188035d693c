"""A model, a request to it, and the Protocol of the code that carries the request."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

from letscode.core.events import StreamEvent
from letscode.core.messages import AssistantMessage, LLMMessage

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh"]
DEFAULT_WINDOW = 128_000


class Model(Struct, kw_only=True):
    """Where a model lives and what is known of it. What is learned later is set in place.

    `api` names the registered provider that speaks to it; `options` is that provider's own.
    """

    id: str
    provider: str = ""
    api: str = "chat"
    base_url: str = ""
    api_key: str | None = None
    context_window: int = DEFAULT_WINDOW
    options: dict[str, Any] = {}

    @property
    def name(self) -> str:
        """What `--model` takes to select this model again."""
        return f"{self.provider}/{self.id}" if self.provider else self.id

    def __repr__(self) -> str:
        # The default would print the key into logs and tracebacks.
        return f"<Model {self.name}>"


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Section(Struct, frozen=True):
    """A part of the system prompt. The label is for `/context`; the model sees only the text."""

    label: str
    text: str


class Request(Struct, kw_only=True):
    """`extra` is merged into the body as it is, for fields such as `temperature`."""

    model: Model
    sections: list[Section] = []
    messages: list[LLMMessage] = []
    tools: list[ToolSpec] = []
    tool_choice: Literal["auto", "none", "required"] = "auto"
    thinking: Thinking | None = None
    max_tokens: int | None = None
    timeout: float = 600
    session_id: str = ""
    extra: dict[str, Any] = {}

    @property
    def system(self) -> str:
        return "\n\n".join(section.text for section in self.sections if section.text)


Emit = Callable[[StreamEvent], Awaitable[None]]


class Provider(Protocol):
    """One wire format. History repair and retries happen around it, not in it."""

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        """Make one attempt, emitting as the reply arrives. Raise `ProviderError` on failure."""

    async def aclose(self) -> None: ...


ProviderFactory = Callable[[Model], Provider]
