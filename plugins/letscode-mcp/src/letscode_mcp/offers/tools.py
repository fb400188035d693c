"""A server's tools as letscode's."""

import functools
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from letscode import Context, Effects, Tool, ToolResult, one_line
from letscode_mcp.client.server import Server
from letscode_mcp.offers import content
from letscode_mcp.offers.arguments import decoded
from letscode_mcp.offers.names import plain, unique

if TYPE_CHECKING:
    from mcp import types


_MAX_VALUE_WIDTH = 60


def subject_of(arguments: dict[str, Any]) -> str:
    """Sum up a call: a lone argument as it is, or several by name, each cut to leave room."""
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in arguments.items()
    }
    if len(values) == 1:
        return next(iter(values.values()))
    return " ".join(f"{name}={one_line(text, _MAX_VALUE_WIDTH)}" for name, text in values.items())


def catalog(servers: Iterable[Server], taken: Iterable[str]) -> dict[str, dict[str, Tool]]:
    """Return each server's tools, by the names that the model will use."""
    used = set(taken)
    found: dict[str, dict[str, Tool]] = {}
    for server in servers:
        found[server.name] = {}
        # Of `a.b` and `a_b`, the one that needs no change keeps its name.
        for listed in sorted(server.tools, key=lambda tool: plain(tool.name) != tool.name):
            wanted = plain(f"mcp__{server.name}__{listed.name}")
            name = unique(wanted, (server.name, listed.name), used)
            used.add(name)
            found[server.name][name] = _tool(name, server, listed)
    return found


def _tool(name: str, server: Server, listed: "types.Tool") -> Tool:
    async def run(arguments: dict[str, Any], ctx: Context) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            line = message or (f"{progress:g} of {total:g}" if total else f"{progress:g}")
            await ctx.progress(line + "\n")

        result = await server.ask(
            lambda link: link.client.call_tool(listed.name, arguments, progress_callback=report)
        )
        parts = [part for block in result.content for part in await content.from_block(block)]
        parts = content.with_structured(parts, result.structured_content)
        return ToolResult(content.within_limits(parts, ctx.agent.window), bool(result.is_error))

    schema = {key: value for key, value in listed.input_schema.items() if key != "$schema"}
    return Tool(
        name=name,
        description=listed.description or listed.title or listed.name,
        # Some providers refuse an object that has no `properties`.
        parameters=schema | {"type": "object", "properties": schema.get("properties") or {}},
        run=run,
        check=functools.partial(decoded, schema),
        access="read" if listed.annotations and listed.annotations.read_only_hint else "external",
        effects=lambda arguments: Effects(subject=subject_of(arguments)),
    )
