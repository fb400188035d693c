"""/diff: a list of the files that differ, and then how."""

import os
from collections.abc import Sequence

from letscode import Context, Message, UsageError
from letscode.builtin.checkpoints.commands.arguments import paths_in
from letscode.builtin.checkpoints.commands.git_diff import git_complaint, is_git_ref, show_git_diff
from letscode.builtin.checkpoints.recording.recording import Recording
from letscode.builtin.checkpoints.runs.conversation import (
    checkpoints_in,
    net_work,
    route,
    stored_records,
)
from letscode.builtin.checkpoints.runs.patches import file_list, files_in, patch, summary
from letscode.builtin.checkpoints.runs.work import Work
from letscode.builtin.checkpoints.storage.changes import is_within, label
from letscode.builtin.checkpoints.storage.location import store_of
from letscode.builtin.checkpoints.storage.store import Store

_USAGE = "Use /diff [session | A [B] | GIT-REF] [PATH]."


async def diff(args: str, ctx: Context, running: Recording | None) -> None:
    store, (first, _, rest) = store_of(ctx), args.strip().partition(" ")
    if first == "session":
        work = await _between([], ctx.session.messages, store, ctx, running)
    elif _is_number(first):
        second, _, after_second = rest.strip().partition(" ")
        goal = _branch(second, ctx) if _is_number(second) else ctx.session.messages
        rest = after_second if _is_number(second) else rest
        work = await _between(_branch(first, ctx), goal, store, ctx, running)
    elif first and await is_git_ref(first, ctx):
        await show_git_diff(first, paths_in(rest, ctx), ctx)
        return
    else:
        work, rest = None, args
    paths = paths_in(rest, ctx)

    def narrowed(whole: Work) -> Work:
        return whole.only(lambda path: not paths or any(is_within(path, p) for p in paths))

    if work is None:
        runs = (narrowed(run) for run in await _runs_newest_first(store, ctx, running))
        work = next((run for run in runs if files_in(run.certain | run.possible)), Work())
    work = narrowed(work)
    if files_in(work.certain | work.possible):
        ctx.ui.show(await store.with_lock(lambda: _render(work, store)), "diff")
        return
    for path in paths:
        if not await ctx.env.stat(ctx.cwd / os.fsdecode(path)):
            problem = f"{label(path, store)} is no file, entry or git ref. {_USAGE}"
            raise UsageError(f"{problem}\n{await git_complaint(ctx)}".rstrip())
    ctx.ui.show("No files changed.")


async def _between(
    origin: Sequence[Message],
    goal: Sequence[Message],
    store: Store,
    ctx: Context,
    running: Recording | None,
) -> Work:
    """A run that is still going on has no finished record, so it is asked for its work."""

    def is_running(message: Message) -> bool:
        return running is not None and message.id == running.entry.id

    finished = [[m for m in branch if not is_running(m)] for branch in (origin, goal)]
    work, _ = await route(finished[0], finished[1], store, ctx)
    if running and any(map(is_running, goal)) and not any(map(is_running, origin)):
        return await net_work([work, await running.work_so_far()], store)
    return work


async def _runs_newest_first(store: Store, ctx: Context, running: Recording | None) -> list[Work]:
    entries = checkpoints_in(ctx.session.messages)
    records = await stored_records(entries, store, ctx)
    if entries and not running and not await stored_records(entries[-1:], store, ctx):
        ctx.ui.notify("The last run has no checkpoint, so its changes are left out.", "warning")
    current = [await running.work_so_far()] if running else []
    return current + [record.work for record in reversed(records)]


def _render(work: Work, store: Store) -> str:
    changes = work.possible | work.certain
    doubted = {label(path, store) for path in work.possible.keys() - work.certain.keys()}
    head = file_list(summary(changes, store), len(files_in(changes)), doubted)
    return f"{head}\n\n{patch(changes, store)}"


def _is_number(word: str) -> bool:
    """Seven digits or more are the start of a commit's id."""
    return word.isascii() and word.isdecimal() and len(word) < 7


def _branch(word: str, ctx: Context) -> list[Message]:
    numbered = ctx.session.numbered()
    if int(word) > len(numbered):
        raise UsageError(f"No entry {word}: /tree shows {len(numbered)}. {_USAGE}")
    return ctx.session.branch(numbered[int(word) - 1].id if int(word) else None)
