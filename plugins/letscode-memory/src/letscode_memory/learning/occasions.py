"""What is learned at which moment. Every launch imports this, so each step imports its own work."""

import contextlib
from collections.abc import Iterator

from letscode import CommandDetails, LetscodeError, Message, ToolMessage
from letscode_memory.state import UNREAD, Memory


async def after_a_run(messages: list[Message], memory: Memory) -> None:
    """Learn from a run's commands, look after the notes, and say if proposals are waiting."""
    agent, store = memory.ctx.agent, memory.store
    with _warning_of_failure(memory):
        if any(isinstance(m, ToolMessage) and CommandDetails.of(m) for m in messages):
            await _learn_from_commands(messages, memory)
        if store.count and memory.recalls:
            from letscode_memory.inbox.use import record_use

            record_use(messages, memory)
        attended = memory.ctx.ui.interactive and not agent.one_shot
        if attended and memory.upkeep_at != store.last_arrival:
            memory.upkeep_at = store.last_arrival
            await _look_for_proposals(memory)
        if memory.reads_conversations and memory.inbox.files(UNREAD):
            from letscode_memory.learning.conversation import start_on_a_ticket

            start_on_a_ticket(memory)
    memory.announce_inbox()


async def _learn_from_commands(messages: list[Message], memory: Memory) -> None:
    from letscode_memory.learning.lessons import Teacher
    from letscode_memory.learning.steps import steps_of

    teacher = Teacher(steps_of(messages, memory), memory.ctx.cwd)
    if teacher.lessons or (teacher.outcomes and memory.store.exists):
        from letscode_memory.learning.lesson_notes import learn

        await learn(teacher, memory)


async def _look_for_proposals(memory: Memory) -> None:
    from letscode_memory.history.other_agents import propose_search

    if memory.store.count:
        from letscode_memory.inbox.upkeep import propose_upkeep

        propose_upkeep(memory)
    await propose_search(memory)


def after_a_conversation(memory: Memory, *, now: bool) -> None:
    """Have the model read the conversation for notes, `now` in the background or else later."""
    if memory.reads_conversations and memory.ctx.session.messages:
        from letscode_memory.learning.conversation import take_notes

        with _warning_of_failure(memory):
            take_notes(memory, now=now)


@contextlib.contextmanager
def _warning_of_failure(memory: Memory) -> Iterator[None]:
    """Keep a full or read-only disk from failing the user's job."""
    try:
        yield
    except LetscodeError as error:
        memory.ctx.warn_once(f"Memory could not learn from this work. {error}")
