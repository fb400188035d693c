"""What lets ordinary tools work in the sandbox without opening their folders to it."""

import contextlib
import os
import re
import shlex
import sys
from pathlib import Path

_PNPM_CONFIGS = (".npmrc", ".config/pnpm/rc", "Library/Preferences/pnpm/rc")
_CACHES = (
    "RUFF_CACHE_DIR",
    "MYPY_CACHE_DIR",
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "COVERAGE_FILE",
    "UV_CACHE_DIR",
    "GOCACHE",
)


def sandbox_variables(command: str, cwd: Path, scratch: Path, *, read_only: bool) -> dict[str, str]:
    """Give the variables that send to `scratch` what tools would write in closed places."""
    variables = {
        "CHROME_CONFIG_HOME": str(scratch / "chrome"),
        # The shims are on PATH, so they stay closed. Older pyenvs keep trying for a minute.
        "PYENV_REHASH_TIMEOUT": "1",
    }
    if _may_run_pnpm(command, cwd) and not (read_only or _has_chosen_a_pnpm_store()):
        # Or pnpm would try a link in the store's parent, and start a second store in the project.
        variables["npm_config_store_dir"] = variables["pnpm_config_store_dir"] = str(pnpm_store())
    if read_only:
        for name in _CACHES:
            variables[name] = str(scratch / name.lower())
        options = os.environ.get("PYTEST_ADDOPTS", "")
        if "no:cacheprovider" not in command + options:  # Then pytest has no such setting.
            cache = shlex.quote(f"cache_dir={scratch / 'pytest'}")
            variables["PYTEST_ADDOPTS"] = f"{options} -o {cache}"
        variables["TMPDIR"] = str(scratch)  # Here-documents and `sort` need one.
    return variables


def _may_run_pnpm(command: str, cwd: Path) -> bool:
    """Leave out npm's own commands. It warns of the one variable that pnpm 10 reads."""
    if "pnpm" in command:
        return True
    return os.path.exists(cwd / "pnpm-lock.yaml") and not re.search(r"\bnp[mx]\b", command)


def pnpm_store() -> Path:
    """Find pnpm's store where pnpm would look for it."""
    if chosen := os.environ.get("npm_config_store_dir") or os.environ.get("pnpm_config_store_dir"):  # noqa: SIM112
        return Path(chosen)
    if home := os.environ.get("PNPM_HOME"):
        return Path(home, "store")
    usual = Path.home() / ("Library" if sys.platform == "darwin" else ".local/share")
    return Path(os.environ.get("XDG_DATA_HOME") or usual, "pnpm/store")


def _has_chosen_a_pnpm_store() -> bool:
    for name in _PNPM_CONFIGS:
        with contextlib.suppress(OSError):
            if b"store-dir" in (Path.home() / name).read_bytes():
                return True
    return False
