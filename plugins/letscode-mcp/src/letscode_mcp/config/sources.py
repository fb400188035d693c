"""Which servers to start: from a project's `.mcp.json`, `[mcp.servers]` and the host program."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from letscode import Settings, UsageError
from letscode_mcp.config.entries import Entry, ServerConfig, server_config
from letscode_mcp.config.project_file import entries_in
from letscode_mcp.config.variables import Variables

MAX_SERVERS = 100
_HOST = "the host program"


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    servers: dict[str, Any] = {}
    wait: Annotated[float, msgspec.Meta(ge=0, le=86_400)] | None = None


class Config(msgspec.Struct):
    servers: dict[str, ServerConfig] = {}
    switched_off: list[str] = []
    problems: list[str] = []
    wait: float | None = None

    def add(self, name: str, given: Any, source: str, root: Path) -> None:
        """Add a server. Raises `ValueError` if the entry is faulty."""
        if source == _HOST and isinstance(given, dict):
            given = {key: given[key] for key in Entry.__struct_fields__ if key in given}
        try:
            entry = msgspec.convert(given, Entry)
        except msgspec.ValidationError as error:
            raise ValueError(str(error).replace("$.", "")) from None
        if entry.disabled or not entry.enabled:
            self.switched_off.append(name)
            return
        if len(self.servers) == MAX_SERVERS:
            raise ValueError(f"at most {MAX_SERVERS} servers are started")
        variables = Variables(root, literal=source == _HOST)
        self.servers[name] = server_config(name, entry, root, variables)
        self.problems += [
            f"MCP server {name!r} gets ${unset} as it is written, since no such variable is set."
            for unset in dict.fromkeys(variables.unset)
        ]


def read_config(settings: Settings) -> Config:
    """Gather the servers. A faulty entry becomes one of `problems`, and the others still count."""
    config = Config()
    try:
        table = settings.table("mcp", _Table)
    except UsageError as error:
        config.problems.append(str(error))
        table = _Table()
    config.wait = table.wait
    try:
        shared = entries_in(settings.project_root / ".mcp.json") if settings.trusted else {}
    except (OSError, ValueError, RecursionError) as error:
        config.problems.append(f".mcp.json cannot be used: {error}. Correct it, then /reload.")
        shared = {}
    sources = {
        ".mcp.json": shared,
        "config.toml": table.servers,
        _HOST: settings.flags.get("mcp_servers") or {},
    }
    chosen = {name: (where, raw) for where, found in sources.items() for name, raw in found.items()}
    for name, (where, raw) in sorted(chosen.items()):
        try:
            config.add(name, raw, where, settings.project_root)
        except ValueError as error:
            config.problems.append(f"MCP server {name!r} from {where} is not started: {error}.")
    return config
