"""Which servers to start: from a project's `.mcp.json`, `[mcp.servers]` and the host program."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from letscode import Settings, UsageError, read_document

MAX_SERVERS = 100
_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
_Value = str | int | float | bool


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    servers: dict[str, Any] = {}
    wait: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 5


class _Entry(msgspec.Struct):
    type: str = ""
    command: str = ""
    args: list[_Value] = []
    env: dict[str, _Value] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, _Value] = {}
    timeout: _Seconds = 120
    startup_timeout: _Seconds = 60
    disabled: bool = False


class _StrictEntry(_Entry, forbid_unknown_fields=True):
    """In our own file an unknown key is a slip. In `.mcp.json` it is another program's."""


class ServerConfig(msgspec.Struct, kw_only=True):
    """A server has `argv` or `url`."""

    name: str
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    url: str
    headers: dict[str, str]
    timeout: float
    startup_timeout: float

    @property
    def where(self) -> str:
        """The program or the host. The rest of a command or an address may hold a secret."""
        host = re.sub(r"^(\w+://)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", self.url)
        return host or os.path.basename(self.argv[0])

    def __repr__(self) -> str:
        # The default would print tokens into logs and tracebacks.
        return f"<ServerConfig {self.name}>"


class Config(msgspec.Struct):
    servers: dict[str, ServerConfig] = {}
    problems: list[str] = []
    wait: float = 5


def read_config(settings: Settings) -> Config:
    """A faulty entry becomes one of `problems`, and the others still count."""
    config = Config()
    try:
        table = settings.table("mcp", _Table)
    except UsageError as error:
        config.problems.append(str(error))
        table = _Table()
    config.wait = table.wait
    try:
        shared = _project_entries(settings.project_root / ".mcp.json") if settings.trusted else {}
    except (OSError, ValueError, RecursionError) as error:
        config.problems.append(f".mcp.json cannot be used: {error}. Correct it, then /reload.")
        shared = {}
    sources = {
        ".mcp.json": shared,
        "config.toml": table.servers,
        "the host program": settings.flags.get("mcp_servers") or {},
    }
    chosen = {name: (where, raw) for where, found in sources.items() for name, raw in found.items()}
    for name, (where, raw) in sorted(chosen.items()):
        try:
            if len(config.servers) == MAX_SERVERS:
                raise ValueError(f"at most {MAX_SERVERS} servers are started")
            entry = msgspec.convert(raw, _StrictEntry if where == "config.toml" else _Entry)
            if not entry.disabled:
                literal = where == "the host program"
                config.servers[name] = _server(name, entry, settings.project_root, literal)
        except (ValueError, msgspec.ValidationError) as error:
            problem = str(error).replace("$.", "")
            config.problems.append(f"MCP server {name!r} from {where} is not started: {problem}.")
    return config


def _project_entries(path: Path) -> Mapping[str, Any]:
    if not path.exists():
        return {}
    document = json.loads(read_document(path).strip() or "{}", object_pairs_hook=_without_repeats)
    if isinstance(document, dict):
        entries = document.get("mcpServers", document.get("servers", None if document else {}))
        if isinstance(entries, dict):
            return entries
    raise ValueError('it must have the form {"mcpServers": {"NAME": {...}}}')


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice")
    return {key: value for key, value in found.items() if value is not None}


def _server(name: str, entry: _Entry, root: Path, literal: bool) -> ServerConfig:
    def text(value: _Value) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        return value if literal else _VARIABLE.sub(_value_of, value)

    if entry.type not in ("", "stdio", "http", "streamable-http"):
        raise ValueError(f'the type {entry.type!r} is not supported; use "stdio" or "http"')
    if bool(entry.command) == bool(entry.url):
        raise ValueError("give it either `command` or `url`")
    url = text(entry.url).strip()
    if entry.url and not re.match(r"https?://[^/]", url, re.IGNORECASE):
        raise ValueError("`url` must start with http:// or https://")
    headers = {key: text(value).strip() for key, value in entry.headers.items()}
    for key, value in headers.items():
        # The HTTP library would refuse it too, but by quoting the secret.
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"the header {key} must be one line of ASCII")
    argv = [text(word) for word in (entry.command, *entry.args)] if entry.command else []
    return ServerConfig(
        name=name,
        argv=[os.path.expanduser(word) for word in argv],
        env={key: text(value) for key, value in entry.env.items()},
        cwd=root / os.path.expanduser(text(entry.cwd)),
        url=url,
        headers=headers,
        timeout=entry.timeout,
        startup_timeout=entry.startup_timeout,
    )


def _value_of(match: re.Match[str]) -> str:
    name, default = match.groups()
    value = os.environ.get(name)
    if default is not None:
        return value or default
    if value is None:
        raise ValueError(f"set the variable {name}, or give a default as in ${{{name}:-value}}")
    return value
