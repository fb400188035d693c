"""Judges what a run left in its project."""

import json
import os
import subprocess
import sys
from pathlib import Path

from evals.job import Files, Job

CHECKING = Path(__file__).with_name("checking.py")
NOT_THE_WORK = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}


def changed_files(before: Files, project: Path) -> list[str]:
    paths = (path.relative_to(project) for path in project.rglob("*") if path.is_file())
    now = {
        path.as_posix(): (project / path).read_bytes()
        for path in paths
        if NOT_THE_WORK.isdisjoint(path.parts)
    }
    then = {path: text.encode() for path, text in before.items()}
    return sorted(path for path in now | then if now.get(path) != then.get(path))


def objection(job: Job, before: Files, answer: str, project: Path) -> str:
    """Say why the job is not done, or give an empty string if it is."""
    if strays := [path for path in changed_files(before, project) if not job.allows(path, before)]:
        return f"It changed {', '.join(strays)}."
    try:
        done = run_in(project, job.check, seconds=60, answer=answer, before=before)
    except subprocess.TimeoutExpired:
        return "The check did not end."
    return (done.stderr or "The check failed.") if done.returncode else ""


def run_in(
    project: Path, code: str, *, seconds: float, answer: str = "", before: Files | None = None
) -> subprocess.CompletedProcess[str]:
    """Run code with the names in checking.py, and with none of the user's variables."""
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        # Without site-packages, an installed library cannot stand in for the project's copy.
        [sys.executable, "-S", CHECKING],
        cwd=project,
        env={"PATH": search, "HOME": str(project), "PYTHONDONTWRITEBYTECODE": "1"},
        input=json.dumps([code, answer, before]),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=seconds,
    )
