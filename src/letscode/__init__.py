"""The public API. Plugins import only this and `letscode.testing`; all else may change.

Names load on first use. `__init__.pyi` lists them, for type checkers and for this loader alike.
"""

import functools
import importlib
import os
import re

__version__ = "1.1.0"


@functools.cache
def _homes() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        found = re.findall(r"from (\S+) import (\w+) as", stub.read())
    return {name: module for module, name in found}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(_homes())
    if name not in _homes():
        raise AttributeError(f"module 'letscode' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_homes()[name]), name)
    return value


def __dir__() -> list[str]:
    return [*_homes(), "__version__"]
