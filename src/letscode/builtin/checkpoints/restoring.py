"""Taking the project from where it is to where some work leads, with the user's say."""

import asyncio
import os
import time
from collections.abc import Iterator
from typing import Literal

from letscode import Context, LetscodeError
from letscode.builtin.checkpoints import disk, history, remote
from letscode.builtin.checkpoints.authorship import Activity
from letscode.builtin.checkpoints.changes import (
    Changes,
    State,
    is_within,
    label,
    lineage,
    listing,
    state_of,
)
from letscode.builtin.checkpoints.compare import files_in
from letscode.builtin.checkpoints.databases import keep_databases_whole
from letscode.builtin.checkpoints.neighbours import Neighbours
from letscode.builtin.checkpoints.planning import Doubt, Plan, plan
from letscode.builtin.checkpoints.record import WorkRecord
from letscode.builtin.checkpoints.repository import INDEX, STASH, GitChange, Position, Repository
from letscode.builtin.checkpoints.store import GitError, Store
from letscode.builtin.checkpoints.work import Work

Consent = Literal["ask", "yes", "no"]
_LISTED = 200


class Restoration:
    """`prepare` asks all that needs asking and changes nothing. `carry_out` does the rest.

    `runs` are those whose work is taken back, as they know what has no other copy.
    `done` is then exactly what was replaced, so that its reverse brings everything back.
    """

    def __init__(self, wanted: Work, store: Store, ctx: Context, runs: list[WorkRecord]) -> None:
        self._wanted, self._store, self._ctx, self._runs = wanted, store, ctx, runs
        self.lost = [path for run in runs for path in run.lost]
        self.done = Work()
        self.left_alone: dict[bytes, Doubt] = {}
        self._merged: set[bytes] = set()
        self._to_set_aside: Changes = {}
        self._other_branches: list[bytes] = []
        self.notes: list[str] = []
        self.failures: dict[bytes, str] = {}
        self._could_agree = False

    @property
    def changed_anything(self) -> bool:
        return bool(files_in(self.done.certain) or self.done.moves or self.done.git)

    async def differences(self) -> list[bytes]:
        """The files that would change."""
        made = await self._plan()
        changed = [path for path, _ in files_in(made.due | made.asked)]
        moved = [target for _, target in self._possible_moves()]
        return changed + moved

    async def prepare(self, consent: Consent) -> None:
        if self._ctx.agent.local:
            await self._settle_git(consent)
        made = await self._plan()
        agreed: Changes = {}
        if files_in(made.asked):
            shown = made.asked
            question = "Change these files too? Copies are kept."
            doubts = {path: made.doubts[path] for path, _ in files_in(shown)}
            yes = await self._agrees(consent, question, self._by_doubt(doubts, "Not changed yet"))
            made = await self._plan()  # The answer may have taken long.
            agreed = {p: step for p, step in made.asked.items() if yes and p in shown}
        steps = self.done.certain = made.due | agreed
        self.done.moves = self._possible_moves()
        for source, target in self._wanted.moves:
            if os.path.lexists(source) and os.path.lexists(target):
                move = f"{label(source, self._store)} → {label(target, self._store)}"
                self.notes.append(f"Not moved, as its old name is taken: {move}")
        self._merged = made.merged & (made.due.keys() - agreed.keys())
        uncopied = {path: step for path, step in steps.items() if step.before and step.before.mark}
        self._to_set_aside = agreed | uncopied
        folders = {path for path, step in made.asked.items() if not step.of_file}
        settled = agreed.keys() | folders
        self.left_alone = {path: why for path, why in made.doubts.items() if path not in settled}
        if self.left_alone:
            self._keep_stashes()

    async def _agrees(self, consent: Consent, question: str, detail: list[str]) -> bool:
        if consent == "ask" and self._ctx.ui.interactive:
            return await self._ctx.ui.confirm(question, detail="\n".join(detail))
        self._could_agree = self._could_agree or consent == "ask"
        return consent == "yes"

    async def _plan(self) -> Plan:
        store, paths = self._store, self._wanted.certain.keys() | self._wanted.possible.keys()
        if self._ctx.agent.local:
            return await asyncio.to_thread(self._plan_here, paths)
        env = self._ctx.agent.env
        present = {path: await remote.state_in(env, path, store) for path in paths}
        with store.locked():
            made = plan(self._wanted, present, store)
        for path in [path for path, now in present.items() if now and now.mark]:
            made.forbid(path, Doubt.EDITED)  # There is no way to set it aside.
        return made

    def _plan_here(self, paths: set[bytes]) -> Plan:
        with self._store.locked():
            made = plan(self._wanted, {path: self._look(path) for path in paths}, self._store)
        for path in list(made.due):
            if any(is_within(path, root) for root in self._other_branches):
                made.hold(path, Doubt.BRANCH)
        for path in self._copies_of_what_is_gone():
            made.hold(path, Doubt.LAST_COPY)
        for path in self._unstashed_files():
            made.hold(path, Doubt.STASH)
        keep_databases_whole(made, self.lost)
        return made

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
                put_back = self.done.git.get(root)
                if STASH in change.parts and not (put_back and STASH in put_back.parts):
                    yield from history.files_of_dropped_stashes(change, Repository(root))

    def _look(self, path: bytes) -> State | None:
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
                self.done.git[root] = change
                now = Position.of(refs | {name: new for name, (_, new) in change.parts.items()})
            self.done.start[root], self.done.end[root] = Position.of(refs), now
            if now.commit == goal.commit or not (self._wanted.certain or self._wanted.possible):
                continue
            if now.branch == goal.branch:
                note = f"has other commits on {now} now, so this shows as uncommitted changes"
            else:
                self._other_branches.append(root)
                note = f"is on {now}, and the files to restore are those of {goal}"
            self.notes.append(f"{self._git_name(root)} {note}.")

    async def _may_move(self, change: GitChange, root: bytes, consent: Consent) -> bool:
        name, lines = self._git_name(root), change.lines()
        if obstacle := await asyncio.to_thread(history.obstacle, change, Repository(root)):
            self.notes.append(f"{name} stays as it is, since {obstacle}.")
            return False
        only_staging = change.parts.keys() == {INDEX}
        if only_staging or await self._agrees(consent, f"{name} moved too. Put it back?", lines):
            return True
        self.notes.append(f"{name} was not put back ({'; '.join(change.reversed.lines())}).")
        return False

    def _keep_stashes(self) -> None:
        """One of them may hold the only copy of what was not restored."""
        for root, change in self.done.git.items():
            self.done.git[root] = change.keeping_stashes()
            if self.done.git[root] != change:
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
            self.failures = await remote.apply_in(self._ctx.agent.env, self.done.certain, store)
        elif self.done.certain or self.done.moves or self.done.git:
            # Not on a thread: Ctrl+C must not come between the files and the conversation.
            self._carry_out_here()

    def _carry_out_here(self) -> None:
        neighbours = Neighbours()
        activity = Activity(time.time(), writes=list(self.done.certain))
        neighbours.tell(activity)
        try:
            with self._store.locked():
                self.failures = disk.apply(self.done.certain, self.done.moves, self._store)
                if self.failures:
                    self._keep_stashes()
                for root, change in self.done.git.items():
                    try:
                        history.move(change, Repository(root), self._store)
                    except GitError as error:
                        self.failures[root + b"/.git"] = str(error)
        finally:
            activity.end = time.time()
            neighbours.tell(activity)
            neighbours.leave()

    # Reporting

    def report(self, title: str, notes: list[str], retry: str = "") -> None:
        """`retry` is the way to say yes, for someone who could not be asked."""
        store, failures = self._store, self.failures
        steps = {path: step for path, step in files_in(self.done.certain) if path not in failures}
        removed = {path for path, step in steps.items() if step.after is None}
        merged = self._merged & steps.keys()
        groups = {
            "Restored": steps.keys() - removed - merged,
            "Restored, keeping later edits": merged,
            "Removed": removed,
        }
        lines = [f"{verb}: {listing(paths, store)}" for verb, paths in groups.items() if paths]
        for source, target in self.done.moves:
            if target not in failures:
                lines.append(f"Moved: {label(source, store)} → {label(target, store)}")
        for root, change in self.done.git.items():
            if change.parts and root + b"/.git" not in failures:
                lines.append(f"{self._git_name(root)} put back: {'; '.join(change.lines())}")
        lines += [*self._by_doubt(self.left_alone, "Left alone"), *self.notes, *notes]
        lines += [retry] if self._could_agree else []
        if not (lines or failures):
            title = f"{title} No changes to files were recorded.".strip()
        self._ctx.ui.show("\n".join(filter(None, [title, *lines])))
        if failures:
            causes = [f"{label(path, store)} ({failures[path]})" for path in sorted(failures)[:20]]
            raise LetscodeError(f"Could not restore {len(failures):,}: {', '.join(causes)}.")

    def _by_doubt(self, doubts: dict[bytes, Doubt], start: str) -> list[str]:
        groups = {kind: [path for path in doubts if doubts[path] == kind] for kind in Doubt}
        return [
            f"{start}, {kind}: {listing(paths, self._store, _LISTED)}"
            for kind, paths in groups.items()
            if paths
        ]
