"""The recording of one run, which feeds its journal from its calls and tells the session."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from letscode import Block, Checkpoint, Context, Effects, FileChanges, LetscodeError, describe_error
from letscode.builtin.undo.journal.comparison import Comparer
from letscode.builtin.undo.journal.file import Header
from letscode.builtin.undo.journal.journal import Journal
from letscode.builtin.undo.journal.retention import prune
from letscode.builtin.undo.journal.scope import Scope
from letscode.builtin.undo.journal.tools import ToolWrites
from letscode.builtin.undo.journal.watcher import Watcher
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.patches import file_changes
from letscode.builtin.undo.places import place_of
from letscode.builtin.undo.store.paths import as_path
from letscode.builtin.undo.store.store import UnsavedStore, store_of
from letscode.util.files import holds_home
from letscode.workspace.git import branch_of
from letscode.workspace.sandbox import writes

_CHECK = "check"  # In place of a call's id.
_COPYING = "Copying the project, so that /undo can take this call back…"
_SECONDS_UNTIL_NOTICE = 2


def _is_watched(ctx: Context, effects: Effects | None = None) -> bool:
    """Say whether each write of this command, or of an ordinary one, is reported."""
    return ctx.agent.local and ctx.env.watches(not (effects and effects.unsandboxed))


class _Shared:
    """What the runs of one agent have in common."""

    def __init__(self) -> None:
        self.comparer: Comparer | None = None
        self.commands: set[str] = set()


class Recorder:
    """Records a run, and afterwards its jobs, until the next recorder takes its place."""

    def __init__(self, ctx: Context, prompt_id: str, journal: Journal) -> None:
        self._ctx, self._place, self._shared = ctx, place_of(ctx), ctx.state(_Shared)
        self.journal, self.is_running = journal, True
        self._tools = ToolWrites(journal, self._place)
        self._watcher: Watcher | None = None
        self._unsubscribe: Callable[[], None] = lambda: None
        if self._place.is_local:
            self._watcher = Watcher(journal, Scope(self._folders()))
            self._unsubscribe = writes.subscribe(self._on_write)
        self._commands: dict[str, str] = {}
        self._compared: set[str] = set()
        self._can_compare = self._place.is_local
        self._reported, self._reported_at = FileChanges(prompt_id), (0, "")
        self._lost: set[bytes] = set()
        self._needs_no_copy = False

    @classmethod
    def begin(cls, ctx: Context, prompt_id: str) -> "Recorder | None":
        """Start to record a run, or else warn that it cannot be undone."""
        place, store = place_of(ctx), store_of(ctx)
        is_comparable = place.is_local and not holds_home(as_path(store.root))
        entry = Checkpoint(prompt_id, is_comparable or _is_watched(ctx)).entry()
        try:
            if ctx.session.path is None:
                ctx.state(UnsavedStore).remove_if_killed()
            journal = Journal.begin(entry.id, Header.of(store.root, place.is_local), store)
        except OSError as error:
            ctx.warn_once(f"This run cannot be undone: {describe_error(error)}.")
            # An entry without a journal, so that /undo does not claim that nothing changed.
            ctx.session.append(Checkpoint(prompt_id).entry())
            return None
        ctx.session.append(entry)
        return cls(ctx, prompt_id, journal)

    def _folders(self) -> list[bytes]:
        added = (os.path.realpath(folder) for folder in self._ctx.settings.added_folders)
        return [self.journal.store.root, *map(os.fsencode, added)]

    # Calls

    async def before_call(self, call_id: str, effects: Effects) -> Block | None:
        """Prepare for a call that may change files. One that declares nothing may change any."""
        if self._watcher and self._watcher.scope.folders != self._folders():
            self._watcher.scope = Scope(self._folders())
        for name in effects.writes:
            path = self._place.spelled(self._ctx.env.resolve(name))
            try:
                await self._settle_commands()  # One of them may have just written the same file.
                await self._tools.declare(call_id, path)
            except OSError as error:
                if refusal := await self._refusal(path, error):
                    return Block(f"Not done, since {refusal}.")
                with self._warning():
                    await self._tools.declare(call_id, path, may_lose=True)
        if effects.command is None:
            needs_comparison = not effects.writes
        else:
            self._commands[call_id] = effects.command
            self._shared.commands.add(effects.command)
            needs_comparison = not _is_watched(self._ctx, effects)
        if needs_comparison:
            await self._compare_from_here(call_id)
        return None

    async def keeps_git(self, effects: Effects) -> bool:
        """Say whether all that a prepared command may remove from a `.git` can be brought back."""
        if _is_watched(self._ctx, effects):
            return True
        comparer = self._shared.comparer if self._can_compare else None
        return bool(comparer and await asyncio.to_thread(comparer.keeps_git))

    async def before_write(self, call_id: str, file: Path, data: bytes | None) -> None:
        """Prepare for `data` to be written through `ctx.env`. None stands for a removal."""
        with self._warning():
            await self._settle_commands()
            await self._tools.write(call_id, self._place.spelled(file), data)

    async def after_call(self, call_id: str, *, failed: bool) -> str | None:
        """Settle what a call did. Gives a note for the model if it destroyed an only copy."""
        with self._warning():
            self._commands.pop(call_id, None)
            if call_id in self._tools.calls:
                await self._settle_commands()  # A hook may have written the same files.
                await self._tools.settle(call_id, failed=failed)
            await self._settle_commands(ended=call_id)
            if self.journal.may_have_lost and (news := await asyncio.to_thread(self._newly_lost)):
                names = self.journal.store.listing(news, 10)
                return f"[Gone, with no copy for /undo: {names}. Tell the user if it matters.]"
        return None

    def _newly_lost(self) -> set[bytes]:
        self.journal.may_have_lost = False
        told, self._lost = self._lost, self.journal.work().lost(self.journal.store)
        return self._lost - told

    # Commands

    def _on_write(self, write: writes.Write) -> str | None:
        """Hear of a watched write, on the supervisor's thread. Gives the reason for a refusal."""
        origin = write.origin
        is_ours = origin.env is self._ctx.agent.env or origin.env is None
        if not (is_ours and (self.is_running or origin.command in self._shared.commands)):
            return None
        assert self._watcher
        try:
            self._watcher.hear(write)
        except OSError as error:
            if refusal := origin.wait_for(self._refusal(os.fsencode(write.path), error)):
                return refusal
            with contextlib.suppress(OSError):
                self._watcher.hear(write, may_lose=True)
        return None

    async def _refusal(self, path: bytes, error: OSError) -> str | None:
        """Ask whether a file that cannot be kept may be changed, and say why not."""
        if self._needs_no_copy or self._ctx.agent.permission_mode == "yolo":
            return None
        name, cause = self.journal.store.label(path), error.strerror or describe_error(error)
        options = {"y": "yes", "a": "yes, and any others in this run", "n": "no"}
        question = f"/undo cannot keep a copy of {name}: {cause}. Change it all the same?"
        ui = self._ctx.ui
        answer = await ui.select(question, options) if ui.interactive else None
        self._needs_no_copy = answer == "a"
        return None if answer in ("y", "a") else f"/undo cannot keep a copy of {name}: {cause}"

    async def _compare_from_here(self, call_id: str) -> None:
        ctx, shared = self._ctx, self._shared
        if not self._can_compare:
            self._give_up_comparing("")
            return
        if not self._compared:
            comparer = shared.comparer = shared.comparer or Comparer(self.journal.store)
            loop = asyncio.get_running_loop()
            notice = loop.call_later(_SECONDS_UNTIL_NOTICE, ctx.ui.notify, _COPYING)
            try:
                await asyncio.to_thread(comparer.begin, self.journal, self._folders())
            except asyncio.CancelledError:
                comparer.cancelled.set()
                shared.comparer = None
                raise
            except (LetscodeError, OSError) as error:
                self._give_up_comparing(f": {describe_error(error)}")
                return
            finally:
                notice.cancel()
        self._compared.add(call_id)

    def _give_up_comparing(self, cause: str) -> None:
        if cause or not self._place.is_local:
            self._ctx.warn_once(
                f"/undo covers only what file tools write here, not commands{cause}."
            )
        self._can_compare = False
        with self._warning():
            self.journal.add(Work(is_partial=True))

    async def _settle_commands(self, ended: str | None = None) -> None:
        journal, watcher, comparer = self.journal, self._watcher, self._shared.comparer
        if watcher and watcher.has_open_paths:
            running = {*self._commands.values(), *(job.command for job in self._ctx.env.jobs())}
            await asyncio.to_thread(watcher.settle, running)
        if comparer and self._compared == {ended}:
            try:
                await asyncio.to_thread(comparer.end, journal)
            except (LetscodeError, OSError) as error:
                self._give_up_comparing(f": {describe_error(error)}")
            journal.may_have_lost = True
        self._compared -= {ended}
        if journal.moved_repositories:
            await asyncio.to_thread(journal.note_heads)

    # The end

    async def before_check(self) -> None:
        """Prepare for the project's check, since what it changes is the run's work too."""
        if self._can_compare and not _is_watched(self._ctx):
            await self._compare_from_here(_CHECK)

    async def after_check(self) -> None:
        if _CHECK in self._compared:
            with self._warning():
                await self._settle_commands(ended=_CHECK)

    async def work_so_far(self) -> Work:
        with self._warning():
            await self._settle_commands()
        return await asyncio.to_thread(self.journal.work)

    async def report(self) -> None:
        """Tell the session what has changed so far, if that is news."""
        await self.after_check()
        with self._warning():
            await self._settle_commands()
        branch = branch_of(self._ctx.agent)
        if (self.journal.length, branch) == self._reported_at:
            return
        with self._warning():
            news, length = await asyncio.to_thread(self._sum_up, branch)
            self._reported_at = length, branch  # Only now, since the run may be stopped above.
            if news != self._reported:
                self._ctx.session.append(news.entry())
                self._reported = news

    def _sum_up(self, branch: str) -> tuple[FileChanges, int]:
        """Note the branch that the work belongs to. Gives the summary, and the journal's length."""
        journal = self.journal
        with journal.lock:
            if (work := journal.work()) and branch != work.branch:
                journal.add(Work(branch=branch))
            length = journal.length
        return file_changes(self._reported.prompt, work, journal.store), length

    async def end_run(self) -> None:
        for call_id in {*self._tools.calls, *self._commands, *self._compared}:
            await self.after_call(call_id, failed=True)  # It was cancelled.
        await self.report()
        self.is_running = False

    async def close(self) -> None:
        self._unsubscribe()
        with self._warning():
            await asyncio.to_thread(self._finish)

    def _finish(self) -> None:
        with contextlib.closing(self.journal):
            if self._watcher:
                self._watcher.close()
            self.journal.note_heads()
        prune(self.journal.store)

    @contextlib.contextmanager
    def _warning(self) -> Iterator[None]:
        try:
            yield
        except (OSError, LetscodeError) as error:
            cause = describe_error(error)
            self._ctx.warn_once(f"This run's changes could not all be recorded: {cause}.")
