"""What an agent adds to an instant model. Each function gives named figures for one program."""

import itertools
import json
import statistics
import time

from benchmarks.world import World, cpu_ms, watch
from letscode.testing import call
from tests.support import ROOT, put

CHAPTER = """\
## Part {0}

The **reader** in `part{0}.py` takes one record at a time.

- open it
- close it

```python
def part_{0}(n):
    return n * {0}
```

"""


def start(program):
    with World(program) as world:
        world.run()  # Fills whatever caches there are.
        run, body = world.run(), world.server.bodies[-1]
    return {
        "Launch to first request, ms": run.arrivals[0],
        "Peak memory, MB": run.megabytes,
        "Prompt and tools, tokens": len(json.dumps([body["tools"], body["messages"]])) / 4,
    }


def bare(program):
    with World(program) as world:
        packages = [path.name for path in ROOT.glob("plugins/letscode-*")]
        put(world.home / ".letscode/config.toml", f"[plugins]\ndisable = {packages}\n")
        world.run()
        return {"Launch with no plugin package, ms": world.run().arrivals[0]}


def keys(program):
    """Time a launch until keys are taken. The best of five counts, as load only adds time."""
    launches, taken = [], []
    with World(program) as world:
        for _ in range(5):
            launches.append(world.run().arrivals[0])
            began, child = time.monotonic(), world.terminal()
            child.send(b"qzx")
            watch(child, b"qzx")
            taken.append((time.monotonic() - began) * 1000)
            child.close(force=True)
    return {
        "Launch to keys taken, ms": min(taken),
        "Keys taken, as a multiple of the launch": min(taken) / min(launches),
    }


def turns(program):
    with World(program) as world:
        script = []
        for n in range(75):
            put(world.project / f"m{n}.py", f"number = {n}\n" * 40)
            script += [call("read", path=f"m{n}.py"), call("bash", command=f"echo {n}")]
        gaps = [b - a for a, b in itertools.pairwise(world.run(*script).arrivals)]
    return {
        "Added per read turn, ms": statistics.median(gaps[0::2]),
        "Added per bash turn, ms": statistics.median(gaps[1::2]),
    }


def render(program):
    figures = {}
    for kilobytes in (10, 100):
        with World(program, delay=0.001) as world:
            chapters = map(CHAPTER.format, range(kilobytes * 1000 // len(CHAPTER)))
            world.server.model.add("".join(chapters) + "FINIS\n")
            child = world.terminal()
            watch(child, seconds=4)
            child.send(b"explain")
            watch(child, seconds=0.3)
            before = cpu_ms(child.pid)
            child.send(b"\r")
            watch(child, b"FINIS")
            watch(child, seconds=0.5)
            figures[f"CPU to draw {kilobytes} kB, ms"] = cpu_ms(child.pid) - before
    return figures
