"""Record what each run does to files, and take it back: /diff, /undo, /redo and /rewind.

Each folder builds on those before it:

- `storage` keeps copies of files in a private git repository, and takes snapshots of the project.
- `authorship` judges who changed a file: the run, someone else, or perhaps either.
- `runs` holds what a run did as a `Work`, which can be stored, joined with another and reversed.
- `recording` follows a run through the hooks below, and builds its `Work`.
- `restoring` applies a `Work` to the files as they are now, and asks where that is not safe.
- `commands` has the slash commands.
"""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from letscode import (
    AgentStart,
    Checkpoint,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    EndReason,
    Event,
    LLMMessage,
    MessageUpdate,
    SessionChange,
    Text,
    Tool,
    ToolCall,
    ToolCallStart,
    ToolMessage,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode.builtin.checkpoints.recording.recording import Recording

# The first request goes out before anything is done for an early checkpoint.
_EARLY_START_SECONDS = 0.2


class _Current:
    prompt_id = ""
    recording: "Recording | None" = None
    early_start: "asyncio.Task[None] | None" = None


def _recording(ctx: Context) -> "Recording":
    current = ctx.state(_Current)
    if current.recording is None:
        from letscode.builtin.checkpoints.recording.recording import Recording

        current.recording = Recording(ctx, current.prompt_id)
    return current.recording


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("diff", _diff, usage="[session | A [B] | GIT-REF] [PATH]", while_running=True)
    registry.add("undo", _undo, usage="[--yes] [PATH]")
    registry.add("redo", _redo, usage="[--yes]")
    registry.add("rewind", _rewind, usage="[N]")


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    for message in reversed(ctx.session.messages):
        if isinstance(message, CustomMessage) and Checkpoint.of(message):
            from letscode.builtin.checkpoints.recording.recovery import recover

            await recover(message, ctx)
            return


@hookimpl
async def letscode_on_event(event: Event, ctx: Context) -> None:
    if isinstance(event, MessageUpdate):
        if isinstance(event.stream_event, ToolCallStart):
            _call_is_coming(event.stream_event.name, ctx)
    elif isinstance(event, AgentStart):
        ctx.state(_Current).prompt_id = event.messages[0].id if event.messages else ""
    elif isinstance(event, SessionChange) and event.reason in ("move", "fork", "switch"):
        from letscode.builtin.checkpoints.commands.undo import offer_files

        await offer_files(event, ctx)


def _call_is_coming(name: str, ctx: Context) -> None:
    if recording := ctx.state(_Current).recording:
        tool = ctx.agent.tools.get(name)
        if tool and tool.access != "read":
            recording.call_is_coming()


@hookimpl
def letscode_on_request(ctx: Context) -> None:
    current = ctx.state(_Current)
    if current.recording:
        current.recording.model_is_asked()
    elif not current.early_start and ctx.agent.local and ctx.session.path and not _is_planning(ctx):
        current.early_start = asyncio.create_task(_start_early(ctx))


async def _start_early(ctx: Context) -> None:
    """Copy a large project while the model thinks and reads."""
    await asyncio.sleep(_EARLY_START_SECONDS)
    from letscode.builtin.checkpoints.recording.project_size import is_large_project

    is_large = await asyncio.to_thread(is_large_project, ctx.settings.project_root)
    if is_large and not ctx.state(_Current).recording:
        from letscode.builtin.checkpoints.recording.scanner import Scanner

        await ctx.state(Scanner).copy_early(ctx)


def _is_planning(ctx: Context) -> bool:
    return ctx.agent.permission_mode == "plan"


@hookimpl
async def letscode_before_tool_call(
    call: ToolCall, tool: Tool, effects: Effects, ctx: Context
) -> None:
    access = tool.access_of(call.arguments)
    may_change_anything = not effects.declared or effects.command is not None
    if effects.writes or (may_change_anything and access in ("write", "external")):
        await _recording(ctx).before_call(call.id, effects)


@hookimpl
async def letscode_before_access(call: ToolCall, effects: Effects, ctx: Context) -> None:
    if call.id and effects.command is not None and not _is_planning(ctx):
        await _recording(ctx).before_undeclared_command(call.id, effects.command)


@hookimpl
async def letscode_before_write(call: ToolCall, path: Path, data: bytes, ctx: Context) -> None:
    await _recording(ctx).before_write(call.id, path, data)


@hookimpl
async def letscode_before_remove(call: ToolCall, path: Path, ctx: Context) -> None:
    await _recording(ctx).before_write(call.id, path, None)


@hookimpl
async def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    recording = ctx.state(_Current).recording
    note = await recording.after_call(call.id, failed=result.is_error) if recording else None
    return replace(result, content=[*result.content, Text(note)]) if note else None


@hookimpl
async def letscode_before_finish(ctx: Context) -> None:
    if recording := ctx.state(_Current).recording:
        await recording.before_finish()


@hookimpl
async def letscode_before_compact(ctx: Context) -> None:
    # The summary lists the files changed, and only we know of those that commands changed.
    if recording := ctx.state(_Current).recording:
        await recording.update()


@hookimpl
async def letscode_run_end(ctx: Context) -> None:
    current = ctx.state(_Current)
    recording, current.recording = current.recording, None
    if recording:
        await recording.close()


@hookimpl
async def letscode_rewind(entry_id: str | None, ctx: Context) -> list[str] | None:
    from letscode.builtin.checkpoints.commands.undo import move_with_files

    await letscode_run_end(ctx)
    return await move_with_files(entry_id, ctx)


@hookimpl
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason in ("reset", "switch"):
        return
    if early_start := ctx.state(_Current).early_start:
        early_start.cancel()
    if ctx.session.path is None:
        from letscode.builtin.checkpoints.storage.location import Unsaved

        ctx.state(Unsaved).remove()


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if message.kind != "undo":
        return None
    from letscode.builtin.checkpoints.runs.entries import Undo

    undo = Undo.of(message)
    if undo is None or not undo.files:
        return None
    return LLMMessage.user(f"[The user took back your last changes to: {', '.join(undo.files)}]")


async def _diff(args: str, ctx: Context) -> None:
    """Show what the last run or the session changed, or compare with an entry or a git ref."""
    from letscode.builtin.checkpoints.commands.diff import diff

    await diff(args, ctx, ctx.state(_Current).recording)


async def _undo(args: str, ctx: Context) -> None:
    """Take back the last run with its part of the conversation, or only its change to PATH."""
    from letscode.builtin.checkpoints.commands.undo import undo

    await undo(args, ctx)


async def _redo(args: str, ctx: Context) -> None:
    """Bring back what /undo or /rewind took."""
    from letscode.builtin.checkpoints.commands.undo import redo

    await redo(args, ctx)


async def _rewind(args: str, ctx: Context) -> None:
    """Go back to before an earlier prompt, with its files, to ask it anew."""
    from letscode.builtin.checkpoints.commands.undo import rewind

    await rewind(args, ctx)
