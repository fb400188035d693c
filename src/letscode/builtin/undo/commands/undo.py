"""/undo, /redo and /rewind, and the offer to bring files along after a move in the tree."""

import asyncio

from msgspec.structs import replace

from letscode import (
    Context,
    CustomMessage,
    LetscodeError,
    SessionChange,
    UsageError,
    UserMessage,
    describe_error,
    offer_draft,
    one_line,
)
from letscode.builtin.undo.commands.arguments import paths_in
from letscode.builtin.undo.entries import Undo
from letscode.builtin.undo.history import History, Prompt, checkpoints_in, undos_in
from letscode.builtin.undo.journal.file import Header
from letscode.builtin.undo.journal.journal import Journal
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.restore.databases import database_of
from letscode.builtin.undo.restore.plan import renames
from letscode.builtin.undo.restore.restoration import Consent, Restoration
from letscode.builtin.undo.store.paths import is_within
from letscode.builtin.undo.store.states import files_in
from letscode.builtin.undo.store.store import Store

_MAX_TOLD_FILES = 20


class _Moving:
    """Set while one of our commands moves the session, so that the files are not offered again."""

    active = False


async def undo(args: str, ctx: Context) -> None:
    consent, rest = _split_consent(args)
    if rest:
        await _undo_paths(paths_in(rest, ctx), consent, ctx)
    elif prompts := History(ctx).prompts():
        await _go_back_to(prompts[-1].message, "Undid", consent, ctx)
    elif ctx.session.entries:
        raise LetscodeError("Nothing to undo, since no prompt is left in this conversation.")
    else:
        raise LetscodeError("Nothing to undo. For the last session here, use `letscode -c /undo`.")


async def rewind(args: str, ctx: Context) -> None:
    consent, rest = _split_consent(args)
    prompts = {str(n): prompt.message for n, prompt in History(ctx).numbered_prompts()}
    if not prompts:
        raise LetscodeError("There is no earlier prompt to go back to.")
    labels = {n: f"{n}  {one_line(prompt.typed, 70)}" for n, prompt in prompts.items()}
    if not rest and not ctx.ui.interactive:
        ctx.ui.show("\n".join([*labels.values(), "Go back to before one of them with /rewind N."]))
    elif chosen := rest or await ctx.ui.select("Go back to before which prompt?", labels):
        if chosen not in prompts:
            raise UsageError(f"{one_line(chosen, 20)} is no prompt's number. /rewind lists them.")
        prompt = prompts[chosen]
        await _go_back_to(prompt, "Went back to before", consent, ctx)
        if not offer_draft(ctx.ui, prompt.typed):
            ctx.ui.show(f"The prompt was:\n{prompt.typed}")


async def redo(args: str, ctx: Context) -> None:
    consent, rest = _split_consent(args)
    if rest:
        raise UsageError("/redo takes no path. Repeat it, or use /tree N.")
    history, messages = History(ctx), ctx.session.messages
    places = (n for n, message in enumerate(messages) if isinstance(message, UserMessage))
    undone = undos_in(messages[max(places, default=0) :])  # Only those since the last prompt.
    if not undone or undone[-1][1].left not in ctx.session.entries:
        raise LetscodeError("Nothing to redo. Earlier branches are in /tree.")
    entry, last = undone[-1]
    restoration = Restoration(await history.net_work([entry]), ctx)
    await restoration.prepare(consent)
    await restoration.carry_out()
    await _move(last.left, ctx)
    restoration.report("Redone.", [], "To change those too, use /undo and then /redo --yes.")


async def take_back(prompt: Prompt, consent: Consent, ctx: Context) -> None:
    """Take back what one prompt did to the files, and keep all that came after it."""
    history = await History.complete(ctx)
    work = replace(await history.net_work(prompt.checkpoints), git={})
    if not work:
        raise LetscodeError(f'"{one_line(prompt.message.typed, 60)}" has no change to take back.')
    await _take_back_part(work, prompt.checkpoints[-1], consent, history, ctx)


async def offer_files(event: SessionChange, ctx: Context) -> None:
    here = ctx.session.messages
    related = bool(here and event.left) and here[0].id == event.left[0].id
    if ctx.state(_Moving).active or (event.reason == "switch" and not related):
        return
    try:
        history = await History.complete(ctx)
        wanted = await history.known_route(event.left, here)
        restoration = Restoration(wanted, ctx)
        if not wanted or not (paths := await restoration.differences()):
            return
        detail = history.store.listing(paths)
        if not await ctx.ui.confirm("Put the files as they were at this point?", detail=detail):
            ctx.ui.notify(f"Left as they are, though they differed at this point: {detail}")
            return
        await restoration.prepare("ask")
        await restoration.carry_out()
        restoration.report("", [])
    except (LetscodeError, OSError) as error:
        ctx.ui.notify(describe_error(error), "warning")


