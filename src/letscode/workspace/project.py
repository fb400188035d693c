"""Where a project begins, and how git is run in it."""

import os
from pathlib import Path


def project_root(cwd: Path) -> Path:
    """The nearest folder that holds `.git`, or else `cwd`."""
    cwd = Path(os.path.realpath(cwd))
    return next((f for f in (cwd, *cwd.parents) if os.path.exists(f / ".git")), cwd)


def git_variables(root: Path) -> dict[str, str]:
    """The environment for a git of our own, which runs outside the sandbox.

    A command could put a `git` on PATH, in an active `.venv/bin` for one: the project is left out.
    """
    wide = Path.home().resolve().is_relative_to(root)
    folders = (Path(os.path.realpath(name)) for name in os.get_exec_path() if os.path.isabs(name))
    path = os.pathsep.join(str(f) for f in folders if wide or not f.is_relative_to(root))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"PATH": path or os.defpath, "GIT_WORK_TREE": str(root)}
