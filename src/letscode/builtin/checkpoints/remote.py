"""Reading and restoring files in an environment that is not this machine's disk."""

import os
import shlex
import stat
from pathlib import Path

from letscode import ExecutionEnv, LetscodeError
from letscode.builtin.checkpoints.changes import Change, Changes, State
from letscode.builtin.checkpoints.disk import reason
from letscode.builtin.checkpoints.store import Store

# An environment keeps a file's mode by itself, and does not tell it.
_FILE, _FOLDER = stat.S_IFREG | 0o644, stat.S_IFDIR | 0o755


async def state_in(env: ExecutionEnv, path: bytes, store: Store) -> State | None:
    """What is at `path` now, with a copy of it in the store."""
    place = Path(os.fsdecode(path))
    info = await env.stat(place)
    if info is None or info.kind == "folder":
        return State(_FOLDER) if info else None
    if info.kind != "file" or info.size > store.limits.max_file_bytes:
        return State(_FILE, mark=f"{info.size}:{info.mtime_ns}")
    content = await env.read_bytes(place)
    with store.locked():
        return State(_FILE, store.keep(store.put(content)))


async def apply_in(env: ExecutionEnv, steps: Changes, store: Store) -> dict[bytes, str]:
    """Returns why, for each path where it failed."""
    failures = {}
    for path in sorted(steps, reverse=True):
        try:
            await _apply(env, Path(os.fsdecode(path)), steps[path], store)
        except (OSError, LetscodeError) as error:
            failures[path] = reason(error)
    return failures


async def _apply(env: ExecutionEnv, path: Path, step: Change, store: Store) -> None:
    if step.after and step.after.oid:
        await env.write_bytes(path, store.read(step.after.oid))
    elif step.after is None:
        # An environment has no other way to remove things. A folder goes only if it is empty.
        program = "rm -f" if step.of_file else "rmdir"
        result = await env.run(f"{program} -- {shlex.quote(str(path))}", timeout=60, confined=False)
        if result.exit_code != 0 and step.of_file:
            raise LetscodeError(result.output.strip() or "it could not be removed")
