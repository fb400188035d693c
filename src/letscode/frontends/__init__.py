"""The built-in frontends, registered as factories so that only the chosen one is imported."""

import functools
import importlib

from letscode.core.context import Frontend, FrontendFactory
from letscode.core.hookspecs import hookimpl
from letscode.core.registry import Registry


@hookimpl
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    for name in ("basic", "print", "json", "rpc"):
        registry.add(name, functools.partial(_create, name))


def _create(name: str) -> Frontend:
    module = importlib.import_module(f"{__name__}.{name}")
    frontend: Frontend = getattr(module, f"{name.title()}Frontend")()
    return frontend
