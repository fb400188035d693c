"""Notes that outlast a conversation.

This module is the plugin: letscode finds it by its entry point and calls the hooks below. It is
imported at every launch, so a hook imports its work only when there is some:

    notes/    keeps the notes on disk
    recall/   chooses those that the model is shown
    history/  searches past conversations, for the tool and for /memory search
    learning/ finds what is worth a note
    inbox/    holds what waits for the user's word
"""

from letscode import (
    AgentEnd,
    AgentStart,
    CliRegistry,
    CommandRegistry,
    Context,
    CustomMessage,
    EndReason,
    LLMMessage,
    Message,
    RunResult,
    Section,
    ToolRegistry,
    TurnStart,
    hookimpl,
)
from letscode_memory.commands import register_commands
from letscode_memory.learning.occasions import after_a_conversation, after_a_run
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
    """Say if proposals are waiting, and load the model for search by meaning early."""
    if ctx.agent.one_shot or ctx.settings.flags.get("subcommand"):
        return
    memory = Memory.of(ctx)
    memory.announce_inbox()
    if memory.may_search_by_meaning:
        from letscode_memory.recall.meaning import Meaning

        Meaning.of(memory).warm_up()


@hookimpl
def letscode_on_event(event: AgentStart | TurnStart | AgentEnd, ctx: Context) -> None:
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
def letscode_before_compact(ctx: Context) -> None:
    """Have the conversation read for notes, without waiting for that."""
    after_a_conversation(Memory.of(ctx), now=True)


@hookimpl
async def letscode_run_end(run: RunResult, ctx: Context) -> None:
    """Learn from the run, and say if proposals are waiting."""
    memory = Memory.of(ctx)
    if memory.on:
        await after_a_run(run.messages, memory)


@hookimpl
def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    """Have the conversation read for notes, without waiting for that, and close the store."""
    memory, goes_on = Memory.of(ctx), reason in ("reset", "switch")
    if reason != "switch":  # The user may come back to it, and a fork would be read twice.
        after_a_conversation(memory, now=goes_on)
    memory.close(for_good=not goes_on)
