"""Shell commands that run at five events, from `[hooks]` and from other agents' settings."""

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
from letscode.builtin.shell_hooks.stop_feedback import StopFeedback

if TYPE_CHECKING:
    from letscode.builtin.shell_hooks.events import Events


class _State:
    events: "Events | None" = None


@hookimpl
async def letscode_register_commands(ctx: Context) -> None:
    """Read the shell hooks. It adds no command, but runs at the start and after each reload."""
    adopted = [hook for found in await ctx.fire("adopted") for hook in found.hooks]
    hooks = [hook for hook in dict.fromkeys([*_configured(ctx), *adopted]) if _usable(hook, ctx)]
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
                events = "SessionStart, UserPromptSubmit, PreToolUse, PostToolUse and Stop"
                hint = f"The events are {events}." if "$.event" in str(error) else "Correct it."
                ctx.warn_once(f"[hooks] {event} in config.toml is not used: {error}. {hint}")
    return hooks


def _usable(hook: ShellHook, ctx: Context) -> bool:
    try:
        re.compile("" if hook.matcher == "*" else hook.matcher)
    except re.error as error:
        ctx.warn_once(f"A {hook.event} hook is not used. Its matcher {hook.matcher!r}: {error}.")
        return False
    return True


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    if events := ctx.state(_State).events:
        events.session_start()


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> UserMessage | None:
    events = ctx.state(_State).events
    return await events.prompt(message) if events else None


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
def letscode_run_end(ctx: Context) -> None:
    if events := ctx.state(_State).events:
        events.stops_refused = 0


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if events := ctx.state(_State).events:
        await events.session_end(reason)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    feedback = StopFeedback.of(message)
    return LLMMessage.user(f"[A hook says to go on:]\n{feedback.text}") if feedback else None
