"""The flags and subcommands, in which a name that is new to letscode gives way to a plugin's."""

from collections.abc import Callable
from typing import Any

from letscode.agent.host import Host
from letscode.config.flags import python_name
from letscode.core.offers import Flag
from letscode.core.registry import CliRegistry

# Those of 1.0. A plugin may have taken any other name before letscode came to use it.
_RESERVED = {
    *("--print", "--continue", "--resume", "--session", "--no-session", "--model", "--base-url"),
    *("--api-key", "--thinking", "--timeout", "--system", "--tools", "--no-tools", "--mode"),
    *("--no-context-files", "--frontend", "--plugin", "--init", "--debug", "--version", "--help"),
    *("--permissions", "--yolo", "--check", "--max-turns", "--max-cost"),
    *("trust", "untrust", "models", "doctor", "config get", "config set", "config path"),
    *("plugins", "plugins list", "plugins new", "plugins install", "plugins uninstall"),
}


class CommandLine(CliRegistry):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def _put(self, name: str, item: Flag | Callable[..., Any], replace: bool) -> None:
        ours = self._host.is_built_in(self._owner)
        if (
            name not in self
            or name in _RESERVED
            or self._host.is_built_in(self.owner(name)) == ours
        ):
            super()._put(name, item, replace)
            return
        if isinstance(item, Flag):
            self._host.ceded_flags.add(python_name(item))
        if not ours:
            super()._put(name, item, replace=True)
