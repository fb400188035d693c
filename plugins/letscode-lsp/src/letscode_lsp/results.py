"""What a tool's result may hold: as much as fits, of the files that the model may read."""

import itertools
from pathlib import Path

from letscode import CHARS_PER_TOKEN, Context, Effects, ToolCall, holds_secrets

WITHHELD = "[not shown: this file is denied, or may hold credentials]"


async def may_show(path: Path, ctx: Context) -> bool:
    """Whether the model may read a file, and so may hear what a server says of it.

    Unlike `ctx.authorize`, it works between calls, and puts no question to the user.
    """
    if await holds_secrets(ctx.agent.env, path):
        return False
    reading = Effects(reads=(str(path),))
    return not await ctx.fire("before_access", call=ToolCall("", "symbol"), effects=reading)


def fitted(lines: list[str], ctx: Context, ceiling: int = 20_000) -> str:
    """Join as many lines as fit an eighth of the window, and say how many more there are."""
    room = max(min(ctx.agent.window * CHARS_PER_TOKEN // 8, ceiling), 1_000)
    count = sum(size <= room for size in itertools.accumulate(len(line) + 1 for line in lines))
    rest = [f"[And {len(lines) - count} more.]"] if count < len(lines) else []
    return "\n".join(lines[:count] + rest)
