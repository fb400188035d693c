"""The file tools as the model and the guards see them. Their work is imported on first use."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Annotated, Any

from letscode import (
    AssistantMessage,
    Context,
    Effects,
    ExecutionEnv,
    Message,
    Tool,
    ToolCall,
    ToolError,
    ToolMessage,
    ToolRegistry,
    ToolResult,
    ToolSpec,
    remove_drafts,
    spare_copies,
    tool_from_function,
)
from letscode.builtin.tools.patch_tool import offers_patches, patch_tool

_READ_BRIEFLY = "Read a text file as numbered lines, view an image, or list a folder."


async def read(
    ctx: Context,
    path: str,
    offset: Annotated[int | None, "First line, from 1"] = None,
    limit: Annotated[int | None, "Most lines"] = None,
    page: Annotated[int | None, "First page of a PDF"] = None,
) -> ToolResult:
    """Read a text file as numbered lines, or an image, PDF, notebook, folder or http(s) URL."""
    from letscode.builtin.tools.results import MAX_LINES

    if offset and offset < 0:
        raise ToolError(
            "offset is the first line to read, counted from 1.", advice="For the end, use tail."
        )
    skip = (offset or 1) - 1
    limit = min(limit, MAX_LINES) if limit and limit > 0 else MAX_LINES
    if _is_address(path):
        from letscode.builtin.tools.read_address import read_address

        return await read_address(ctx, path, skip, limit, page or 1)
    from letscode.builtin.tools.read_path import read_path

    return await read_path(ctx, path, skip, limit, page or 1)


async def write(
    ctx: Context,
    path: str,
    content: str,
    overwrite: Annotated[bool, "Replace a file you have not read"] = False,
) -> ToolResult:
    """Create a file and its folders, or replace a file you have read."""
    from letscode.builtin.tools.write_and_edit import write_file

    return await write_file(ctx, path, content, overwrite)


# This gives the tool its description and parameters. `_run_edits` does the work.
def edit(path: str, old_string: str, new_string: str, replace_all: bool = False) -> None:
    """Replace text in a file. Copy old_string exactly, without line numbers; it must match once
    unless replace_all."""


def _is_address(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def _read_effects(arguments: dict[str, Any]) -> Effects:
    path = arguments["path"]
    return Effects(address=path) if _is_address(path) else Effects(reads=(path,))


def _write_effects(arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.write_and_edit import preview_write

        return await preview_write(env, arguments["path"], arguments["content"])

    return Effects(writes=(arguments["path"],), preview=preview)


def _edits_in(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    return arguments.get("edits") or [arguments]


def _edit_effects(ctx: Context, arguments: dict[str, Any]) -> Effects:
    async def preview(env: ExecutionEnv) -> str:
        from letscode.builtin.tools.write_and_edit import EditPlan

        return await EditPlan(ctx, env, _edits_in(arguments)).preview()

    # A failed edit shows lines of the file, so an edit is also a read.
    paths = tuple(dict.fromkeys(each["path"] for each in _edits_in(arguments)))
    return Effects(reads=paths, writes=paths, preview=preview)


async def _run_edits(arguments: dict[str, Any], ctx: Context) -> ToolResult:
    from letscode.builtin.tools.write_and_edit import EditPlan

    return await EditPlan(ctx, ctx.env, _edits_in(arguments)).run(arguments.get("resume", ""))


def _read_tool() -> Tool:
    tool = tool_from_function(read)
    basics = {name: tool.parameters["properties"][name] for name in ("path", "offset", "limit")}
    tool.brief = ToolSpec(tool.name, _READ_BRIEFLY, tool.parameters | {"properties": basics})
    return tool


def _edit_tool(ctx: Context) -> Tool:
    """Build the tool that takes the arguments of `edit`, or a list of such in `edits`."""
    single = tool_from_function(edit)

    def check(arguments: dict[str, Any]) -> dict[str, Any]:
        from letscode.builtin.tools.edit_arguments import checked_batch

        return checked_batch(ctx, arguments, single.check)

    batch = {
        "type": "array",
        "description": "Or several, in any files, applied in order: all or none",
        "items": single.parameters,
    }
    resume = {"type": "string", "description": "Key from a failed batch"}
    return Tool(
        name=single.name,
        description=single.description,
        parameters={
            "type": "object",
            "properties": single.parameters["properties"] | {"edits": batch, "resume": resume},
        },
        run=_run_edits,
        check=check,
        effects=functools.partial(_edit_effects, ctx),
        brief=single.spec,
        offered=lambda ctx: not offers_patches(ctx),
        twin="apply_patch",
    )


def add_file_tools(registry: ToolRegistry, ctx: Context) -> None:
    registry.add(_read_tool(), access="read", effects=_read_effects)
    registry.add(write, effects=_write_effects)
    registry.add(_edit_tool(ctx))
    registry.add(patch_tool(ctx))


def clear_up_killed_writes(ctx: Context) -> None:
    """Remove the drafts, and warn of the spare copies, that a killed write left behind."""
    for copy, name in spare_copies().items():
        ctx.warn_once(
            f"letscode was killed while it wrote {name}, which may be half written. "
            f"The earlier content is in {copy}; delete that once you have checked."
        )
    for call in _unanswered_calls(ctx.session.messages):
        for path in ctx.agent.effects_of(call).writes:
            with contextlib.suppress(OSError):
                remove_drafts(ctx.env.resolve(path))


def _unanswered_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls of the last reply that have no result."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AssistantMessage):
            return [call for call in message.tool_calls if call.id not in answered]
    return []
