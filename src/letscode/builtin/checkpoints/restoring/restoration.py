"""Applying some work, usually a run's in reverse, to the project as it is now."""

import asyncio
import os
import time
from collections.abc import Collection, Iterator
from typing import Literal

from letscode import Context, GitError, LetscodeError
from letscode.builtin.checkpoints.authorship.neighbours import Neighbours
from letscode.builtin.checkpoints.authorship.timeline import Activity
from letscode.builtin.checkpoints.restoring import disk, git_moves, remote
from letscode.builtin.checkpoints.restoring.databases import keep_databases_whole
from letscode.builtin.checkpoints.restoring.planning import Doubt, Plan, make_plan
from letscode.builtin.checkpoints.runs.patches import files_in
from letscode.builtin.checkpoints.runs.record import WorkRecord
from letscode.builtin.checkpoints.runs.work import Work
from letscode.builtin.checkpoints.storage.changes import (
    Changes,
    State,
    is_within,
    label,
    lineage,
    listing,
    state_of,
)
from letscode.builtin.checkpoints.storage.remote import state_in
from letscode.builtin.checkpoints.storage.repository import (
    HEAD,
    INDEX,
    STASH,
    GitChange,
    Position,
    Repository,
)
from letscode.builtin.checkpoints.storage.store import Store

Consent = Literal["ask", "yes", "no"]
_MAX_LINE_WIDTH = 80
_MAX_LISTED_DOUBTS = 200


