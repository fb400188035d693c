"""Finding plugins: built in, installed, and single files."""

import contextlib
import functools
import importlib
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import __version__
from letscode.config.trust import extensions_in, project_extensions
from letscode.util.files import read_document, user_folder

BUILTINS = (
    "trust",
    "other_agents",
    "base_prompt",
    "models",
    "tools",
    "permissions",
    "commands",
    "sessions",
    "attachments",
    "jobs",
    "instructions",
    "skills",
    "compaction",
    "context",
    "export",
    "checkpoints",
    "checks",
    "limits",
    "small_models",
    "guided",
    "shell_hooks",
    "answer_schema",
    "task",
    "planning",
    "company",
    "doctor",
    "configure",
    "plugin_admin",
)


class Candidate(NamedTuple):
    name: str
    version: str
    origin: str
    load: Callable[[], object]
    source: Callable[[], str]

    def may_have_gate(self) -> bool:
        """For one that did not load, so that only its source can tell. When in doubt, yes."""
        try:
            source = self.source()
        except Exception:
            return True
        # Loosely, since a misspelt hook may be the very reason why it did not load.
        return bool(re.search(r"(before|pre)_?(tool|call|access)", source, re.IGNORECASE))


def builtins() -> Iterator[Candidate]:
    modules = {name: f"letscode.builtin.{name}" for name in BUILTINS}
    for name, module in (modules | {"frontends": "letscode.frontends"}).items():
        yield _from_module(name, __version__, "built-in", module)


def installed() -> Iterator[Candidate]:
    """Entry points of the `letscode` group, by name.

    `importlib.metadata` finds the same, but importing it and parsing every distribution's
    entry points would add a tenth to the start-up time.
    """
    found: dict[str, Candidate] = {}
    for folder in sys.path:
        with contextlib.suppress(OSError):
            for child in os.listdir(folder or "."):
                if child.endswith((".dist-info", ".egg-info")):
                    for candidate in _entry_points(os.path.join(folder, child)):
                        found.setdefault(candidate.name, candidate)
    return (found[name] for name in sorted(found))


def extensions(project_root: Path, *, trusted: bool) -> Iterator[Candidate]:
    files = extensions_in(user_folder())
    if trusted:
        files += project_extensions(project_root)
    return map(from_file, files)


def from_file(path: Path) -> Candidate:
    return Candidate(path.stem, "", str(path), lambda: _run_file(path), lambda: read_document(path))


def from_object(plugin: object) -> Candidate:
    name = getattr(plugin, "__name__", None) or type(plugin).__name__
    # Named as its entry point would be, so that a test sees the same config table.
    name = name.rpartition(".")[2].removeprefix("letscode_")
    return Candidate(name, "", "program", lambda: plugin, lambda: " ".join(dir(plugin)))


def _entry_points(metadata: str) -> Iterator[Candidate]:
    try:
        with open(os.path.join(metadata, "entry_points.txt"), errors="replace") as file:
            text = file.read()
    except OSError:
        return
    project, _, version = os.path.basename(metadata).rpartition(".")[0].partition("-")
    for line in f"\n{text}".partition("\n[letscode]")[2].partition("\n[")[0].splitlines():
        name, _, target = (part.strip() for part in line.partition("="))
        if target and not name.startswith("#"):
            target = target.partition("[")[0].strip()
            yield _from_module(name, version, project.replace("_", "-"), target)


def _from_module(name: str, version: str, origin: str, target: str) -> Candidate:
    return Candidate(name, version, origin, lambda: _import(target), lambda: _source_of(target))


def _source_of(target: str) -> str:
    """Of a module, or of all the modules of a package."""
    import importlib.util

    spec = importlib.util.find_spec(target.partition(":")[0].strip())
    if spec is None or spec.origin is None:
        raise ImportError(target)
    folders = spec.submodule_search_locations or ()
    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
    return "\n".join(map(read_document, files or [Path(spec.origin)]))


def _import(target: str) -> object:
    module, _, attributes = target.partition(":")
    names = filter(None, attributes.strip().split("."))
    return functools.reduce(getattr, names, importlib.import_module(module.strip()))


def _run_file(path: Path) -> object:
    # Not through the import system: a bytecode cache beside the file is not what was trusted.
    module = types.ModuleType(f"letscode_extension_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(read_document(path), path, "exec"), module.__dict__)
    return module
