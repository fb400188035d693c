"""Notes that outlast a conversation.

This module is the plugin: letscode finds it by its entry point and calls the hooks below. It is
imported at every launch, so a hook imports its work only when there is some:

    notes/    keeps the notes on disk
    recall/   chooses those that the model is shown
    history/  searches past conversations, for the tool and for /memory search
"""

from letscode import (
    CliRegistry,
    CommandRegistry,
    Context,
    CustomMessage,
    EndReason,
    Event,
    LLMMessage,
    Message,
    Section,
    ToolRegistry,
    hookimpl,
)
from letscode_memory.commands import register_commands
from letscode_memory.state import KIND, Memory
from letscode_memory.tool import access
from letscode_memory.tool import memory as memory_tool


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    """Add `--no-memory`."""
    registry.flag("--no-memory", "Load and save no notes in this run.")


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    """Give the model the `memory` tool."""
    if Memory.of(ctx).on:
        registry.add(memory_tool, access=access)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    """Give the user /remember, /memory, /memories and /forget."""
    register_commands(registry)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    """Drop the last session's approval, and load the model for search by meaning early."""
    memory = Memory.of(ctx)
    memory.always_allowed = False
    if memory.may_search_by_meaning and not ctx.agent.one_shot:
        from letscode_memory.recall.meaning import Meaning

        Meaning.of(memory).warm_up()


@hookimpl
def letscode_on_event(event: Event, ctx: Context) -> None:
    """Look at the notes on disk as a turn starts, and update their lists as a run ends."""
    Memory.of(ctx).follow(event)


@hookimpl(trylast=True)
async def letscode_before_request(ctx: Context) -> None:
    """Choose the notes to show. It runs last, because a compaction calls for a new choice."""
    memory = Memory.of(ctx)
    if memory.in_play():
        from letscode_memory.recall.ledger import update_ledger

        await update_ledger(memory)


@hookimpl
def letscode_transform_context(messages: list[Message], ctx: Context) -> list[Message] | None:
    """Put the chosen notes in the request, and take out those that have changed since."""
    memory = Memory.of(ctx)
    if not memory.in_play():
        return None
    from letscode_memory.recall.request import with_notes

    return with_notes(messages, memory)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    """Turn notes into text. Only the transform gives `text`, so no forgotten note comes back."""
    if message.kind == KIND and (text := message.payload.get("text")):
        return LLMMessage.user(text)
    return None


@hookimpl
def letscode_helper_sections(ctx: Context) -> list[Section] | None:
    """Give a helper the notes that matter most, since it cannot search."""
    memory = Memory.of(ctx)
    if not memory.in_play():
        return None
    from letscode_memory.recall.request import sections_for_a_helper

    return sections_for_a_helper(memory)


@hookimpl
async def letscode_before_compact(ctx: Context) -> None:
    """Take notes from the conversation before it is summarised."""
    await _review(ctx)


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """Take notes from the conversation that the user is leaving, and close the store."""
    try:
        if reason in ("quit", "reset"):
            await _review(ctx)
    finally:
        Memory.of(ctx).close()


async def _review(ctx: Context) -> None:
    memory = Memory.of(ctx)
    if memory.on and not ctx.agent.one_shot:
        from letscode_memory.notes.review import review

        await review(memory)
