"""A plugin's code on disk: loading it, telling whether it has changed, and loading it afresh."""

import contextlib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
import time
import types
from collections.abc import Iterator
from pathlib import Path

from letscode.util.files import read_document


class FileCode:
    """A plugin that is one file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = f"letscode_extension_{path.stem}"
        self._loaded = ""

    def load(self) -> object:
        # Not through the import system: a bytecode cache beside the file is not what was trusted.
        module = types.ModuleType(self._name)
        module.__file__ = str(self._path)
        sys.modules[self._name] = module
        self._loaded = read_document(self._path)
        exec(compile(self._loaded, self._path, "exec"), module.__dict__)
        return module

    def has_changed(self) -> bool:
        try:
            return read_document(self._path) != self._loaded
        except OSError:
            return False

    def modules(self) -> dict[str, types.ModuleType]:
        return {name: module for name, module in sys.modules.items() if name == self._name}


class PackageCode:
    """An installed plugin. The launch notes only the time, and looks at no file."""

    def __init__(self, point: importlib.metadata.EntryPoint) -> None:
        self._point = point
        self._loaded_at = 0

    def load(self) -> object:
        self._loaded_at = time.time_ns()
        return self._point.load()

    def has_changed(self) -> bool:
        for file in _files_of(self.modules()):
            with contextlib.suppress(OSError):
                if os.stat(file).st_ctime_ns > self._loaded_at:
                    return True
        return False

    def modules(self) -> dict[str, types.ModuleType]:
        """List what is imported of the plugin's package, short of a namespace that it shares."""
        names = self._point.module.split(".")
        above = (".".join(names[:count]) for count in range(1, len(names) + 1))
        with_files = (name for name in above if getattr(sys.modules.get(name), "__file__", None))
        if (top := next(with_files, self._point.module)) == "letscode":
            return {}
        return {n: m for n, m in sys.modules.copy().items() if f"{n}.".startswith(f"{top}.")}


@contextlib.contextmanager
def forgotten(code: FileCode | PackageCode) -> Iterator[None]:
    """Have imports in this block read `code` again. If the block fails, the old modules stay."""
    old = code.modules()
    for name in old:
        del sys.modules[name]
    for file in _files_of(old):
        # Bytecode is matched by size and whole seconds, so it can outlive a quick edit.
        with contextlib.suppress(OSError):
            os.unlink(importlib.util.cache_from_source(file))
    importlib.invalidate_caches()
    try:
        yield
    except BaseException:
        for name in code.modules():
            del sys.modules[name]
        sys.modules.update(old)
        raise


def _files_of(modules: dict[str, types.ModuleType]) -> list[str]:
    return [file for module in modules.values() if (file := getattr(module, "__file__", None))]
