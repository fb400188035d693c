"""A file's permissions, on whichever machine the tools work.

On this one no program is asked, since a command could have put its own `chmod` on PATH.
"""

import contextlib
import re
import shlex
from pathlib import Path

from letscode.core.context import Agent

_SECONDS = 30


async def mode_of(agent: Agent, path: Path) -> int | None:
    """Read a file's permission bits, or give None if they cannot be read."""
    if agent.local:
        return path.stat().st_mode & 0o777 if path.exists() else None
    name = shlex.quote(str(path))
    gnu_or_bsd = f"stat -c %a {name} 2>/dev/null || stat -f %Lp {name}"
    answer = await agent.env.run(gnu_or_bsd, timeout=_SECONDS, confined=False)
    found = re.search(r"(?m)^[0-7]{3,4}$", answer.output)
    return int(found[0], 8) & 0o777 if found else None


async def set_mode(agent: Agent, path: Path, mode: int) -> None:
    """Set a file's permission bits, unless its file system has none, as on a memory stick."""
    if agent.local:
        with contextlib.suppress(OSError):
            path.chmod(mode)
    else:
        command = f"chmod {mode:o} {shlex.quote(str(path))}"
        await agent.env.run(command, timeout=_SECONDS, confined=False)
