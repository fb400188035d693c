"""The `/mcp` command."""

from letscode import Context, LetscodeError, ToolError, one_line, printable
from letscode_mcp import resources
from letscode_mcp.hub import Hub
from letscode_mcp.server import Server

_MAX_RESOURCES_SHOWN = 100


async def run_command(args: str, hub: Hub | None, ctx: Context) -> str:
    hub = hub or Hub(ctx)
    await hub.settle()
    if not args:
        return printable(_overview(hub, ctx))
    name = args if args in hub.servers else args.removeprefix("restart").strip()
    if name not in hub.servers:
        known = ", ".join(hub.servers) or "none is configured"
        raise LetscodeError(f"Usage: /mcp [[restart] NAME], where NAME is a server ({known}).")
    server = hub.servers[name]
    if name == args:
        return printable(await _details(server, hub))
    server.start()
    await server.settle(server.config.startup_timeout)
    return printable(_summary(server))


def _overview(hub: Hub, ctx: Context) -> str:
    lines = [*map(_summary, hub.servers.values()), *hub.config.problems] or [
        "No MCP server is configured. Add [mcp.servers.NAME] with a `command` or a `url` "
        "to ~/.letscode/config.toml, then /reload."
    ]
    if hub.searching:
        lines.append(
            "These tools would take over a tenth of the window, "
            "so the model finds them with mcp_search and uses them with mcp_call."
        )
    if not ctx.settings.trusted and (ctx.settings.project_root / ".mcp.json").exists():
        lines.append("This project's .mcp.json is ignored until you run `letscode trust`.")
    return "\n".join(lines)


def _summary(server: Server) -> str:
    start = f"{server.name} ({server.config.where}): {server.state}"
    if server.state != "ready":
        return f"{start}, {server.problem}" if server.problem else start
    counts = {"tool": len(server.tools), "prompt": len(server.prompts)}
    offers = [f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items()]
    return ", ".join([start, *offers, *["resources"] * server.has_resources])


async def _details(server: Server, hub: Hub) -> str:
    found = []
    if server.has_resources and server.state == "ready":
        try:
            found = await resources.listing(server)
        except ToolError as error:
            found = [str(error)]
    if len(found) > _MAX_RESOURCES_SHOWN:
        found[_MAX_RESOURCES_SHOWN:] = [f"and {len(found) - _MAX_RESOURCES_SHOWN:,} more"]
    groups = {
        "Tools": [
            f"{name}{' (reads only)' * (tool.access == 'read')}  {one_line(tool.description, 60)}"
            for name, tool in hub.catalog.get(server.name, {}).items()
        ],
        "Prompts": [f"/{name}" for name in hub.commands.get(server.name, ())],
        "Resources": found,
        "Last output": server.output.splitlines(),
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in groups.items() if lines]
    return "\n".join([_summary(server), *blocks])
