"""The work that lies along the branches of a conversation.

The files that belong to an entry are the result of every run on its branch.
"""

import asyncio
import contextlib
import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

from letscode import (
    Checkpoint,
    Context,
    CustomMessage,
    FileChanges,
    LetscodeError,
    Message,
    PastFile,
    UserMessage,
)
from letscode.builtin.undo.current import Current
from letscode.builtin.undo.entries import Undo
from letscode.builtin.undo.journal.comparison import Comparer, unfinished_file
from letscode.builtin.undo.journal.file import Header
from letscode.builtin.undo.journal.journal import Journal
from letscode.builtin.undo.journal.work import Work, in_sequence
from letscode.builtin.undo.places import place_of
from letscode.builtin.undo.store.merge import ConflictError, applied
from letscode.builtin.undo.store.paths import as_path, is_within
from letscode.builtin.undo.store.states import State, files_in, look
from letscode.builtin.undo.store.store import Store, store_of, stores_folder


class Prompt(NamedTuple):
    message: UserMessage
    checkpoints: list[CustomMessage]


def checkpoints_in(messages: Sequence[Message]) -> list[CustomMessage]:
    return [m for m in messages if isinstance(m, CustomMessage) and Checkpoint.of(m)]


def undos_in(messages: Sequence[Message]) -> list[tuple[CustomMessage, Undo]]:
    return [(m, undo) for m in messages if isinstance(m, CustomMessage) and (undo := Undo.of(m))]


