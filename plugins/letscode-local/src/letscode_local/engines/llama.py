"""llama.cpp's server, which applies the chat template and reads tool calls itself."""

import os
from pathlib import Path

import httpx2

from letscode import Context, Model, Provider
from letscode_local.engines.protocol import HOST, Launch


class LlamaServer:
    name = "llama-server"

    def __init__(self, program: Path, gguf: Path, window: int, memory: int) -> None:
        self._command = [str(program), "--model", str(gguf), "--ctx-size", str(window), "--jinja"]
        cache_mib = memory // 16 // 2**20
        # As variables these yield to the user's own, and an older llama-server ignores them.
        self._defaults = {"LLAMA_ARG_N_PARALLEL": "1", "LLAMA_ARG_CACHE_RAM": str(cache_mib)}

    def launch(self, folder: Path, port: int, key: str) -> Launch:
        command = [*self._command, "--host", HOST, "--port", str(port)]
        # Other users can read a command line, but not an environment.
        return Launch(command, {**self._defaults, **os.environ, "LLAMA_API_KEY": key})

    async def describe(self, model: Model, client: httpx2.AsyncClient) -> bool:
        answer = await client.get("/props")
        if not answer.is_success:
            return False
        properties = answer.json()
        [listed, *_] = (await client.get("/v1/models")).json()["data"]
        model.context_window = int(properties["default_generation_settings"]["n_ctx"])
        model.facts.server = "llamacpp"
        model.facts.parameters = (listed.get("meta") or {}).get("n_params")
        model.facts.tools = properties.get("chat_template_caps", {}).get("supports_tools")
        return True

    def provider(self, model: Model, ctx: Context) -> Provider:
        return ctx.agent.providers["chat"](model)
