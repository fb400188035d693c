"""The file tools as the model and the guards see them. Their work is imported on first use."""

import contextlib
from typing import Annotated, Any

from letscode import (
    AssistantMessage,
    Context,
    Effects,
    ExecutionEnv,
    ToolMessage,
    ToolRegistry,
    ToolResult,
)
from letscode.core.files import remove_drafts
from letscode.workspace.saving import spare_copies


async def read(
    ctx: Context,
    path: str,
    offset: Annotated[int, "Lines to skip"] = 0,
    limit: Annotated[int | None, "Most lines"] = None,
) -> ToolResult:
    """Read a text file as numbered lines, view an image, or list a folder."""
    from letscode.builtin.tools.reading import read_path

    return await read_path(ctx, path, offset, limit)


async def write(
    ctx: Context,
    path: str,
    content: str,
    overwrite: Annotated[bool, "Replace a file you have not read"] = False,
) -> ToolResult:
    """Create a file and its folders, or replace a file you have read."""
    from letscode.builtin.tools.changing import write_file

    return await write_file(ctx, path, content, overwrite)


async def edit(
    ctx: Context, path: str, old_string: str, new_string: str, replace_all: bool = False
) -> ToolResult:
    """Replace text in a file. Copy old_string exactly, without line numbers; it must match once
    unless replace_all."""
    from letscode.builtin.tools.changing import edit_file

    return await edit_file(ctx, path, old_string, new_string, replace_all)


def read_effects(arguments: dict[str, Any]) -> Effects:
    return Effects(reads=(arguments["path"],))


def write_effects(arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.previews import preview_write

        return await preview_write(env, arguments)

    return Effects(writes=(arguments["path"],), preview=preview)


def edit_effects(arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.previews import preview_edit

        return await preview_edit(env, arguments)

    # A failed edit shows lines of the file, so an edit is also a read.
    return Effects(reads=(arguments["path"],), writes=(arguments["path"],), preview=preview)


def add_file_tools(registry: ToolRegistry) -> None:
    registry.add(read, access="read", effects=read_effects)
    registry.add(write, effects=write_effects)
    registry.add(edit, effects=edit_effects)


def clear_up_killed_writes(ctx: Context) -> None:
    """If letscode was killed in the middle of a write, it left a draft or a spare copy."""
    for copy, name in spare_copies().items():
        ctx.warn_once(
            f"letscode was killed while it wrote {name}, which may be half written. "
            f"The earlier content is in {copy}; delete that once you have checked."
        )
    answered = set()
    for message in reversed(ctx.session.messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                if call.id not in answered and ctx.agent.local:
                    for path in ctx.agent.effects_of(call).writes:
                        with contextlib.suppress(OSError):
                            remove_drafts(ctx.env.resolve(path))
            return
