"""Recording one run: its calls go to the tracker, and what they changed to the session."""

import asyncio
import contextlib
import copy
import functools
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from letscode import (
    Checkpoint,
    Context,
    CustomMessage,
    Effects,
    FileChanges,
    describe_error,
    if_we_die,
    well_formed,
)
from letscode.builtin.checkpoints.authorship.command_words import (
    MAY_REMOVE,
    CommandWords,
    existing_paths,
)
from letscode.builtin.checkpoints.authorship.losses import missing_from
from letscode.builtin.checkpoints.authorship.neighbours import Neighbours
from letscode.builtin.checkpoints.authorship.timeline import Activity, Author, Timeline
from letscode.builtin.checkpoints.recording.scanner import Scanner
from letscode.builtin.checkpoints.recording.schedule import LookSchedule
from letscode.builtin.checkpoints.recording.tracking import Tracker
from letscode.builtin.checkpoints.recording.writes import CallWrites
from letscode.builtin.checkpoints.runs.patches import file_changes
from letscode.builtin.checkpoints.runs.record import (
    Sighting,
    WorkRecord,
    died_file,
    record_name,
)
from letscode.builtin.checkpoints.runs.work import Work
from letscode.builtin.checkpoints.storage import remote
from letscode.builtin.checkpoints.storage.changes import lineage, listing
from letscode.builtin.checkpoints.storage.location import Unsaved, store_of
from letscode.builtin.checkpoints.storage.snapshot import Identity
from letscode.builtin.checkpoints.storage.store import Store

T = TypeVar("T")
_BETWEEN_TURNS = "between turns"  # In place of a call's id.
_NO_UNDO = "This run cannot be undone"
_NOT_RECORDED = "This run's changes could not be recorded"


def _may_change_anything(effects: Effects) -> bool:
    """False if the call lists all that it writes, or is a command such as `ls` or `git diff`."""
    if effects.command is None:
        return not effects.writes
    return not (effects.command and CommandWords(effects.command).changes_nothing)


