"""Saving changes to several files as one: all of them, or none."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from letscode.core.context import Context
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv, Workspace
from letscode.core.errors import ToolError, describe_error
from letscode.core.records import FileDetails
from letscode.util.text import shown_path
from letscode.workspace.files.diffs import unified_diff
from letscode.workspace.files.versions import file_version, last_seen


class FileChange(Struct, frozen=True):
    """New content for a file. `path` is resolved, and `before` is None if it does not exist.

    `whole` says that the model wrote all of `after`, and so knows it. `removes` says that the
    file is to go, and `after` is then empty.
    """

    path: Path
    before: bytes | None
    after: bytes
    whole: bool = False
    removes: bool = False


def _outcome(change: FileChange) -> bytes | None:
    return None if change.removes else change.after


def changes_diff(env: ExecutionEnv, changes: Sequence[FileChange]) -> str:
    """One unified diff for all the changes, as `Effects.preview` returns it."""
    return "".join(
        unified_diff(shown_path(c.path, env.cwd), c.before, _outcome(c)) for c in changes
    )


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
    for change in changes:  # Someone may have saved a file while the question stood.
        if not await _still_holds(ctx.env, change.path, change.before):
            name = shown_path(change.path, ctx.env.cwd)
            raise ToolError(
                f"Nothing was changed: someone else has just changed {name}.", advice="Try again."
            )
    old_versions = [await _version(ctx.env, change.path, change.before) for change in changes]
    await _write_all(ctx.env, [change for change in changes if _outcome(change) != change.before])
    files = [await _known(ctx, *pair) for pair in zip(changes, old_versions, strict=True)]
    details = files[0] if len(files) == 1 else FileDetails(files=files)
    details.diff = diff
    return details


async def _still_holds(env: ExecutionEnv, path: Path, content: bytes | None) -> bool:
    return content == (await env.read_bytes(path) if await env.stat(path) else None)


async def _version(env: ExecutionEnv, path: Path, content: bytes | None) -> str | None:
    info = await env.stat(path)
    return file_version(info, content or b"") if info else None


async def _write_all(env: Workspace, changes: list[FileChange]) -> None:
    written: list[FileChange] = []
    try:
        for change in changes:
            if written and not await _still_holds(env, change.path, change.before):
                raise ToolError(
                    f"{shown_path(change.path, env.cwd)} changed while the other files were saved. "
                    "It may be one of them under another name. Edit it in a call of its own"
                )
            if change.removes:
                await env.remove(change.path)
            else:
                await env.write_bytes(change.path, change.after)
            written.append(change)
    except BaseException as error:
        left = await asyncio.shield(_take_back(env, written))
        if not isinstance(error, OSError | ToolError):
            raise
        outcome = f"These stay changed: {', '.join(left)}." if left else "Nothing was changed."
        raise ToolError(f"{describe_error(error).rstrip('.')}. {outcome}") from None


async def _take_back(env: Workspace, written: list[FileChange]) -> list[str]:
    """Restore the written files, and name those that stay changed, as one saved since does."""
    left = []
    for change in written:
        with contextlib.suppress(OSError, ToolError):
            if await _still_holds(env, change.path, _outcome(change)):
                if change.before is None:
                    await env.remove(change.path)
                else:
                    await env.write_bytes(change.path, change.before)
                continue
        left.append(shown_path(change.path, env.cwd))
    return left


async def _known(ctx: Context, change: FileChange, old_version: str | None) -> FileDetails:
    """Describe what the model now knows of the file. An edit shows it no unread lines."""
    details = FileDetails(str(change.path))
    seen = None if change.whole else last_seen(ctx.session.messages, change.path)
    up_to_date = change.whole or (seen is not None and seen.version == old_version)
    if up_to_date:
        details.version = await _version(ctx.env, change.path, change.after) or ""
        if seen and not seen.whole:
            details.lines = (0, 0)
    return details
