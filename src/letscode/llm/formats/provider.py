"""One attempt at a request over HTTP: what the wire formats have in common."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import httpx2
import msgspec
from msgspec.structs import replace

from letscode.core.errors import ProviderError
from letscode.core.messages import AssistantMessage
from letscode.core.model import Emit, Model, Request, Sampling, Thinking, ToolSpec
from letscode.llm.addresses import shown_url
from letscode.llm.failures import (
    AdaptedError,
    ConnectionLostError,
    PolicyError,
    failure_of,
    hide_key,
    refuses_tools,
)
from letscode.llm.formats.reply import Reply
from letscode.llm.formats.response_body import read_reply, read_up_to_limit
from letscode.llm.http import CONNECTION_ERRORS, connection_failure, headers_for, open_client
from letscode.llm.json_fields import Json
from letscode.llm.repair.output_limit import OutputLimit
from letscode.llm.repair.repetition import RunawayError
from letscode.llm.repair.thinking_levels import RefusedLevels
from letscode.llm.repair.toolset import ToolSet, is_about_a_schema, with_fitted_schemas
from letscode.llm.repair.trials import ignore_event, offenders, trial
from letscode.util.json_text import to_json

_CONNECT_SECONDS = 15
_MAX_DISCARDED = 3  # In a row.
_SAMPLING_FIELDS = {
    name: rf"\b{name}\b" for name in (*Sampling.__struct_fields__, "repetition_penalty")
}
_log = logging.getLogger(__name__)

Warn = Callable[[str], None]
log_warning: Warn = _log.warning


def sampling_of(request: Request) -> Json:
    """Return the values that are set, under the names that llama.cpp and Ollama give them."""
    values: Json = msgspec.to_builtins(request.sampling)
    return values


class WireProvider(ABC):
    """The base of the wire formats. Each supplies the URL, the body and a `Reply`."""

    one_event_a_line = False
    optional_fields: dict[str, str] = {}
    """Fields that a request can do without, each with a pattern for a server's refusal of it."""

    needs_output_limit = False

    def __init__(self, model: Model, warn: Warn = log_warning) -> None:
        self._tools = ToolSet(model, warn)
        self._levels = RefusedLevels()
        self._output = OutputLimit(required=self.needs_output_limit)
        self._client: httpx2.AsyncClient | None = None
        self._origin = ""
        self._discarded = 0
        self._refused: list[tuple[str, Any]] = []

    @abstractmethod
    def url(self, model: Model) -> str: ...

    @abstractmethod
    def prepare(self, request: Request) -> tuple[Json, Reply]:
        """Return the body to send, and the reader for its reply."""

    def usual_output(self, model: Model) -> int | None:
        """Return the limit to send when nobody asked for one."""
        return None

    def usual_thinking(self, request: Request) -> Thinking | None:
        """Return the level of thinking to send when nobody asked for one."""
        return None

    def adapt(self, complaint: str, body: Json) -> bool:
        """Learn the server's dialect from a refusal. True if the next request will differ."""
        return False

    def guess(self, complaint: str) -> bool:
        """Try a change for a refusal that nothing else explains. True if there is one to try."""
        return False

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        request = replace(request, thinking=request.thinking or self.usual_thinking(request))
        sent = replace(
            request,
            tools=self._tools.for_request(request),
            thinking=self._levels.for_request(request),
            max_tokens=self._output.for_request(request, self.usual_output(request.model)),
        )
        body, reply = self._body(sent)
        try:
            await self._exchange(sent, body, reply, emit)
        except ProviderError as error:
            request.model.facts._has_answered |= reply.size > 0
            hide_key(error, request.model.api_key)
            if await self._learn(error, sent, body, request.max_tokens):
                raise AdaptedError(error) from error
            raise
        if reply.failed_with:
            raise self._discard(reply)
        self._discarded = 0
        if reply.cut_off:
            self._output.note_cut_off()
        message = reply.finish()
        for event in reply.new_events():
            await emit(event)
        return message

    def _discard(self, reply: Reply) -> ProviderError:
        """Make the error for a reply that ended badly. Each is paid for, so few are asked for."""
        self._discarded = (self._discarded + 1) % _MAX_DISCARDED
        message = (
            f"The reply was discarded, because the server ended it with {reply.failed_with!r}."
        )
        if self._discarded:
            error = ProviderError(message, retryable=True)
        else:
            error = ProviderError(f"{message} Reword the request, or try /model.")
        error.usage = reply.usage
        return error

    def _body(self, request: Request) -> tuple[Json, Reply]:
        body, reply = self.prepare(replace(request, tools=with_fitted_schemas(request)))
        body = {k: v for k, v in body.items() if v is not None and (k, v) not in self._refused}
        return body, reply

    async def _learn(
        self, error: ProviderError, sent: Request, body: Json, asked_tokens: int | None
    ) -> bool:
        """Learn from a refusal, sure signs before loose ones. True if the next request differs."""
        complaint = str(error).lower()
        if isinstance(error, PolicyError | RunawayError):  # These quote the model, not the server.
            return False
        if refuses_tools(error):
            return False
        if error.status not in (400, 422, 500):
            return self._output.learn(error, sent.max_tokens, asked_tokens)
        return (
            self._tools.learn(complaint, sent)
            or self.adapt(complaint, body)
            or self._levels.learn(complaint, sent.thinking)
            or self._output.learn(error, sent.max_tokens, asked_tokens)
            or self._drop_field(complaint, body)
            or await self._find_refused_tools(complaint, sent)
            or (error.status != 500 and self.guess(complaint))
        )

    def _drop_field(self, complaint: str, body: Json) -> bool:
        for field, pattern in (_SAMPLING_FIELDS | self.optional_fields).items():
            if field in body and re.search(pattern, complaint):
                self._refused.append((field, body[field]))
                return True
        return False

    async def _find_refused_tools(self, complaint: str, sent: Request) -> bool:
        async def attempt(tools: list[ToolSpec]) -> None:
            request = replace(trial(sent), tools=tools)
            await self._exchange(request, *self._body(request), ignore_event)

        if not sent.tools or not is_about_a_schema(complaint):
            return False
        return self._tools.leave_out(await offenders(sent.tools, attempt), sent.model)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def connect(self, model: Model) -> None:
        """Leave a connection in the pool. The request that opens it carries no key and no text."""
        url = self.url(model)
        client = await self._client_for(url)
        await client.head(url, timeout=_CONNECT_SECONDS)

    async def _client_for(self, url: str) -> httpx2.AsyncClient:
        if self._client is None or url != self._origin:
            await self.aclose()
            self._client, self._origin = open_client(url), url
        return self._client

    async def _exchange(self, request: Request, body: Json, reply: Reply, emit: Emit) -> None:
        url = self.url(request.model)
        client = await self._client_for(url)
        content = to_json(_merged(body, request.model.defaults.body) | request.extra)
        _log.debug("POST %s, %d bytes", shown_url(url), len(content))
        try:
            async with client.stream(
                "POST",
                url,
                content=content,
                headers=headers_for(request.model),
                timeout=httpx2.Timeout(
                    request.timeout, connect=min(request.timeout, _CONNECT_SECONDS)
                ),
            ) as response:
                chunks = response.aiter_bytes()
                if not response.is_success:
                    said = await read_up_to_limit(chunks) or response.reason_phrase
                    raise failure_of(said, response.status_code, response.headers)
                await read_reply(
                    chunks, reply, emit, request.timeout, one_event_a_line=self.one_event_a_line
                )
        except CONNECTION_ERRORS as error:
            if not reply.complete:
                raise connection_failure(error, url, request.timeout) from error
        if reply.refusal:
            raise PolicyError(reply.refusal, usage=reply.usage)
        if not reply.complete:
            raise ConnectionLostError("The reply ended before the model had finished.")


def _merged(body: Json, additions: Json) -> Json:
    """Merge tables at every depth, so that adding to Ollama's `options` keeps the window."""
    merged = dict(body)
    for key, value in additions.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(key), dict)
        merged[key] = _merged(body[key], value) if both_tables else value
    return merged
