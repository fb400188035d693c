"""`make bench ARGS="--pi PATH --published PATH"`. Prints Markdown tables. Linux only."""

import argparse
import os
import statistics
from collections import defaultdict

from benchmarks import (
    checkpoint_cost,
    growth,
    long_session,
    memory_cost,
    memory_recall,
    side_by_side,
    watching,
)
from benchmarks.world import Program, World
from tests.support import LETSCODE

WORK = (
    "start",
    "bare",
    "keys",
    "turns",
    "render",
    "session",
    "growth",
    "checkpoints",
    "memory",
    "watching",
)


def row(*cells):
    shown = [f"{c:,.0f}" if isinstance(c, float) and c >= 100 else c for c in cells]
    print(
        "|", " | ".join(f"{c:.3g}" if isinstance(c, float) else c for c in shown), "|", flush=True
    )


def compare(programs, works, runs):
    samples = defaultdict(lambda: defaultdict(list))
    # In turn, so that a change in the machine's load hits all alike.
    for run in range(runs):
        for work in (work for work in works if work != "render" or run == 0):
            for program in programs[:1] if work in ("bare", "keys") else programs:
                for name, value in getattr(side_by_side, work)(program).items():
                    samples[name][program].append(value)
    row("Work", *(program.label for program in programs), "Ratio to the best peer")
    row(*["---"] * (len(programs) + 2))
    for name, values in samples.items():
        ours, *peers = (statistics.median(values[p]) if p in values else "" for p in programs)
        row(name, ours, *peers, ours / min(peers) if peers and all(peers) else "")


def grow(program, runs):
    row("Input", "Size", "First run, ms", "Later runs, ms", "First request, ms", "Peak, MB")
    row(*["---"] * 6)
    for fill, size in growth.SIZES.items():
        for count in (size, size * 10):
            with World(program) as world:
                run = fill(world, count)
                first, later = run(), [run() for _ in range(runs)]
            figures = zip(*((r.total, r.arrivals[0], r.megabytes) for r in later), strict=True)
            row(fill.__doc__, f"{count:,}", first.total, *map(statistics.median, figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pi", help="the pi program")
    parser.add_argument("--published", help="the other program that is published as letscode")
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    paths = {"letscode": LETSCODE, "pi": args.pi, "published": args.published}
    programs = [Program(label, os.path.abspath(path)) for label, path in paths.items() if path]
    if works := [work for work in args.only if hasattr(side_by_side, work)]:
        compare(programs, works, args.runs)
    if "session" in args.only:
        print()
        long_session.report(row, programs[0])
    if "growth" in args.only:
        print()
        grow(programs[0], args.runs)
    if "checkpoints" in args.only:
        print()
        checkpoint_cost.report(row)
    if "watching" in args.only:
        print()
        watching.report(row)
    if "memory" in args.only:
        print()
        memory_cost.report(row)
        print()
        memory_cost.report_searches(row)
        print()
        memory_recall.report(row)


main()
