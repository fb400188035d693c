"""What a turn costs in a project of 100 files and in one of 100,000, with a model that pauses."""

import asyncio
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

import letscode
from letscode.testing import RecordingUI, ScriptedModel, call

PAUSE_SECONDS, TURNS = 0.15, 12


def make_project(project: Path, files: int) -> None:
    for folder in range(files // 50):
        (package := project / f"package{folder // 50}/module{folder}").mkdir(parents=True)
        for file in range(50):
            (package / f"file{file}.py").write_text(f"x = {folder}, {file}\n" * 20)
    (project / "edited.py").write_text("value = 0\n")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def measure(project: Path) -> tuple[float, float]:
    """Give the median time and CPU, in ms, that a turn adds to its pause."""
    marks: list[tuple[float, float]] = []

    def after_a_pause(reply):
        async def think(request):
            marks.append((time.perf_counter(), cpu_seconds()))
            await asyncio.sleep(PAUSE_SECONDS)
            return reply

        return think

    model = ScriptedModel()
    for number in range(TURNS // 2):
        old, new = f"value = {number}", f"value = {number + 1}"
        model.add(after_a_pause(call("bash", command=f"echo {number} > made{number}")))
        model.add(after_a_pause(call("edit", path="edited.py", old_string=old, new_string=new)))
    model.add(after_a_pause("Done."))
    options = {"ui": RecordingUI(), "plugins": [model], "installed": False}
    async with letscode.create_agent(project, **options) as agent:
        result = await agent.prompt("work")
    assert letscode.FileChanges.latest(result.messages).file_count == TURNS // 2 + 1
    pairs = list(zip(marks[::2], marks[2::2], strict=False))
    waited = statistics.median((end[0] - start[0]) / 2 - PAUSE_SECONDS for start, end in pairs)
    return waited * 1000, statistics.median((end[1] - start[1]) / 2 for start, end in pairs) * 1000


def report(row):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        for files in (100, 100_000):
            make_project(Path(home, str(files)), files)
        os.sync()  # Otherwise an edit would wait for all these files to reach the disk.
        small, large = (asyncio.run(measure(Path(home, name))) for name in ("100", "100000"))
    row("A turn, with its command watched", "100 files", "100,000 files", "Ratio")
    row(*["---"] * 4)
    row("Time beyond the model's pause, ms", small[0], large[0], large[0] / small[0])
    row("CPU, ms", small[1], large[1], large[1] / small[1])
