"""Keeps the conversation inside the model's window by summarising its older part."""

from letscode import (
    CommandRegistry,
    Compaction,
    Context,
    ContextOverflowError,
    CustomMessage,
    LLMMessage,
    Message,
    hookimpl,
)
from letscode.builtin.compaction.entry import remainder_of, summary_text, view_of
from letscode.builtin.compaction.size import may_be_full
from letscode.core.records import CompactionBridge


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("compact", compact_command, usage="[FOCUS]")


async def compact_command(args: str, ctx: Context) -> None:
    """Replace the older part of the conversation with a summary"""
    from letscode.builtin.compaction.compact import compact_by_hand

    await compact_by_hand(ctx, args.strip())


@hookimpl
async def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    if overflow or await may_be_full(ctx):
        from letscode.builtin.compaction.compact import make_room

        await make_room(ctx, overflow)


@hookimpl
async def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    if (remainder := remainder_of(messages, ctx.session.entries)) is None:
        return None
    if not remainder.states_its_pins:
        from letscode.builtin.compaction.pins import late_pins

        remainder.compaction.pinned = await late_pins(ctx, remainder)
    return view_of(messages, remainder)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if bridge := CompactionBridge.of(message):
        return LLMMessage.user(bridge.text)
    if compaction := Compaction.of(message):
        return LLMMessage.assistant(summary_text(compaction))
    return None
