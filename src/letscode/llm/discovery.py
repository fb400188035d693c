"""Asking a server which models it has, and what each can take."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

from msgspec.structs import replace

from letscode.core.errors import ProviderError
from letscode.core.jsontext import from_json, to_json
from letscode.core.model import Model, Rate, ServerKind
from letscode.llm.addresses import is_loopback, join, root_of, shown
from letscode.llm.facts import OLLAMA_WINDOW, Facts
from letscode.llm.failures import UnreachableError, failure_of, hide_key
from letscode.llm.http import BROKEN, connection_failure, key_headers, open_client
from letscode.llm.reply import Json, count
from letscode.llm.sse import check_size

_WINDOW_FIELDS = (
    ("meta", "n_ctx"),
    ("max_model_len",),
    ("max_input_tokens",),
    ("context_length",),
    ("context_window",),
    ("max_context_length",),
    ("inputTokenLimit",),
)
_SERVER_OF_OWNER: dict[str, ServerKind] = {
    "llamacpp": "llamacpp",
    "vllm": "vllm",
    "organization_owner": "lmstudio",
}
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|dall-e|moderation|transcribe", re.I)


class Server:
    """The server of `model`, whose id may be empty. Use it with `async with`."""

    def __init__(self, model: Model, seconds: float = 4) -> None:
        self._model, self._seconds = model, seconds
        self._root = root_of(model.base_url)

    async def __aenter__(self) -> Self:
        self._client = open_client(self._model.base_url)
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._client.aclose()

    async def models(self) -> dict[str, Facts]:
        """The models to talk to, those that are loaded first. Raises `ProviderError`."""
        if self._model.api == "ollama":
            listed = _rows(await self._ask(join(self._root, "/api/tags")), "models")
            loaded = _rows(await self._try("/api/ps"), "models")
            found = {str(row.get("name", "")): Facts() for row in (*loaded, *listed)}
        else:
            rows = await self._listing()
            found = await self._lm_studio(rows)
            found = {_id_of(row): _facts_in(row) for row in rows} | found
            found = dict(sorted(found.items(), key=lambda item: not item[1].loaded))
        return {
            name: facts for name, facts in found.items() if name and not _NOT_FOR_CHAT.search(name)
        }

    async def facts(self) -> Facts:
        """What the server says of the one model. Raises `ProviderError`."""
        model = self._model
        if model.api == "ollama":
            return await self._ollama_facts()
        if model.api == "anthropic" and not is_loopback(model.base_url):
            return _facts_in(await self._ask(join(self._root, f"/v1/models/{quote(model.id)}")))
        if model.provider == "gemini" and self._root.endswith("/openai"):
            # Only its own API has the window, and that takes the key in a header of its own.
            url = f"{self._root.removesuffix('/openai')}/models/{quote(model.id)}"
            return _facts_in(await self._ask(url, headers={"x-goog-api-key": model.api_key or ""}))
        rows = await self._listing()
        row = next((row for row in rows if _id_of(row) == model.id), {})
        # llama-server answers to any name.
        is_llama = len(rows) == 1 and rows[0].get("owned_by") == "llamacpp"
        facts = _facts_in(rows[0] if is_llama else row)
        if is_llama or (not facts.window and is_loopback(model.base_url)):
            props = await self._try("/props")
            facts.window = count(props, "default_generation_settings", "n_ctx") or facts.window
            facts.vision = _flag(props.get("modalities"), "vision", facts.vision)
            facts.tools = _flag(props.get("chat_template_caps"), "supports_tool_calls")
        if row.get("owned_by") == "library" and is_loopback(model.base_url):  # Ollama's /v1.
            with contextlib.suppress(ProviderError):
                # The window there is the server's own choice, not the one we would ask for.
                return replace(await self._ollama_facts(), window=facts.window)
        return (await self._lm_studio(rows)).get(model.id, facts)

    async def _listing(self) -> list[Json]:
        anthropic = self._model.api == "anthropic"
        url = join(self._root, "/v1/models") if anthropic else join(self._model.base_url, "/models")
        answer = await self._ask(url)
        if "data" not in answer:
            raise ProviderError(f"{shown(url)} is not a list of models.")
        return _rows(answer, "data")

    async def _lm_studio(self, rows: list[Json]) -> dict[str, Facts]:
        """The models that LM Studio has loaded. Their windows are only in its own API."""
        signed = any(row.get("owned_by") == "organization_owner" for row in rows)
        if not signed and self._model.provider != "lmstudio":
            return {}
        return {
            str(instance.get("id") or row.get("key")): Facts(
                window=count(instance, "config", "context_length") or None,
                vision=_flag(row.get("capabilities"), "vision"),
                tools=_flag(row.get("capabilities"), "trained_for_tool_use"),
                parameters=_size_in(row.get("params_string")),
                server="lmstudio",
                loaded=True,
            )
            for row in _rows(await self._try("/api/v1/models"), "models")
            for instance in _rows(row, "loaded_instances")
        }

    async def _ollama_facts(self) -> Facts:
        name = self._model.id
        loaded = _rows(await self._try("/api/ps"), "models")
        about = await self._ask(join(self._root, "/api/show"), {"model": name})
        info = about.get("model_info")
        family = info.get("general.architecture") if isinstance(info, dict) else None
        own = re.findall(r"num_ctx\s+(\d{1,9})", str(about.get("parameters")))
        running = [row for row in loaded if row.get("name") in (name, f"{name}:latest")]
        # A larger window than ours is one that the user chose, or that is known to fit.
        window = max(
            [OLLAMA_WINDOW, *map(int, own), *(count(r, "context_length") for r in running)]
        )
        abilities = about.get("capabilities")
        return Facts(
            window=min(window, count(info, f"{family}.context_length") or window),
            vision="vision" in abilities if isinstance(abilities, list) else None,
            tools="tools" in abilities if isinstance(abilities, list) else None,
            parameters=count(info, "general.parameter_count") or _size_in(about.get("details")),
            server="ollama",
        )

    async def _try(self, path: str) -> Json:
        with contextlib.suppress(ProviderError):
            return await self._ask(join(self._root, path))
        return {}

    async def _ask(self, url: str, body: Json | None = None, headers: Json | None = None) -> Json:
        data = bytearray()
        try:
            async with (
                asyncio.timeout(self._seconds),
                self._client.stream(
                    "POST" if body else "GET",
                    url,
                    content=to_json(body) if body else None,
                    headers=headers or key_headers(self._model),
                    timeout=None,
                ) as response,
            ):
                async for chunk in response.aiter_bytes():
                    data += chunk
                    check_size(len(data))
        except TimeoutError:
            raise UnreachableError(f"{shown(url)} gave no answer in {self._seconds:g} s.") from None
        except BROKEN as error:
            raise connection_failure(error, url, self._seconds) from error
        if not response.is_success:
            failure = failure_of(bytes(data), response.status_code, response.headers)
            raise hide_key(failure, self._model.api_key)
        try:
            answer = from_json(bytes(data))
        except ValueError:
            raise ProviderError(f"{shown(url)} did not answer with JSON.") from None
        return answer if isinstance(answer, dict) else {"data": answer}


def _rows(table: Json, key: str) -> list[Json]:
    rows = table.get(key)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _id_of(row: Json) -> str:
    name = str(row.get("id") or "")
    return name.removeprefix("models/") if row.get("owned_by") == "google" else name


def _flag(table: Any, key: str, default: bool | None = None) -> bool | None:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, bool) else default


def _size_in(label: Any) -> int | None:
    """The count of parameters in words such as "7B" or "134.52M"."""
    if isinstance(label, dict):
        label = label.get("parameter_size")
    size = re.fullmatch(r"(\d{1,4}(?:\.\d+)?)([MBT])", str(label))
    return round(float(size[1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[size[2]]) if size else None


def _facts_in(row: Json) -> Facts:
    architecture, status = row.get("architecture"), row.get("status")
    inputs = architecture.get("input_modalities") if isinstance(architecture, dict) else None
    sees = "image" in inputs if isinstance(inputs, list) else None
    accepted = row.get("supported_parameters")
    calls = "tools" in accepted if isinstance(accepted, list) else None
    return Facts(
        window=next(filter(None, (count(row, *path) for path in _WINDOW_FIELDS)), None),
        max_output=count(row, "max_tokens") or None,
        vision=_flag(row.get("capabilities"), "vision", sees),
        tools=_flag(row.get("capabilities"), "function_calling", calls),
        parameters=count(row, "meta", "n_params") or None,
        server=_SERVER_OF_OWNER.get(str(row.get("owned_by"))),
        rates=list(_rates(row.get("pricing"))),
        loaded=isinstance(status, dict) and status.get("value") == "loaded",
    )


def _rates(pricing: Any) -> Iterator[Rate]:
    """From prices for one token, written as text. A negative one means that it varies."""
    with contextlib.suppress(TypeError, ValueError, KeyError):
        keys = ("prompt", "completion", "input_cache_read", "input_cache_write")
        each = {key: float(pricing[key]) * 1e6 for key in keys if key in pricing}
        if all(0 <= price < 1e9 for price in each.values()):
            yield Rate(each[keys[0]], each[keys[1]], each.get(keys[2]), each.get(keys[3]))
