"""The way in for Python programs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from letscode.agent.agent import LocalAgent
from letscode.agent.setup import Setup
from letscode.config.file import OPTION_TYPES
from letscode.config.flags import check_values, python_name
from letscode.core.commands import Flag
from letscode.core.context import Agent
from letscode.core.errors import UsageError
from letscode.core.records import PermissionMode
from letscode.core.ui import UI

_CHOOSE_THE_FOLDER = ("C", "worktree")


def create_agent(
    cwd: Path | str | None = None,
    *,
    ui: UI | None = None,
    plugins: Sequence[object] = (),
    installed: bool = True,
    **flags: Any,
) -> Agent:
    """Build the agent that the command line would build in `cwd`.

    `flags` are its flags by Python name, such as `model="ollama/qwen3"` or `no_session=True`.
    `plugins` adds modules, objects, classes, file `Path`s or names of installed plugins; with
    `installed=False` no other installed one is loaded. Without a `ui`, every question gets no.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    names = given.get("plugin", ())
    files = [Path(n).expanduser() for n in ([names] if isinstance(names, str | Path) else names)]
    setup = Setup.discover(cwd, given, [*files, *plugins], installed)
    offered = [flag for flag in setup.command_line().values() if isinstance(flag, Flag)]
    _refuse_unknown(given, offered, setup)
    check_values(given, offered)
    return LocalAgent(setup, ui)


def _refuse_unknown(flags: dict[str, Any], offered: list[Flag], setup: Setup) -> None:
    """Refuse a flag that nothing takes: a misspelt `permissions` must not mean the default."""
    if (mode := flags.get("mode")) in get_args(PermissionMode):
        raise UsageError(f"{mode!r} is a permission mode. Choose it with permissions={mode!r}.")
    known = {*map(python_name, offered), *OPTION_TYPES}
    for name in flags:
        if name in _CHOOSE_THE_FOLDER:
            raise UsageError(f"Only the command line takes {name!r}. Give the folder as `cwd`.")
        prefix, underscore, _ = name.partition("_")
        is_a_plugins = underscore and prefix in setup.host.plugins  # Such as `mcp_servers`.
        if name not in known and not is_a_plugins:
            raise UsageError(f"There is no flag {name!r}. There are: {', '.join(sorted(known))}.")
