"""A private Ollama, used as a bare engine: text goes in, and text comes out.

Releases that carry no llama-server cannot apply a GGUF file's chat template, so it is applied
here. Their store gets a link to the file, because `ollama create` would copy it.
Ollama has no keys, so it runs behind `gate.py`.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx2
import msgspec

from letscode import (
    AssistantMessage,
    Context,
    ContextOverflowError,
    Model,
    Provider,
    ProviderError,
    Request,
    Stop,
    Text,
    TextDelta,
    Usage,
    UsageReport,
    from_json,
    one_line,
    to_json,
    write_atomically,
)
from letscode_local.engines import gate
from letscode_local.engines.gguf import read_header
from letscode_local.engines.protocol import (
    HOST,
    PLACEHOLDER,
    Emit,
    Launch,
    UnsuitedError,
    loopback_client,
)
from letscode_local.engines.template import ChatTemplate

_NAME = "local"
_GATE = [sys.executable, "-IS", gate.__file__]
_OPEN_REASONING = re.compile(r"(<think>|\[THINK\]|<\|channel>thought)\s*\Z")
# llama.cpp's defaults. Ollama's own penalise repetition, which spoils code.
_SAMPLING = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "repeat_penalty": 1.0}
_SAMPLING_KEYS = {"temp": "temperature", "top_k": "top_k", "top_p": "top_p", "min_p": "min_p"}


class Ollama:
    name = "Ollama"

    def __init__(self, program: Path, gguf: Path, window: int) -> None:
        self._program, self._gguf = program, gguf
        try:
            header = read_header(gguf)
            if header.is_split:
                raise ValueError("it is split into several files")
            if header.architecture == "gpt-oss":
                raise ValueError("its replies need a parser of their own")
            self._template = ChatTemplate(header)
        except ValueError as error:
            raise UnsuitedError(str(error)) from None
        if subprocess.run(_GATE, capture_output=True).returncode:
            raise UnsuitedError("this system allows it no private network, so anyone could use it")
        self._parameters = header.parameters
        self._window = min(window, header.trained_window or window)
        advised = {
            option: header.values[f"general.sampling.{key}"]
            for key, option in _SAMPLING_KEYS.items()
            if f"general.sampling.{key}" in header.values
        }
        self._options = _SAMPLING | advised | {"num_ctx": self._window}

    def launch(self, folder: Path, port: int, key: str) -> Launch:
        self._fill_store(folder / "store")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("OLLAMA_")}
        own = {
            "HOME": str(folder),
            "OLLAMA_HOST": f"{HOST}:{port}",
            "OLLAMA_MODELS": str(folder / "store"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
            "OLLAMA_NUM_PARALLEL": "1",
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_LOAD_TIMEOUT": "15m",
            gate.KEY_VARIABLE: key,
        }
        return Launch([*_GATE, HOST, str(port), str(self._program), "serve"], inherited | own)

    async def describe(self, model: Model, client: httpx2.AsyncClient) -> bool:
        # A request with no prompt loads the model.
        answer = await client.post("/api/generate", json={"model": _NAME, "options": self._options})
        if not answer.is_success:
            raise UnsuitedError(_complaint(answer))
        model.context_window = self._window
        model.facts.server = "ollama"
        model.facts.parameters = self._parameters
        model.facts.tools = self._template.shows_tools
        return True

    def provider(self, model: Model, ctx: Context) -> Provider:
        return _RawTextProvider(self._template, self._options)

    def _fill_store(self, store: Path) -> None:
        def layer(kind: str, content: bytes, size: int) -> tuple[dict[str, Any], Path]:
            digest = hashlib.sha256(content).hexdigest()
            entry = {"mediaType": f"application/vnd.{kind}", "digest": f"sha256:{digest}"}
            return entry | {"size": size}, store / "blobs" / f"sha256-{digest}"

        settings = b'{"model_format": "gguf"}'
        config, config_path = layer("docker.container.image.v1+json", settings, len(settings))
        weights, link = layer("ollama.image.model", b"a link", self._gguf.stat().st_size)
        manifest = store / "manifests/registry.ollama.ai/library" / _NAME / "latest"
        write_atomically(config_path, settings)  # This makes the link's folder too.
        link.unlink(missing_ok=True)
        link.symlink_to(self._gguf.resolve())
        layers = {"schemaVersion": 2, "config": config, "layers": [weights]}
        write_atomically(manifest, json.dumps(layers))


class _RawTextProvider:
    """Sends Ollama the rendered prompt. The core finds reasoning and calls in the reply."""

    def __init__(self, template: ChatTemplate, options: dict[str, Any]) -> None:
        self._template, self._options = template, options

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        try:
            prompt = self._template.render(request)
        except ValueError as error:
            raise ProviderError(f"{request.model.id} cannot be asked: {error}") from None
        if request.messages and request.messages[-1].text == PLACEHOLDER:
            # A recurrent model cannot step back, so it must read nothing that will change.
            prompt = prompt.rpartition(PLACEHOLDER)[0]
        # Some templates open the reasoning themselves, so the reply has only the closing tag.
        pieces = _OPEN_REASONING.findall(prompt[-40:])
        unsent = "".join(pieces)
        last: dict[str, Any] = {}
        logprobs: list[tuple[str, float]] = []
        try:
            async with (
                loopback_client(request.model, request.timeout) as client,
                client.stream(
                    "POST", "/api/generate", content=self._body(request, prompt)
                ) as reply,
            ):
                if not reply.is_success:
                    await reply.aread()
                    raise _failure(_complaint(reply), request.model)
                async for last in _events(reply):
                    if "error" in last:
                        raise _failure(str(last["error"]), request.model)
                    logprobs += [(row["token"], row["logprob"]) for row in last.get("logprobs", [])]
                    if piece := last.get("response"):
                        pieces.append(piece)
                        await emit(TextDelta(unsent + piece))
                        unsent = ""
        except httpx2.TimeoutException:
            silence = f"Ollama sent nothing for {request.timeout:g} s. --timeout allows longer."
            raise ProviderError(silence) from None
        except httpx2.HTTPError as error:
            raise ProviderError(f"The connection to Ollama broke: {error}") from None
        # Ollama ends a reply that repeats one token without saying that it is done.
        finished = last.get("done_reason") == "stop"
        usage = Usage(last.get("prompt_eval_count", 0), last.get("eval_count", 0))
        stop = Stop("end_turn" if finished else "max_tokens")
        await emit(UsageReport(usage))
        await emit(stop)
        content = [Text("".join(pieces))] if pieces else []
        meta = {"logprobs": logprobs} if logprobs else {}
        return AssistantMessage([*content], stop_reason=stop.reason, usage=usage, meta=meta)

    async def aclose(self) -> None:
        pass

    def _body(self, request: Request, prompt: str) -> bytes:
        options = self._options | msgspec.to_builtins(request.sampling)
        if request.max_tokens:
            options["num_predict"] = request.max_tokens
        # Without `truncate` and `shift` it would drop the start of a long conversation unasked.
        body = {"model": _NAME, "prompt": prompt, "raw": True, "truncate": False, "shift": False}
        if request.answer_schema:
            body["format"] = request.answer_schema
        return to_json(body | {"options": options, "logprobs": request.logprobs} | request.extra)


async def _events(reply: httpx2.Response) -> AsyncIterator[dict[str, Any]]:
    rest = b""
    async for chunk in reply.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield from_json(line)


def _complaint(answer: httpx2.Response) -> str:
    try:
        return one_line(str(answer.json()["error"]), 300)
    except (ValueError, KeyError):
        return f"HTTP {answer.status_code}"


def _failure(complaint: str, model: Model) -> ProviderError:
    if "context length" in complaint:
        return ContextOverflowError(f"Ollama: {complaint}.", window=model.context_window)
    return ProviderError(f"Ollama: {complaint}")
