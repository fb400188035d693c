"""From the name of a model to a server that is ready to start."""

import os
import re
from pathlib import Path

from letscode import Context, Model, UsageError, user_folder
from letscode_local import machine
from letscode_local.install import llama_server
from letscode_local.repository import Repository
from letscode_local.server import Server

DEFAULT_WINDOW = 32_768
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w./-]*))?", re.ASCII)
_HUB_ADDRESS = re.compile(r"^(?:https://)?(?:hf|huggingface)\.co/")


async def prepare(wanted: str, ctx: Context) -> Server:
    """Fetch whatever is missing. A wrong name is found out before anything is downloaded."""
    folder = user_folder() / "local"
    memory = machine.memory()
    if wanted == "default":
        wanted = machine.default_model(memory)
    path = Path(os.path.abspath(ctx.cwd / os.path.expanduser(wanted)))
    named = _REPOSITORY.fullmatch(_HUB_ADDRESS.sub("", wanted))
    if named and not os.path.isfile(path) and not named[1].lower().endswith(".gguf"):
        name, repository = named[0], Repository(named[1], folder / "models")
        files = await repository.find(named[2])
        machine.require_room(name, sum(file.size for file in files), memory)
        program = await llama_server(folder, ctx)
        path = await repository.fetch(files, ctx)
    else:
        name = _short(path)
        machine.require_room(name, _gguf_size(path), memory)
        program = await llama_server(folder, ctx)
    model = Model(
        id=name,
        provider="local",
        context_window=ctx.settings.context_window or DEFAULT_WINDOW,
    )
    return Server(program, path, model, folder / "servers", memory)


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
    """A name that finds the file from any folder."""
    home = Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
