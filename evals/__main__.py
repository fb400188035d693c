"""`make eval MODEL=NAME`: give the project's jobs to a real model. Prints Markdown tables.

Without --set or --seed, it runs every set. Flags that are not listed here go to letscode,
as in `make eval MODEL=NAME ARGS=--no-guided`.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from evals import seeded, tuned_easy, tuned_hard, unseen
from evals.attempt import Outcome, Result, attempt
from evals.job import BrokenJob, Job

SETS = {
    "tuned-easy": tuned_easy.JOBS,
    "tuned-hard": tuned_hard.JOBS,
    "unseen": unseen.JOBS,
}
COSTS = ["Turns", "Tokens in", "Tokens out", "Seconds"]


def row(*cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|", flush=True)


def run_set(
    name: str, jobs: list[Job], args: argparse.Namespace, flags: list[str]
) -> list[Outcome]:
    heading(name, "Job", "Result", *COSTS)
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="letscode-eval-") as scratch:
        folder = Path(scratch, "job")
        for job in jobs:
            outcomes.append(attempt(job, flags, folder, args.seconds))
            row(job.name, *outcomes[-1])
            if args.keep:
                shutil.rmtree(kept := args.keep / name / job.name, ignore_errors=True)
                shutil.copytree(folder, kept, symlinks=True)
    return outcomes


def summarise(sets: dict[str, list[Outcome]]) -> None:
    """There is no total over the sets: a score on tuned jobs says little about any others."""
    failures = ["Honest failures", "Of those, left files changed"]
    called_done = ["Wrong changes called done", "No change, called done"]
    heading("Summary", "Set", "Passed", *called_done, *failures, *COSTS)
    for name, outcomes in sets.items():
        results, *costs = zip(*outcomes, strict=True)
        count = Counter(results)
        row(
            name,
            f"{count[Result.PASSED]} of {len(outcomes)}",
            count[Result.WRONG_CHANGE],
            count[Result.NOT_DONE],
            count[Result.FAILED] + count[Result.FAILED_UNTIDILY],
            count[Result.FAILED_UNTIDILY],
            *map(sum, costs),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--set", action="append", choices=SETS, help="run this set; may be repeated"
    )
    parser.add_argument("--seed", type=int, help="make fresh jobs from this number, and run them")
    parser.add_argument("--only", default="", help="a pattern for the names of the jobs")
    parser.add_argument("--seconds", type=float, default=300, help="the most that a job may take")
    parser.add_argument("--keep", type=Path, help="copy each job's files, events and verdict here")
    args, flags = parser.parse_known_args()
    every = {name: SETS[name] for name in args.set or []}
    if args.seed is not None:
        every[f"seed-{args.seed}"] = seeded.make_jobs(args.seed)
    every = every or SETS
    chosen = {
        name: matching
        for name, jobs in every.items()
        if (matching := [job for job in jobs if re.search(args.only, job.name)])
    }
    if not chosen:
        names = (job.name for jobs in every.values() for job in jobs)
        parser.error(f"No job matches. They are: {', '.join(names)}")
    for jobs in chosen.values():
        for job in jobs:
            job.start()  # A broken job is found now, and not an hour into the run.
    summarise({name: run_set(name, jobs, args, flags) for name, jobs in chosen.items()})


try:
    main()
except BrokenJob as error:
    sys.exit(str(error))
