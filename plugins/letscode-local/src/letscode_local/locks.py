"""File locks. The kernel drops them when their holder dies, however it dies."""

import asyncio
import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from letscode import make_private_folder

POLL_SECONDS = 0.03


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """An open file that holds the lock until it is closed, or None if it is taken."""
    file = path.open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def could_lock(path: Path, *, shared: bool = False) -> bool:
    if file := try_lock(path, shared=shared):
        file.close()
    return file is not None


async def lock(
    path: Path, *, shared: bool = False, on_wait: Callable[[], None] | None = None
) -> BinaryIO:
    """Wait for the lock. Polling keeps the wait cancellable."""
    make_private_folder(path.parent)
    while (file := try_lock(path, shared=shared)) is None:
        if on_wait:
            on_wait()
            on_wait = None
        await asyncio.sleep(POLL_SECONDS)
    return file
