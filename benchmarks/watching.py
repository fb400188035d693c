"""Commands in the default sandbox, against the same commands with none."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import letscode
from letscode.testing import RecordingUI, ScriptedModel

# By name: the command, and how often it is run.
WORK = {
    "A short command": ("true", 200),
    "An install: a virtual environment with pip": (f"{sys.executable} -m venv --clear env", 3),
}


async def measure(project: Path) -> dict[str, list[float]]:
    plugins = [ScriptedModel()]
    agent = letscode.create_agent(project, ui=RecordingUI(), plugins=plugins, installed=False)
    figures = {}
    async with agent:
        assert agent.env.watches(), "commands cannot be watched here"
        for name, (command, runs) in WORK.items():
            times: dict[bool, list[float]] = {False: [], True: []}
            for confined in [False, True] * runs:
                start = time.perf_counter()
                result = await agent.env.run(command, confined=confined)
                times[confined].append((time.perf_counter() - start) * 1000)
                assert result.exit_code == 0, result.output
            figures[name] = [statistics.median(each) for each in times.values()]
    return figures


def report(row) -> None:
    # The home is outside the temporary folder, as a user's is, and has a key to keep closed.
    with tempfile.TemporaryDirectory(dir=Path.home()) as home:
        for folder in ("project", ".ssh"):
            Path(home, folder).mkdir()
        Path(home, ".ssh/id_ed25519").touch()
        with mock.patch.dict(os.environ, HOME=home):
            figures = asyncio.run(measure(Path(home, "project")))
    row("Work", "No sandbox, ms", "Watched, ms", "Added, ms", "Ratio")
    row(*["---"] * 5)
    for name, (alone, watched) in figures.items():
        row(name, alone, watched, watched - alone, watched / alone)
