import os
import shutil
import sys
from pathlib import Path

import pytest

import letscode_lsp
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import letscode, put


class Work:
    """An agent with the plugin, whose model makes one call at a time."""

    def __init__(self, agent, model):
        self.agent, self.model, self.ui = agent, model, agent.ui

    async def use(self, tool, **arguments):
        self.model.add(call(tool, **arguments))
        run = await self.agent.prompt("go on")
        assert not run.error
        return self.model.result()

    async def edit(self, path, old, new):
        return await self.use("edit", path=path, old_string=old, new_string=new)

    async def symbol(self, action, name="", **arguments):
        return await self.use("symbol", action=action, name=name, **arguments)

    async def command(self, line):
        await self.agent.submit(line)
        return self.ui.shown[-1] if self.ui.shown else ""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH beside the system's, so that no other server is found."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "bash"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), "/usr/bin", "/bin"]))
    return folder


@pytest.fixture
def ty(programs):
    (programs / "ty").symlink_to(Path(sys.executable).with_name("ty"))


@pytest.fixture
def start(make_agent, letscode_home):
    async def started(config="wait = 60", *, trusted=False, window=100_000, answers=(), **flags):
        put(letscode_home / ".letscode/config.toml", f"[lsp]\n{config}\n")
        if trusted:
            letscode("trust")
        model = ScriptedModel(window=window)
        ui = RecordingUI(*answers)
        return Work(await make_agent(model, ui=ui, plugins=[letscode_lsp], **flags), model)

    return started