class History:
    """Finds the journals of a conversation's runs, and joins them."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self.store, self.place = ctx, store_of(ctx), place_of(ctx)

    @classmethod
    async def complete(cls, ctx: Context) -> "History":
        """Give the history after ending all recording, as is due before files are put back."""
        await ctx.state(Current).close()
        return cls(ctx)

    def prompts(self) -> list[Prompt]:
        """List this branch's prompts, oldest first. What was said during a run is part of it."""
        prompts: list[Prompt] = []
        checkpoints: list[CustomMessage] = []
        start_of_run = ""  # The id of the prompt that began the run we are in, once that is known.
        for message in reversed(self._ctx.session.messages):
            if isinstance(message, UserMessage) and start_of_run in ("", message.id):
                prompts.append(Prompt(message, checkpoints[::-1]))
                start_of_run, checkpoints = "", []
            elif record := Checkpoint.of(message) or FileChanges.of(message):
                start_of_run = start_of_run or record.prompt
                checkpoints += checkpoints_in([message])
        return prompts[::-1]

    def numbered_prompts(self) -> list[tuple[int, Prompt]]:
        """List the prompts with their numbers in /tree, the latest first."""
        numbers = {message.id: n for n, message in enumerate(self._ctx.session.numbered(), 1)}
        return [(numbers[prompt.message.id], prompt) for prompt in reversed(self.prompts())]

    async def net_work(self, entries: list[CustomMessage]) -> Work:
        """Join the work of some entries of this branch. Raises `LetscodeError` if one has none."""
        work, missing = await self._joined(entries, self._ctx.session.messages)
        if missing:
            raise LetscodeError(
                "A run has no checkpoint here: it failed, ran in another environment, or is older "
                f"than {self.store.limits.keep_days:g} days. "
                "/tree N moves the conversation without it."
            )
        return work

    async def route(self, origin: Sequence[Message], goal: Sequence[Message]) -> tuple[Work, int]:
        """Give the work that turns the files of one branch into those of another.

        It goes back to where they part, and then forward. The number counts the missing journals.
        """
        common = {message.id for message in origin} & {message.id for message in goal}
        sides = []
        for branch in (origin, goal):
            entries = checkpoints_in([message for message in branch if message.id not in common])
            sides.append(await self._joined(entries, branch))
        (undone, missing), (redone, also_missing) = sides
        redone.branch = ""  # These say where git must stand for the work to be taken back.
        for moved in redone.git.values():
            moved.head = ""
        work = await asyncio.to_thread(in_sequence, [undone.reversed, redone], self.store)
        return work, missing + also_missing

    async def known_route(self, origin: Sequence[Message], goal: Sequence[Message]) -> Work:
        """Give the `route`, and tell the user if it has gaps."""
        work, missing = await self.route(origin, goal)
        if missing:
            self._ctx.ui.notify(f"Runs left out for lack of a checkpoint: {missing}.", "warning")
        return work

    async def files_at(self, entry_id: str | None) -> list[PastFile] | None:
        """Give the files that differ at an entry, as they were there. None if it is not known."""
        session = self._ctx.session
        work, missing = await self.route(session.messages, session.branch(entry_id))
        return None if missing or work.is_partial else await self.files_after(work)

    async def files_after(self, work: Work) -> list[PastFile]:
        """Give the files that `work` would change, as they would then be."""
        changes = files_in(work.widest)
        present = await self.place.present(changes, self.store)

        def past_files() -> list[PastFile]:
            found = (self._past(path, work, present[path]) for path in changes)
            return [file for file in found if file]

        return await asyncio.to_thread(past_files)

    def _past(self, path: bytes, work: Work, now: State | None) -> PastFile | None:
        change = work.possible.get(path) or work.proven[path]
        try:
            then, edited_since = applied(change, now, self.store), False
        except ConflictError:
            then, edited_since = change.after, True
        then, now = (state if state and state.id else None for state in (then, now))
        if then == now:
            return None
        read = functools.partial(self._read, then, path, work)
        mode = then.mode if then else None
        proven = path not in work.possible
        return PastFile(as_path(path), mode, now is not None, proven, read, edited_since)

    def _read(self, state: State | None, path: bytes, work: Work) -> bytes:
        if state and self.store.has(state):
            return self.store.read(state)
        # A bulky file that was only renamed has no copy, and is read under its new name.
        for other, change in work.widest.items():
            if state and change.before == state == look(other).state:
                return as_path(other).read_bytes()
        raise LetscodeError(f"There is no copy of {self.store.label(path)} as it was.")

    async def _joined(
        self, entries: list[CustomMessage], branch: Sequence[Message]
    ) -> tuple[Work, int]:
        works = [await self.remaining(entry, branch) for entry in entries]
        found = [work for work in works if work is not None]
        return await asyncio.to_thread(in_sequence, found, self.store), len(works) - len(found)

    async def remaining(self, entry: CustomMessage, branch: Sequence[Message]) -> Work | None:
        """Give a run's work, less the files that were taken back by themselves on `branch`."""
        if (whole := await self.stored(entry)) is None:
            return None
        undone: set[bytes] = set()
        for later, undo in undos_in(branch):
            if undo.checkpoint == entry.id and (taken := await self.stored(later)):
                undone |= {*taken.proven, *taken.moves, *taken.git}
        work = whole.only(lambda path: path not in undone)
        work.git = {folder: moved for folder, moved in whole.git.items() if folder not in undone}
        return work

    async def stored(self, entry: CustomMessage) -> Work | None:
        """Give the work in an entry's journal, or None if there is none for this environment."""
        recorder = self._ctx.state(Current).recorder
        if recorder and recorder.journal.file == self.store.journal_of(entry.id):
            return await recorder.work_so_far()
        return await asyncio.to_thread(self._load, entry)

    def _load(self, entry: CustomMessage) -> Work | None:
        journal = self._find(entry)
        if journal is None or journal.header is None or journal.header.local != self.place.is_local:
            return None
        if self.place.is_local:
            _finish_after_crash(journal)
        work = journal.work()
        if journal.store.folder != self.store.folder:
            self._bring_copies(work, journal.store)
        return _followed(work, journal.header, self.store) if journal.header.local else work

    def _find(self, entry: CustomMessage) -> Journal | None:
        """Read a journal, which is in another store if the session began in another folder."""
        store, own = self.store, self.store.journal_of(entry.id)
        file = own if own.exists() else next(stores_folder().glob(f"*/journals/{own.name}"), None)
        if file:
            return Journal.read(file, Store(file.parents[1], store.root, store.limits))
        for record in stores_folder().glob(f"*/runs/{own.name}"):
            from letscode.builtin.undo.journal.legacy import converted

            store.open()
            if found := converted(record, store):
                Journal.save(entry.id, *found, store)
                return Journal.read(own, store)
        return None

    def _bring_copies(self, work: Work, home: Store) -> None:
        self.store.open()
        for state in (State(0, name) for name in work.ids):
            if home.has(state) and not self.store.has(state):
                os.link(home.copy_of(state), self.store.copy_of(state))


def _finish_after_crash(journal: Journal) -> None:
    """Settle what a killed letscode left open. Someone else may have changed it since."""
    is_comparing = unfinished_file(journal).exists()
    if not (journal.opened or is_comparing) or not journal.take_over():
        return
    with contextlib.closing(journal):
        for path in list(journal.opened):
            journal.settle(path, proven=False)
        if is_comparing:
            Comparer(journal.store).finish(journal)
        journal.note_heads()


def _followed(work: Work, header: Header, store: Store) -> Work:
    """Move the work to where we are now, if the project has been renamed or moved."""
    old_root = header.root
    is_renamed = header.root_inode == Header.of(store.root, True).root_inode != 0
    if old_root == store.root or (os.path.isdir(old_root) and not is_renamed):
        return work
    work = work.relocated(
        lambda p: store.root + p[len(old_root) :] if is_within(p, old_root) else p
    )
    # A folder with another inode may be another project, unless some file is as the run left it.
    left = ((path, change.after) for path, change in files_in(work.proven).items() if change.after)
    if not is_renamed and not any(look(path).state == after for path, after in left):
        work.proven, work.possible, work.git = {}, work.widest, {}
    return work
