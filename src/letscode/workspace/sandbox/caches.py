"""The places in the home folder that package managers and build tools have to write to."""

import contextlib
import os
import re
import sys
from pathlib import Path

from letscode.workspace.sandbox.variables import pnpm_store

MAC_SUPPORT = "Library/Application Support"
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
# By program, its folders in the user's cache folder. The first row's are always made, since those
# tools are often only in a project's environment, where tox, make or a git hook starts them.
_IN_THE_CACHE = {
    "": ("pip", "uv", "virtualenv", "pre-commit", "prek", "black", "pylint"),
    "poetry": ("pypoetry",),
    "node": ("node", "node-gyp"),
    "yarn": ("yarn", "Yarn") if sys.platform == "darwin" else ("yarn",),
    "go": ("go-build", "golangci-lint", "staticcheck"),
    "swift": ("org.swift.swiftpm", "clang"),
    **{name: (name,) for name in ("pnpm", "pdm", "hatch", "pipenv", "pipx")},
    **{name: (name,) for name in ("deno", "composer", "gem", "zig", "bazel", "ccache", "sccache")},
}
_OFTEN_OFF_PATH = r"\b(?:pnpm|yarn|bun|poetry|pdm|hatch|pipenv)\b"
_CONDA_LIST = ".conda/environments.txt"
_HATCH_CONFIG = "hatch/config.toml"
_PIPX_LOCK = "pipx/.shared.lock"
_UV_LOCK, _UV_IGNORE = "uv/tools/.lock", "uv/tools/.gitignore"
# The places that are files, with the text that they start with.
_FILES = {_CONDA_LIST: "", _HATCH_CONFIG: "", _PIPX_LOCK: "", _UV_LOCK: "", _UV_IGNORE: "*"}
_CARGO_STATE = (".package-cache", ".package-cache-mutate", ".global-cache")


def cache_places() -> list[Path]:
    places = [place for places in _caches().values() for place in places]
    return places + [_cargo_home() / name for name in _CARGO_STATE]


def make_caches(roots: tuple[Path, ...]) -> None:
    """Create the caches of installed tools: inside the sandbox, their parents are read-only."""
    from shutil import which

    for program, folders in _caches().items():
        missing = not all(map(os.path.exists, folders))
        wrappers = (root / f"{program}w" for root in roots)  # gradlew and mvnw
        if missing and (not program or which(program) or any(map(os.path.isfile, wrappers))):
            _make(program)


def make_caches_named_in(command: str) -> None:
    """Create the caches of tools that run from a project's environment, or through `npx`."""
    for program in set(re.findall(_OFTEN_OFF_PATH, command)):
        _make(program)


def _make(program: str) -> None:
    places = _caches()[program]
    if program == "hatch":  # It does not start without its settings, which stay closed.
        places.append(users_folder("CONFIG", ".config", MAC_SUPPORT) / _HATCH_CONFIG)
    for place in places:
        with contextlib.suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            if name := next(filter(place.match, _FILES), None):
                with place.open("x") as file:
                    file.write(_FILES[name])
            else:
                place.mkdir()


def _caches() -> dict[str, list[Path]]:
    """List by program its caches, logs, locks and projects' environments.

    None of them is on PATH or holds settings.
    """
    home, cargo = Path.home(), _cargo_home()
    data = users_folder("DATA", ".local/share")
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or home / ".gradle")
    support = users_folder("DATA", ".local/share", MAC_SUPPORT)
    logs = users_folder("STATE", ".local/state", "Library/Logs")
    places = {
        "": [data / _UV_LOCK, data / _UV_IGNORE],  # uvx needs them even to run a tool once.
        "pipenv": [data / "virtualenvs"],
        "hatch": [support / "hatch/env"],
        "pdm": [logs / "pdm"],
        "pipx": [logs / "pipx", support / _PIPX_LOCK],
        "node": [support / "vitest"],
        "npm": [home / ".npm"],
        "pnpm": [pnpm_store(), users_folder("STATE", ".local/state") / "pnpm"],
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
    shared = [users_folder("CACHE", ".cache")]
    if sys.platform == "darwin":
        shared.append(home / "Library/Caches")
    for program, names in _IN_THE_CACHE.items():
        places.setdefault(program, []).extend(folder / name for folder in shared for name in names)
    return places


def users_folder(kind: str, usual: str, on_a_mac: str = "") -> Path:
    """Find one of the user's base folders. Some tools use Apple's on a Mac, and some do not."""
    if on_a_mac and sys.platform == "darwin":
        return Path.home() / on_a_mac
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / usual)


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
