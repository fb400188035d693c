"""Following the project through one run, and sorting each change by who made it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable

from letscode import GitError, describe_error
from letscode.builtin.checkpoints.authorship.losses import Fates, fates, last_copies
from letscode.builtin.checkpoints.authorship.person import may_be_saved_by_hand
from letscode.builtin.checkpoints.authorship.timeline import Author, Timeline
from letscode.builtin.checkpoints.recording.glance import glance_at
from letscode.builtin.checkpoints.recording.writes import CallWrites
from letscode.builtin.checkpoints.runs.record import Progress, Sighting, WorkRecord
from letscode.builtin.checkpoints.runs.work import Work
from letscode.builtin.checkpoints.storage.changes import (
    Change,
    Changes,
    is_within,
    lineage,
    linked_inode,
    listing,
    oids_in,
    state_of,
)
from letscode.builtin.checkpoints.storage.ignored import is_cache, is_generated
from letscode.builtin.checkpoints.storage.pruning import prune
from letscode.builtin.checkpoints.storage.repository import INDEX, GitChange, Position, Repository
from letscode.builtin.checkpoints.storage.scan import TooLargeError
from letscode.builtin.checkpoints.storage.snapshot import (
    Snapshot,
    between,
    load_snapshot,
    save_snapshot,
)
from letscode.builtin.checkpoints.storage.store import Store

_MAX_REPOSITORIES = 20

Step = tuple[bytes, Change, Author]


class Tracker:
    """Every method blocks, and needs the store locked. `notices` collects warnings to show."""

    def __init__(self, record: WorkRecord, store: Store, scan: Callable[[Store], Snapshot]) -> None:
        self.record, self.store, self._scan = record, store, scan
        self.progress = record.progress = record.progress or Progress(Timeline(time.time()))
        self.snapshots: dict[bytes, Snapshot] = {}
        self.notices: list[str] = []
        self._glances: dict[bytes, int | None] = {}
        self._changed_by_others: set[bytes] = set()
        self._folder_is_quiet = True
        self._made_by_commands: list[bytes] = []

    def reload(self) -> None:
        """Load the last snapshots of a run that crashed."""
        for root, oid in self.progress.snapshots.items():
            self.snapshots[root] = load_snapshot(oid, self.store.for_root(root))

    def finish(self) -> None:
        """Mark the record as complete, and prune old ones."""
        self.record.progress = None
        try:
            for store in {self.store, *map(self.store.for_root, self.snapshots)}:
                with self._also_locked(store):
                    prune(store)
        except (OSError, GitError) as error:
            self.notices.append(f"Old checkpoints could not be pruned: {describe_error(error)}.")

    def cover(self, root: bytes) -> None:
        """Start to follow what commands do in `root`."""
        if snapshot := self._snapshot(root):
            self.snapshots[root] = snapshot
            self._follow_repositories(snapshot.repositories(), Timeline(time.time()))

    def covers(self, path: bytes) -> bool:
        return any(snapshot.covers(path) for snapshot in self.snapshots.values())

    def see_before_write(self, path: bytes, timeline: Timeline) -> list[bytes]:
        """Copy a file, which may be ignored or outside. Returns it and its missing folders."""
        seen = []
        for part in lineage(path):
            state = state_of(part, self.store, save=True)
            if state is None or part == path:
                doubted = timeline.only_checks_explain(part)
                author = Author.UNSURE if doubted else timeline.author_of(part)
                self.sight(part, Sighting(state, author, linked_inode(part)))
                seen.append(part)
            if state:
                self._note_too_large({part} if state.mark else set())
                break
        return seen

    def see_after_write(self, writes: CallWrites) -> None:
        for path in writes.paths:
            state = state_of(path, self.store, save=True)
            self.sight(path, Sighting(state, writes.author_of(path, state)))

    def sight(self, path: bytes, sighting: Sighting) -> None:
        self.progress.sightings.setdefault(path, []).append(sighting)

    def advance(self, timeline: Timeline, vanished: list[bytes], originals: list[bytes]) -> None:
        """Look at the project, and add the run's share of what has changed to its work.

        `vanished` holds the paths that commands named, that had no copy, and that are now gone.
        `originals` holds those that the commands may have copied or packed.
        """
        glances = {root: glance_at(snapshot) for root, snapshot in self.snapshots.items()}
        old, new, changes = self._compare(glances)
        found = fates(old, new, changes)
        self._note_fates(found, vanished, timeline)
        arrivals = [target for _, target in found.moves]
        # A folder that was moved back as a whole needs nothing done to the files in it.
        changes = {p: c for p, c in changes.items() if not any(is_within(p, a) for a in arrivals)}
        steps = self._sighted_steps(changes, old, new)
        self._note_other_authors(steps, timeline)
        lost = [path for path in [*found.lost, *vanished] if not self._is_generated(path)]
        authors = timeline.authors_of(changes)
        self._note_other_authors(_steps(changes, authors), timeline)
        written = {path for path, _, _ in steps} | self.record.work.certain.keys()
        doubted = self._saved_by_hand(_by_run(changes, authors), timeline, written)
        doubted |= last_copies(changes, timeline, something_is_lost=bool(lost))
        authors |= {path: Author.UNSURE for path in doubted if authors[path] == Author.RUN}
        self._changed_by_others |= doubted
        _claim_folders(changes, authors)
        self._note_copies(_by_run(changes, authors), originals, lost)
        for path, change, author in steps + _steps(changes, authors):
            if author == Author.RUN:
                self.record.work.add(Work(certain={path: change}), self.store)
            elif author == Author.UNSURE:
                self.record.work.add(Work(possible={path: change}), self.store)
        self.snapshots |= {snapshot.root: snapshot for snapshot in new}
        self._glances = glances
        self._follow_repositories((root for s in new for root in s.repositories()), timeline)

    def _also_locked(self, store: Store) -> contextlib.AbstractContextManager[object]:
        """The caller holds the lock of our own store already."""
        return contextlib.nullcontext() if store is self.store else store.locked()

    def _snapshot(self, root: bytes) -> Snapshot | None:
        store = self.store.for_root(root)
        try:
            with self._also_locked(store):
                snapshot = self._scan(store)
                self.progress.snapshots[root] = save_snapshot(snapshot, store)
        except TooLargeError as error:
            self.notices.append(f"/undo covers only what file tools write, not commands: {error}.")
            return None
        self._note_too_large(set(map(snapshot.absolute, snapshot.too_large)))
        return snapshot

    def _relative(self, path: bytes) -> bytes:
        roots = (root for root in self.snapshots if is_within(path, root))
        return path[len(next(roots, os.path.dirname(path))) + 1 :]

    def _is_generated(self, path: bytes) -> bool:
        return is_generated(self._relative(path))

    def _compare(
        self, glances: dict[bytes, int | None]
    ) -> tuple[list[Snapshot], list[Snapshot], Changes]:
        olds, news = [], []
        changes: Changes = {}
        for root, old in self.snapshots.items():
            if glances[root] is not None and glances[root] == self._glances.get(root):
                olds.append(old)
                news.append(old)
            elif os.path.isdir(root) and (new := self._snapshot(root)):
                store = self.store.for_root(root)
                found = between(old, new, store)
                self.store.copy_from(store, oids_in(found))
                changes |= found
                olds.append(old)
                news.append(new)
        return olds, news, changes

    def _note_too_large(self, paths: set[bytes]) -> None:
        if paths:
            self.notices.append(
                f"Too large for checkpoints, so /undo leaves out: {listing(paths, self.store, 5)}. "
                "The limits are under [checkpoints]."
            )

    def _note_fates(self, found: Fates, vanished: list[bytes], timeline: Timeline) -> None:
        def ours(path: bytes) -> bool:
            return bool(timeline.commands) and timeline.author_of(path) != Author.OTHERS

        record = self.record
        record.work.add(Work(moves=[move for move in found.moves if ours(move[1])]), self.store)
        sources = [source for source, _ in found.moves]
        gone = [
            path
            for path in vanished
            if any(is_within(path, root) for root in self.snapshots)
            and not any(is_within(path, known) for known in [*sources, *found.lost])
            and not is_cache(self._relative(path))
        ]
        for path in dict.fromkeys([*filter(ours, found.lost), *gone]):
            made_by_run = path in record.uncopied and not os.path.lexists(path)
            if path not in record.lost and not made_by_run:
                record.lost.append(path)
        record.uncopied += [p for p in found.altered if p not in record.uncopied and ours(p)]

    def _note_copies(self, changes: Changes, originals: list[bytes], lost: list[bytes]) -> None:
        """A command's new files may hold what it read, or what has been lost since."""
        made = [path for path, change in changes.items() if change.of_file and not change.before]
        self._made_by_commands += made
        if made:
            for original in originals:
                self.record.copies.setdefault(original, []).extend(made)
        if lost and self._made_by_commands:
            self.record.copies[lost[0]] = list(self._made_by_commands)

    def _sighted_steps(
        self, changes: Changes, old: list[Snapshot], new: list[Snapshot]
    ) -> list[Step]:
        """Split the change to each path that a tool wrote into steps, from sighting to sighting.

        What happened to the path after its last sighting replaces its entry in `changes`.
        """
        steps = []
        sightings, self.progress.sightings = self.progress.sightings, {}
        for path, seen in sightings.items():
            covered = any(a.covers(path) and b.covers(path) for a, b in zip(old, new, strict=True))
            if change := changes.pop(path, None):
                state, now = change.before, change.after
            else:
                local = self.record.local
                now = state_of(path, self.store, save=True) if local else seen[-1].state
                state = now if covered else seen[0].state
            inode = seen[0].inode
            for sighting in seen:
                if sighting.state != state and (state is None or state.restorable):
                    step = Change(state, sighting.state, inode=inode)
                    steps.append((path, step, sighting.author))
                state = sighting.state
            if now != state and (state is None or state.restorable):
                changes[path] = Change(state, now, inode=inode)
            if not covered:
                self.sight(path, Sighting(now, Author.OTHERS, inode))
        return steps

    def _note_other_authors(self, steps: list[Step], timeline: Timeline) -> None:
        for path, change, author in steps:
            if author != Author.RUN:
                self._changed_by_others.add(path)
            # Another letscode says when it acts, but a person or a server may act at any time.
            unannounced = author == Author.OTHERS and not timeline.neighbours
            if unannounced and change.of_file and not self._is_generated(path):
                self._folder_is_quiet = False

    def _saved_by_hand(
        self, changes: Changes, timeline: Timeline, written: set[bytes]
    ) -> set[bytes]:
        files = {p: c for p, c in changes.items() if c.of_file and not self._is_generated(p)}
        return may_be_saved_by_hand(
            files,
            timeline,
            by_run=written,
            by_others=self._changed_by_others,
            folder_is_quiet=self._folder_is_quiet,
        )

    def _follow_repositories(self, roots: Iterable[bytes], timeline: Timeline) -> None:
        for root in list(roots)[:_MAX_REPOSITORIES]:
            repository = Repository(root)
            old, new = self.progress.repositories.get(root), repository.state(self.store)
            self.progress.repositories[root] = new
            step = Work(start={root: Position.of(new)}, end={root: Position.of(new)})
            if old and new and old != new and root + b"/.git" not in self.record.lost:
                change = GitChange.between(old, new, timeline.since)
                for branch in repository.branches_of_other_worktrees():
                    change.parts.pop(branch, None)
                if INDEX not in old or INDEX not in new:
                    change.parts.pop(INDEX, None)
                if _run_may_have_moved(root, change, timeline):
                    step.git[root] = change
            self.record.work.add(step, self.store)


