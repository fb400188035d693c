"""pytest fixtures. They are found through the `pytest11` entry point."""

import os
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from letscode.agent.create import create_agent
from letscode.core.context import Agent
from letscode.core.ui import UI
from letscode.testing.model import ScriptedModel
from letscode.testing.ui import RecordingUI

try:
    from pytest_asyncio import fixture as async_fixture
except ImportError:  # pytest loads this module in any project that merely has letscode installed.
    async_fixture = pytest.fixture  # type: ignore[assignment]

_OF_OTHER_PROGRAMS = ("XDG_", "OLLAMA_", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR")


@pytest.fixture
def letscode_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Give an empty home folder and no provider variables, and raise plugins' exceptions."""
    home = tmp_path / "home"
    home.mkdir()
    for name in list(os.environ):
        ours = name.startswith("LETSCODE_") and not name.startswith("LETSCODE_LIVE_")
        if ours or name.startswith(_OF_OTHER_PROGRAMS) or name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LETSCODE_STRICT", "1")
    monkeypatch.setenv("LETSCODE_NO_DISCOVERY", "1")
    return home.resolve()


@pytest.fixture
def letscode_project(tmp_path: Path, letscode_home: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Make an empty git repository, which becomes the working directory."""
    project = tmp_path / "project"
    subprocess.run(["git", "init", "-q", str(project)], check=True)
    monkeypatch.chdir(project)
    return project.resolve()


@async_fixture
async def make_agent(letscode_project: Path) -> AsyncIterator[Callable[..., Awaitable[Agent]]]:
    """Give `await make_agent(model, ui=..., plugins=[...], **flags)`, which starts an agent that
    is closed after the test."""
    agents: list[Agent] = []

    async def make(
        scripted: ScriptedModel | None = None,
        /,
        *,
        ui: UI | None = None,
        plugins: Sequence[object] = (),
        cwd: Path = letscode_project,
        **flags: Any,
    ) -> Agent:
        everything = [*plugins, *([scripted] if scripted else [])]
        agents.append(
            create_agent(cwd, ui=ui or RecordingUI(), plugins=everything, installed=False, **flags)
        )
        await agents[-1].start()
        return agents[-1]

    yield make
    for agent in agents:
        await agent.close()
