"""The work that lies along the branches of a conversation.

The files that belong to an entry are the result of every checkpoint on its branch.
"""

import asyncio
from collections.abc import Sequence

from letscode import Checkpoint, Context, CustomMessage, LetscodeError, Message
from letscode.builtin.checkpoints.record import WorkRecord, finished_record
from letscode.builtin.checkpoints.store import Store
from letscode.builtin.checkpoints.work import Work, in_sequence


def checkpoints_in(messages: Sequence[Message]) -> list[CustomMessage]:
    return [m for m in messages if isinstance(m, CustomMessage) and Checkpoint.of(m)]


async def stored_records(
    entries: list[CustomMessage], store: Store, ctx: Context
) -> list[WorkRecord]:
    """Those that are still there, and were made in the kind of environment that we are in."""

    def load() -> list[WorkRecord | None]:
        with store.locked():
            return [finished_record(entry, store) for entry in entries]

    found = await asyncio.to_thread(load) if entries else []
    return [record for record in found if record and record.local == ctx.agent.local]


async def records_of(entries: list[CustomMessage], store: Store, ctx: Context) -> list[WorkRecord]:
    records = await stored_records(entries, store, ctx)
    if len(records) < len(entries):
        raise LetscodeError(
            "A run has no checkpoint here: it failed, ran in another environment, or is older than "
            f"{store.limits.keep_days:g} days. /tree N moves the conversation without it."
        )
    return records


async def net_work(works: list[Work], store: Store) -> Work:
    def join() -> Work:
        with store.locked():
            return in_sequence(works, store)

    return await asyncio.to_thread(join) if works else Work()


async def route(
    origin: Sequence[Message], goal: Sequence[Message], store: Store, ctx: Context
) -> tuple[Work, list[WorkRecord]]:
    """From the files of one branch to those of another, by way of where they part.

    With it come the runs that are taken back on the way.
    """
    common = {message.id for message in origin} & {message.id for message in goal}
    sides = [checkpoints_in([m for m in branch if m.id not in common]) for branch in (origin, goal)]
    back, forth = [await stored_records(entries, store, ctx) for entries in sides]
    if missing := sum(map(len, sides)) - len(back) - len(forth):
        ctx.ui.notify(f"Runs left out for lack of a checkpoint: {missing}.", "warning")
    undone = await net_work([record.work for record in back], store)
    redone = await net_work([record.work for record in forth], store)
    return await net_work([undone.reversed, redone] if back or forth else [], store), back
