"""Finding plugins: built in, installed, and single files."""

import functools
import importlib
import importlib.metadata
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import __version__
from letscode.agent.order import BUILTINS
from letscode.agent.plugin_code import FileCode, PackageCode
from letscode.config.trust import extensions_in, project_extensions
from letscode.util.files import read_document, user_folder


class Candidate(NamedTuple):
    name: str
    version: str
    origin: str
    load: Callable[[], object]
    source: Callable[[], str]
    code: FileCode | PackageCode | None = None
    """Where its code comes from, if `/reload` can load that again."""

    def may_have_gate(self) -> bool:
        """Tell from its source whether one that did not load judges calls, or runs them elsewhere.

        In doubt, it does.
        """
        try:
            source = self.source()
        except Exception:
            return True
        # Loosely, since a misspelt hook may be the very reason why it did not load.
        hooks = r"(before|pre)_?(tool|call|access)|execution_env"
        return bool(re.search(hooks, source, re.IGNORECASE))


def builtins() -> Iterator[Candidate]:
    modules = {name: f"letscode.builtin.{name}" for name in BUILTINS}
    modules["checkpoints"] = "letscode.builtin.undo"  # Configs know it by its first name.
    for name, module in (modules | {"frontends": "letscode.frontends"}).items():
        load = functools.partial(importlib.import_module, module)
        yield Candidate(name, __version__, "built-in", load, functools.partial(_source_of, module))


def installed() -> Iterator[Candidate]:
    """List the entry points of the `letscode` group, by name."""
    points = importlib.metadata.entry_points(group="letscode")
    for name in sorted(points.names):
        point = points[name]
        about = point.dist.metadata if point.dist else None  # Each use parses the file again.
        version, origin = (about["Version"], about["Name"]) if about else ("", "")
        source = functools.partial(_source_of, point.module)
        code = PackageCode(point)
        yield Candidate(name, version, origin.replace("_", "-"), code.load, source, code)


def extensions(project_root: Path, *, trusted: bool) -> Iterator[Candidate]:
    files = extensions_in(user_folder())
    if trusted:
        files += project_extensions(project_root)
    return map(from_file, files)


def from_file(path: Path) -> Candidate:
    code = FileCode(path)
    return Candidate(path.stem, "", str(path), code.load, lambda: read_document(path), code)


def from_object(plugin: object) -> Candidate:
    name = getattr(plugin, "__name__", None) or type(plugin).__name__
    # Named as its entry point would be, so that a test sees the same config table.
    name = name.rpartition(".")[2].removeprefix("letscode_")
    return Candidate(name, "", "program", lambda: plugin, lambda: " ".join(dir(plugin)))


def _source_of(module: str) -> str:
    """Read the source of a module, or of all the modules of a package."""
    import importlib.util

    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise ImportError(module)
    folders = spec.submodule_search_locations or ()
    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
    return "\n".join(map(read_document, files or [Path(spec.origin)]))
