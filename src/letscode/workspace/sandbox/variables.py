"""What lets ordinary tools work in the sandbox without opening their folders to it."""

import asyncio
import contextlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from letscode.core.env import Sandbox

_CACHES = (
    "RUFF_CACHE_DIR",
    "MYPY_CACHE_DIR",
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "COVERAGE_FILE",
    "UV_CACHE_DIR",
    "GOCACHE",
)
_MAY_SIGN = re.compile(r"\bgit\b.*\b(commit|tag|merge|rebase|cherry-pick|revert|am|pull)\b|\bgpg\b")
_SHIMS = Path(__file__).with_name("shims")
_LAUNCH_SECONDS = 10


def sandbox_variables(command: str, scratch: Path, *, read_only: bool) -> dict[str, str]:
    """These send to `scratch` what tools would write in places that stay closed."""
    variables = {
        "CHROME_CONFIG_HOME": str(scratch / "chrome"),
        # The shims are on PATH, so they stay closed. Older pyenvs keep trying for a minute.
        "PYENV_REHASH_TIMEOUT": "1",
    }
    if read_only:
        for name in _CACHES:
            variables[name] = str(scratch / name.lower())
        options = os.environ.get("PYTEST_ADDOPTS", "")
        if "no:cacheprovider" not in command + options:  # Then pytest has no such setting.
            cache = shlex.quote(f"cache_dir={scratch / 'pytest'}")
            variables["PYTEST_ADDOPTS"] = f"{options} -o {cache}"
        variables["TMPDIR"] = str(scratch)  # Here-documents and `sort` need one.
    return variables


async def signing_variables(
    command: str, sandbox: Sandbox, variables: dict[str, str]
) -> dict[str, str]:
    """GnuPG signs without writing to its folder if it takes no locks and its agent is running."""
    if not (sandbox.writable and _MAY_SIGN.search(command)):
        return {}

    def closed(path: str | Path) -> bool:
        real = Path(os.path.realpath(path))
        return os.path.isabs(path) and not any(map(real.is_relative_to, sandbox.writable))

    # The agent runs outside the sandbox, so no command may have had a hand in it or its settings.
    home = Path(variables.get("GNUPGHOME") or Path.home() / ".gnupg")
    folders = os.get_exec_path(variables)
    safe_path = os.pathsep.join(filter(closed, folders))
    gpg, gpgconf = (shutil.which(name, path=safe_path) for name in ("gpg", "gpgconf"))
    has_keys = any(home.glob("private-keys-v1.d/*"))
    if not (has_keys and gpg and gpgconf and closed(gpgconf) and closed(home)):
        return {}
    await asyncio.to_thread(_launch_agents, gpgconf, variables | {"PATH": safe_path})
    return {"LETSCODE_GPG": gpg, "PATH": os.pathsep.join([str(_SHIMS), *folders])}


def _launch_agents(gpgconf: str, variables: dict[str, str]) -> None:
    nothing = subprocess.DEVNULL
    for agent in ("gpg-agent", "keyboxd"):  # The second is new in GnuPG 2.3.
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                [gpgconf, "--launch", agent],
                cwd="/",
                env=variables,
                stdin=nothing,
                stdout=nothing,
                stderr=nothing,
                timeout=_LAUNCH_SECONDS,
            )
