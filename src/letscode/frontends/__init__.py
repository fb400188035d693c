"""The built-in frontends, and the commands that all have. Each is imported when it is used."""

import functools
import importlib

from letscode.core.context import Context, Frontend, FrontendFactory
from letscode.core.env import move_to_background
from letscode.core.errors import LetscodeError
from letscode.core.hookspecs import hookimpl
from letscode.core.registry import CommandRegistry, Registry


@hookimpl
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    for name in ("basic", "print", "json", "rpc"):
        registry.add(name, functools.partial(_create, name))


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    for name, run in (("status", _status), ("cost", _cost), ("background", _background)):
        registry.add(name, run, while_running=True)


def _status(ctx: Context) -> str:
    """Show the folder, model, mode, window and session"""
    from letscode.frontends.shared.reports import status_report

    return status_report(ctx.agent)


def _cost(ctx: Context) -> str:
    """Show the tokens used, and what they cost"""
    from letscode.frontends.shared.reports import cost_report

    return cost_report(ctx.agent)


def _background(ctx: Context) -> None:
    """Let the running command go on as a job (Ctrl+B)"""
    if not move_to_background(ctx.agent.env):
        raise LetscodeError("No command is running. /jobs lists those in the background.")


def _create(name: str) -> Frontend:
    module = importlib.import_module(f"{__name__}.{name}")
    frontend: Frontend = getattr(module, f"{name.title()}Frontend")()
    return frontend
