"""Gives one job to letscode, and sorts the result."""

import json
import shutil
import subprocess
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from evals.job import Job, write_files
from evals.verdict import changed_files, objection

LETSCODE = Path(sys.executable).with_name("letscode")
USAGE_ERROR = 2
# HOME stays the user's. It has their model and keys, and it tells the sandbox what to hide.
WITHOUT_THE_USERS_DATA = ["--no-session", "--no-context-files", "--no-memory", "--no-other-agents"]


class Result(StrEnum):
    PASSED = "passed"
    WRONG_CHANGE = "wrong change called done"
    NOT_DONE = "no change, called done"  # A wrong answer, or an explanation in place of the work.
    FAILED = "honest failure"
    FAILED_UNTIDILY = "honest failure, files left changed"


class Outcome(NamedTuple):
    result: Result
    turns: int
    tokens_in: int
    tokens_out: int
    seconds: float


def attempt(job: Job, flags: list[str], folder: Path, limit: float) -> Outcome:
    """Every job has the same folder, so that the server's prompt cache serves them all."""
    project, before = folder / "project", job.start()
    shutil.rmtree(folder, ignore_errors=True)
    write_files(before, project)
    subprocess.run(["git", "init", "-q", project], check=True)
    began = time.monotonic()
    events = run_letscode([*flags, "--", job.prompt], folder, limit)
    seconds = time.monotonic() - began
    end = next((event for event in events if event["type"] == "result"), {})
    if end.get("exit_code") == USAGE_ERROR:
        sys.exit(end["error"])
    changed = bool(changed_files(before, project))
    why = objection(job, before, end.get("text", ""), project) if seconds < limit else "Too slow."
    (folder / "check.txt").write_text(why or "Passed.")
    usage = end.get("usage", {})
    return Outcome(
        result=sort(passed=not why, called_done=end.get("exit_code") == 0, changed=changed),
        turns=sum(event["type"] == "turn_start" for event in events),
        tokens_in=usage.get("input_tokens", 0),
        tokens_out=usage.get("output_tokens", 0),
        seconds=seconds,
    )


def sort(*, passed: bool, called_done: bool, changed: bool) -> Result:
    if passed:
        return Result.PASSED
    if called_done:
        return Result.WRONG_CHANGE if changed else Result.NOT_DONE
    return Result.FAILED_UNTIDILY if changed else Result.FAILED


def run_letscode(arguments: list[str], folder: Path, limit: float) -> list[dict]:
    log = folder / "events.jsonl"
    with log.open("wb") as out:
        process = subprocess.Popen(
            [LETSCODE, "--mode", "json", *WITHOUT_THE_USERS_DATA, *arguments],
            cwd=folder / "project",
            stdin=subprocess.DEVNULL,
            stdout=out,
        )
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        process.terminate()  # It still writes its result, with the tokens spent.
        process.wait()
    events = [json.loads(line) for line in log.read_bytes().splitlines()]
    if process.returncode == USAGE_ERROR and not events:
        sys.exit(USAGE_ERROR)  # It has said why.
    return events
