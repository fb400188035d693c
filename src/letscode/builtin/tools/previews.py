"""The diff that a `write` or an `edit` would make, for the user to approve."""

from typing import Any

from letscode import ExecutionEnv, ToolError, unified_diff
from letscode.workspace.edits import MAX_EDIT_BYTES, edited, rewritten


async def preview_write(env: ExecutionEnv, arguments: dict[str, Any]) -> str:
    before = await _content_of(env, arguments["path"])
    return unified_diff(arguments["path"], before, rewritten(before or b"", arguments["content"]))


async def preview_edit(env: ExecutionEnv, arguments: dict[str, Any]) -> str:
    given, old, new = arguments["path"], arguments["old_string"], arguments["new_string"]
    if (before := await _content_of(env, given)) is None:
        raise ToolError(f"{given} does not exist.")
    change = edited(before, old, new, replace_all=bool(arguments.get("replace_all")))
    return unified_diff(given, before, change.data)


async def _content_of(env: ExecutionEnv, given: str) -> bytes | None:
    path = env.resolve(given)
    info = await env.stat(path)
    if info and info.size > MAX_EDIT_BYTES:
        raise ToolError(f"{given} is over the limit of {MAX_EDIT_BYTES >> 20} MB. Use bash.")
    return await env.read_bytes(path) if info else None
