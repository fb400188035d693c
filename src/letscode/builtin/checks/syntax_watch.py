"""The watch that tells the model, with a call's result, of syntax errors that it brought in."""

import asyncio
from pathlib import Path

from letscode import (
    Advice,
    Context,
    Effects,
    ToolCall,
    ToolMessage,
    can_check_syntax,
    syntax_note,
)

_MAX_BYTES = 2_000_000
_MAX_NOTES = 10


class SyntaxWatch:
    def __init__(self) -> None:
        self._old_content: dict[str, dict[Path, bytes | None]] = {}

    async def before_write(self, call: ToolCall, path: Path, ctx: Context) -> None:
        old = self._old_content.setdefault(call.id, {})
        if path not in old and can_check_syntax(path):
            old[path] = await _content(path, ctx)

    async def after_call(
        self, call: ToolCall, result: ToolMessage, effects: Effects, ctx: Context
    ) -> ToolMessage | None:
        old = self._old_content.pop(call.id, {})
        if result.is_error:
            return None
        # A tool may also write what it declared without going through the environment.
        declared = map(ctx.env.resolve, effects.writes)
        notes = []
        for path in filter(can_check_syntax, dict.fromkeys([*declared, *old])):
            if any(await ctx.fire("reports_errors", path=path)):
                continue
            if (new := await _content(path, ctx)) is None:
                continue
            if note := await asyncio.to_thread(syntax_note, path, old.get(path), new):
                notes.append(note)
        return Advice(notes[:_MAX_NOTES]).added_to(result) if notes else None


async def _content(path: Path, ctx: Context) -> bytes | None:
    try:
        data = await ctx.env.read_bytes(path, 0, _MAX_BYTES + 1)
    except OSError:
        return None
    return data if len(data) <= _MAX_BYTES else None
