"""`letscode mcp add|list|remove|login|logout`."""

import asyncio
import contextlib
import itertools
import re
import shutil
import sys
import threading
from collections.abc import AsyncIterator
from typing import Any

from letscode import Context, LetscodeError, UsageError, edit_user_config, printable, user_folder
from letscode_mcp import status
from letscode_mcp.config.sources import read_config
from letscode_mcp.hub import Hub

_USAGE = (
    "Usage: letscode mcp add NAME URL ['HEADER: VALUE' ...]\n"
    "   or: letscode mcp add NAME [VARIABLE=VALUE ...] -- COMMAND [ARGUMENT ...]"
)


def add(name: str, words: list[str], ctx: Context) -> None:
    if not words or "://" in name:
        raise UsageError(_USAGE)
    if flag := _flag_taken_from(words):
        raise UsageError(f"{flag} would be letscode's own flag. Put `--` before the command.")
    is_address = re.match("https?://", words[0], re.IGNORECASE)
    entry = _address_entry(*words) if is_address else _program_entry(words)
    with edit_user_config(private=True) as values:  # Any part of an entry may hold a token.
        servers = _servers_in(values)
        if name in servers:
            raise LetscodeError(f"{name} is there already. First: letscode mcp remove {name}")
        servers[name] = entry
    ctx.ui.show(f"Added {name} to {user_folder() / 'config.toml'}. Try it: letscode mcp list")
    if "command" in entry and not shutil.which(entry["command"]):
        ctx.ui.notify(f"There is no program {entry['command']!r} here.", "warning")


def remove(name: str, ctx: Context) -> None:
    with edit_user_config() as values:
        servers = _servers_in(values)
        if name not in servers:
            config = read_config(ctx.settings)
            if name in (*config.servers, *config.switched_off):
                raise LetscodeError(
                    f"{name} is this project's server. Take it out of .mcp.json or "
                    ".letscode/config.toml."
                )
            raise LetscodeError(
                f"You have no server {name!r}. Yours: {', '.join(servers) or 'none'}."
            )
        del servers[name]
    ctx.ui.show(f"Removed {name} from {user_folder() / 'config.toml'}.")


async def show_all(ctx: Context) -> None:
    async with _hub(ctx) as hub:
        for server in hub.servers.values():
            await server.settle(None)
        ctx.ui.show(printable(status.overview(hub, ctx)))


async def login(name: str, ctx: Context) -> int:
    async with _hub(ctx, only=name) as hub:
        server = hub.servers[name]
        # Its refusal says where to sign in, and for which scopes.
        await server.settle(None)
        await server.sign_in(_typed_line)
        ctx.ui.show(printable(await status.restarted(server)))
        return 0 if server.state == "ready" else 1


async def logout(name: str, ctx: Context) -> None:
    from letscode_mcp.auth.sign_in import sign_out

    hub = _configured_hub(ctx, only=name)
    await sign_out(hub.config.servers[name])
    ctx.ui.show(f"Signed out of {name}.")


def _servers_in(values: dict[str, Any]) -> dict[str, Any]:
    table = values.setdefault("mcp", {})
    servers = table.setdefault("servers", {}) if isinstance(table, dict) else None
    if not isinstance(servers, dict):
        raise LetscodeError("Mend config.toml first: `mcp` and `mcp.servers` must be tables.")
    return servers


def _flag_taken_from(words: list[str]) -> str | None:
    """Find a flag that letscode took as its own, as the `-m` of `python -m server` would be."""
    before_dashes = itertools.takewhile(lambda word: word != "--", sys.argv[1:])
    command = itertools.dropwhile(lambda word: word != words[0], before_dashes)
    return next((word for word in command if word.startswith("-") and word not in words), None)


def _address_entry(url: str, *headers: str) -> dict[str, Any]:
    pairs = [re.fullmatch(r"([\w-]+): *(.+)", header) for header in headers]
    if not all(pairs):
        raise UsageError(_USAGE)
    named = {pair[1]: pair[2] for pair in pairs if pair}
    return {"url": url, "headers": named} if named else {"url": url}


def _program_entry(words: list[str]) -> dict[str, Any]:
    env = {}
    while words and (assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        env[assignment[1]], words = assignment[2], words[1:]
    if not words:
        raise UsageError(_USAGE)
    entry = {"command": words[0], "args": words[1:], "env": env}
    return {key: value for key, value in entry.items() if value}


def _configured_hub(ctx: Context, only: str | None) -> Hub:
    hub = Hub(ctx, quiet=True)
    hub.read_config()
    if only is not None:
        if only not in hub.config.servers:
            raise LetscodeError(f"No MCP server {only!r} is in use. See: letscode mcp list")
        hub.config.servers = {only: hub.config.servers[only]}
    return hub


@contextlib.asynccontextmanager
async def _hub(ctx: Context, only: str | None = None) -> AsyncIterator[Hub]:
    hub = _configured_hub(ctx, only)
    hub.apply_config()
    try:
        yield hub
    finally:
        await hub.close()


async def _typed_line(question: str) -> str | None:
    """Read a line on a thread that nothing waits for, since the browser usually answers first."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        # Unbuffered: a thread that is blocked in `sys.stdin` would crash Python's exit.
        with contextlib.suppress(OSError, RuntimeError), open(0, "rb", 0, closefd=False) as stdin:
            loop.call_soon_threadsafe(lines.put_nowait, stdin.readline())

    print(question, file=sys.stderr, flush=True)
    threading.Thread(target=read, daemon=True).start()
    return (await lines.get()).decode(errors="replace") or None
