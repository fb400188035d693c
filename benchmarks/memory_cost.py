"""What 10,000 notes add to a request, and how long a search of 10,000 sessions takes."""

import asyncio
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest import mock

import letscode
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put

NOTES, SESSIONS, ROUNDS = 10_000, 10_000, 15
STAT = "Listing and stat-ing them"
WORDS = [f"word{rank}" for rank in range(1, 5_001)]
ZIPF = [1 / (rank + 20) for rank in range(len(WORDS))]


def sentence(length):
    return " ".join(random.choices(WORDS, ZIPF, k=length))


def time_to_stat(folder):
    began = time.process_time()
    for name in os.listdir(folder):
        os.stat(os.path.join(folder, name))
    return time.process_time() - began


async def delays(plugins, edited):
    """Measure the processor time that leads up to each request of a new agent."""
    times, began = {}, 0.0

    def timed(name, reply="done"):
        def answer(_):
            nonlocal began
            times[name], began = time.process_time() - began, time.process_time()
            return reply

        return answer

    async def prompt(*replies):
        nonlocal began
        began = time.process_time()
        model.add(*replies)
        await agent.prompt(sentence(8))

    model = ScriptedModel()
    options = {"plugins": [model, *plugins], "installed": False, "no_session": True}
    async with letscode.create_agent(Path.home(), **options) as agent:
        await prompt(timed("A new agent's first, with recall"))
        later = timed("A later prompt, with recall", call("read", path="none"))
        await prompt(later, timed("After a tool call"))
        if edited:
            edited.write_text(sentence(20))
            await asyncio.sleep(0.1)
        await prompt(timed("After an edit by hand, with recall"))
    return times


async def measure(folder):
    folder.mkdir(parents=True)
    for number in range(NOTES):
        (folder / f"note-{number}.md").write_text(f"---\ntype: project\n---\n{sentence(20)}\n")
    await asyncio.sleep(0.1)
    cold = max((await delays(["memory"], None)).values())
    added = defaultdict(list)
    for number in range(ROUNDS):
        added[STAT].append(time_to_stat(folder))
        without = await delays([], None)
        for name, seconds in (await delays(["memory"], folder / f"note-{number}.md")).items():
            added[name].append(seconds - without[name])
    return added | {"Once, to build the catalog": [cold]}


async def searches(project):
    """Measure the processor time of the first search, which indexes, and of later ones."""
    for number in range(SESSIONS):
        lines = []
        for _ in range(3):
            asked = letscode.UserMessage([letscode.Text(sentence(12))])
            answer = letscode.AssistantMessage([letscode.Text(sentence(40))])
            lines += [letscode.to_json({"_v": 2, "msg": m}).decode() for m in (asked, answer)]
        put(letscode.session_folder(project) / f"{number}.jsonl", "\n".join(lines))
    times = []
    options = {"plugins": ["memory"], "installed": False, "no_session": True, "ui": RecordingUI()}
    async with letscode.create_agent(project, **options) as agent:
        for _ in range(6):
            began = time.process_time()
            await agent.submit(f"/memory search {sentence(4)}")
            times.append(time.process_time() - began)
            assert "Past conversations" in agent.ui.shown[-1]
    return times[0], statistics.median(times[1:])


def report_searches(row):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        first, later = asyncio.run(searches(Path(home)))
    row(f"A search of {SESSIONS:,} sessions of six messages", "Processor time, ms")
    row("---", "---")
    row("Once, to build the index", first * 1000)
    row("Later", later * 1000)


def report(row):
    random.seed(0)
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        put(Path(home, ".letscode/config.toml"), "[memory]\nsemantic = false\n")
        added = asyncio.run(measure(Path(home, ".letscode/memory")))
    row(f"A request, with {NOTES:,} notes", "Processor time added, ms", "Ratio to the stat")
    row(*["---"] * 3)
    for name, samples in added.items():
        seconds = statistics.median(samples)
        row(name, seconds * 1000, seconds / statistics.median(added[STAT]))
