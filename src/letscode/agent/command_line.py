"""The flags and subcommands. A plugin keeps a name that letscode only began to use after 1.0."""

from collections.abc import Callable
from typing import Any

from letscode.agent.host import Host
from letscode.config.flags import python_name
from letscode.core.commands import Flag
from letscode.core.registry import CliRegistry

# A plugin may have taken any name that is not in 1.0 before letscode came to use it. `-C` is read
# before any plugin is loaded, so it cannot give way.
_RESERVED = {
    "-C",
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
        built_in = self._host.is_built_in(self._owner)
        contested = name in self and self._host.is_built_in(self.owner(name)) != built_in
        if not contested or name in _RESERVED:
            super()._put(name, item, replace)
            return
        if isinstance(item, Flag):
            self._host.ceded_flags.add(python_name(item))
        if not built_in:
            super()._put(name, item, replace=True)
