"""A model, a request to it, and the Protocol of the code that carries the request."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol

from msgspec import Struct, field

from letscode.core.events import Retry, StreamEvent
from letscode.core.messages import AssistantMessage, LLMMessage

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
"""How much the model is asked to reason, as `--thinking` takes it."""
ServerKind = Literal["llamacpp", "ollama", "vllm", "lmstudio"]
WindowSource = Literal[
    "from its plugin",
    "assumed",
    "configured",
    "remembered",
    "from the server",
    "from the price list",
    "where the price doubles",
]
CacheLife = Literal["off", "5m", "1h"]
DEFAULT_WINDOW = 128_000


class Rate(Struct, frozen=True, omit_defaults=True):
    """Dollars for a million tokens, in a request whose prompt has more than `above` tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    above: int = 0


class Sampling(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the next token is chosen. None leaves a value to the server.

    A value that the wire format has no field for, or that the server refuses, is left out.
    """

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repeat_penalty: float | None = None
    seed: int | None = None
    stop: list[str] | None = None


class ModelFacts(Struct, kw_only=True):
    """What the server, the price list and the user's catalog say of a model. None is unknown.

    `parameters` is the model's size, `tools` whether the server lets it call tools, and `guided`
    the catalog's word on guided mode. `thinking_types` are the values that Anthropic takes for
    `thinking.type`. `lookup` is the task that is still asking the server.
    """

    server: ServerKind | None = None
    parameters: int | None = None
    tools: bool | None = None
    vision: bool | None = None
    guided: bool | None = None
    max_output: int | None = None
    thinking_levels: list[Thinking] | None = None
    thinking_types: list[str] | None = None
    # These two are for `llm/` and `agent/`. The underscore keeps them out of the public API.
    _refused_images: frozenset[int] = frozenset()
    _has_answered: bool = False
    rates: list[Rate] = []
    window_source: WindowSource = "from its plugin"
    key_source: str = ""
    lookup: asyncio.Task[None] | None = None

    async def wait(self, seconds: float) -> None:
        """Wait at most `seconds` for the server's answer, if a lookup is under way."""
        if self.lookup:
            await asyncio.wait([self.lookup], timeout=seconds)


class RequestDefaults(Struct, frozen=True, kw_only=True, eq=False):
    """What the user's catalog asks of every request to a model.

    `key_header` carries the key in place of the format's usual header. `key_command` prints a
    fresh key. `fallbacks` names the models to turn to in an outage.
    """

    headers: dict[str, str] = {}
    key_header: str = ""
    key_command: str = ""
    body: dict[str, Any] = {}
    sampling: Sampling = Sampling()
    max_output: int | None = None
    cache: CacheLife | None = None
    fallbacks: list[str] = []

    def __repr__(self) -> str:
        return "<RequestDefaults>"  # A header may be a secret.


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
    facts: ModelFacts = field(default_factory=ModelFacts)
    defaults: RequestDefaults = RequestDefaults()

    @property
    def name(self) -> str:
        """What `--model` takes to select this model again."""
        return f"{self.provider}/{self.id}" if self.provider else self.id

    def __repr__(self) -> str:
        # The default would print the key into logs and tracebacks.
        return f"<Model {self.name}>"


class ToolSpec(Struct, frozen=True):
    """What the model is told of a tool. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class Section(Struct, frozen=True):
    """A part of the system prompt. The label is for `/context`; the model sees only the text.

    If the text asks for the final answer as JSON, give the JSON schema in `answer_schema` too.
    A reply with the schema's keys is then never taken for a tool call.
    """

    label: str
    text: str
    answer_schema: dict[str, Any] | None = None


class Request(Struct, kw_only=True):
    """One request to a model.

    `answer_schema` is a JSON schema that the reply's text must fit, on a server that can see to
    that. `logprobs` asks for `ReplyMeta.logprobs`. `extra` is merged into the body as it is, for
    fields that only one server knows.
    """

    model: Model
    sections: list[Section] = []
    messages: list[LLMMessage] = []
    tools: list[ToolSpec] = []
    tool_choice: Literal["auto", "none", "required"] = "auto"
    thinking: Thinking | None = None
    max_tokens: int | None = None
    timeout: float = 600
    retry_for: float = 600
    session_id: str = ""
    extra: dict[str, Any] = {}
    answer_schema: dict[str, Any] | None = None
    sampling: Sampling = Sampling()
    logprobs: bool = False

    @property
    def system(self) -> str:
        """The whole system prompt."""
        return "\n\n".join(section.text for section in self.sections if section.text)


Emit = Callable[[StreamEvent], Awaitable[None]]


class Provider(Protocol):
    """One wire format. History repair and retries happen around it, not in it."""

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        """Make one attempt, emitting as the reply arrives. Raise `ProviderError` on failure."""

    async def aclose(self) -> None:
        """Release any connection. It is called when the model changes or the agent closes."""


ProviderFactory = Callable[[Model], Provider]
"""What the hook `register_providers` adds. It is called when a model first needs it."""

Report = Callable[[StreamEvent | Retry], Awaitable[None]]


class Turn(Struct, frozen=True):
    """A request that is about to be sent, with the means to answer it.

    `await turn.send(request, report)` asks the model, with repair and retries, and counts the
    usage. What is given to `turn.report` reaches the frontend as the reply that is arriving.
    If that is only reasoning, or nothing, the reply is shown whole once it is returned.
    """

    request: Request
    send: Callable[[Request, Report], Awaitable[AssistantMessage]]
    report: Report


Responder = Callable[[Turn], Awaitable[AssistantMessage]]
"""What the hook `responder` returns: a function that makes one turn's reply."""
