"""New errors, definitions, references and renames from language servers.

These are the hooks. Nothing that talks to a server is imported before a tool is called.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from letscode import (
    ROOMY_WINDOW,
    Access,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    EndReason,
    Finding,
    LLMMessage,
    Tool,
    ToolCall,
    ToolMessage,
    ToolRegistry,
    ToolResult,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode_lsp.hub import Hub

_LATE_ERRORS = "late_errors"


class _State:
    hub: "Hub | None" = None
    servable: bool | None = None
    """Decided once, because a change of the tools costs the cached prefix."""


def _hub(ctx: Context) -> "Hub":
    from letscode_lsp.hub import Hub

    state = ctx.state(_State)
    state.hub = state.hub or Hub(ctx)
    return state.hub


async def symbol(
    ctx: Context,
    action: Literal["definition", "references", "type", "outline", "rename"],
    name: Annotated[str, "e.g. Cart.total"] = "",
    path: str = "",
    line: int = 0,
    new_name: str = "",
) -> ToolResult:
    """Look up a symbol, rename it project-wide, or outline path. path, line: where name occurs."""
    from letscode_lsp.tool import run_action

    return await run_action(_hub(ctx), ctx, action, name.strip(), path, line, new_name.strip())


def _access(arguments: dict[str, Any]) -> Access:
    """Say what access a call of `symbol` needs.

    A rename asks for itself, by `save_changes`, once the server has named the files.
    """
    return "own" if arguments.get("action") == "rename" else "read"


def _effects(arguments: dict[str, Any]) -> Effects:
    path = arguments.get("path")
    subject = f"{arguments['action']} {arguments.get('name') or path or ''}"
    if arguments["action"] == "rename":
        subject += f" to {arguments.get('new_name', '')}"
    return Effects(reads=(path or ".",), subject=subject)


def _offered(ctx: Context) -> bool:
    if ctx.agent.window < ROOMY_WINDOW:
        return False
    state = ctx.state(_State)
    if state.servable is None:
        from letscode_lsp.installed import can_serve_project

        state.servable = can_serve_project(ctx)
    return state.servable


@hookimpl
async def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    registry.add(symbol, access=_access, effects=_effects, offered=_offered)
    # This hook follows every loading of the settings.
    state = ctx.state(_State)
    state.servable = None
    if state.hub:
        await state.hub.end_unwanted_servers()


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "lsp",
        _lsp,
        usage="[restart]",
        complete=lambda ctx: ["restart"],
        while_running=lambda args: not args.strip(),
    )


async def _lsp(args: str, ctx: Context) -> str:
    """Show the language servers, or restart them"""
    from letscode_lsp.status import run_command

    return await run_command(args.strip(), _hub(ctx), ctx)


@hookimpl
def letscode_doctor(ctx: Context) -> list[Finding]:
    from letscode_lsp.status import findings

    return findings(_hub(ctx), ctx)


@hookimpl(trylast=True)  # After any question: what the user saves meanwhile is not the call's work.
async def letscode_before_tool_call(
    call: ToolCall, tool: Tool, effects: Effects, ctx: Context
) -> None:
    hub = ctx.state(_State).hub
    if not hub or tool.access_of(call.arguments) != "write":
        return
    if effects.command is not None or not effects.writes:
        await hub.before_command(call)


@hookimpl
async def letscode_before_write(path: Path, ctx: Context) -> None:
    await _hub(ctx).before_write(path)


@hookimpl
def letscode_reports_errors(path: Path, ctx: Context) -> bool:
    hub = ctx.state(_State).hub
    return hub is not None and hub.reports_errors(path)


@hookimpl
async def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, effects: Effects, ctx: Context
) -> ToolMessage | None:
    """Add the new errors to the result.

    It takes `effects` so that a batch of edits waits for the servers only once.
    """
    hub = ctx.state(_State).hub
    return await hub.after_call(call, result) if hub else None


@hookimpl
async def letscode_before_finish(ctx: Context) -> None:
    if (hub := ctx.state(_State).hub) and (errors := await hub.last_errors()):
        ctx.ui.notify(errors, "warning")
        ctx.agent.follow_up(CustomMessage(_LATE_ERRORS, {"text": errors}))


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if message.kind != _LATE_ERRORS:
        return None
    return LLMMessage.user(f"{message.payload.get('text')}\nFix them, or say why they should stay.")


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if hub := ctx.state(_State).hub:
        hub.forget_changes()
        if reason not in ("reset", "switch"):
            await hub.end_servers()
