"""/diff, /undo and /redo, and the offer to bring files along after a move in the tree.

The files that belong to an entry are the result of every checkpoint on its branch.
"""

import asyncio
from collections.abc import Sequence

from letscode import (
    Context,
    CustomMessage,
    LetscodeError,
    Message,
    SessionChange,
    UserMessage,
    describe_error,
    one_line,
)
from letscode.builtin.checkpoints.changes import (
    Changes,
    Record,
    backwards,
    in_sequence,
    label,
    listing,
)
from letscode.builtin.checkpoints.compare import files_in, patch
from letscode.builtin.checkpoints.recording import record_name, recover
from letscode.builtin.checkpoints.restore import apply, set_aside, survey
from letscode.builtin.checkpoints.store import Store


class _Moving:
    """Set while /undo or /redo moves the session, having seen to the files itself."""

    active = False


async def undo(args: str, ctx: Context) -> None:
    _refuse_arguments("undo", args)
    store, messages = Store(ctx), list(ctx.session.messages)
    start = _start_of_last_run(messages)
    checkpoints = _entries(messages[start:], "checkpoint")
    for checkpoint in checkpoints:
        await recover(checkpoint, ctx)
    records = [_record(checkpoint, store) for checkpoint in checkpoints]
    entry = CustomMessage(kind="undo", payload={"left": ctx.session.messages[-1].id})
    wanted = backwards(_net(records))
    steps, report = await _prepare(wanted, store, ctx)
    # /redo starts from what was really replaced, which may be the user's own version.
    redo = backwards(wanted | {path: step for path, step in steps.items() if step.of_file})
    await asyncio.to_thread(_save, entry, redo, store)
    failures = await _apply_and_move(steps, messages[start - 1].id if start else None, store, ctx)
    ctx.session.append(entry)
    if lost := [path for record in records for path in record.lost]:
        report.append(f"Gone, as there was no copy: {listing(lost, store)}")
    if not all(checkpoint.payload.get("whole_project") for checkpoint in checkpoints):
        report.append("Whatever commands changed was not recorded, and stays.")
    prompt = messages[start]
    title = (
        f'Undid "{one_line(prompt.typed, 60)}".' if isinstance(prompt, UserMessage) else "Undone."
    )
    _report(title, steps, failures, report, store, ctx)


async def redo(args: str, ctx: Context) -> None:
    _refuse_arguments("redo", args)
    store, messages = Store(ctx), ctx.session.messages
    prompts = [n for n, message in enumerate(messages) if isinstance(message, UserMessage)]
    undone = _entries(messages[prompts[-1] if prompts else 0 :], "undo")
    if not undone or undone[-1].payload.get("left") not in ctx.session.entries:
        raise LetscodeError("Nothing to redo. Earlier branches are in /tree.")
    steps, report = await _prepare(_record(undone[-1], store).changes or {}, store, ctx)
    failures = await _apply_and_move(steps, undone[-1].payload["left"], store, ctx)
    _report("Redone.", steps, failures, report, store, ctx)


async def offer_files(event: SessionChange, ctx: Context) -> None:
    here = ctx.session.messages
    related = bool(here and event.left) and here[0].id == event.left[0].id
    if ctx.state(_Moving).active or (event.reason == "switch" and not related):
        return
    try:
        store = Store(ctx)
        wanted = _route(event.left, here, store, ctx)
        found = await asyncio.to_thread(survey, wanted, store)
        if not (paths := [path for path, _ in files_in(found.due | found.edited)]):
            return
        detail = listing(paths, store)
        if not await ctx.ui.confirm("Put the files as they were at this point?", detail=detail):
            ctx.ui.notify(f"Left as they are, though they differed at this point: {detail}")
            return
        steps, report = await _prepare(wanted, store, ctx)
        _report("", steps, _apply(steps, store), report, store, ctx)
    except (LetscodeError, OSError) as error:
        ctx.ui.notify(describe_error(error), "warning")


async def diff(args: str, ctx: Context) -> None:
    store, words, messages = Store(ctx), args.split(), ctx.session.messages
    if not words:
        runs = (_net([_record(e, store)]) for e in reversed(_entries(messages, "checkpoint")))
        changes = next(filter(files_in, runs), {})
    elif words == ["session"]:
        changes = _route([], messages, store, ctx)
    else:
        branches = [_branch(word, ctx) for word in words]
        if len(branches) > 2:
            raise LetscodeError("/diff compares two entries at most.")
        changes = _route(branches[0], branches[1] if branches[1:] else messages, store, ctx)

    def render() -> str:
        with store.locked():
            return patch(changes, store)

    if files_in(changes):
        ctx.ui.show(await asyncio.to_thread(render), "diff")
    else:
        ctx.ui.show("No files changed.")


def _refuse_arguments(command: str, args: str) -> None:
    if args.strip():
        raise LetscodeError(f"/{command} takes no arguments. Repeat it, or use /tree N.")


