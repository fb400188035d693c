"""Where a sandboxed command may write."""

import contextlib
import os
import re
import sys
from pathlib import Path

from letscode import git_folders, main_checkout
from letscode.util.files import as_prefixes, holds_home
from letscode.workspace.git import read_git_file
from letscode.workspace.sandbox.guarded_places import guarded_places
from letscode.workspace.sandbox.variables import pnpm_store

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_MOVED_BY = (
    "TMPDIR",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "GOCACHE",
    "GOMODCACHE",
)
_GRADLE_STATE = (
    "caches",
    "wrapper",
    "daemon",
    "native",
    "notifications",
    "workers",
    "jdks",
    ".tmp",
)
# By program, its folders in the user's cache folder. pip and uv are often only in a project.
_IN_THE_CACHE = {
    "": ("pip", "uv"),
    "poetry": ("pypoetry",),
    "node": ("node", "node-gyp"),
    "yarn": ("yarn", "Yarn") if sys.platform == "darwin" else ("yarn",),
    "go": ("go-build",),
    "swift": ("org.swift.swiftpm", "clang"),
    **{name: (name,) for name in ("pnpm", "pdm", "hatch", "pipenv", "virtualenv", "pre-commit")},
    **{name: (name,) for name in ("deno", "composer", "gem", "zig", "bazel", "ccache", "sccache")},
}
_OFTEN_OFF_PATH = r"\b(?:pnpm|yarn|bun|poetry|pdm|hatch|pipenv|virtualenv|pre-commit)\b"
_CONDA_LIST = ".conda/environments.txt"
_CARGO_STATE = (".package-cache", ".package-cache-mutate", ".global-cache")


def writable_places(root: Path, extra: list[str]) -> tuple[Path, ...]:
    moved = (_real(Path(v)) for name in _MOVED_BY if os.path.isabs(v := os.environ.get(name, "")))
    places = [
        root,
        *git_folder(root),
        *map(Path, _TEMPORARY),
        *(folder for folder in moved if not holds_home(folder)),
        *(folder for folders in _caches().values() for folder in folders),
        *(_cargo_home() / name for name in _CARGO_STATE),
        *(root / os.path.expandvars(os.path.expanduser(name)) for name in extra if name.strip()),
    ]
    if sys.platform == "darwin" and os.environ.get("TMPDIR", "").startswith("/var/folders/"):
        places.append(Path(os.environ["TMPDIR"]).parent / "C")  # The compilers' cache.
    return tuple(dict.fromkeys(map(_real, places)))


def make_caches(root: Path) -> None:
    """Create the caches of installed tools: inside the sandbox, their parents are read-only."""
    from shutil import which

    for program, folders in _caches().items():
        missing = [folder for folder in folders if not os.path.exists(folder)]
        wrapper = root / f"{program}w"  # gradlew and mvnw
        if missing and (not program or which(program) or os.path.isfile(wrapper)):
            _make(missing)


def make_caches_named_in(command: str) -> None:
    """Create the caches of tools that run from a project's environment, or through `npx`."""
    for program in set(re.findall(_OFTEN_OFF_PATH, command)):
        _make(_caches()[program])


def _make(places: list[Path]) -> None:
    for place in places:
        with contextlib.suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            make = place.touch if place.match(_CONDA_LIST) else place.mkdir
            make()


def settings_places(roots: tuple[Path, ...], writable: tuple[Path, ...]) -> tuple[Path, ...]:
    """List the settings that stay closed, unless the project or a writable place lies in them."""
    places = guarded_places(roots)
    names = dict.fromkeys([*places, *map(_real, places)])
    opened = as_prefixes(writable)
    return tuple(name for name in names if not any(o.startswith(f"{name}/") for o in opened))


def _caches() -> dict[str, list[Path]]:
    """List the caches by program. None of them is on PATH or holds settings."""
    home, cargo = Path.home(), _cargo_home()
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or home / ".gradle")
    places = {
        "npm": [home / ".npm"],
        "pnpm": [pnpm_store()],
        "yarn": [home / ".yarn/berry"],
        "bun": [home / ".bun/install/cache"],
        "cargo": [cargo / "registry", cargo / "git"],
        "go": [home / "go/pkg"],
        "mvn": [home / ".m2/repository", home / ".m2/wrapper"],
        "gradle": [gradle / name for name in _GRADLE_STATE],
        "micromamba": [home / ".mamba/pkgs", home / _CONDA_LIST],
        "conda": [home / ".conda/pkgs", home / _CONDA_LIST],
        "xcodebuild": [home / "Library/Developer/Xcode/DerivedData"] * (sys.platform == "darwin"),
    }
    shared = [Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")]
    if sys.platform == "darwin":
        shared.append(home / "Library/Caches")
    for program, names in _IN_THE_CACHE.items():
        places.setdefault(program, []).extend(folder / name for folder in shared for name in names)
    return places


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def git_folder(root: Path) -> list[Path]:
    """Find where git keeps a worktree or a submodule.

    Commands can rewrite the `.git` file, so it is believed only if its target points back.
    """
    folder = git_folders(root)[0]
    if main_checkout(root) != root:
        return [folder.parents[1]]
    with contextlib.suppress(OSError, ValueError):
        found = re.search(r"^\s*worktree = (.*\S)", read_git_file(folder / "config"), re.MULTILINE)
        return [folder] if found and _real(folder / found[1]) == root else []
    return []


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
