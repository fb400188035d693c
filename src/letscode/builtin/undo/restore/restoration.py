"""Applying some work to the project as it is now: planning, asking, changing and reporting."""

import asyncio
import contextlib
import os
import time
from collections.abc import Collection
from typing import Literal

from letscode import Context, LetscodeError
from letscode.builtin.undo.journal.git import GitWork
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.places import place_of
from letscode.builtin.undo.restore import disk
from letscode.builtin.undo.restore.databases import database_of, keep_databases_whole
from letscode.builtin.undo.restore.git import GitPlan
from letscode.builtin.undo.restore.plan import Doubt, Plan, keep_last_copies, make_plan
from letscode.builtin.undo.store.paths import is_within, lineage
from letscode.builtin.undo.store.states import Change, Changes, State, files_in
from letscode.builtin.undo.store.store import store_of
from letscode.workspace.git import branch_of

Consent = Literal["ask", "yes", "implied"]
"""With "implied", whoever is there is asked. If nobody is, only others' work is left alone."""
_MAX_LINE_WIDTH = 80
_MAX_LISTED_DOUBTS = 200


class Restoration:
    """Applies some work. `prepare` asks and changes nothing, and `carry_out` does the rest.

    After `prepare`, `settled` is exactly what will be changed, so its reverse brings it all back.
    """

    def __init__(self, wanted: Work, ctx: Context) -> None:
        self._wanted, self._ctx = wanted, ctx
        self._store, self._place = store_of(ctx), place_of(ctx)
        self.settled = Work()
        self.left_alone: dict[bytes, Doubt] = {}
        self.notes: list[str] = []
        self.failures: dict[bytes, str] = {}
        self._plan = Plan()
        self._git: list[GitPlan] = []
        self._agreed: Changes = {}
        self._nobody_could_be_asked = False

    @property
    def changed_anything(self) -> bool:
        return bool(files_in(self.settled.proven) or self.settled.moves or self.settled.git)

    @property
    def needs_a_yes_for_all(self) -> bool:
        return self._nobody_could_be_asked and not self.changed_anything

    async def differences(self) -> list[bytes]:
        """List what would change."""
        await self._make_plan()
        git = [plan.folder for plan in self._git if plan.lines and plan.steps and not plan.obstacle]
        return [*files_in(self._plan.due | self._plan.asked), *self._moves().values(), *git]

    async def prepare(self, consent: Consent) -> None:
        await self._make_plan()
        chosen: set[bytes] = set()
        if questions := self._questions():
            if consent == "yes":
                chosen = set(questions)
            elif self._ctx.ui.interactive:
                chosen = await self._ask(questions)
                await self._make_plan()  # The answer may have taken long.
            elif consent == "implied":
                chosen = self._take_unasked(questions)
            else:
                self._nobody_could_be_asked = True
        self._settle_files(chosen)
        self._settle_git(chosen)

    # Planning

    async def _make_plan(self) -> None:
        present = await self._place.present(self._wanted.widest, self._store)
        await asyncio.to_thread(self._plan_from, present, branch_of(self._ctx.agent))

    def _plan_from(self, present: dict[bytes, State | None], branch: str) -> None:
        wanted, store = self._wanted, self._store
        plan = self._plan = make_plan(wanted, present, store)
        git_files = (change for work in wanted.git.values() for change in work.files.values())
        at_hand = {change.before.id for change in git_files if change.before}
        self._git = [GitPlan(folder, wanted, store, at_hand) for folder in wanted.git]
        for git in self._git:
            if git.binds_files and (git.obstacle or not git.work.proven):
                self._hold_within(git.checkout, Doubt.GIT)
        if wanted.branch and branch and branch != wanted.branch:
            self._hold_within(store.root, Doubt.BRANCH)
        keep_last_copies(plan, wanted, store)
        if self._place.is_local:
            keep_databases_whole(plan, present)

    def _hold_within(self, folder: bytes, doubt: Doubt) -> None:
        for path in [path for path in self._plan.due if is_within(path, folder)]:
            self._plan.hold(path, doubt)

    def _moves(self) -> dict[bytes, bytes]:
        moves = self._wanted.moves.items()
        return {old: new for old, new in moves if os.path.lexists(old) and not os.path.lexists(new)}

    # Asking

    def _questions(self) -> dict[bytes, str]:
        """Give a line for each thing that needs a yes. A folder goes with the files in it."""
        plan = self._plan
        above = {folder for path in plan.asked for folder in lineage(os.path.dirname(path))}
        questions = {
            path: f"{'remove' if step.after is None else 'restore'} {self._store.label(path)}"
            for path, step in sorted(plan.asked.items())
            if step.of_file or (path not in above and not path.endswith(b"/.git"))
        }
        for git in self._git:
            if git.lines and git.steps and not (git.obstacle or git.work.proven):
                questions[git.folder] = f"put {git.name} back ({'; '.join(git.lines)})"
        return questions

    def _take_unasked(self, questions: dict[bytes, str]) -> set[bytes]:
        doubts = self._plan.doubts
        chosen = {
            path for path in questions if doubts.get(path) not in (Doubt.EDITED, Doubt.BRANCH)
        }
        if chosen:
            heading = "Put back, though not proven to be the run's work"
            self.notes.append(self._headed_list(heading, chosen, _MAX_LISTED_DOUBTS))
        return chosen

    async def _ask(self, questions: dict[bytes, str]) -> set[bytes]:
        ui, doubts = self._ctx.ui, self._plan.doubts
        listed = {path: doubts[path] for path in questions if path in doubts}
        detail = self._by_doubt(listed, "Not changed yet")
        detail += (f"And {line}" for path, line in questions.items() if path not in doubts)
        question = "Change these too? Copies are kept."
        if len(questions) == 1:
            return set(questions) if await ui.confirm(question, detail="\n".join(detail)) else set()
        options = {"y": "yes, all", "n": "no, none", "c": "choose for each"}
        answer = await ui.select(question, options, detail="\n".join(detail))
        if answer != "c":
            return set(questions) if answer == "y" else set()
        return {
            path
            for path, line in questions.items()
            if await ui.confirm(f"{line[0].upper()}{line[1:]}?")
        }

    def _settle_files(self, chosen: set[bytes]) -> None:
        plan = self._plan
        refused = {database_of(path) for path in files_in(plan.asked).keys() - chosen}
        chosen = {path for path in chosen if database_of(path) not in refused}
        above = {folder for path in chosen for folder in lineage(os.path.dirname(path))}
        self._agreed = {
            path: step
            for path, step in plan.asked.items()
            if path in chosen or (path in above and not step.of_file)
        }
        self.settled.proven = plan.due | self._agreed
        asked = self._questions().keys() | (plan.doubts.keys() - plan.asked.keys())
        self.left_alone = {p: plan.doubts[p] for p in (asked & plan.doubts.keys()) - chosen}
        # A folder that has no copy goes with its neighbours, and stays if they do.
        staying = {folder for path in self.left_alone for folder in lineage(os.path.dirname(path))}
        staying &= plan.asked.keys()
        moves = self._moves().items()
        self.settled.moves = {old: new for old, new in moves if os.path.dirname(old) not in staying}

    def _settle_git(self, chosen: set[bytes]) -> None:
        for git in self._git:
            obstacle = git.obstacle
            stay = any(is_within(path, git.checkout) for path in self.left_alone)
            if git.changes_stash and stay and not obstacle:
                obstacle = "a stash may hold the only copy of what was left alone"
            if git.lines and obstacle:
                self.notes.append(f"{git.name} stays as it is, since {obstacle}.")
            elif git.steps and not obstacle and (git.work.proven or git.folder in chosen):
                self.settled.git[git.folder] = GitWork(git.steps)
            elif git.steps and git.lines:
                self.notes.append(f"{git.name} was not put back ({'; '.join(git.lines)}).")

    # Changing things

    async def carry_out(self) -> None:
        store, steps = self._store, dict(self.settled.proven)
        for work in self.settled.git.values():
            steps |= work.files
        for git in self._git:
            if git.obstacle and files_in(objects := git.missing_objects()):
                steps |= objects  # Or history would be lost for good.
                changes = "; ".join(git.lines)
                self.notes.append(f"Its erased commits are back. Left for you to do: {changes}")
        self.failures = await self._place.apply(steps, self.settled.moves, store)
        for git in self._git:
            if git.folder in self.settled.git and not self.failures.keys().isdisjoint(git.steps):
                await self._roll_back(git)
            await asyncio.to_thread(git.keep_indexes)  # For /redo.
        replaced = files_in(self._agreed)
        if any(step.before and step.before.id for step in replaced.values()):
            name = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}"
            folder = store.folder / "replaced" / name
            with contextlib.suppress(OSError):  # /redo has them all the same.
                disk.set_aside(replaced, folder, store)
                self.notes.append(f"The versions that were replaced are kept in {folder}")

    async def _roll_back(self, git: GitPlan) -> None:
        """Take back the steps in a `.git` that worked, since others did not."""
        done = {path: step for path, step in git.steps.items() if path not in self.failures}
        present = await self._place.present(done, self._store)
        steps = {path: Change(present[path], step.before) for path, step in done.items()}
        if await self._place.apply(steps, {}, self._store):
            self.notes.append(f"{git.name} is only partly changed.")
        else:
            self.notes.append(f"{git.name} stays as it is, since a part of it cannot be written.")

    # Reporting

    def report(self, title: str, notes: list[str], retry: str = "") -> None:
        """Say what was done. `retry` tells how to say yes, if there was nobody to ask."""
        store, failures = self._store, self.failures
        steps = {p: step for p, step in files_in(self.settled.proven).items() if p not in failures}
        removed = {path for path, step in steps.items() if step.after is None}
        merged = (self._plan.merged & steps.keys()) - self._agreed.keys()
        groups = {
            "Restored": steps.keys() - removed - merged,
            "Restored, keeping later edits": merged,
            "Removed": removed,
        }
        lines = [self._headed_list(verb, paths) for verb, paths in groups.items() if paths]
        for source, target in self.settled.moves.items():
            if target not in failures:
                lines.append(f"Moved: {store.label(source)} → {store.label(target)}")
        for git in self._git:
            is_back = git.folder in self.settled.git and failures.keys().isdisjoint(git.steps)
            if git.lines and is_back:
                lines.append(f"{git.name} put back: {'; '.join(git.lines)}")
        lines += [*self._by_doubt(self.left_alone, "Left alone"), *self.notes, *notes]
        lines += [retry] if self._nobody_could_be_asked else []
        if not (lines or failures or self.settled):
            none = "No changes to files were recorded."
            title = f"{title} {'The files needed no change.' if self._wanted else none}".strip()
        self._ctx.ui.show("\n".join(filter(None, [title, *lines])))
        if failures:
            causes = [f"{store.label(path)} ({failures[path]})" for path in sorted(failures)[:20]]
            raise LetscodeError(
                f"Could not restore {len(failures):,}: {', '.join(causes)}. "
                "Once that is mended, go back and try again: after /undo, use /redo and /undo."
            )

    def _by_doubt(self, doubts: dict[bytes, Doubt], start: str) -> list[str]:
        groups = {kind: [path for path in doubts if doubts[path] == kind] for kind in Doubt}
        return [
            self._headed_list(f"{start}, {kind}", paths, _MAX_LISTED_DOUBTS)
            for kind, paths in groups.items()
            if paths
        ]

    def _headed_list(self, heading: str, paths: Collection[bytes], limit: int = 20) -> str:
        """A long list gets a line for each path, because a terminal would wrap it inside one."""
        line = f"{heading}: {self._store.listing(paths, limit)}"
        if len(line) <= _MAX_LINE_WIDTH or len(paths) == 1:
            return line
        return f"{heading}:\n  " + self._store.listing(paths, limit, separator="\n  ")