def _branch(word: str, ctx: Context) -> list[Message]:
    numbered = ctx.session.numbered()
    if not (word.isdecimal() and len(word) < 10 and int(word) <= len(numbered)):
        raise LetscodeError(
            f"No entry {one_line(word, 20)}: /tree shows {len(numbered)}. "
            "Use /diff, /diff session or /diff A B."
        )
    return ctx.session.branch(numbered[int(word) - 1].id if int(word) else None)


def _start_of_last_run(messages: Sequence[Message]) -> int:
    """The place of the last prompt. What was said in the middle of a run is a part of that run."""
    prompt_id = None
    for place in reversed(range(len(messages))):
        message = messages[place]
        if message.id == prompt_id or (not prompt_id and isinstance(message, UserMessage)):
            return place
        if isinstance(message, CustomMessage) and message.kind in ("checkpoint", "changes"):
            prompt_id = prompt_id or message.payload.get("prompt")
    raise LetscodeError("Nothing to undo. For the last session here, use `letscode -c /undo`.")


def _entries(messages: Sequence[Message], kind: str) -> list[CustomMessage]:
    return [m for m in messages if isinstance(m, CustomMessage) and m.kind == kind]


def _finished(entry: CustomMessage, store: Store) -> Record | None:
    record = store.load(record_name(entry), Record)
    return record if record and record.changes is not None else None


def _record(entry: CustomMessage, store: Store) -> Record:
    if (record := _finished(entry, store)) is None:
        raise LetscodeError(
            "A run has no checkpoint: it failed, or is older than "
            f"{store.limits.keep_days:g} days. /tree N moves the conversation without it."
        )
    return record


def _records(messages: Sequence[Message], store: Store, ctx: Context) -> list[Record]:
    """Those that are still stored."""
    entries = _entries(messages, "checkpoint")
    records = [record for entry in entries if (record := _finished(entry, store))]
    if missing := len(entries) - len(records):
        ctx.ui.notify(f"Runs left out for lack of a checkpoint: {missing}.", "warning")
    return records


def _net(records: list[Record]) -> Changes:
    return in_sequence(record.changes or {} for record in records)


def _route(
    origin: Sequence[Message], goal: Sequence[Message], store: Store, ctx: Context
) -> Changes:
    """From the files of one branch to those of another, by way of where they part."""
    common = {message.id for message in origin} & {message.id for message in goal}
    back, forth = ([m for m in branch if m.id not in common] for branch in (origin, goal))
    return in_sequence(
        [backwards(_net(_records(back, store, ctx))), _net(_records(forth, store, ctx))]
    )


async def _prepare(wanted: Changes, store: Store, ctx: Context) -> tuple[Changes, list[str]]:
    """The steps to take, after asking about files that were edited since, and lines to report."""
    found = await asyncio.to_thread(survey, wanted, store)
    agreed: Changes = {}
    report: list[str] = []
    if asked := set(found.edited):
        question = "These files have been changed since. Replace them too? Copies are kept."
        yes = await ctx.ui.confirm(question, detail=listing(asked, store, 200))
        found = await asyncio.to_thread(survey, wanted, store)  # The answer may have taken long.
        if yes:
            with store.locked():
                edited = {path: step for path, step in found.edited.items() if path in asked}
                agreed, folder = set_aside(edited, store)
            report += [f"Your versions are kept in {folder}"] if folder.exists() else []
    if alone := found.edited.keys() - agreed.keys():
        report.append(f"Left alone, having been changed since: {listing(alone, store, 200)}")
    return found.due | agreed, report


def _save(entry: CustomMessage, changes: Changes, store: Store) -> None:
    with store.locked():
        states = (s for change in changes.values() for s in (change.before, change.after))
        for oid in {state.oid for state in states if state and state.oid}:
            store.keep(oid)
        store.save(record_name(entry), Record(changes=changes))


def _apply(steps: Changes, store: Store) -> dict[bytes, str]:
    # Not on a thread: Ctrl+C must not come between the files and the conversation.
    if not steps:
        return {}
    with store.locked():
        return apply(steps, store)


async def _apply_and_move(
    steps: Changes, entry_id: str | None, store: Store, ctx: Context
) -> dict[bytes, str]:
    failures = _apply(steps, store)
    moving = ctx.state(_Moving)
    moving.active = True
    try:
        await ctx.session.move(entry_id)
    finally:
        moving.active = False
    return failures


def _report(
    title: str,
    steps: Changes,
    failures: dict[bytes, str],
    notes: list[str],
    store: Store,
    ctx: Context,
) -> None:
    done = {path: step for path, step in files_in(steps) if path not in failures}
    removed = [path for path, step in done.items() if step.after is None]
    restored = done.keys() - set(removed)
    lines = [
        title if done or notes or failures else f"{title} No changes to files were recorded.",
        f"Restored: {listing(restored, store)}" if restored else "",
        f"Removed: {listing(removed, store)}" if removed else "",
    ]
    ctx.ui.show("\n".join(filter(None, lines + notes)))
    if failures:
        causes = [f"{label(path, store)} ({failures[path]})" for path in sorted(failures)[:20]]
        raise LetscodeError(f"Could not restore {len(failures):,}: {', '.join(causes)}.")
