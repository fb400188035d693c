"""The files in the temporary folder that hold the whole output of commands."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

_PREFIX, _SUFFIX = "letscode-", ".log"
_KEPT_SECONDS = 7 * 24 * 3600


def new_log() -> Path:
    descriptor, name = tempfile.mkstemp(prefix=_PREFIX, suffix=_SUFFIX)
    os.close(descriptor)
    return Path(name)


def remove_old_logs() -> None:
    """Remove the week-old logs that `new_log` named. A person's `letscode-notes.log` stays."""
    with contextlib.suppress(OSError):
        for log in Path(tempfile.gettempdir()).glob(_PREFIX + "[a-z0-9_]" * 8 + _SUFFIX):
            with contextlib.suppress(OSError):
                status = log.lstat()
                if status.st_uid == os.getuid() and time.time() - status.st_mtime > _KEPT_SECONDS:
                    log.unlink()
