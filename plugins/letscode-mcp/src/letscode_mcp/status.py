"""The `/mcp` command."""

from letscode import Context, LetscodeError, Tool, ToolError, one_line, plural, printable
from letscode_mcp.client.server import Server
from letscode_mcp.hub import Hub
from letscode_mcp.offers import resources

_ACTIONS = ("restart", "login")
_MAX_RESOURCES_SHOWN = 100


async def run_command(args: str, hub: Hub | None, ctx: Context) -> str:
    hub = hub or Hub(ctx)
    await hub.settle()
    if not args:
        return printable(overview(hub, ctx))
    if args in hub.servers:
        return printable(await _details(hub.servers[args], hub))
    action, _, name = args.partition(" ")
    if action not in _ACTIONS or not (server := hub.servers.get(name.strip())):
        known = ", ".join(hub.servers) or "none is configured"
        raise LetscodeError(
            f"Usage: /mcp [[{'|'.join(_ACTIONS)}] NAME], where NAME is a server ({known})."
        )
    if action == "login":
        await server.sign_in(ctx.ui.ask)
    return printable(await restarted(server))


async def restarted(server: Server) -> str:
    server.start()
    await server.settle(None)
    return _summary(server)


def overview(hub: Hub, ctx: Context) -> str:
    switched_off = [f"{name}: switched off" for name in hub.config.switched_off]
    lines = [*map(_summary, hub.servers.values()), *switched_off, *hub.config.problems] or [
        "No MCP server is configured. Add one with `letscode mcp add NAME URL` or "
        "`letscode mcp add NAME -- COMMAND`."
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
        return f"{start}, {server.problem}.{server.last_words}" if server.problem else start
    offers = [plural(len(server.tools), "tool"), plural(len(server.prompts), "prompt")]
    if server.has_resources:
        offers.append("resources")
    return ", ".join([start, *offers])


def _tool_line(tool: Tool) -> str:
    mark = " (reads only)" if tool.access == "read" else ""
    return f"{tool.name}{mark}  {one_line(tool.description, 60)}"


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
        "Tools": [_tool_line(tool) for tool in hub.catalog.get(server.name, {}).values()],
        "Prompts": [f"/{name}" for name in hub.commands.get(server.name, ())],
        "Resources": found,
        "Last output": server.output.splitlines(),
    }
    blocks = ["\n  ".join([f"{title}:", *lines]) for title, lines in groups.items() if lines]
    return "\n".join([_summary(server), *blocks])
