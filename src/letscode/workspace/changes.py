"""Saving changes to several files as one: all of them, or none."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from letscode.core.context import Context
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import ToolError, describe_error
from letscode.core.records import FileDetails
from letscode.workspace.diffs import unified_diff
from letscode.workspace.versions import file_version, last_seen


class FileChange(Struct, frozen=True):
    """New content for a file. `path` is resolved, and `before` is None if it does not exist.

    `whole` says that the model wrote all of `after`, and so knows it.
    """

    path: Path
    before: bytes | None
    after: bytes
    whole: bool = False


def changes_diff(env: ExecutionEnv, changes: Sequence[FileChange]) -> str:
    """One unified diff for all the changes, as `Effects.preview` returns it."""
    return "".join(unified_diff(_name(env, c.path), c.before, c.after) for c in changes)


async def save_changes(ctx: Context, changes: Sequence[FileChange]) -> FileDetails:
    """From inside a tool: save every change or none, and return the result's details.

    Paths that the tool did not declare are judged together, with one question and one diff. It
    raises `ToolError` if that is refused, if a file no longer holds `before`, or if a write fails.
    """
    if len({change.path for change in changes}) < len(changes):
        raise ValueError("each file may have only one change")
    diff = await asyncio.to_thread(changes_diff, ctx.env, changes)

    async def preview(env: ExecutionEnv) -> str:
        return diff

    paths = tuple(str(change.path) for change in changes)
    await ctx.authorize(Effects(writes=paths, preview=preview))
    old_versions = [await _confirmed_version(ctx.env, change) for change in changes]
    await _write_all(ctx.env, [change for change in changes if change.after != change.before])
    files = [await _known(ctx, *pair) for pair in zip(changes, old_versions, strict=True)]
    details = files[0] if len(files) == 1 else FileDetails(files=files)
    details.diff = diff
    return details


def _name(env: ExecutionEnv, path: Path) -> str:
    return str(path.relative_to(env.cwd) if path.is_relative_to(env.cwd) else path)


async def _confirmed_version(env: ExecutionEnv, change: FileChange) -> str | None:
    """Someone may have saved the file while the question stood."""
    info = await env.stat(change.path)
    content = await env.read_bytes(change.path) if info else None
    if content != change.before:
        name = _name(env, change.path)
        raise ToolError(f"Nothing was changed: someone else has just changed {name}. Try again.")
    return file_version(info, content or b"") if info else None


async def _write_all(env: ExecutionEnv, changes: list[FileChange]) -> None:
    written: list[FileChange] = []
    try:
        # An environment cannot remove a file, so new ones wait until the rest has worked.
        for change in sorted(changes, key=lambda change: change.before is None):
            await env.write_bytes(change.path, change.after)
            written.append(change)
    except BaseException as error:
        left = await asyncio.shield(_take_back(env, written))
        if not isinstance(error, OSError):
            raise
        outcome = f"These stay changed: {', '.join(left)}." if left else "Nothing was changed."
        raise ToolError(f"{describe_error(error).rstrip('.')}. {outcome}") from None


async def _take_back(env: ExecutionEnv, written: list[FileChange]) -> list[str]:
    """Returns the files for which that was not possible."""
    left = [change for change in written if change.before is None]
    for change in written:
        try:
            if change.before is not None:
                await env.write_bytes(change.path, change.before)
        except OSError:
            left.append(change)
    return [_name(env, change.path) for change in left]


async def _known(ctx: Context, change: FileChange, old_version: str | None) -> FileDetails:
    """An edit shows the model nothing of the rest of the file, or of what others changed there."""
    details = FileDetails(str(change.path))
    seen = None if change.whole else last_seen(ctx.session.messages, change.path)
    up_to_date = change.whole or (seen is not None and seen.version == old_version)
    if up_to_date and (info := await ctx.env.stat(change.path)):
        details.version = file_version(info, change.after)
        if seen and not seen.whole:
            details.lines = (0, 0)
    return details
