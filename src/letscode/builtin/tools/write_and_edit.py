"""The `write` and `edit` tools. Each first plans its changes, which is also their preview."""

from pathlib import Path
from typing import Any

from letscode import (
    Context,
    ExecutionEnv,
    FileChange,
    ToolError,
    ToolResult,
    changes_diff,
    edit_bytes,
    file_version,
    find_path,
    last_seen,
    plural,
    rewrite_bytes,
    save_changes,
)
from letscode.builtin.tools.edit_arguments import HeldEdits
from letscode.builtin.tools.file_plan import FilePlan, content_of, path_to_write
from letscode.builtin.tools.mistakes import is_rework, refuse_line_numbers, refuse_placeholders
from letscode.workspace.files.lookalikes import not_found

Edit = dict[str, Any]
"""The checked arguments of one replacement."""


async def write_file(ctx: Context, given: str, content: str, overwrite: bool) -> ToolResult:
    change = await _plan_write(ctx.env, given, content)
    if change.before is not None:
        await _require_seen(ctx, given, change, overwrite)
    refuse_line_numbers(change, ctx.session.messages)
    details = await save_changes(ctx, [change])
    count = content.removesuffix("\n").count("\n") + 1 if content else 0
    verb = "Created" if change.before is None else "Replaced"
    return ToolResult(f"{verb} {given} ({plural(count, 'line')}).", details=details.as_dict())


async def preview_write(env: ExecutionEnv, given: str, content: str) -> str:
    return changes_diff(env, [await _plan_write(env, given, content)])


async def _plan_write(env: ExecutionEnv, given: str, content: str) -> FileChange:
    path = await path_to_write(env, given)
    before = await content_of(env, path, given)
    try:
        change = FileChange(path, before, rewrite_bytes(before or b"", content), whole=True)
        refuse_placeholders(change)
    except ToolError as error:
        raise ToolError(f"{given} was not changed. {error}") from None
    return change


async def has_seen_all(ctx: Context, path: Path, content: bytes) -> bool:
    seen, info = last_seen(ctx.session.messages, path), await ctx.env.stat(path)
    return bool(seen and info and seen.whole and seen.version == file_version(info, content))


async def _require_seen(ctx: Context, given: str, change: FileChange, overwrite: bool) -> None:
    seen, info = last_seen(ctx.session.messages, change.path), await ctx.env.stat(change.path)
    if seen is None:
        if not overwrite:
            raise ToolError(
                f"{given} exists and you have not read it.",
                advice="Read it first, or set overwrite.",
            )
    elif info is None or seen.version != file_version(info, change.before or b""):
        raise ToolError(
            f"{given} has changed since you last saw it.", advice="Read it again first."
        )
    # Some models set overwrite from habit, so it does not cover writing back the part they saw.
    elif not seen.whole and (not overwrite or is_rework(change)):
        advice = "" if overwrite else " To discard all that it holds, set overwrite."
        raise ToolError(
            f"You have seen only part of {given}, and writing it would lose the rest.",
            advice=f"Use edit, or first read all of it.{advice}",
        )


class EditPlan(FilePlan[Edit]):
    """Applies each edit to what those before it have left."""

    held = HeldEdits

    async def _take(self, edit: Edit) -> None:
        given, old, new = edit["path"], edit["old_string"], edit["new_string"]
        everywhere = bool(edit.get("replace_all"))
        path = await find_path(self._env, given)
        if (before := await self._now(path, given)) is None:
            raise await not_found(self._env, path, given)
        try:
            if path.suffix.lower() == ".ipynb":
                from letscode.builtin.tools.notebooks import edit_notebook

                edited, unit = edit_notebook(before, old, new, replace_all=everywhere)
            else:
                edited, unit = edit_bytes(before, old, new, replace_all=everywhere), "line"
            change = FileChange(path, before, edited.data)
            refuse_placeholders(change)
            refuse_line_numbers(change)
        except ToolError as error:
            raise ToolError(f"{given} was not changed. {error}") from None
        self._after[path] = edited.data
        count = len(edited.lines)
        where = f"at {unit} {edited.lines[0]}" if count == 1 else f"in {count} places"
        note = f", allowing for {edited.tolerance}" if edited.tolerance else ""
        self._reports.append(f"Edited {given} {where}{note}.")