def _steps(changes: Changes, authors: dict[bytes, Author]) -> list[Step]:
    return [(path, change, authors[path]) for path, change in changes.items()]


def _by_run(changes: Changes, authors: dict[bytes, Author]) -> Changes:
    return {path: change for path, change in changes.items() if authors[path] == Author.RUN}


def _claim_folders(changes: Changes, authors: dict[bytes, Author]) -> None:
    """The folders above the run's files count as its own, since their times prove nothing.

    That is safe, because a folder is removed only when it is empty.
    """
    folders = {folder for path in _by_run(changes, authors) for folder in lineage(path)}
    for path in folders & changes.keys():
        if not changes[path].of_file:
            authors[path] = Author.RUN


def _run_may_have_moved(root: bytes, change: GitChange, timeline: Timeline) -> bool:
    ours = [command for command in timeline.commands if command.may_change(root + b"/.git")]
    if any(command.shell.changes_git for command in ours):
        return True
    scripts = [command for command in ours if not command.shell.only_checks]
    theirs = any(activity.may_change(root + b"/.git") for activity in timeline.neighbours)
    # A script may have committed. That guess is safe for refs, which are put back only after a
    # question, but not for the index alone, which is put back unasked.
    return bool(scripts) and not theirs and change.parts.keys() != {INDEX}
