"""How much notes delay a request, against the time to stat them: `python benchmark.py [NOTES]`."""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import letscode
from letscode.testing import ScriptedModel, call

ROUNDS = 15
WORDS = [f"word{rank}" for rank in range(1, 5_001)]
ZIPF = [1 / (rank + 20) for rank in range(len(WORDS))]


def sentence(length):
    return " ".join(random.choices(WORDS, ZIPF, k=length))


def time_to_stat(folder):
    began = time.process_time()
    for name in os.listdir(folder):
        os.stat(os.path.join(folder, name))
    return time.process_time() - began


async def delays(plugins):
    """The processor time before each of a new agent's requests."""
    marks = []

    def marking(reply):
        return lambda request: marks.append(time.process_time()) or reply

    model = ScriptedModel(marking("one"), marking(call("read", path="none")), marking("two"))
    began = time.process_time()
    agent = letscode.create_agent(plugins=[model, *plugins], installed=False, no_session=True)
    async with agent:
        await agent.prompt(sentence(8))
        await agent.prompt(sentence(8))
    return {
        "a new agent's first request": marks[0] - began,
        "a later prompt, with recall": marks[1] - marks[0],
        "a request after a tool call": marks[2] - marks[1],
    }


async def main(home, count):
    folder = home / ".letscode/memory"
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"note-{number}.md").write_text(f"---\ntype: project\n---\n{sentence(20)}\n")
    await asyncio.sleep(0.1)
    cold = max((await delays(["memory"])).values())
    (folder / "note-0.md").write_text(sentence(20))
    await asyncio.sleep(0.1)
    edited = max((await delays(["memory"])).values())
    added = defaultdict(list)
    for _ in range(ROUNDS):
        added["stat"].append(time_to_stat(folder))
        without = await delays([])
        for name, seconds in (await delays(["memory"])).items():
            added[name].append(seconds - without[name])
    stat = statistics.median(added["stat"])
    added |= {"once, after an edit by hand": [edited], "once, to build the caches": [cold]}
    for name, samples in added.items():
        seconds = statistics.median(samples)
        print(f"{name:30} {seconds * 1000:7.1f} ms {seconds / stat:6.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        os.chdir(scratch)
        random.seed(0)
        asyncio.run(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000))
