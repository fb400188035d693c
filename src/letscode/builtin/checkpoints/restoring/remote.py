"""Restoring files in an environment that is not this machine's disk."""

import contextlib
import os
from pathlib import Path

from letscode import LetscodeError, Workspace
from letscode.builtin.checkpoints.restoring.disk import reason
from letscode.builtin.checkpoints.storage.changes import Change, Changes
from letscode.builtin.checkpoints.storage.store import Store


async def apply_in(env: Workspace, steps: Changes, store: Store) -> dict[bytes, str]:
    """Returns the reason for each path that failed."""
    failures = {}
    for path in sorted(steps, reverse=True):
        try:
            await _apply(env, Path(os.fsdecode(path)), steps[path], store)
        except (OSError, LetscodeError) as error:
            failures[path] = reason(error)
    return failures


async def _apply(env: Workspace, path: Path, step: Change, store: Store) -> None:
    if step.after and step.after.oid:
        await env.write_bytes(path, store.read(step.after.oid))
    elif step.after is None and step.of_file:
        await env.remove(path)
    elif step.after is None:
        with contextlib.suppress(OSError):  # A folder goes only if it is empty.
            await env.remove(path)
