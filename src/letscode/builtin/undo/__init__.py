"""Record what each run does to files, and take it back: /diff, /undo, /redo, /rewind, /bisect.

A change is the run's if it came through a tool, or from a process that letscode started.

- `store` keeps copies of files, and merges them.
- `journal` records a run from three sources: tools, watched commands, and a comparison.
- `history.py` joins the journals along the conversation.
- `restore` applies such work to the files as they are now, and asks where that is not safe.
- `commands` has the slash commands.
"""

import contextlib
from pathlib import Path

from letscode import (
    Advice,
    AgentStart,
    Block,
    Checkpoint,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    EndReason,
    FileChanges,
    LetscodeError,
    LLMMessage,
    PastFile,
    SessionChange,
    Tool,
    ToolCall,
    ToolMessage,
    hookimpl,
)
from letscode.builtin.undo.current import Current


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("diff", _diff, usage="[session | A [B] | GIT-REF] [PATH]", while_running=True)
    registry.add("undo", _undo, usage="[--yes] [PATH]")
    registry.add("redo", _redo, usage="[--yes]")
    registry.add("rewind", _rewind, usage="[N]")
    registry.add("bisect", _bisect, usage="[--yes] COMMAND")


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    """Complete the journal of a run that was killed, before the files change any further."""
    for message in reversed(ctx.session.messages if ctx.session.path else ()):
        if isinstance(message, CustomMessage) and Checkpoint.of(message):
            from letscode.builtin.undo.history import History

            with contextlib.suppress(LetscodeError, OSError):  # /undo tries again, and says why.
                await History(ctx).stored(message)
            return


@hookimpl
async def letscode_on_event(event: AgentStart | SessionChange, ctx: Context) -> None:
    if isinstance(event, AgentStart):
        ctx.state(Current).prompt_id = event.messages[0].id if event.messages else ""
    elif event.reason in ("move", "fork", "switch"):
        from letscode.builtin.undo.commands.undo import offer_files

        await offer_files(event, ctx)


@hookimpl
async def letscode_on_request(ctx: Context) -> None:
    if recorder := ctx.state(Current).running:
        await recorder.after_check()


@hookimpl
async def letscode_before_tool_call(
    call: ToolCall, tool: Tool, effects: Effects, ctx: Context
) -> Block | None:
    access = tool.access_of(call.arguments)
    may_change_anything = not effects.declared or effects.command is not None
    if effects.writes or (may_change_anything and access in ("write", "external")):
        return await ctx.state(Current).before_call(call.id, effects, ctx)
    return None


@hookimpl
async def letscode_before_access(call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    may_change_files = effects.writes or effects.command is not None
    if call.id and may_change_files and ctx.agent.permission_mode != "plan":
        return await ctx.state(Current).before_call(call.id, effects, ctx)
    return None


@hookimpl
async def letscode_before_write(call: ToolCall, path: Path, data: bytes, ctx: Context) -> None:
    if recorder := await ctx.state(Current).begin(ctx):
        await recorder.before_write(call.id, path, data)


@hookimpl
async def letscode_before_remove(call: ToolCall, path: Path, ctx: Context) -> None:
    if recorder := await ctx.state(Current).begin(ctx):
        await recorder.before_write(call.id, path, None)


@hookimpl
async def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    recorder = ctx.state(Current).running
    note = await recorder.after_call(call.id, failed=result.is_error) if recorder else None
    return Advice([note]).added_to(result) if note else None


@hookimpl
async def letscode_before_finish(ctx: Context) -> None:
    if recorder := ctx.state(Current).running:
        await recorder.report()
        if ctx.settings.flags.get("check") or ctx.settings.tables.get("checks", {}).get("command"):
            await recorder.before_check()


@hookimpl
async def letscode_before_compact(ctx: Context) -> None:
    # The summary lists the files changed, and only we know of those that commands changed.
    if recorder := ctx.state(Current).running:
        await recorder.report()


@hookimpl
async def letscode_model_failed(ctx: Context) -> None:
    if recorder := ctx.state(Current).running:
        await recorder.report()


@hookimpl
async def letscode_run_end(ctx: Context) -> None:
    await ctx.state(Current).end_run()


@hookimpl
async def letscode_rewind(entry_id: str | None, ctx: Context) -> list[str] | None:
    from letscode.builtin.undo.commands.undo import move_with_files

    return await move_with_files(entry_id, ctx)


@hookimpl
async def letscode_take_back(ctx: Context) -> bool | None:
    from letscode.builtin.undo.commands.undo import take_back
    from letscode.builtin.undo.history import History

    prompt = History(ctx).prompts()[-1]
    if prompt.checkpoints:
        await take_back(prompt, "implied", ctx)
        ctx.session.append(FileChanges(prompt.message.id).entry())  # For the run's receipt.
    return bool(prompt.checkpoints) or None


@hookimpl
async def letscode_past_files(entry_id: str | None, ctx: Context) -> list[PastFile] | None:
    from letscode.builtin.undo.history import History

    return await History(ctx).files_at(entry_id)


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    await ctx.state(Current).close()
    if reason not in ("reset", "switch") and ctx.session.path is None:
        from letscode.builtin.undo.store.store import UnsavedStore

        ctx.state(UnsavedStore).remove()


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if message.kind != "undo":
        return None
    from letscode.builtin.undo.entries import Undo

    undo = Undo.of(message)
    if undo is None or not undo.files:
        return None
    return LLMMessage.user(f"[The user took back your last changes to: {', '.join(undo.files)}]")


async def _diff(args: str, ctx: Context) -> None:
    """Show what the last run or the session changed, or compare with an entry or a git ref."""
    from letscode.builtin.undo.commands.diff import diff

    await diff(args, ctx)


async def _undo(args: str, ctx: Context) -> None:
    """Take back the last run with its part of the conversation, or only its change to PATH."""
    from letscode.builtin.undo.commands.undo import undo

    await undo(args, ctx)


async def _redo(args: str, ctx: Context) -> None:
    """Bring back what /undo or /rewind took."""
    from letscode.builtin.undo.commands.undo import redo

    await redo(args, ctx)


async def _rewind(args: str, ctx: Context) -> None:
    """Go back to before an earlier prompt, with its files, to ask it anew."""
    from letscode.builtin.undo.commands.undo import rewind

    await rewind(args, ctx)


async def _bisect(args: str, ctx: Context) -> None:
    """Find the prompt since which COMMAND fails, and offer to take back only it."""
    from letscode.builtin.undo.commands.bisect import bisect

    await bisect(args, ctx)
