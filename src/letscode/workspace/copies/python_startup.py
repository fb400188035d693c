"""The `sitecustomize` of a command in a copy: it turns editable installs towards that copy.

The project's own Python runs this, which may be as old as 3.7.
"""

from __future__ import annotations

import contextlib
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any


def in_the_copy(path: str) -> str:
    """Give the copy's version of a path. What the copy only links to keeps its name."""
    original, real = os.environ["LETSCODE_ORIGINAL"], os.path.realpath(path)
    if not (real + os.sep).startswith(original + os.sep):
        return path
    moved = os.environ["LETSCODE_COPY"] + real[len(original) :]
    return path if os.path.realpath(moved) == real else moved


class Redirected:
    """Wraps the finder of an editable install, which knows its modules by their absolute paths."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None or spec.origin is None or not spec.has_location:
            return spec
        moved = in_the_copy(spec.origin)
        if moved == spec.origin:
            return spec
        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


def redirect_imports() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [in_the_copy(path) for path in sys.path if path != here]
    for place, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[place] = Redirected(finder)


def run_the_hidden_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize" and "LETSCODE_COPY" in os.environ:
    redirect_imports()
    run_the_hidden_sitecustomize()
