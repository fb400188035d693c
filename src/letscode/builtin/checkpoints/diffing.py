"""/diff: a list of the files that differ, and then how."""

import asyncio
import os
import shlex
from collections.abc import Sequence

from letscode import ChangedFile, Context, LetscodeError, Message, UsageError, one_line, printable
from letscode.builtin.checkpoints.branches import checkpoints_in, net_work, route, stored_records
from letscode.builtin.checkpoints.changes import as_line, is_within, label
from letscode.builtin.checkpoints.commands import paths_in
from letscode.builtin.checkpoints.compare import MAX_PATCH_BYTES, files_in, patch, summary
from letscode.builtin.checkpoints.recording import Recording
from letscode.builtin.checkpoints.store import Store, store_of
from letscode.builtin.checkpoints.work import Work

_USAGE = "Use /diff [session | A [B] | GIT-REF] [PATH]."
_GIT_SECONDS = 60
# New files count too, so they are announced in a copy of the index. `.git` is not written to.
_GIT_DIFF = """
set -e
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
cp -p "$(git rev-parse --git-path index)" "$scratch/index" 2>/dev/null || true
objects=$(cd "$(git rev-parse --git-path objects)" && pwd)
mkdir "$scratch/info"; echo "$objects" > "$scratch/info/alternates"
export GIT_INDEX_FILE=$scratch/index GIT_OBJECT_DIRECTORY=$scratch
git -c core.splitIndex=false add --intent-to-add --ignore-errors -- :/ >/dev/null 2>&1 || true
git -c core.quotePath=false --literal-pathspecs diff --no-color --no-ext-diff --no-renames \\
    --raw --numstat --patch --src-prefix=a/ --dst-prefix=b/ {ref} -- {paths}
"""


async def diff(args: str, ctx: Context, running: Recording | None) -> None:
    store, (first, _, rest) = store_of(ctx), args.strip().partition(" ")
    if first == "session":
        work = await _between([], ctx.session.messages, store, ctx, running)
    elif _is_number(first):
        second, _, after_second = rest.strip().partition(" ")
        goal = _branch(second, ctx) if _is_number(second) else ctx.session.messages
        rest = after_second if _is_number(second) else rest
        work = await _between(_branch(first, ctx), goal, store, ctx, running)
    elif first and await _is_git_ref(first, ctx):
        await _show_git_diff(first, paths_in(rest.strip(), ctx) if rest.strip() else [], ctx)
        return
    else:
        work, rest = None, args
    paths = paths_in(rest.strip(), ctx) if rest.strip() else []

    def narrowed(whole: Work) -> Work:
        return whole.only(lambda path: not paths or any(is_within(path, p) for p in paths))

    if work is None:
        runs = (narrowed(run) for run in await _runs_newest_first(store, ctx, running))
        work = next((run for run in runs if files_in(run.certain | run.possible)), Work())
    work = narrowed(work)
    if files_in(work.certain | work.possible):
        ctx.ui.show(await asyncio.to_thread(_render, work, store), "diff")
        return
    for path in paths:
        if not await ctx.agent.env.stat(ctx.cwd / os.fsdecode(path)):
            raise UsageError(f"{label(path, store)} is no file, entry or git ref. {_USAGE}")
    ctx.ui.show("No files changed.")


async def _between(
    origin: Sequence[Message],
    goal: Sequence[Message],
    store: Store,
    ctx: Context,
    running: Recording | None,
) -> Work:
    def finished(branch: Sequence[Message]) -> list[Message]:
        return [m for m in branch if not (running and m.id == running.entry.id)]

    work, _ = await route(finished(origin), finished(goal), store, ctx)
    if running and len(finished(goal)) < len(goal) and len(finished(origin)) == len(origin):
        return await net_work([work, await running.work_so_far()], store)
    return work


async def _runs_newest_first(store: Store, ctx: Context, running: Recording | None) -> list[Work]:
    records = await stored_records(checkpoints_in(ctx.session.messages), store, ctx)
    current = [await running.work_so_far()] if running else []
    return current + [record.work for record in reversed(records)]


def _render(work: Work, store: Store) -> str:
    changes = work.possible | work.certain
    doubted = {label(path, store) for path in work.possible.keys() - work.certain.keys()}
    with store.locked():
        files = summary(changes, store)
        head = _file_list(files, len(files_in(changes)), doubted)
        return f"{head}\n\n{patch(changes, store)}"


def _file_list(files: list[ChangedFile], count: int, doubted: set[str]) -> str:
    lines = [f"{count:,} file{'' if count == 1 else 's'} changed"]
    for file in files:
        doubt = "  (perhaps by someone else)" if file.path in doubted else ""
        lines.append(f"  {file.row()}{doubt}")
    if count > len(files):
        lines.append(f"  … and {count - len(files):,} more")
    return "\n".join(lines)


def _is_number(word: str) -> bool:
    """Seven digits or more are the start of a commit's id."""
    return word.isascii() and word.isdecimal() and len(word) < 7


def _branch(word: str, ctx: Context) -> list[Message]:
    numbered = ctx.session.numbered()
    if int(word) > len(numbered):
        raise UsageError(f"No entry {word}: /tree shows {len(numbered)}. {_USAGE}")
    return ctx.session.branch(numbered[int(word) - 1].id if int(word) else None)


# The project's git runs as any command does, in the sandbox, since its config can name programs.


async def _is_git_ref(word: str, ctx: Context) -> bool:
    if word.startswith("-") or await ctx.agent.env.stat(ctx.agent.env.resolve(word)):
        return False
    command = f"git rev-parse {shlex.quote(word)} --"
    return (await ctx.agent.env.run(command, timeout=_GIT_SECONDS)).exit_code == 0


async def _show_git_diff(ref: str, paths: list[bytes], ctx: Context) -> None:
    command = _GIT_DIFF.format(ref=shlex.quote(ref), paths=shlex.join(map(os.fsdecode, paths)))
    result = await ctx.agent.env.run(command, timeout=_GIT_SECONDS, max_chars=MAX_PATCH_BYTES)
    if result.exit_code != 0:
        raise LetscodeError(f"git diff failed: {one_line(result.output, 300)}")
    head, _, body = result.output.partition("\n\n")
    if files := _git_files(head.split("\n")):
        text = f"{_file_list(files, len(files), set())}\n\n{printable(body).rstrip()}"
        ctx.ui.show(text, "diff")
    else:
        ctx.ui.show(f"No files differ from {ref}.")


def _git_files(lines: list[str]) -> list[ChangedFile]:
    """From git's raw lines, which say what happened to a file, and its lines of counts."""
    rows = [line.split("\t") for line in lines]
    letters = {row[1]: row[0][-1] for row in rows if len(row) == 2}
    files = []
    for added, removed, path in (row for row in rows if len(row) == 3):
        file = ChangedFile(as_line(os.fsencode(path)), "modified")
        if letters.get(path) in ("A", "D"):
            file.change = "added" if letters[path] == "A" else "deleted"
        if added.isdecimal() and removed.isdecimal():
            file.added, file.removed = int(added), int(removed)
        files.append(file)
    return files
