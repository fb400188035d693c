"""Changing the environment that letscode runs in, with the tool that made it."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from letscode import LetscodeError, __version__

Action = Literal["install", "uninstall"]


def run_installer(action: Action, *targets: str) -> int:
    named = " ".join(targets)
    if named.startswith("-"):
        raise LetscodeError(f"{named!r} is not a package. Give a folder, wheel, URL or name.")
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
        # Another program is published under our name; no plugin may pull it in over this one.
        print(f"letscode=={__version__}", file=constraints, flush=True)
        environment = dict(os.environ)
        for name in ("PIP_CONSTRAINT", "UV_CONSTRAINT"):
            environment[name] = f"{environment.get(name, '')} {constraints.name}".strip()
        failed = subprocess.run([*_command(action), *targets], env=environment).returncode
    if failed:
        raise LetscodeError(f"Could not {action} {named}. The installer gave its reason above.")
    return 0


def _command(action: Action) -> list[str]:
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists() and shutil.which("pipx"):
        # Through pipx, so that it keeps a record. The home that it used may not be today's.
        verb = ["inject", "--force"] if action == "install" else ["uninject", "--leave-deps"]
        return ["env", f"PIPX_HOME={prefix.parent.parent}", "pipx", *verb, prefix.name]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", action, *(["--yes"] if action == "uninstall" else [])]
    if shutil.which("uv"):
        return ["uv", "pip", action, "--python", sys.executable]
    raise LetscodeError(
        f"{prefix} has no pip, and uv is not on PATH. Add pip with: {sys.executable} -m ensurepip"
    )
