"""Tools, resources and prompts from Model Context Protocol servers.

These are the hooks. Nothing else is imported until a server is configured.
"""

from typing import TYPE_CHECKING

from letscode import CliRegistry, CommandRegistry, Context, EndReason, Section, hookimpl

if TYPE_CHECKING:
    from letscode_mcp.hub import Hub


class _State:
    hub: "Hub | None" = None
    started = False


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("mcp add", _add)
    registry.command("mcp list", _list)
    registry.command("mcp remove", _remove)
    registry.command("mcp login", _login)
    registry.command("mcp logout", _logout)


@hookimpl
def letscode_register_commands(registry: CommandRegistry, ctx: Context) -> None:
    registry.add(
        "mcp",
        _mcp,
        help="Show the MCP servers, or restart or sign in to one",
        usage="[[restart|login] NAME]",
        complete=_completions,
    )
    # This hook runs right after the settings are loaded, so `.mcp.json` is read as it was when its
    # trust was checked. On a reload it runs after other plugins' tools, so ours keep their place.
    state = ctx.state(_State)
    if state.hub is None and _configured(ctx):
        from letscode_mcp.hub import Hub

        state.hub = Hub(ctx)
    if state.hub:
        state.hub.read_config()
        if state.started:
            state.hub.apply_config()


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    state = ctx.state(_State)
    first, state.started = not state.started, True
    if first and state.hub:
        state.hub.apply_config()
        if ctx.agent.one_shot or ctx.settings.tools:
            # The one message may name a server's prompt, and `--tools` a server's tool.
            await state.hub.settle()


@hookimpl(tryfirst=True)  # Compaction has to count the tools.
async def letscode_before_request(ctx: Context) -> None:
    if hub := ctx.state(_State).hub:
        await hub.settle()


@hookimpl
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    hub = ctx.state(_State).hub
    return hub.instructions() if hub else None


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason not in ("reset", "switch") and (hub := ctx.state(_State).hub):
        await hub.close()


def _configured(ctx: Context) -> bool:
    settings = ctx.settings
    return not settings.flags.get("subcommand") and bool(
        ctx.config
        or settings.flags.get("mcp_servers")
        or (settings.trusted and (settings.project_root / ".mcp.json").exists())
    )


def _completions(ctx: Context) -> list[str]:
    hub = ctx.state(_State).hub
    return ["restart", "login", *hub.servers] if hub else []


async def _mcp(args: str, ctx: Context) -> str:
    from letscode_mcp.status import run_command

    return await run_command(args.strip(), ctx.state(_State).hub, ctx)


def _add(name: str, *url_or_command: str, ctx: Context) -> None:
    """Add an MCP server to your config file. A command goes after `--`."""
    from letscode_mcp import subcommands

    subcommands.add(name, list(url_or_command), ctx)


async def _list(ctx: Context) -> None:
    """Start the MCP servers, and say how each is doing."""
    from letscode_mcp import subcommands

    await subcommands.show_all(ctx)


def _remove(name: str, ctx: Context) -> None:
    """Take an MCP server out of your config file."""
    from letscode_mcp import subcommands

    subcommands.remove(name, ctx)


async def _login(name: str, ctx: Context) -> int:
    """Sign in to an MCP server."""
    from letscode_mcp import subcommands

    return await subcommands.login(name, ctx)


async def _logout(name: str, ctx: Context) -> None:
    """Delete an MCP server's tokens."""
    from letscode_mcp import subcommands

    await subcommands.logout(name, ctx)
