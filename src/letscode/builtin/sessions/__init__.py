"""Commands that move within the session tree and between sessions."""

import os
import time

from letscode import (
    CommandRegistry,
    Context,
    CustomMessage,
    LetscodeError,
    LLMMessage,
    SessionInfo,
    UsageError,
    hookimpl,
    one_line,
)
from letscode.builtin.sessions.other_agents import CarriedOn, carry_on, other_conversations

_MAX_NAME = 100
_LISTED = 30
_SHORT_ID = 8


class _Launch:
    over = False


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("reset", reset)
    registry.add("clear", reset, help="The same as /reset")
    registry.add("new", new)
    registry.add(
        "tree", tree, usage="[N|A-B|all]", complete=lambda _: ["all"], while_running=_only_shows
    )
    registry.add("fork", fork, usage="[N]")
    registry.add("clone", clone)
    registry.add("name", name, usage="[NAME]", while_running=True)
    registry.add("resume", resume, usage="[ID|NAME]", complete=_recent_ids)


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    launch = ctx.state(_Launch)
    if launch.over:
        return
    launch.over = True
    flags = ctx.settings.flags
    if flags.get("resume") and "session" not in flags:
        try:
            await _pick(ctx)
        except LetscodeError as error:
            ctx.ui.notify(str(error), "warning")


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    carried_on = CarriedOn.of(message)
    return LLMMessage.user(carried_on.text) if carried_on else None


async def reset(args: str, ctx: Context) -> str:
    """Start afresh in the same session"""
    _refuse_arguments("/reset", args)
    await ctx.session.reset()
    return "Started afresh. What was said before is still in /tree."


async def new(args: str, ctx: Context) -> str:
    """Start a new session"""
    _refuse_arguments("/new", args)
    await ctx.session.new()
    return "Started a new session."


async def tree(args: str, ctx: Context) -> str:
    """Show the entries and branches, or move to entry N"""
    from letscode.builtin.sessions.entry_numbers import entry_at, span_of
    from letscode.builtin.sessions.tree_picture import draw

    if _only_shows(args):
        return draw(ctx.agent, span_of(args, ctx.session))
    await ctx.session.move(entry_at(args, ctx.session))
    return f"Moved to {args}. Your next message starts a branch from there."


def _only_shows(tree_args: str) -> bool:
    return tree_args in ("", "all") or "-" in tree_args[1:]


async def fork(args: str, ctx: Context) -> str:
    """Continue in a new session, from entry N or from here"""
    from letscode.builtin.sessions.entry_numbers import entry_at

    session, original = ctx.session, ctx.session.id
    if not session.messages and not args:
        raise LetscodeError("There is nothing to fork yet.")
    entry_id = entry_at(args, session) if args else session.messages[-1].id
    await (session.fork(entry_id) if entry_id else session.new())
    return f"Forked into session {_short(session.id)}.{_way_back(original, ctx)}"


async def clone(args: str, ctx: Context) -> str:
    """Continue in a copy of the session, with all its branches"""
    _refuse_arguments("/clone", args)
    original = ctx.session.id
    if not ctx.session.entries:
        raise LetscodeError("There is nothing to clone yet.")
    await ctx.session.clone()
    return f"Cloned into session {_short(ctx.session.id)}.{_way_back(original, ctx)}"


def name(args: str, ctx: Context) -> str:
    """Name the session, or show its name, id and file"""
    session = ctx.session
    if len(args) > _MAX_NAME:
        raise UsageError(f"A name may have {_MAX_NAME} characters. Choose a shorter one.")
    if title := one_line(args, _MAX_NAME):
        session.rename(title)
    return (
        f"Name: {session.name or '(none)'}\nId:   {session.id}\n"
        f"File: {session.path or '(not saved)'}"
    )


async def resume(args: str, ctx: Context) -> None:
    """Switch to another session"""
    await (_switch(args, ctx) if args else _pick(ctx))


async def _pick(ctx: Context) -> None:
    others = {conversation.id: conversation for conversation in await other_conversations(ctx)}
    rows = [(info.modified, info.id, _label(info, ctx)) for info in ctx.session.saved()]
    rows += [(c.modified, c.id, f"[{c.agent}] {c.title}") for c in others.values()]
    if not rows:
        raise LetscodeError("This project has no saved sessions yet.")
    saved = {
        id: f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(used))}  {_short(id)}  {label}"
        for used, id, label in sorted(rows, reverse=True)
    }
    if not ctx.ui.interactive:
        more = [f"… and {len(saved) - _LISTED:,} older"] if len(saved) > _LISTED else []
        hint = "Nobody is here to pick one. Open it with --session ID or /resume ID."
        hint += " Another agent's takes /resume ID." if others else ""
        ctx.ui.show("\n".join([*list(saved.values())[:_LISTED], *more, hint]))
    elif chosen := await ctx.ui.select("Resume which session?", saved):
        await (carry_on(others[chosen], ctx) if chosen in others else _switch(chosen, ctx))


async def _switch(wanted: str, ctx: Context) -> None:
    """Open a session of ours, or else carry on the one conversation of another agent that fits."""
    try:
        await ctx.session.switch(wanted)
    except UsageError:
        others = await other_conversations(ctx) if len(wanted) >= _SHORT_ID else []
        fitting = [c for c in others if c.id.startswith(wanted) or c.id.endswith(wanted)]
        if len(fitting) != 1:
            raise
        await carry_on(fitting[0], ctx)
    else:
        ctx.ui.notify(f"Resumed {ctx.session.name or _short(ctx.session.id)}.")


def _label(info: SessionInfo, ctx: Context) -> str:
    current = " (current)" if info.id == ctx.session.id else ""
    return f"{info.title}{_place(info, ctx)}{current}"


def _place(info: SessionInfo, ctx: Context) -> str:
    if info.folder is None:
        return ""
    inside = info.folder.is_relative_to(ctx.settings.project_root)
    folder = os.path.relpath(info.folder, ctx.cwd) if inside else str(info.folder)
    return f" (in {one_line(folder, 60)})"


def _recent_ids(ctx: Context) -> list[str]:
    return [_short(info.id) for info in ctx.session.saved()[:_LISTED]]


def _short(session_id: str) -> str:
    """Shorten an id to its end, since its start is only the time."""
    return session_id[-_SHORT_ID:]


def _way_back(original: str, ctx: Context) -> str:
    return f" /resume {_short(original)} returns to the original." if ctx.session.path else ""


def _refuse_arguments(command: str, args: str) -> None:
    if args:
        raise UsageError(f"{command} takes no arguments. Send it alone, then your message.")
