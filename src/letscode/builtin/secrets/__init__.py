"""Find the secrets that programs need, so that the agent masks their values."""

import contextlib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import Context, Effects, EndReason, Masks, UserMessage, hookimpl

if TYPE_CHECKING:
    from letscode.builtin.secrets.finder import Finder


class _Current:
    def __init__(self) -> None:
        self.finder: Finder | None = None
        self.hearing = contextlib.ExitStack()


class _MaskedFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter, masks: Masks) -> None:
        super().__init__()
        self._inner, self._masks = inner, masks

    def format(self, record: logging.LogRecord) -> str:
        return self._masks.apply(self._inner.format(record))


def _finder(ctx: Context) -> "Finder":
    from letscode.builtin.secrets.finder import Finder
    from letscode.workspace.sandbox.writes import subscribe

    current = ctx.state(_Current)
    if current.finder is None:
        current.finder = Finder(ctx)
        current.hearing.callback(subscribe(current.finder.hear))
    return current.finder


@hookimpl
def letscode_register_tools(ctx: Context) -> None:
    """Start afresh, at launch and at each reload. Nothing is read until it is needed."""

    def look(text: str, paths: Iterable[Path], everywhere: bool) -> None:
        _finder(ctx).look(text, paths, everywhere=everywhere)

    masks = ctx.agent.masks
    if ctx.settings.flags.get("verbose") and masks.finder is None:
        for handler in logging.getLogger().handlers:
            handler.setFormatter(_MaskedFormatter(handler.formatter or logging.Formatter(), masks))
    current = ctx.state(_Current)
    current.hearing.close()
    current.finder, masks.finder = None, look


@hookimpl
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason not in ("reset", "switch"):
        ctx.state(_Current).hearing.close()


@hookimpl
async def letscode_user_input(message: UserMessage, ctx: Context) -> None:
    """Look in subfolders only for what was pasted or attached: a typed line must not wait."""
    finder = _finder(ctx)
    finder.expect_changes()
    if len(message.content) > 1 or "\n" in message.text:
        finder.look(message.typed, (), everywhere=True)
    await finder.look_elsewhere(message.typed, ())


@hookimpl
async def letscode_before_tool_call(effects: Effects, ctx: Context) -> None:
    await letscode_before_access(effects, ctx)


@hookimpl
async def letscode_before_access(effects: Effects, ctx: Context) -> None:
    finder, paths = _finder(ctx), _paths(effects, ctx)
    finder.look(effects.command or "", paths, everywhere=finder.subfolders_due)
    await finder.look_elsewhere(effects.command or "", paths)


@hookimpl
async def letscode_after_tool_call(effects: Effects, ctx: Context) -> None:
    """Learn of what the call has made, before its result is saved."""
    if not effects.only_reads:
        finder, paths = _finder(ctx), _paths(effects, ctx)
        if effects.command is not None:
            # The supervisor has told of each new file. Without it, every folder needs a look.
            finder.subfolders_due |= not ctx.env.watches(not effects.unsandboxed)
        finder.look(effects.command or "", paths, everywhere=not effects.writes)
        await finder.look_elsewhere(effects.command or "", paths)


def _paths(effects: Effects, ctx: Context) -> list[Path]:
    """List each path as it is written and as it resolves, since either name can tell."""
    paths = []
    for name in effects.paths:
        with contextlib.suppress(OSError):
            paths += [ctx.cwd / name, ctx.env.resolve(name)]
    return paths
