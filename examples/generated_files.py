"""A gate: the model may not edit lock files or generated code, and is told what to do instead.

    letscode --plugin generated_files.py "upgrade the parser"

Name more files in config.toml:

    [generated_files]
    patterns = ["*_pb2.py", "dist/*"]

The gate looks at a call's `Effects` and never at the tool's name, so it holds for every plugin's
tools. It does not see what a shell command writes, so the generators themselves still work.
"""

import re
from pathlib import Path

from letscode import Block, Context, Effects, LetscodeError, hookimpl

LOCK_FILES = ["*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"]
MARK = re.compile(rb"@generated|[Gg]enerated .*DO NOT EDIT")
HEADER_BYTES = 500


@hookimpl
async def letscode_before_tool_call(effects: Effects, ctx: Context) -> Block | None:
    """Judge what a call has declared, before it runs."""
    return await judge(effects, ctx)


@hookimpl
async def letscode_before_access(effects: Effects, ctx: Context) -> Block | None:
    """Judge what a running tool does beyond what it declared."""
    return await judge(effects, ctx)


async def judge(effects: Effects, ctx: Context) -> Block | None:
    """Refuse a write to a generated file. None leaves the call to the other gates."""
    for name in effects.writes:
        path = ctx.env.resolve(name)
        if any(map(path.match, patterns(ctx))) or await is_marked(path, ctx):
            return Block(f"{name} is generated. Change its source, and run what generates it.")
    return None


def patterns(ctx: Context) -> list[str]:
    """List the patterns, which match the end of a path. A gate that raises refuses the call."""
    more = ctx.config.get("patterns", [])
    if not (isinstance(more, list) and all(item and isinstance(item, str) for item in more)):
        raise LetscodeError('patterns under [generated_files] must be a list, such as ["dist/*"].')
    return LOCK_FILES + more


async def is_marked(path: Path, ctx: Context) -> bool:
    """Say whether the file starts with a generator's warning."""
    info = await ctx.env.stat(path)
    if info is None or info.kind != "file":
        return False
    return MARK.search(await ctx.env.read_bytes(path, size=HEADER_BYTES)) is not None