async def move_with_files(entry_id: str | None, ctx: Context) -> list[str] | None:
    """Serve the `rewind` hook, and return the paths that are left alone."""
    history = await History.complete(ctx)
    wanted, missing = await history.route(ctx.session.messages, ctx.session.branch(entry_id))
    if missing:
        return None
    restoration = Restoration(wanted, ctx)
    await restoration.prepare("implied")
    await restoration.carry_out()
    await _move(entry_id, ctx)
    for note in restoration.notes:
        ctx.ui.notify(note, "warning")
    return sorted(map(history.store.label, {*restoration.left_alone, *restoration.failures}))


async def _go_back_to(prompt: UserMessage, verb: str, consent: Consent, ctx: Context) -> None:
    history, messages = await History.complete(ctx), list(ctx.session.messages)
    place = [message.id for message in messages].index(prompt.id)
    work = await history.net_work(checkpoints_in(messages[place:]))
    restoration = Restoration(work.reversed, ctx)
    await restoration.prepare(consent)
    if restoration.needs_a_yes_for_all:
        # If the conversation moved, the same command with --yes would undo the prompt before.
        restoration.report("Nothing was undone.", [], "To take it back all the same, add --yes.")
        return
    entry = Undo(messages[-1].id).entry()
    await _carry_out_and_record(restoration, entry, history)
    await _move(messages[place - 1].id if place else None, ctx)
    ctx.session.append(entry)
    notes = []
    if skipped := history.store.listing(work.skipped):
        notes.append(f"Not taken back, as tools can make it again: {skipped}")
    if work.is_partial:
        notes.append("Whatever commands changed was not recorded, and stays.")
    if restoration.changed_anything:
        notes.append("/redo brings it all back.")
    title = f'{verb} "{one_line(prompt.typed, 60)}".'
    restoration.report(title, notes, "To take back the rest too, use /redo and then /undo --yes.")


async def _undo_paths(paths: list[bytes], consent: Consent, ctx: Context) -> None:
    """Take back the latest run's change to some files."""
    history, messages = await History.complete(ctx), ctx.session.messages
    for checkpoint in reversed(checkpoints_in(messages)):
        whole = await history.remaining(checkpoint, messages) or Work()
        work = await asyncio.to_thread(_part_at, paths, whole, history.store)
        if files_in(work.widest) or work.moves:
            await _take_back_part(work, checkpoint, consent, history, ctx)
            return
    raise LetscodeError(
        f"No run has a change to {history.store.listing(paths)} to take back. "
        "/diff session lists the files; /undo alone takes back the last prompt."
    )


def _part_at(paths: list[bytes], whole: Work, store: Store) -> Work:
    """Give the work at `paths`, with a renamed file's old name and a database's logs."""

    def is_named(path: bytes) -> bool:
        return any(is_within(path, named) or database_of(path) == named for named in paths)

    gone = {path: change.reversed for path, change in whole.widest.items() if not change.after}
    old_names = set(renames(whole.only(is_named).reversed.widest, gone, store).values())
    return whole.only(lambda path: path in old_names or is_named(path))


async def _take_back_part(
    work: Work, checkpoint: CustomMessage, consent: Consent, history: History, ctx: Context
) -> None:
    """Take back part of a run, and tell the model. The conversation stays where it is."""
    restoration = Restoration(work.reversed, ctx)
    await restoration.prepare(consent)
    notes = []
    if restoration.changed_anything:
        files = list(map(history.store.label, files_in(restoration.settled.proven)))
        entry = Undo(ctx.session.messages[-1].id, checkpoint.id, files[:_MAX_TOLD_FILES]).entry()
        await _carry_out_and_record(restoration, entry, history)
        ctx.session.append(entry)
        notes.append("The conversation stays where it is. /redo brings the files back.")
    restoration.report("", notes, "To take it back all the same, add --yes.")


async def _carry_out_and_record(
    restoration: Restoration, entry: CustomMessage, history: History
) -> None:
    """Change the files, and store for /redo what is replaced, which may be the user's version."""
    header = Header.of(history.store.root, history.place.is_local)
    Journal.save(entry.id, header, restoration.settled.reversed, history.store)
    await restoration.carry_out()


async def _move(entry_id: str | None, ctx: Context) -> None:
    moving = ctx.state(_Moving)
    moving.active = True
    try:
        await ctx.session.move(entry_id)
    finally:
        moving.active = False


def _split_consent(args: str) -> tuple[Consent, str]:
    words = args.strip().split(" ")
    rest = " ".join(word for word in words if word != "--yes")
    consent: Consent = "yes" if "--yes" in words else "ask"
    return consent, rest.strip()
