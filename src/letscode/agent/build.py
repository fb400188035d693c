"""The way in for Python programs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from letscode.agent.agent import LocalAgent
from letscode.agent.setup import Setup
from letscode.core.context import Agent
from letscode.core.ui import UI


def create_agent(
    cwd: Path | str | None = None,
    *,
    ui: UI | None = None,
    plugins: Sequence[object] = (),
    installed: bool = True,
    **flags: Any,
) -> Agent:
    """Build the agent that the command line would build in `cwd`.

    `flags` are its flags by Python name, such as `model="ollama/qwen3"` or `no_session=True`.
    `plugins` adds modules, objects, classes, file `Path`s or names of installed plugins; with
    `installed=False` no other installed one is loaded. Without a `ui`, every question gets no.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    return LocalAgent(Setup.discover(cwd, given, plugins, installed), ui)
