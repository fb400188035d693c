"""The `write` and `edit` tools."""

from pathlib import Path

from letscode import Context, FileInfo, ToolError, ToolResult, cut_middle, unified_diff
from letscode.builtin.tools.shared import not_found, result_chars
from letscode.workspace.edits import MAX_EDIT_BYTES, edited, rewritten
from letscode.workspace.versions import version_of, version_seen


async def write_file(ctx: Context, given: str, content: str, overwrite: bool) -> ToolResult:
    if given.endswith("/"):
        raise ToolError(f"{given} names a folder. Give the path of a file.")
    path = ctx.env.resolve(given)
    before = None
    if info := await ctx.env.stat(path):
        before = await _content(ctx, path, info, given)
        seen = version_seen(ctx.session.messages, path)
        if seen is None and not overwrite:
            raise ToolError(
                f"{given} exists and you have not read it. Read it first, or set overwrite."
            )
        if seen not in (None, version_of(info, before)):
            raise ToolError(f"{given} has changed since you last saw it. Read it again first.")
    after = rewritten(before, content) if before else content.encode(errors="replace")
    details = await _save(ctx, path, before, after, known=True)
    count = content.count("\n") + (content[-1:] not in ("", "\n"))
    verb = "Created" if before is None else "Replaced"
    return ToolResult(f"{verb} {given} ({count} line{'s' * (count != 1)}).", details=details)


async def edit_file(ctx: Context, given: str, old: str, new: str, replace_all: bool) -> ToolResult:
    path = ctx.env.resolve(given)
    info = await ctx.env.stat(path)
    if info is None:
        raise await not_found(ctx, path, given)
    before = await _content(ctx, path, info, given)
    try:
        change = edited(before, old, new, replace_all=replace_all)
    except ToolError as error:
        problem = cut_middle(str(error), result_chars(ctx, 10_000))
        raise ToolError(f"{given} was not changed. {problem}") from None
    # An edit shows the model nothing of what someone else changed in the rest of the file.
    known = version_seen(ctx.session.messages, path) == version_of(info, before)
    details = await _save(ctx, path, before, change.data, known=known)
    count = len(change.lines)
    where = f"at line {change.lines[0]}" if count == 1 else f"in {count} places"
    note = f", allowing for {change.tolerance}" if change.tolerance else ""
    return ToolResult(f"Edited {given} {where}{note}.", details=details)


async def _content(ctx: Context, path: Path, info: FileInfo, given: str) -> bytes:
    if info.kind != "file":
        raise ToolError(f"{given} is {'a folder' if info.kind == 'folder' else 'not a file'}.")
    if info.size > MAX_EDIT_BYTES:
        raise ToolError(f"{given} is over the limit of {MAX_EDIT_BYTES >> 20} MB. Use bash.")
    return await ctx.env.read_bytes(path)


async def _save(
    ctx: Context, path: Path, before: bytes | None, after: bytes, *, known: bool
) -> dict[str, str]:
    name = path.relative_to(ctx.cwd) if path.is_relative_to(ctx.cwd) else path
    details = {"path": str(path), "diff": unified_diff(str(name), before, after)}
    if after != before:
        await ctx.env.write_bytes(path, after)
    if known and (info := await ctx.env.stat(path)):
        details["version"] = version_of(info, after)
    return details
