"""Asking a server which models it has, and what each can take."""

import asyncio
import contextlib
import re
from typing import Self
from urllib.parse import quote

import httpx2

from letscode.core.errors import ProviderError
from letscode.core.model import Model
from letscode.llm.addresses import is_loopback, join, root_of, shown_url
from letscode.llm.failures import UnreachableError, failure_of, hide_key
from letscode.llm.http import (
    CONNECTION_ERRORS,
    check_size,
    connection_failure,
    headers_for,
    open_client,
)
from letscode.llm.json_fields import Json, count_at, rows_in, value_at
from letscode.llm.models.facts import OLLAMA_WINDOW, Facts
from letscode.llm.models.listings import facts_in, flag_in, id_of, size_in
from letscode.util.json_text import from_json, to_json

_MAX_PAGES = 50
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
        """List the models to talk to, those that are loaded first. Raises `ProviderError`."""
        if self._model.api == "ollama":
            listed = rows_in(await self._ask(join(self._root, "/api/tags")), "models")
            loaded = rows_in(await self._try("/api/ps"), "models")
            found = {str(row.get("name", "")): Facts() for row in (*loaded, *listed)}
        else:
            rows = await self._listing()
            found = await self._lm_studio(rows)
            found = {id_of(row): facts_in(row) for row in rows} | found
            found = dict(sorted(found.items(), key=lambda item: not item[1].loaded))
        return {
            name: facts for name, facts in found.items() if name and not _NOT_FOR_CHAT.search(name)
        }

    async def facts(self) -> Facts:
        """Ask what the server knows of the one model. Raises `ProviderError`."""
        model = self._model
        if model.api == "ollama":
            return await self._ollama_facts()
        if model.api == "anthropic" and not is_loopback(model.base_url):
            return facts_in(await self._ask(join(self._root, f"/v1/models/{quote(model.id)}")))
        if model.provider == "gemini" and self._root.endswith("/openai"):
            # Only its own API has the window, and that takes the key in a header of its own.
            url = f"{self._root.removesuffix('/openai')}/models/{quote(model.id)}"
            return facts_in(await self._ask(url, headers={"x-goog-api-key": model.api_key or ""}))
        rows = await self._listing()
        names = (model.id, f"{model.id}:latest")  # Ollama lists the tag that a user leaves out.
        row = next((row for row in rows if id_of(row) in names), {})
        # llama-server answers to any name.
        is_llama = len(rows) == 1 and rows[0].get("owned_by") == "llamacpp"
        facts = facts_in(rows[0] if is_llama else row)
        if is_llama or (not facts.window and is_loopback(model.base_url)):
            props = await self._try("/props")
            facts.window = count_at(props, "default_generation_settings", "n_ctx") or facts.window
            facts.vision = flag_in(props.get("modalities"), "vision", facts.vision)
            facts.tools = flag_in(props.get("chat_template_caps"), "supports_tool_calls")
        if row.get("owned_by") == "library" and is_loopback(model.base_url):  # Ollama's /v1.
            with contextlib.suppress(ProviderError):
                return await self._ollama_facts()
        return (await self._lm_studio(rows)).get(model.id, facts)

    async def _listing(self) -> list[Json]:
        anthropic = self._model.api == "anthropic"
        url = join(self._root, "/v1/models") if anthropic else join(self._model.base_url, "/models")
        answer = await self._ask(url)
        if "data" not in answer:
            raise ProviderError(f"{shown_url(url)} is not a list of models.")
        rows = rows_in(answer, "data")
        for _ in range(_MAX_PAGES):
            if not (answer.get("has_more") and (last := answer.get("last_id"))):
                break
            answer = await self._ask(str(httpx2.URL(url).copy_set_param("after_id", str(last))))
            if answer.get("last_id") == last:  # This server knows no paging.
                break
            rows += rows_in(answer, "data")
        return rows

    async def _lm_studio(self, rows: list[Json]) -> dict[str, Facts]:
        """List the models that LM Studio has loaded. Their windows are only in its own API."""
        is_lm_studio = any(row.get("owned_by") == "organization_owner" for row in rows)
        if not is_lm_studio and self._model.provider != "lmstudio":
            return {}
        return {
            str(instance.get("id") or row.get("key")): Facts(
                window=count_at(instance, "config", "context_length") or None,
                vision=flag_in(row.get("capabilities"), "vision"),
                tools=flag_in(row.get("capabilities"), "trained_for_tool_use"),
                parameters=size_in(row.get("params_string")),
                server="lmstudio",
                loaded=True,
            )
            for row in rows_in(await self._try("/api/v1/models"), "models")
            for instance in rows_in(row, "loaded_instances")
        }

    async def _ollama_facts(self) -> Facts:
        name = self._model.id
        loaded = rows_in(await self._try("/api/ps"), "models")
        about = await self._ask(join(self._root, "/api/show"), {"model": name})
        info = about.get("model_info")
        family = value_at(info, "general.architecture")
        in_modelfile = re.findall(r"num_ctx\s+(\d{1,9})", str(about.get("parameters")))
        running = [row for row in loaded if row.get("name") in (name, f"{name}:latest")]
        chosen = [*map(int, in_modelfile), *(count_at(row, "context_length") for row in running)]
        if self._model.api == "ollama":
            # A larger window than ours is one that the user chose, or that is known to fit.
            window = max([OLLAMA_WINDOW, *chosen])
        else:  # Through /v1 the server chooses, and drops what does not fit without a word.
            window = next(iter(chosen), 0)
        abilities = about.get("capabilities")
        return Facts(
            window=min(window, count_at(info, f"{family}.context_length") or window) or None,
            vision="vision" in abilities if isinstance(abilities, list) else None,
            tools="tools" in abilities if isinstance(abilities, list) else None,
            parameters=count_at(info, "general.parameter_count") or size_in(about.get("details")),
            server="ollama",
        )

    async def _try(self, path: str) -> Json:
        with contextlib.suppress(ProviderError):
            url = join(self._root, path)
            response, data = await self._exchange(url)
            if response.is_success:
                return _table_in(data, url)
        return {}

    async def _ask(self, url: str, body: Json | None = None, headers: Json | None = None) -> Json:
        return _table_in(await self.fetch(url, body, headers), url)

    async def fetch(self, url: str, body: Json | None = None, headers: Json | None = None) -> bytes:
        """Get a page, or post `body` to it. Raises `ProviderError`."""
        response, data = await self._exchange(url, body, headers)
        if not response.is_success:
            failure = failure_of(data, response.status_code, response.headers)
            raise hide_key(failure, self._model.api_key)
        return data

    async def _exchange(
        self, url: str, body: Json | None = None, headers: Json | None = None
    ) -> tuple[httpx2.Response, bytes]:
        data = bytearray()
        try:
            async with (
                asyncio.timeout(self._seconds),
                self._client.stream(
                    "POST" if body else "GET",
                    url,
                    content=to_json(body) if body else None,
                    headers=headers or headers_for(self._model),
                    timeout=None,
                ) as response,
            ):
                async for chunk in response.aiter_bytes():
                    data += chunk
                    check_size(len(data))
        except TimeoutError:
            raise UnreachableError(
                f"{shown_url(url)} gave no answer in {self._seconds:g} s."
            ) from None
        except CONNECTION_ERRORS as error:
            raise connection_failure(error, url, self._seconds) from error
        return response, bytes(data)


def _table_in(data: bytes, url: str) -> Json:
    try:
        answer = from_json(data)
    except ValueError:
        raise ProviderError(f"{shown_url(url)} did not answer with JSON.") from None
    return answer if isinstance(answer, dict) else {"data": answer}
