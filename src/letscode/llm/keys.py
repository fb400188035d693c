"""Keys that a command prints, such as a cloud's short-lived tokens."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

from letscode.core.errors import ProviderError, describe_error
from letscode.core.model import Model
from letscode.util.text import one_line

_SECONDS = 60


async def renew_key(model: Model) -> None:
    """Set the model's key to what its `api_key_command` prints, if it has one."""
    if not (command := model.defaults.key_command):
        return
    try:
        model.api_key = await _printed_by(command)
    except (OSError, ValueError) as error:
        problem = error if isinstance(error, ValueError) else describe_error(error)
        raise ProviderError(
            f"The api_key_command of {model.provider or model.id} gave no key: {problem}. "
            "Run it in a terminal to see what it needs, or correct it in catalog.toml."
        ) from None


async def _printed_by(command: str) -> str:
    child = await asyncio.create_subprocess_shell(
        command,
        cwd=Path.home(),  # Never the project, whose files could stand in for the user's own.
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(_SECONDS):
            printed, complaint = await child.communicate()
    except TimeoutError:
        raise ValueError(f"it did not finish in {_SECONDS} s") from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.wait()
    if child.returncode:
        said = one_line(complaint.decode(errors="replace"), 300).rstrip(".")
        raise ValueError(f"it exited with {child.returncode}" + (f" ({said})" if said else ""))
    words = printed.decode(errors="replace").split()
    if len(words) != 1:
        raise ValueError(f"it printed {len(words)} words, where the key alone was expected")
    return words[0]
