"""From the name of a model to a server that has loaded it."""

import asyncio
import os
import re
from pathlib import Path
from typing import NamedTuple

from letscode import Context, Model, ModelFacts, UsageError, user_folder
from letscode_local import machine
from letscode_local.downloads.repository import Repository
from letscode_local.engines import programs
from letscode_local.engines.llama import LlamaServer
from letscode_local.engines.protocol import Engine, UnsuitedError
from letscode_local.server import Server

DEFAULT_WINDOW = 32_768
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w./-]*))?", re.ASCII)
_HUB_ADDRESS = re.compile(r"^(?:https://)?(?:hf|huggingface)\.co/")


class Choice(NamedTuple):
    """A model that is on this machine, and the program to try first."""

    name: str
    path: Path
    program: Path


async def prepare(wanted: str, ctx: Context) -> Choice:
    """Fetch whatever is missing. A wrong name is found out before anything is downloaded."""
    memory = machine.memory()
    if wanted == "default":
        wanted = machine.default_model(memory)
    path = Path(os.path.abspath(ctx.cwd / os.path.expanduser(wanted)))
    named = _REPOSITORY.fullmatch(_HUB_ADDRESS.sub("", wanted))
    if named and not os.path.isfile(path) and not named[1].lower().endswith(".gguf"):
        name, repository = named[0], Repository(named[1], _folder() / "models")
        files = await repository.find(named[2])
        machine.require_room(name, sum(file.size for file in files), memory)
        program = await programs.fastest_program(_folder(), ctx)
        return Choice(name, await repository.fetch(files, ctx), program)
    machine.require_room(_short(path), _gguf_size(path), memory)
    return Choice(_short(path), path, await programs.fastest_program(_folder(), ctx))


async def start(choice: Choice, api: str, ctx: Context) -> Server:
    """Start a server that has loaded the model. llama.cpp takes what Ollama cannot run."""
    try:
        return await _start(choice, api, ctx)
    except UnsuitedError as error:
        ctx.ui.notify(
            f"Ollama cannot run {choice.name}: {error}. Trying conda-forge's llama.cpp, which is "
            "slower. A llama-server on PATH would be used instead.",
            "warning",
        )
    return await _start(choice._replace(program=await programs.llama_cpp(_folder(), ctx)), api, ctx)


async def _start(choice: Choice, api: str, ctx: Context) -> Server:
    window = ctx.settings.context_window or DEFAULT_WINDOW
    engine: Engine
    if choice.program.name == "ollama":
        from letscode_local.engines.ollama import Ollama

        engine = await asyncio.to_thread(Ollama, choice.program, choice.path, window)
    else:
        engine = LlamaServer(choice.program, choice.path, window, machine.memory())
    facts = ModelFacts(vision=False, window_source="from the server")
    model = Model(id=choice.name, provider="local", api=api, context_window=window, facts=facts)
    server = Server(engine, choice.path, model, _folder() / "servers")
    await server.join(ctx.ui)
    return server


def _folder() -> Path:
    return user_folder() / "local"


def _gguf_size(path: Path) -> int:
    if not os.path.isfile(path):
        raise UsageError(
            f"There is no file {path}. A local model is a GGUF file, "
            "or a Hugging Face repository written OWNER/REPO:QUANTISATION."
        )
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise UsageError(f"{path} is not a GGUF file, the only format that llama.cpp runs.")
    return path.stat().st_size


def _short(path: Path) -> str:
    """Shorten a path with `~`, to a name that still finds the file from any folder."""
    home = Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
