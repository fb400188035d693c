"""/diff: a list of the files that differ, and then how."""

import asyncio
import itertools
import os
from collections.abc import Callable

from letscode import Checkpoint, Context, Message, UsageError
from letscode.builtin.undo.commands.arguments import paths_in
from letscode.builtin.undo.commands.git_diff import git_complaint, is_git_ref, show_git_diff
from letscode.builtin.undo.history import History, checkpoints_in
from letscode.builtin.undo.journal.work import Work, in_sequence
from letscode.builtin.undo.patches import described
from letscode.builtin.undo.store.paths import as_path, is_within
from letscode.builtin.undo.store.states import files_in
from letscode.builtin.undo.store.store import store_of

_USAGE = "Use /diff [session | A [B] | GIT-REF] [PATH]."


async def diff(args: str, ctx: Context) -> None:
    history = History(ctx)
    first, _, rest = args.strip().partition(" ")
    if first == "session":
        work = await history.known_route([], ctx.session.messages)
    elif _is_number(first):
        second, _, after_second = rest.strip().partition(" ")
        goal = _branch(second, ctx) if _is_number(second) else ctx.session.messages
        rest = after_second if _is_number(second) else rest
        work = await history.known_route(_branch(first, ctx), goal)
    elif first and await is_git_ref(first, ctx):
        await show_git_diff(first, paths_in(rest, ctx), ctx)
        return
    else:
        work, rest = None, args
    paths = paths_in(rest, ctx)

    def is_wanted(path: bytes) -> bool:
        return not paths or any(is_within(path, named) for named in paths)

    work = await _last_run(is_wanted, history, ctx) if work is None else work.only(is_wanted)
    if files_in(work.widest):
        await show_work(work, ctx)
        return
    for path in paths:
        if not await ctx.env.stat(ctx.cwd / os.fsdecode(path)):
            problem = f"{history.store.label(path)} is no file, entry or git ref. {_USAGE}"
            raise UsageError(f"{problem}\n{await git_complaint(ctx)}".rstrip())
    ctx.ui.show("No files changed.")


async def show_work(work: Work, ctx: Context) -> None:
    """Show the files and the patch, with the secrets masked."""
    text = await asyncio.to_thread(described, work, store_of(ctx))
    ctx.agent.masks.look(paths=map(as_path, work.widest))
    ctx.ui.show(ctx.agent.masks.apply(text), "diff")


async def _last_run(is_wanted: Callable[[bytes], bool], history: History, ctx: Context) -> Work:
    """Give the newest work on wanted files. A woken run counts with the one before it."""
    newest_first = reversed(checkpoints_in(ctx.session.messages))
    for age, (_, entries) in enumerate(itertools.groupby(newest_first, _prompt_of)):
        works = [await history.stored(entry) for entry in entries]
        if age == 0 and None in works:
            ctx.ui.notify("The last run has no checkpoint, so its changes are left out.", "warning")
        work = await asyncio.to_thread(in_sequence, filter(None, reversed(works)), history.store)
        if files_in((part := work.only(is_wanted)).widest):
            return part
    return Work()


def _prompt_of(entry: Message) -> str:
    checkpoint = Checkpoint.of(entry)
    return checkpoint.prompt if checkpoint and checkpoint.prompt else entry.id


def _is_number(word: str) -> bool:
    """Say whether it is an entry's number. Seven digits or more start a commit's id."""
    return word.isascii() and word.isdecimal() and len(word) < 7


def _branch(word: str, ctx: Context) -> list[Message]:
    numbered = ctx.session.numbered()
    if int(word) > len(numbered):
        raise UsageError(f"No entry {word}: /tree shows {len(numbered)}. {_USAGE}")
    return ctx.session.branch(numbered[int(word) - 1].id if int(word) else None)
