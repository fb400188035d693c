"""An agent's servers, and the tools and commands that stand for what they offer."""

import asyncio
from collections.abc import Container

from letscode import CHARS_PER_TOKEN, Context, Section, Tool, estimate_tokens, printable
from letscode_mcp.client.server import Server
from letscode_mcp.config.sources import Config, read_config
from letscode_mcp.offers import prompts, resources, search, tools

_WAIT_SECONDS = 5
_SCHEMA_SHARE = 0.1
_INSTRUCTION_SHARE = 0.02
_MAX_INSTRUCTION_CHARS = 2_000


class Hub:
    def __init__(self, ctx: Context, *, quiet: bool = False) -> None:
        """Start with no servers. `quiet` is for a caller that reports their states itself."""
        self.config = Config()
        self.servers: dict[str, Server] = {}
        self.catalog: dict[str, dict[str, Tool]] = {}
        """By server, then by the name that the model uses."""
        self.commands: dict[str, list[str]] = {}
        self.searching = False
        self._ctx, self._quiet = ctx, quiet
        self._registered: list[str] = []
        self._window = 0
        self._ending: list[asyncio.Task[None]] = []

    def read_config(self) -> None:
        """Read the config, at the start and after a reload, which empties the registries."""
        self.config = read_config(self._ctx.settings)
        self._registered, self.commands = [], {}

    def apply_config(self) -> None:
        """Start what is new or changed, end what is gone, and leave the rest running."""
        for problem in self.config.problems:
            self._warn(printable(problem))
        earlier, self.servers = self.servers, {}
        for name, config in self.config.servers.items():
            if name in earlier and earlier[name].config == config:
                server = earlier.pop(name)
            else:
                server = Server(config, self._ctx, self._publish, self._warn)
            self.servers[name] = server
            if server.state in ("stopped", "failed"):
                server.start()
        self._ending += filter(None, [server.stop() for server in earlier.values()])
        self._publish()

    async def settle(self) -> None:
        """Wait for servers that are starting, and fit their tools to the model's window."""
        wait = self.config.wait
        if wait is None and self._ctx.ui.interactive and not self._ctx.agent.one_shot:
            wait = _WAIT_SECONDS  # A person can ask again once the tools have come.
        for server in list(self.servers.values()):
            await server.settle(wait)
            if server.state == "starting":
                self._ctx.warn_once(
                    f"MCP server {server.name} is still starting, so its tools come later. "
                    "To wait longer for it, raise `wait` under [mcp]."
                )
        if self._window != self._ctx.agent.window:
            self._publish()

    async def close(self) -> None:
        self._ending += filter(None, [server.stop() for server in self.servers.values()])
        if self._ending:
            await asyncio.wait(self._ending)

    def instructions(self) -> list[Section]:
        """Return what the servers say about using them, if the model can use them."""
        if not any(server.instructions for server in self.servers.values()):
            return []
        active = self._ctx.agent.active_tools()
        speaking = [
            server
            for name, server in self.servers.items()
            if server.instructions
            and any(tool in active for tool in (search.CALL, *self.catalog.get(name, ())))
        ]
        share = int(self._ctx.agent.window * _INSTRUCTION_SHARE * CHARS_PER_TOKEN)
        limit = min(share // max(len(speaking), 1), _MAX_INSTRUCTION_CHARS)
        sections = []
        for server in speaking:
            text = server.instructions
            if len(text) > limit:
                text = f"{text[:limit]}…"
            label = f"MCP server {server.name}"
            sections.append(Section(label, f"The {label} says of its tools:\n{text}"))
        return sections

    def _warn(self, text: str) -> None:
        if not self._quiet:
            self._ctx.ui.notify(text, "warning")

    def _publish(self) -> None:
        """Register everything afresh, so that the order never depends on who answered first."""
        self._window = self._ctx.agent.window
        self._publish_tools()
        self._publish_commands()

    def _publish_tools(self) -> None:
        ctx = self._ctx
        for name in self._registered:
            ctx.tools.remove(name)
        self.catalog = tools.catalog(self.servers.values(), taken=ctx.tools)
        offered = [tool for found in self.catalog.values() for tool in found.values()]
        size = sum(estimate_tokens(tool.spec) for tool in offered)
        self.searching = size > self._window * _SCHEMA_SHARE and _may_search(ctx.settings.tools)
        if self.searching:
            offered = search.stand_ins(self.catalog)
        if readable := {name: s for name, s in self.servers.items() if s.has_resources}:
            offered.append(resources.tool(readable))
        offered = [tool for tool in offered if tool.name not in ctx.tools]
        self._registered = [tool.name for tool in offered]
        for tool in offered:
            ctx.tools.add(tool)

    def _publish_commands(self) -> None:
        registry = self._ctx.commands
        for names in self.commands.values():
            for name in names:
                registry.remove(name)
        self.commands = {
            name: [prompts.register(registry, server, prompt) for prompt in server.prompts]
            for name, server in self.servers.items()
        }


def _may_search(chosen: Container[str] | None) -> bool:
    """Say whether the stand-ins may be used: with `--tools`, only if it names them."""
    return chosen is None or search.CALL in chosen
