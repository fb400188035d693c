"""The one tool through which the model lists and reads every server's resources."""

from collections.abc import Mapping
from typing import Any

from letscode import Context, Effects, Part, Text, Tool, ToolError, ToolResult, one_line
from letscode_mcp.client.server import Server
from letscode_mcp.offers import content


def tool(servers: Mapping[str, Server]) -> Tool:
    async def run(arguments: dict[str, Any], ctx: Context) -> ToolResult:
        server = servers.get(str(arguments.get("server")))
        if server is None:
            raise ToolError(f"`server` must be one of: {', '.join(servers)}.")
        parts: list[Part]
        if uri := str(arguments.get("uri") or ""):
            result = await server.ask(lambda link: link.client.read_resource(uri))
            parts = [part for each in result.contents for part in await content.from_resource(each)]
        else:
            parts = [Text("\n".join(await listing(server)) or "It has no resources.")]
        return ToolResult(content.within_limits(parts, ctx.agent.window))

    properties = {"server": {"type": "string", "enum": list(servers)}, "uri": {"type": "string"}}
    return Tool(
        name="mcp_resource",
        description="Read a resource of an MCP server. Without `uri`, list its resources.",
        parameters={"type": "object", "properties": properties, "required": ["server"]},
        run=run,
        access="read",
        effects=_effects,
    )


def _effects(arguments: dict[str, Any]) -> Effects:
    return Effects(subject=f"{arguments.get('server')} {arguments.get('uri') or ''}".rstrip())


async def listing(server: Server) -> list[str]:
    """Write a line for each. Templates come first, so that cutting a long list spares them."""
    templates = await server.ask(lambda link: link.every("resource_templates"))
    fixed = await server.ask(lambda link: link.every("resources"))
    found = [*((item.uri_template, item) for item in templates), *((r.uri, r) for r in fixed)]
    return [f"{uri}  {one_line(item.description or item.name, 120)}" for uri, item in found]
