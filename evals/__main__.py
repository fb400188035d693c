"""`make eval MODEL=NAME`: give the project's jobs to a real model. Prints a Markdown table.

Flags that are not listed here go to letscode, as in `make eval MODEL=NAME ARGS=--no-guided`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from evals.jobs import JOBS
from tests.support import LETSCODE

CHECK_HELPERS = """\
import json, os, subprocess, sys
answer, before = json.load(sys.stdin)
def read(path): return open(path).read()
def sh(command): return subprocess.check_output(command, shell=True, text=True, timeout=20)
"""
USAGE_ERROR = 2
WITHOUT_THE_USERS_DATA = ["--no-session", "--no-context-files", "--no-memory"]


class Outcome(NamedTuple):
    passed: int
    turns: int
    tokens_in: int
    tokens_out: int
    seconds: float


def attempt(job, flags, folder, limit):
    """Every job has the same folder, so that the server's prompt cache serves them all."""
    project = folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    for name, text in job.files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    began = time.monotonic()
    events = run_letscode([*flags, "--", job.prompt], project, folder / "events.jsonl", limit)
    seconds = time.monotonic() - began
    result = next((event for event in events if event["type"] == "result"), {})
    if result.get("exit_code") == USAGE_ERROR:
        sys.exit(result["error"])
    usage = result.get("usage", {})
    return Outcome(
        passed=int(seconds < limit and passes(job, result.get("text", ""), project)),
        turns=sum(event["type"] == "turn_start" for event in events),
        tokens_in=usage.get("input_tokens", 0),
        tokens_out=usage.get("output_tokens", 0),
        seconds=seconds,
    )


def run_letscode(arguments, project, log, limit):
    command = [LETSCODE, "--mode", "json", *WITHOUT_THE_USERS_DATA, *arguments]
    with log.open("wb") as out:
        process = subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stdout=out)
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        process.terminate()  # It still writes its result, with the tokens spent.
        process.wait()
    events = [json.loads(line) for line in log.read_bytes().splitlines()]
    if process.returncode == USAGE_ERROR and not events:
        sys.exit(USAGE_ERROR)  # It has said why.
    return events


def passes(job, answer, project):
    command = [sys.executable, "-B", "-c", CHECK_HELPERS + job.check]
    given = json.dumps([answer, job.files]).encode()
    try:
        done = subprocess.run(command, cwd=project, input=given, capture_output=True, timeout=60)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def row(name, passed, outcome):
    print("|", " | ".join([name, passed, *(f"{n:,.0f}" for n in outcome[1:])]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", default="", help="a pattern for the names of the jobs")
    parser.add_argument("--seconds", type=float, default=300, help="the most that a job may take")
    parser.add_argument("--keep", type=Path, help="copy each job's files and events here")
    args, flags = parser.parse_known_args()
    jobs = [job for job in JOBS if re.search(args.only, job.name)]
    if not jobs:
        parser.error(f"No job matches. They are: {', '.join(job.name for job in JOBS)}")
    print("| Job | Passed | Turns | Tokens in | Tokens out | Seconds |", "|---" * 6 + "|", sep="\n")
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="letscode-eval-") as folder:
        for job in jobs:
            outcomes.append(outcome := attempt(job, flags, Path(folder), args.seconds))
            row(job.name, "yes" if outcome.passed else "no", outcome)
            if args.keep:
                shutil.copytree(folder, args.keep / job.name, dirs_exist_ok=True)
    total = Outcome(*map(sum, zip(*outcomes, strict=True)))
    row("All", f"{total.passed} of {len(jobs)}", total)


main()