class Recording:
    """A failure here is a warning. It never stops a tool or a run.

    The project is looked at before the first change, in the pauses around commands, and at the end.
    """

    def __init__(self, ctx: Context, prompt_id: str) -> None:
        self._ctx, self._local = ctx, ctx.agent.local
        self.entry = Checkpoint(prompt_id).entry()
        self._reported = FileChanges(prompt_id)
        self._tracker: Tracker | None = None
        self._neighbours: Neighbours | None = None
        self._scan = functools.partial(ctx.state(Scanner).scan, ctx)
        self._begun = False
        self._roots: list[bytes] = []
        self._timeline = Timeline(time.time())
        self._running: dict[str, Activity] = {}
        self._writing: defaultdict[str, CallWrites] = defaultdict(CallWrites)
        self._named_uncopied: list[bytes] = []
        self._originals: list[bytes] = []
        self._schedule = LookSchedule(self._look_or_warn)
        self._one_at_a_time = threading.Lock()
        self._dismiss_kill_watcher: Callable[[bool], None] = lambda _: None
        self._updated_after = ""

    # Tool calls

    async def before_call(self, call_id: str, effects: Effects) -> None:
        """For a call that may change files. Unless it lists them, it may change any."""
        with self._warning(_NO_UNDO):
            await self._begin()
            writes = [os.fsencode(self._ctx.env.resolve(path)) for path in effects.writes]
            may_change_anything = _may_change_anything(effects)
            if may_change_anything and self._tracker and self._local:
                await self._prepare_for_command(self._tracker)
            for path in writes:
                await self._see_before_write(call_id, path)
            self._start(call_id, effects.command or "", None if may_change_anything else writes)

    async def before_undeclared_command(self, call_id: str, command: str) -> None:
        """From here on the call counts as that command. Its earlier writes are recorded first."""
        if self._tracker:
            with self._warning(_NOT_RECORDED):
                await self._see_after_write(call_id, self._tracker, failed=False)
        self._stop(call_id)
        await self.before_call(call_id, Effects(command=command))

    async def before_write(self, call_id: str, path: Path, data: bytes | None) -> None:
        """Note what `path` holds before `data` is written to it. None stands for its removal."""
        with self._warning(_NO_UNDO):
            await self._begin()
            await self._see_before_write(call_id, os.fsencode(path))
            self._writing[call_id].note_content(os.fsencode(path), data)
            if call_id not in self._running:
                self._start(call_id, "", [os.fsencode(path)])

    async def after_call(self, call_id: str, *, failed: bool) -> str | None:
        """Returns a note for the model if the call destroyed something that has no copy."""
        if (tracker := self._tracker) is None:
            return None
        with self._warning(_NOT_RECORDED):
            await self._see_after_write(call_id, tracker, failed=failed)
        activity = self._stop(call_id)
        with self._warning(_NOT_RECORDED):
            if activity and activity.writes is None and self._something_is_missing(tracker):
                known = len(tracker.record.lost)
                await self._look()
                if lost := tracker.record.lost[known:]:
                    names = listing(lost, tracker.store, 10)
                    return f"[Gone, with no copy for /undo: {names}. Tell the user if it matters.]"
        return None

    def _start(self, call_id: str, command: str, writes: list[bytes] | None) -> None:
        if not (self._tracker and self._neighbours):
            return
        self._schedule.cancel_timer()
        activity = Activity(time.time(), None, list(self._roots), well_formed(command), writes)
        self._running[call_id] = activity
        self._timeline.own.append(activity)
        self._neighbours.tell(activity)
        if writes is None:
            self._note_named_paths(activity, self._tracker)

    def _note_named_paths(self, activity: Activity, tracker: Tracker) -> None:
        """Remember what a command may destroy or copy, while it is still there."""
        cwd = os.fsencode(self._ctx.cwd)
        if MAY_REMOVE.search(activity.command):
            named = existing_paths(activity.shell.targets, cwd)
            self._named_uncopied = [path for path in named if not tracker.covers(path)]
        self._originals += filter(self._predates_run, existing_paths(activity.shell.copied, cwd))

    def _predates_run(self, path: bytes) -> bool:
        identity = Identity.of(path)
        return identity is not None and identity.modified < self.entry.timestamp * 1e9

    def _stop(self, call_id: str) -> Activity | None:
        activity = self._running.pop(call_id, None)
        if activity and self._neighbours:
            activity.end = time.time()
            self._neighbours.tell(activity)
            self._timeline.jobs = self._timeline.jobs or bool(self._ctx.env.jobs())
            if activity.writes is None:
                self._schedule.note_fresh()
            if self._timeline.commands:
                self._schedule.look_after_a_pause()
        return activity

    def _vanished(self) -> list[bytes]:
        return [path for path in self._named_uncopied if not os.path.lexists(path)]

    def _something_is_missing(self, tracker: Tracker) -> bool:
        return bool(self._vanished()) or any(map(missing_from, tracker.snapshots.values()))

    # Writes

    async def _see_before_write(self, call_id: str, path: bytes) -> None:
        await self._schedule.finish_looking()
        tracker, writes = self._tracker, self._writing[call_id]
        if tracker is None:
            return
        if path in writes.paths and not (self._local and writes.has_changed_unwritten(path)):
            return
        if self._local:
            writes.note_seen(path)
            writes.paths += await self._track(
                lambda: tracker.see_before_write(path, self._timeline_with_neighbours())
            )
            return
        for part in lineage(path):
            state = await remote.state_in(self._ctx.env, part, tracker.store)
            if state is None or part == path:
                tracker.sight(part, Sighting(state, Author.OTHERS))
                writes.paths.append(part)
            if state:
                break

    async def _see_after_write(self, call_id: str, tracker: Tracker, *, failed: bool) -> None:
        writes = self._writing[call_id]
        writes.has_failed = failed
        try:
            if writes.paths and self._local:
                await self._track(lambda: tracker.see_after_write(writes))
            elif writes.paths:
                for path in writes.paths:
                    state = await remote.state_in(self._ctx.env, path, tracker.store)
                    tracker.sight(path, Sighting(state, writes.author_of(path, state)))
                await self._save()
        except Exception:
            self._writing.pop(call_id, None)
            raise
        self._writing.pop(call_id, None)  # If we are cancelled before this, `close` tries again.

    # Looking at the project

    async def _begin(self) -> None:
        if self._begun:
            return
        self._begun = True
        ctx = self._ctx
        try:
            if ctx.session.path is None:
                ctx.state(Unsaved).remove_if_killed()
            store = store_of(ctx)
            self._tracker = tracker = Tracker(WorkRecord.new(store, self._local), store, self._scan)
            if self._local:
                self._neighbours = Neighbours()
                self._timeline = Timeline(time.time(), jobs=bool(ctx.env.jobs()))
                await self._cover_new_roots(tracker)
                self._schedule.note_fresh()
            else:
                ctx.warn_once("/undo covers only what file tools write here, not commands.")
                await self._save()
        except asyncio.CancelledError:
            self._tracker = None
            raise
        except Exception:
            # An entry without a record, so that /undo does not claim that nothing changed.
            self._tracker = None
            ctx.session.append(self.entry)
            raise
        self.entry.payload = (
            Checkpoint(self._reported.prompt, bool(tracker.snapshots)).entry().payload
        )
        ctx.session.append(self.entry)
        # After a crash, the time of the kill tells the run's work from later edits. The pause lets
        # our commands end first.
        self._dismiss_kill_watcher = if_we_die('sleep 0.1; : > "$0"', died_file(self.entry, store))

    async def _cover_new_roots(self, tracker: Tracker) -> None:
        scanner = self._ctx.state(Scanner)
        added = [os.fsencode(folder) for folder in self._ctx.settings.added_folders]
        for root in dict.fromkeys([tracker.store.root, *added]):
            if root not in self._roots:
                self._roots.append(root)
                with scanner.first_look(self._ctx):
                    await scanner.wait_for_early_copy()
                    await self._track(functools.partial(tracker.cover, root))

    async def _prepare_for_command(self, tracker: Tracker) -> None:
        """Whatever changed in the pause before it must not be taken for the command's work."""
        await self._schedule.finish_looking()
        if self._schedule.is_stale:
            await self._look()
        await self._cover_new_roots(tracker)

    def call_is_coming(self) -> None:
        """The model has begun to write a call, which leaves time for the look before it."""
        if self._neighbours:
            self._schedule.look_early()

    async def _look_or_warn(self, valid_for: float) -> None:
        with self._warning(_NOT_RECORDED):
            await self._look(valid_for)

    async def _look(self, valid_for: float = 0) -> None:
        if (tracker := self._tracker) is None:
            return
        jobs = bool(self._ctx.env.jobs())

        def advance() -> None:
            if any(writes.paths for writes in list(self._writing.values())):
                return  # It would see a write that has not yet been recorded as the run's.
            began, running = time.time(), list(self._running.values())
            self._timeline.jobs = self._timeline.jobs or jobs
            vanished = self._vanished()
            originals = self._originals
            if not running:
                self._originals = []
            tracker.advance(self._timeline_with_neighbours(), vanished, originals)
            self._named_uncopied = [path for path in self._named_uncopied if path not in vanished]
            later = [activity for activity in self._timeline.own if activity.start >= began]
            self._timeline = Timeline(began, running + later, jobs=jobs)

        began = time.monotonic()
        await self._track(advance)
        self._schedule.note_look(began, valid_for)

    def _timeline_with_neighbours(self) -> Timeline:
        timeline = self._timeline
        if self._neighbours:
            timeline.neighbours = self._neighbours.activities_since(timeline.since)
        return timeline

    async def _track(self, step: Callable[[], T]) -> T:
        """Take one step of the tracker on a thread, and save how far it has come."""
        tracker = self._tracker
        assert tracker

        def locked_step() -> T:
            with self._one_at_a_time, tracker.store.locked():
                result = step()
                tracker.progress.timeline = self._timeline
                tracker.store.save(record_name(self.entry), tracker.record)
                return result

        return await asyncio.to_thread(locked_step)

    async def _save(self) -> None:
        await self._track(lambda: None)

    # The end

    async def work_so_far(self) -> Work:
        if (tracker := self._tracker) is None or self.entry.id not in self._ctx.session.entries:
            return Work()
        await self._look()
        return await self._track(lambda: copy.deepcopy(tracker.record.work))

    def model_is_asked(self) -> None:
        self._stop(_BETWEEN_TURNS)

    async def before_finish(self) -> None:
        """A check or a formatter may run next, and what it changes is the run's work too."""
        await self.update()
        self._start(_BETWEEN_TURNS, "", None)

    async def update(self) -> None:
        """Tell the session what has changed so far, if that is news."""
        session, tracker = self._ctx.session, self._tracker
        if tracker is None or session.messages[-1].id == self._updated_after:
            return
        with self._warning(_NOT_RECORDED):
            self._schedule.cancel_timer()
            await self._look()
            prompt = self._reported.prompt
            news = await self._track(lambda: file_changes(prompt, tracker.record, tracker.store))
            if news != self._reported:
                session.append(news.entry())
                self._reported = news
            self._updated_after = session.messages[-1].id

    async def close(self) -> None:
        tracker, finished = self._tracker, False
        try:
            for call_id in [*self._running, *self._writing]:  # These calls were cancelled.
                self._stop(call_id)
                if tracker:
                    with self._warning(_NOT_RECORDED):
                        await self._see_after_write(call_id, tracker, failed=True)
            await self._schedule.finish_looking()
            await self.update()
            if tracker and self._updated_after:
                with self._warning(_NOT_RECORDED):
                    await self._track(tracker.finish)
                    finished = True
        finally:
            self._schedule.cancel_timer()
            if self._neighbours:
                self._neighbours.leave()
            # If the record is unfinished, the time is noted, and the next start tries again.
            self._dismiss_kill_watcher(not finished)

    @contextlib.contextmanager
    def _warning(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._ctx.warn_once(f"{consequence}: {describe_error(error)}.")
        finally:
            while self._tracker and self._tracker.notices:
                self._ctx.warn_once(self._tracker.notices.pop(0))

    async def resume(self, entry: CustomMessage, record: WorkRecord, store: Store) -> None:
        """Finish a record whose last look was before a crash."""
        self.entry = entry
        self._reported.prompt = (Checkpoint.of(entry) or Checkpoint()).prompt
        self._tracker = tracker = Tracker(record, store, self._scan)
        self._timeline = tracker.progress.timeline
        with self._warning("The interrupted run cannot be undone"):
            await asyncio.to_thread(tracker.reload)
            await self.close()
