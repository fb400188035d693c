"""A server reads every file, so what it says of one is passed on only if the model may read it."""

from pathlib import Path

from letscode import Context, Effects, ToolCall, holds_secrets

WITHHELD = "[not shown: this file is denied, or may hold credentials]"


async def may_show(path: Path, ctx: Context) -> bool:
    """Unlike `ctx.authorize`, it works between calls, and puts no question to the user."""
    if await holds_secrets(ctx.agent.env, path):
        return False
    reading = Effects(reads=(str(path),))
    return not await ctx.fire("before_access", call=ToolCall("", "symbol"), effects=reading)