class Restoration:
    """`prepare` asks all that needs asking and changes nothing. `carry_out` does the rest.

    `runs` are the runs whose work is taken back. Their records say what has no other copy.
    After `prepare`, `settled` is exactly what will be changed, so its reverse brings it all back.
    """

    def __init__(self, wanted: Work, store: Store, ctx: Context, runs: list[WorkRecord]) -> None:
        self._wanted, self._store, self._ctx, self._runs = wanted, store, ctx, runs
        self.lost = [path for run in runs for path in run.lost]
        self.settled = Work()
        self.left_alone: dict[bytes, Doubt] = {}
        self._merged: set[bytes] = set()
        self._to_set_aside: Changes = {}
        self._other_branches: list[bytes] = []
        self.notes: list[str] = []
        self.failures: dict[bytes, str] = {}
        self._nobody_could_be_asked = False

    @property
    def changed_anything(self) -> bool:
        return bool(files_in(self.settled.certain) or self.settled.moves or self.settled.git)

    async def differences(self) -> list[bytes]:
        """The files that would change."""
        plan = await self._plan()
        changed = [path for path, _ in files_in(plan.due | plan.asked)]
        moved = [target for _, target in self._possible_moves()]
        return changed + moved

    async def prepare(self, consent: Consent) -> None:
        if self._ctx.agent.local:
            await self._settle_git(consent)
        plan = await self._plan()
        agreed: Changes = {}
        if files_in(plan.asked):
            shown = plan.asked
            question = "Change these files too? Copies are kept."
            doubts = {path: plan.doubts[path] for path, _ in files_in(shown)}
            yes = await self._agrees(consent, question, self._by_doubt(doubts, "Not changed yet"))
            plan = await self._plan()  # The answer may have taken long.
            agreed = {p: step for p, step in plan.asked.items() if yes and p in shown}
        self._settle_files(plan, agreed)

    def _settle_files(self, plan: Plan, agreed: Changes) -> None:
        steps = self.settled.certain = plan.due | agreed
        self.settled.moves = self._possible_moves()
        for source, target in self._wanted.moves:
            if os.path.lexists(source) and os.path.lexists(target):
                move = f"{label(source, self._store)} → {label(target, self._store)}"
                self.notes.append(f"Not moved, as its old name is taken: {move}")
        self._merged = plan.merged & (plan.due.keys() - agreed.keys())
        uncopied = {path: step for path, step in steps.items() if step.before and step.before.mark}
        self._to_set_aside = agreed | uncopied
        folders = {path for path, step in plan.asked.items() if not step.of_file}
        dealt_with = agreed.keys() | folders
        self.left_alone = {path: why for path, why in plan.doubts.items() if path not in dealt_with}
        if self.left_alone:
            self._keep_stashes()

    async def _agrees(self, consent: Consent, question: str, detail: list[str]) -> bool:
        if consent == "ask" and self._ctx.ui.interactive:
            return await self._ctx.ui.confirm(question, detail="\n".join(detail))
        self._nobody_could_be_asked = self._nobody_could_be_asked or consent == "ask"
        return consent == "yes"

    async def _plan(self) -> Plan:
        store, paths = self._store, self._wanted.certain.keys() | self._wanted.possible.keys()
        if self._ctx.agent.local:
            return await store.with_lock(lambda: self._plan_here(paths))
        env = self._ctx.env
        present = {path: await state_in(env, path, store) for path in paths}
        plan = await store.with_lock(lambda: make_plan(self._wanted, present, store))
        for path in [path for path, now in present.items() if now and now.mark]:
            plan.forbid(path, Doubt.EDITED)  # There is no way to set it aside.
        return plan

    def _plan_here(self, paths: set[bytes]) -> Plan:
        present = {path: self._present_state(path) for path in paths}
        plan = make_plan(self._wanted, present, self._store)
        for path in list(plan.due):
            if any(is_within(path, root) for root in self._other_branches):
                plan.hold(path, Doubt.BRANCH)
        for path in self._copies_of_what_is_gone():
            plan.hold(path, Doubt.LAST_COPY)
        for path in self._unstashed_files():
            plan.hold(path, Doubt.STASH)
        keep_databases_whole(plan, self.lost)
        return plan

    def _copies_of_what_is_gone(self) -> Iterator[bytes]:
        wanted = self._wanted
        restored = {*wanted.certain, *(target for _, target in wanted.moves)}
        for run in self._runs:
            for original, copies in run.copies.items():
                gone = not os.path.lexists(original) and restored.isdisjoint(lineage(original))
                if gone or any(is_within(path, original) for path in self.lost):
                    yield from copies

    def _unstashed_files(self) -> Iterator[bytes]:
        """The files of a stash entry that a run popped, and that is not being put back."""
        for run in self._runs:
            for root, change in run.work.git.items():
                put_back = self.settled.git.get(root)
                if STASH in change.parts and not (put_back and STASH in put_back.parts):
                    yield from git_moves.files_of_dropped_stashes(change, Repository(root))

    def _present_state(self, path: bytes) -> State | None:
        """Its content is copied, unless the store has it already."""
        now, change = state_of(path, self._store), self._wanted.certain.get(path)
        if change and now in (change.before, change.after):
            return now
        return state_of(path, self._store, save=True)

    def _possible_moves(self) -> list[tuple[bytes, bytes]]:
        moves = self._wanted.moves
        return [(a, b) for a, b in moves if os.path.lexists(a) and not os.path.lexists(b)]

    # Git

    async def _settle_git(self, consent: Consent) -> None:
        for root, goal in self._wanted.end.items():
            repository, change = Repository(root), self._wanted.git.get(root)
            if not (refs := repository.refs()):
                continue
            now = Position.of(refs)
            if change and await self._may_move(change, root, consent):
                self.settled.git[root] = change
                now = Position.of(refs | {name: new for name, (_, new) in change.parts.items()})
            self.settled.start[root], self.settled.end[root] = Position.of(refs), now
            if now.commit == goal.commit or not (self._wanted.certain or self._wanted.possible):
                continue
            ended_on = {run.work.end[root].branch for run in self._runs if root in run.work.end}
            if len(ended_on) == 1 and not (change and HEAD in change.parts):
                # Any switch during a run was the user's, and the run's files went along.
                goal = self._wanted.start.get(root, goal)
            if now.branch == goal.branch:
                note = f"has other commits on {now} now, so this may show as uncommitted changes"
            else:
                self._other_branches.append(root)
                note = f"is on {now}, and the files to restore are those of {goal}"
            self.notes.append(f"{self._git_name(root)} {note}.")

    async def _may_move(self, change: GitChange, root: bytes, consent: Consent) -> bool:
        name, lines = self._git_name(root), change.lines()
        if obstacle := await asyncio.to_thread(git_moves.obstacle, change, Repository(root)):
            self.notes.append(f"{name} stays as it is, since {obstacle}.")
            return False
        only_staging = change.parts.keys() == {INDEX}
        if only_staging or await self._agrees(consent, f"{name} moved too. Put it back?", lines):
            return True
        self.notes.append(f"{name} was not put back ({'; '.join(change.reversed.lines())}).")
        return False

    def _keep_stashes(self) -> None:
        """Drop no stash entry, since one may hold the only copy of what was not restored."""
        for root, change in self.settled.git.items():
            self.settled.git[root] = change.keeping_stashes()
            if self.settled.git[root] != change:
                self.notes.append("No stash entry was dropped, since files were left alone.")

    def _git_name(self, root: bytes) -> str:
        return "Git" if root == self._store.root else f"Git in {label(root, self._store)}"

    # Changing things

    async def carry_out(self) -> None:
        store = self._store
        if any(step.before and not step.before.is_folder for step in self._to_set_aside.values()):
            name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}"
            folder = store.folder / "replaced" / name
            disk.set_aside(self._to_set_aside, folder, store)
            self.notes.append(f"The versions that were replaced are kept in {folder}")
        if not self._ctx.agent.local:
            self.failures = await remote.apply_in(self._ctx.env, self.settled.certain, store)
        elif self.settled.certain or self.settled.moves or self.settled.git:
            # Not on a thread: Ctrl+C must not come between the files and the conversation.
            self._carry_out_here()

    def _carry_out_here(self) -> None:
        neighbours = Neighbours()
        activity = Activity(time.time(), writes=list(self.settled.certain))
        neighbours.tell(activity)
        try:
            with self._store.locked():
                self.failures = disk.apply(self.settled.certain, self.settled.moves, self._store)
                if self.failures:
                    self._keep_stashes()
                for root, change in self.settled.git.items():
                    try:
                        git_moves.move(change, Repository(root), self._store)
                    except GitError as error:
                        self.failures[root + b"/.git"] = str(error)
        finally:
            activity.end = time.time()
            neighbours.tell(activity)
            neighbours.leave()

    # Reporting

    def report(self, title: str, notes: list[str], retry: str = "") -> None:
        """`retry` tells how to say yes. It is shown if there was a question and nobody to ask."""
        store, failures = self._store, self.failures
        steps = {
            path: step for path, step in files_in(self.settled.certain) if path not in failures
        }
        removed = {path for path, step in steps.items() if step.after is None}
        merged = self._merged & steps.keys()
        groups = {
            "Restored": steps.keys() - removed - merged,
            "Restored, keeping later edits": merged,
            "Removed": removed,
        }
        lines = [_headed_list(verb, paths, store) for verb, paths in groups.items() if paths]
        for source, target in self.settled.moves:
            if target not in failures:
                lines.append(f"Moved: {label(source, store)} → {label(target, store)}")
        for root, change in self.settled.git.items():
            if change.parts and root + b"/.git" not in failures:
                lines.append(f"{self._git_name(root)} put back: {'; '.join(change.lines())}")
        lines += [*self._by_doubt(self.left_alone, "Left alone"), *self.notes, *notes]
        lines += [retry] if self._nobody_could_be_asked else []
        if not (lines or failures):
            title = f"{title} No changes to files were recorded.".strip()
        self._ctx.ui.show("\n".join(filter(None, [title, *lines])))
        if failures:
            causes = [f"{label(path, store)} ({failures[path]})" for path in sorted(failures)[:20]]
            raise LetscodeError(f"Could not restore {len(failures):,}: {', '.join(causes)}.")

    def _by_doubt(self, doubts: dict[bytes, Doubt], start: str) -> list[str]:
        groups = {kind: [path for path in doubts if doubts[path] == kind] for kind in Doubt}
        return [
            _headed_list(f"{start}, {kind}", paths, self._store, _MAX_LISTED_DOUBTS)
            for kind, paths in groups.items()
            if paths
        ]


def _headed_list(heading: str, paths: Collection[bytes], store: Store, limit: int = 20) -> str:
    """A long list gets a line for each path, because a terminal would wrap it inside one."""
    line = f"{heading}: {listing(paths, store, limit)}"
    if len(line) <= _MAX_LINE_WIDTH or len(paths) == 1:
        return line
    return f"{heading}:\n  " + listing(paths, store, limit, separator="\n  ")
