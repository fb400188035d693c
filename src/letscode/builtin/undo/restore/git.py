"""Deciding whether a repository's state can go back. It goes back whole, or not at all."""

import contextlib
import os
import re

from letscode import GitError
from letscode.builtin.undo.journal.git import BRANCHES, Repository, short
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.restore.disk import present
from letscode.builtin.undo.restore.index import merged_index
from letscode.builtin.undo.store.paths import as_path, lineage
from letscode.builtin.undo.store.states import Change, Changes, State, files_in, look
from letscode.builtin.undo.store.store import Store

_WORKTREE_RECORD = re.compile(rb"/worktrees/[^/]+/gitdir$")
_MOVED = "it has changed again after that"


class GitPlan:
    """The steps that apply some work to one `.git`, or the `obstacle` to that. Making one blocks.

    `binds_files` means that the checkout's files make no sense without this change, as in a rebase.
    """

    def __init__(self, folder: bytes, whole: Work, store: Store, at_hand: set[str]) -> None:
        """Plan it. `at_hand` has the ids of the files that are kept before any is restored."""
        work, self._files = whole.git[folder], whole.widest
        self.folder, self.work, self._store, self._at_hand = folder, work, store, at_hand
        repository = self._repository = Repository(folder, store)
        self.checkout = repository.checkout
        self.name = "Git" if self.checkout == store.root else f"Git in {store.label(self.checkout)}"
        self._refs = repository.moved_refs(work.files)
        self.lines = repository.lines(work.files, self._refs)
        stash_log = folder + b"/logs/refs/stash"
        self.changes_stash = stash_log in work.files or b"refs/stash" in self._refs
        operations = repository.operations(work.files)
        self.binds_files = bool(b"HEAD" in self._refs or self.changes_stash or operations)
        self.steps: Changes = {}
        self.keep_indexes()
        self.obstacle = self._find_steps() or self._find_obstacle()
        if not self.lines and files_in(self.missing_objects()):
            self.lines = ["erased objects come back"]

    def missing_objects(self) -> Changes:
        """Give the steps that bring back removed commits, which is harmless in any state."""
        return {
            path: Change(None, change.after)
            for path, change in self.work.files.items()
            if path.startswith(self.folder + b"/objects/")
            and change.after
            and self._store.has(change.after)
            and not os.path.lexists(path)
        }

    def keep_indexes(self) -> None:
        """Copy each bulky index as it is now, since an index is compared by a copy's entries."""
        for path in filter(self._repository.is_index, self.work.files):
            if (now := look(path).state) and now.is_bulky:
                with contextlib.suppress(OSError):
                    self._store.copy(path, now)

    def _find_steps(self) -> str | None:
        files, repository = self.work.files, self._repository
        removed = {
            os.path.dirname(path)
            for path, change in files.items()
            if path.endswith(b"/HEAD") and change.after is None and b"/refs/" not in path
        }
        for path, now in present(files, self._store).items():
            change = files[path]
            is_only_a_folder = not (change.of_file or (now and now.id))
            if repository.is_stock(path) and removed.isdisjoint(lineage(path)):
                is_due = now is None and change.after is not None
            elif repository.same(path, now, change.after):
                is_due = False
            elif is_only_a_folder or repository.same(path, now, change.before):
                is_due = True
            elif merged := self._merged(path, now, change):
                change, is_due = Change(now, merged), not repository.same(path, now, merged)
            else:
                return _MOVED
            if is_due:
                self.steps[path] = Change(now, change.after)
        if self.folder in removed and not _files_below(self.folder) <= files.keys():
            return _MOVED
        return None

    def _merged(self, path: bytes, now: State | None, change: Change) -> State | None:
        """Merge the checkout's index. That needs a known HEAD, or a commit could go unnoticed."""
        is_mergeable = path == self._repository.own + b"/index" and self.work.head
        return merged_index(path, now, change, self._store) if is_mergeable else None

    def _find_obstacle(self) -> str | None:
        work, repository = self.work, self._repository
        if not self.steps:
            return None
        if work.tangled:
            return "it cannot go back whole without what someone else did in between"
        if (work.head and repository.head() != work.head) or self._has_packed_a_ref():
            return _MOVED
        if os.path.exists(repository.own + b"/index.lock"):
            return "another git is at work in it"
        goals = (step.after for step in self.steps.values() if step.after)
        if not all(goal.id in self._at_hand or self._store.has(goal) for goal in goals):
            return "a part of it has no copy"
        if worktree := self._stranded_worktree():
            return f"the worktree {self._store.label(worktree)} needs it"
        elsewhere = self._branches_of_other_worktrees()
        for name, (start, goal) in self._refs.items():
            if (goal if name == b"HEAD" else name) in elsewhere:
                return "another worktree is on that branch"
            if name.startswith(BRANCHES) and start and self._was_pushed(name, start, goal):
                return f"{short(name)} has been pushed"
        return None

    def _has_packed_a_ref(self) -> bool:
        """Say whether a ref's file, which is gone as it should be, lives on in `packed-refs`."""
        packed = self.folder + b"/packed-refs"
        if packed in self.steps or not os.path.exists(packed):
            return False
        lines = set(as_path(packed).read_bytes().splitlines())
        for path in self.work.files.keys() - self.steps.keys():
            name, start = self._repository.name_of(path), self.work.files[path].before
            is_ref = name.startswith(b"refs/") and not self._repository.is_stock(path)
            value = self._store.read(start).strip() if is_ref and start and start.id else b""
            if b"%s %s" % (value, name) in lines:
                return True
        return False

    def _stranded_worktree(self) -> bytes | None:
        """Find a worktree that would lose its record while it stays, as one outside the project."""
        for path, step in self.steps.items():
            if _WORKTREE_RECORD.search(path) and step.before and not step.after:
                named = as_path(path).read_bytes().strip()
                link = os.path.normpath(os.path.join(os.path.dirname(path), named))
                if os.path.isfile(link) and link not in self._files:
                    return os.path.dirname(link)
        return None

    def _branches_of_other_worktrees(self) -> set[bytes]:
        folder = as_path(self.folder)
        heads = [folder / "HEAD", *folder.glob("worktrees/*/HEAD")]
        ours = {self._repository.own + b"/HEAD", *self.steps}
        others = (head for head in heads if bytes(head) not in ours and head.is_file())
        return {head.read_bytes().strip().removeprefix(b"ref: ") for head in others}

    def _was_pushed(self, branch: bytes, start: bytes, goal: bytes) -> bool:
        """Say whether the move would drop commits that were sent out. Fetched ones do not count."""
        ask = self._repository.ask
        # A new branch also holds the history that it started from, which the others keep.
        kept = [goal] if goal else [b"--exclude=" + branch.removeprefix(BRANCHES), b"--branches"]
        with contextlib.suppress(GitError):
            reflog = ("--walk-reflogs", "--grep-reflog=update by push", "--format=%H", "--remotes")
            pushed = set(ask("log", "--no-show-signature", *reflog).split())
            dropped = [b"rev-list", b"--count", start, b"--not", *kept]
            return bool(pushed) and ask(*dropped, "--") != ask(*dropped, *pushed, "--")
        return False


def _files_below(folder: bytes) -> set[bytes]:
    return {os.path.join(at, name) for at, _, names in os.walk(folder) for name in names}
