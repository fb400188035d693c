"""Changing the environment that letscode runs in, with the tool that made it."""

import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from letscode import LetscodeError, UsageError, __version__
from letscode.builtin.plugin_admin.origin import OUR_PLUGINS, installer_words, our_package
from letscode.builtin.plugin_admin.uv_receipt import update_receipt

Action = Literal["install", "uninstall"]
_EXTRAS = re.compile(r"\[[\w ,.-]*\]$")
_TEST_TOOLS = {"pytest": "pytest>=8", "pytest_asyncio": "pytest-asyncio>=1"}


def install_packages(specs: list[str], *, editable: bool) -> None:
    # Otherwise the prompt "plugins install badly here" would install two packages from an index.
    if len(specs) > 1 and not all(our_package(spec) or _is_path(spec) for spec in specs):
        raise UsageError(
            "Only our packages, folders and wheels can be installed together. Give a name alone."
        )
    _install([_installer_words(spec, editable) for spec in specs])


def run_pytest(arguments: Sequence[str]) -> int:
    """Run pytest with letscode's own Python. Under pipx and uv, no other can import letscode."""
    missing = [spec for name, spec in _TEST_TOOLS.items() if not importlib.util.find_spec(name)]
    if missing:
        print(f"Adding {' and '.join(missing)} to letscode's environment.", file=sys.stderr)
        _install([[spec] for spec in missing])
    # A plugin that is a single file has no pyproject.toml to set the mode in.
    command = [sys.executable, "-m", "pytest", "--asyncio-mode=auto", *arguments]
    return subprocess.run(command).returncode


def _installer_words(spec: str, editable: bool) -> list[str]:
    if package := our_package(spec):
        return installer_words(package, editable=editable)
    if editable and not os.path.isdir(_EXTRAS.sub("", spec)):
        raise UsageError(f"-e needs a folder, and {spec} is not one.")
    if _is_path(spec):
        return [*(["-e"] if editable else []), os.path.abspath(spec)]
    if spec.startswith("-"):
        raise UsageError(f"{spec!r} is not a package. Give a folder, wheel, URL or name.")
    if re.match(r"letscode(?![\w.-])", spec, re.IGNORECASE):
        return _core_extras(spec)
    return [spec]


def _core_extras(spec: str) -> list[str]:
    """List what an extra such as `letscode[cpp]` adds, so that letscode itself stays as it is."""
    wanted = re.findall(r"[\w.-]+", spec.partition("[")[2].partition("]")[0])
    offered: dict[str, list[str]] = {}
    for line in importlib.metadata.requires("letscode") or ():
        if found := re.fullmatch(r"(.+); *extra == ['\"](.+)['\"]", line):
            offered.setdefault(found[2], []).append(found[1])
    if not wanted or not set(wanted) <= offered.keys():
        raise UsageError(
            f"That is letscode itself, whose extras are {', '.join(offered)}. To replace it, "
            "install it as you did the first time."
        )
    return [requirement for extra in wanted for requirement in offered[extra]]


def _is_path(spec: str) -> bool:
    return os.path.exists(spec) or os.path.exists(_EXTRAS.sub("", spec))


def _install(packages: list[list[str]]) -> None:
    if _made_by_pipx():  # Its -e would hold for every package of the line.
        for words in packages:
            run_installer("install", words)
    else:
        run_installer("install", [word for words in packages for word in words])


def run_installer(action: Action, words: list[str], options: Sequence[str] = ()) -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | _guards(Path(folder))
        failed = subprocess.run([*_command(action), *options, *words], env=environment).returncode
    if failed:
        named = " ".join(word for word in words if word != "-e")
        raise LetscodeError(f"Could not {action} {named}. The installer gave its reason above.")
    update_receipt()


def _guards(folder: Path) -> dict[str, str]:
    """Return the variables that keep a plugin from pulling in another program of our name.

    uv looks up even a package that is installed. It stops at the first index that has the name,
    so it is given one that has all of ours, with nothing to download.
    """
    for name in ("letscode", *(f"letscode-{short}" for short in OUR_PLUGINS)):
        (folder / name).mkdir()
        (folder / name / "index.html").touch()
    (pin := folder / "pin.txt").write_text(f"letscode=={__version__}\n")
    first = {"PIP_CONSTRAINT": pin, "UV_CONSTRAINT": pin, "UV_INDEX": folder.as_uri()}
    return {name: f"{value} {os.environ.get(name, '')}".strip() for name, value in first.items()}


def _made_by_pipx() -> bool:
    return Path(sys.prefix, "pipx_metadata.json").exists() and bool(shutil.which("pipx"))


def _command(action: Action) -> list[str]:
    prefix = Path(sys.prefix)
    if _made_by_pipx():
        # Through pipx, so that it keeps a record. The home that it used may not be today's.
        verb = ["inject", "--force"] if action == "install" else ["uninject", "--leave-deps"]
        return ["env", f"PIPX_HOME={prefix.parent.parent}", "pipx", *verb, prefix.name]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", action, *(["--yes"] if action == "uninstall" else [])]
    if shutil.which("uv"):
        # Without bytecode, which uv does not write unasked, a first start is much slower.
        compiled = ["--compile-bytecode"] if action == "install" else []
        return ["uv", "pip", action, *compiled, "--python", sys.executable]
    raise LetscodeError(
        f"{prefix} has no pip, and uv is not on PATH. Add pip with: {sys.executable} -m ensurepip"
    )
