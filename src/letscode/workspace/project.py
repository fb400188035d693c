"""Where a project begins."""

import os
from pathlib import Path


def project_root(cwd: Path) -> Path:
    """The nearest folder that holds `.git`, or else `cwd`."""
    cwd = Path(os.path.realpath(cwd))
    return next((f for f in (cwd, *cwd.parents) if os.path.exists(f / ".git")), cwd)
