"""A checkpoint against `git status` in a tree of 50,000 files."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

import letscode
from letscode.testing import RecordingUI, ScriptedModel, call


def make_project(project: Path) -> None:
    for folder in range(1_000):
        (package := project / f"package{folder // 50}/module{folder}").mkdir(parents=True)
        for file in range(50):
            (package / f"file{file}.py").write_text(f"x = {folder}, {file}\n" * 20)
    git = "git -c core.bigFileThreshold=1 -c gc.auto=0 -c user.name=n -c user.email=e@example.com"
    script = f"git init -q && {git} add -A && {git} commit -qm start"
    subprocess.run(script, shell=True, cwd=project, check=True)


async def measure(project: Path) -> list[list[float]]:
    times: list[float] = []

    def change() -> None:
        """Change one file and add another."""
        times.append(time.perf_counter())
        for name in ("file0.py", f"new{times[-1]}.py"):
            (project / "package0/module0" / name).write_text(f"x = {times[-1]}\n")

    model, rounds = ScriptedModel(), []
    options = {"ui": RecordingUI(), "plugins": [model], "installed": False, "yolo": True}
    async with letscode.create_agent(project, **options) as agent:
        agent.tools.add(change)
        for _ in range(12):
            model.add(call("change"))
            times[:] = [time.perf_counter()]
            result = await agent.prompt("work")
            times.append(time.perf_counter())
            subprocess.run(["git", "status"], cwd=project, capture_output=True, check=True)
            times.append(time.perf_counter())
            assert result.messages[-1].payload["file_count"] == 2
            rounds.append([(times[n + 1] - times[n]) * 1000 for n in range(3)])
    return rounds


def report(row):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        make_project(Path(home, "project"))
        first, *later = asyncio.run(measure(Path(home, "project")))
    before, after, status = map(statistics.median, zip(*later, strict=True))
    row("In a tree of 50,000 committed files", "Time, ms", "Ratio to `git status`")
    row(*["---"] * 3)
    row("`git status`", status, "")
    row("The first checkpoint, which uses git's own objects", first[0], "")
    row("Before a run, with nothing changed", before, before / status)
    row("After a run that changed two files, with the receipt", after, after / status)
