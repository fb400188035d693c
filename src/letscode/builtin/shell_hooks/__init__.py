"""Shell commands that run at six events, from `[hooks]` and from other agents' settings."""

import re
from typing import TYPE_CHECKING

import msgspec

from letscode import (
    Block,
    Context,
    CustomMessage,
    Effects,
    EndReason,
    LLMMessage,
    RunResult,
    ShellHook,
    ToolCall,
    ToolMessage,
    UserMessage,
    hookimpl,
    user_folder,
)
from letscode.builtin.shell_hooks.records import HookContext, StopFeedback

if TYPE_CHECKING:
    from letscode.builtin.shell_hooks.events import Events


class _State:
    events: "Events | None" = None


@hookimpl
async def letscode_register_commands(ctx: Context) -> None:
    """Read the shell hooks. It adds no command, but runs at the start and after each reload."""
    adopted = [hook for found in await ctx.fire("adopted") for hook in found.hooks]
    written = dict.fromkeys([*_configured(ctx), *adopted])
    hooks = [hook for each in written if (hook := _with_valid_matcher(each, ctx))]
    state = ctx.state(_State)
    if state.events:
        state.events.hooks = hooks
    elif hooks and not ctx.settings.flags.get("subcommand"):
        from letscode.builtin.shell_hooks.events import Events

        state.events = Events(hooks, ctx)


def _configured(ctx: Context) -> list[ShellHook]:
    only_the_users = ctx.settings.sources.get("hooks") == str(user_folder() / "config.toml")
    hooks = []
    for event, tables in ctx.settings.tables.get("hooks", {}).items():
        for table in tables if isinstance(tables, list) else [tables]:
            fields = table if isinstance(table, dict) else {"command": table}
            if unknown := sorted(fields.keys() - {*ShellHook.__struct_fields__, "type"}):
                ctx.warn_once(
                    f"[hooks] {event} in config.toml: {', '.join(unknown)} is ignored. A hook has "
                    "command, matcher, condition, timeout, background and confined."
                )
            try:
                fields = {"confined": not only_the_users} | fields | {"event": event}
                hooks.append(msgspec.convert(fields, ShellHook))
            except msgspec.ValidationError as error:
                events = (
                    "SessionStart, UserPromptSubmit, PreToolUse, PostToolUse, Stop and Notification"
                )
                hint = f"The events are {events}." if "$.event" in str(error) else "Correct it."
                ctx.warn_once(f"[hooks] {event} in config.toml is not used: {error}. {hint}")
                if re.match("pre.?tool", event, re.IGNORECASE):  # A guard must not fail open.
                    ctx.settings.unreadable[f"[hooks] {event}"] = "permissions"
    return hooks


def _with_valid_matcher(hook: ShellHook, ctx: Context) -> ShellHook | None:
    try:
        re.compile("" if hook.matcher == "*" else hook.matcher)
    except re.error as error:
        guards = hook.event == "PreToolUse"
        outcome = "runs for every call" if guards else "is not used"
        ctx.warn_once(f"A {hook.event} hook {outcome}. Its matcher {hook.matcher!r}: {error}.")
        return msgspec.structs.replace(hook, matcher="") if guards else None
    return hook


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    if events := ctx.state(_State).events:
        events.session_start()


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    events = ctx.state(_State).events
    return await events.prompt(message) if events else None


@hookimpl
async def letscode_before_request(ctx: Context) -> None:
    if events := ctx.state(_State).events:
        await events.after_any_compaction()


@hookimpl
async def letscode_before_tool_call(call: ToolCall, effects: Effects, ctx: Context) -> Block | None:
    events = ctx.state(_State).events
    return await events.before_tool(call, effects) if events else None


@hookimpl
async def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, ctx: Context
) -> ToolMessage | None:
    events = ctx.state(_State).events
    return await events.after_tool(call, result) if events else None


@hookimpl
async def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    if (events := ctx.state(_State).events) and not ctx.agent.follow_ups:
        await events.stop(run)


@hookimpl
async def letscode_notification(kind: str, message: str, ctx: Context) -> None:
    if events := ctx.state(_State).events:
        await events.notification(kind, message)


@hookimpl
def letscode_run_end(ctx: Context) -> None:
    if events := ctx.state(_State).events:
        events.stops_refused = 0


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if events := ctx.state(_State).events:
        await events.session_end(reason)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if context := HookContext.of(message):
        return LLMMessage.user(f"[From a hook:]\n{context.text}")
    feedback = StopFeedback.of(message)
    return LLMMessage.user(f"[A hook says to go on:]\n{feedback.text}") if feedback else None
