"""What the tools have in common: the size of a result, and the words for a missing file."""

from pathlib import Path

from letscode import CHARS_PER_TOKEN, Context, ExecutionEnv, ToolError


def result_chars(ctx: Context, ceiling: int) -> int:
    """An eighth of the window."""
    return max(min(ctx.agent.window * CHARS_PER_TOKEN // 8, ceiling), 1_000)


async def not_found(env: ExecutionEnv, path: Path, given: str) -> ToolError:
    import difflib

    try:
        names = await env.list_folder(path.parent)
    except PermissionError:
        names = []
    except OSError:
        return ToolError(f"{given} does not exist, nor does the folder {path.parent}.")
    near = difflib.get_close_matches(path.name, names[:5_000])
    return ToolError(f"{given} does not exist." + (f" Similar: {', '.join(near)}" if near else ""))
