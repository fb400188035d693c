"""Record what each run does to files, and take it back: /diff, /undo and /redo."""

from typing import TYPE_CHECKING

from letscode import (
    AgentStart,
    CommandRegistry,
    Context,
    CustomMessage,
    Event,
    SessionChange,
    Tool,
    ToolCall,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode.builtin.checkpoints.recording import Recording


class _Run:
    prompt_id = ""
    recording: "Recording | None" = None


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("diff", _diff, usage="[session | A [B]]")
    registry.add("undo", _undo)
    registry.add("redo", _redo)


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    for message in reversed(ctx.session.messages):
        if isinstance(message, CustomMessage) and message.kind == "checkpoint":
            from letscode.builtin.checkpoints.recording import recover

            await recover(message, ctx)
            return


@hookimpl
async def letscode_on_event(event: Event, ctx: Context) -> None:
    if isinstance(event, AgentStart):
        ctx.state(_Run).prompt_id = event.messages[0].id if event.messages else ""
    elif isinstance(event, SessionChange) and event.reason in ("move", "fork", "switch"):
        from letscode.builtin.checkpoints.commands import offer_files

        await offer_files(event, ctx)


@hookimpl
def letscode_on_request(ctx: Context) -> None:
    if recording := ctx.state(_Run).recording:
        recording.rest()


@hookimpl(trylast=True)
async def letscode_before_tool_call(call: ToolCall, tool: Tool, ctx: Context) -> None:
    if tool.access_of(call.arguments) not in ("write", "external"):
        return
    run = ctx.state(_Run)
    if run.recording is None:
        from letscode.builtin.checkpoints.recording import Recording

        run.recording = Recording(ctx, run.prompt_id)
    await run.recording.before_call(call)


@hookimpl(tryfirst=True)
async def letscode_before_finish(ctx: Context) -> None:
    if recording := ctx.state(_Run).recording:
        await recording.update()


@hookimpl
async def letscode_before_compact(ctx: Context) -> None:
    # The summary lists the files changed, and only we know of those that commands changed.
    await letscode_before_finish(ctx)


@hookimpl(tryfirst=True)
async def letscode_run_end(ctx: Context) -> None:
    run = ctx.state(_Run)
    recording, run.recording = run.recording, None
    if recording:
        await recording.close()


async def _diff(args: str, ctx: Context) -> None:
    """Show what the last run or the session changed, or compare two entries of /tree."""
    from letscode.builtin.checkpoints import commands

    await commands.diff(args, ctx)


async def _undo(args: str, ctx: Context) -> None:
    """Take back the last run: its files and its part of the conversation."""
    from letscode.builtin.checkpoints import commands

    await commands.undo(args, ctx)


async def _redo(args: str, ctx: Context) -> None:
    """Bring back what /undo took."""
    from letscode.builtin.checkpoints import commands

    await commands.redo(args, ctx)
