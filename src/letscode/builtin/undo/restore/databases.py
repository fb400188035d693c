"""SQLite keeps recent rows in a log beside the file. Restoring only one of them loses rows."""

import errno
import fcntl
import os
from collections.abc import Collection

from letscode.builtin.undo.restore.plan import Doubt, Plan

_LOGS = (b"-wal", b"-shm", b"-journal")


def database_of(path: bytes) -> bytes:
    return path.rpartition(b"-")[0] if path.endswith(_LOGS) else path


def keep_databases_whole(plan: Plan, recorded: Collection[bytes]) -> None:
    """Let a database and its logs be changed together or not at all."""
    steps = plan.due | plan.asked
    for database in {database_of(path) for path, step in steps.items() if step.of_file}:
        logs = [database + ending for ending in _LOGS]
        parts = [path for path in (database, *logs) if path in steps]
        present = [log for log in logs if _looks_like_a_log(log)]
        doubted = {path for path in (database, *logs) if path in plan.doubts}
        if present and _is_in_use(database):
            for path in parts:
                plan.forbid(path, Doubt.IN_USE)
        elif any(log not in recorded for log in present) or doubted - plan.asked.keys():
            for path in parts:
                plan.forbid(path, Doubt.DATABASE)
        elif doubted and len(parts) > 1:
            for path in parts:
                plan.hold(path, Doubt.DATABASE)


def _looks_like_a_log(path: bytes) -> bool:
    """Say whether it is empty or binary, as SQLite's logs are and a script `backup-wal` is not."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(512)
    except OSError:
        return True
    return not start or b"\0" in start


def _is_in_use(database: bytes) -> bool:
    """Say whether a program holds its lock, and so would go on writing to a replaced log."""
    if not (os.path.isfile(database) and os.access(database, os.R_OK | os.W_OK)):
        return False
    try:
        with open(database, "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EAGAIN)
    return False
