"""`--worktree`: a git worktree of its own for one task."""

import filecmp
import itertools
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

from letscode.core.errors import UsageError
from letscode.util.files import folder_key, make_private_folder, read_document, user_folder
from letscode.util.generated import in_generated_folder
from letscode.util.locks import FileLock
from letscode.util.text import some_of, well_formed
from letscode.workspace.git import GitError, main_checkout, run_git

# What a project often keeps out of git, and an agent needs all the same.
_AGENT_FILES = (
    *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".letscode"),
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/CLAUDE.md"),
    *(".claude/commands", ".claude/skills", ".claude/agents", ".claude/rules"),
)
# Left to itself or to the user's config, git may replace ignored files or stash the user's changes.
_MERGE = ("merge", "--quiet", "--no-overwrite-ignore", "--no-autostash", "--no-squash")
_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
_ASIDE_SECONDS = 30 * 24 * 3600
_CACHE = re.compile(r"cache_*/$|\.pyc$|\.DS_Store$")


class Worktree:
    """One task's worktree and branch. `origin` is the checkout in which letscode was started."""

    def __init__(self, origin: Path, name: str) -> None:
        try:
            _git(origin, "rev-parse", "--git-dir")
        except GitError as error:  # git may be missing, or distrust the folder's owner.
            raise UsageError(f"A worktree needs a git repository.\n{error}") from None
        if not _succeeds(origin, "rev-parse", "--verify", "HEAD"):
            raise UsageError("A worktree needs a git repository with a commit. Commit first.")
        main = main_checkout(origin)
        self.origin = origin
        self._parent_folder = (
            user_folder().resolve() / "worktrees" / f"{main.name}-{folder_key(main)}"
        )
        self.name = name or self._unused_name()
        self.branch = f"letscode/{self.name}"
        if not _succeeds(origin, "check-ref-format", f"refs/heads/{self.branch}"):
            raise UsageError(f"{name!r} cannot name a worktree. Use letters, digits and dashes.")
        self.path = self._parent_folder / self.name
        if self.path == origin:
            self.origin = main
        self.is_new = False
        self._in_use = FileLock(self.path, shared=True)

    def _unused_name(self) -> str:
        names = (f"task-{number}" for number in itertools.count(1))
        return next(
            name
            for name in names
            if not (self._parent_folder / name).exists()
            and not self._has_branch(f"letscode/{name}")
        )

    def _has_branch(self, branch: str) -> bool:
        return _succeeds(self.origin, "show-ref", "--verify", f"refs/heads/{branch}")

    def enter(self) -> str:
        """Make it unless it is there, and say in words where the work will happen."""
        note = ""
        if not (self.path / ".git").exists():
            make_private_folder(self.path.parent)
            # Without this, git refuses the path of a worktree whose folder was deleted by hand.
            _succeeds(self.origin, "worktree", "remove", str(self.path))
            start = [self.branch] if self._has_branch(self.branch) else ["-b", self.branch]
            _git(self.origin, "worktree", "add", "--quiet", str(self.path), *start)
            self.is_new = True
            self._copy([*_untracked_agent_files(self.origin), *self._included()])
            if _git(self.origin, "status", "--porcelain", "-uno"):
                note = f" The uncommitted changes in {self.origin} are not in it."
        self._in_use.acquire(timeout=5)
        branch = _git(self.path, "branch", "--show-current")
        where = f"on the branch {branch}" if branch else "on no branch"
        return f"Working in the worktree {self.path}, {where}.{note}"

    def _included(self) -> list[str]:
        """List the origin's files that git ignores and that `.worktreeinclude` asks for."""
        if not (self.origin / ".worktreeinclude").is_file():
            return []
        # Given as patterns, since git would misread a file that was saved as UTF-16.
        lines = read_document(self.origin / ".worktreeinclude").splitlines()
        lines = [line.rstrip() for line in lines if line.strip()[:1] not in ("", "#")]
        patterns = [f"--exclude={line}" for line in lines]
        if not patterns:
            return []
        wanted = _names(self.origin, "ls-files", "-z", "--others", "--ignored", *patterns)
        ignored = set(_names(self.origin, *_IGNORED))
        return [name for name in wanted if name in ignored and not name.endswith("/")]

    def missing(self) -> list[str]:
        """List what git ignores in the origin and the worktree lacks, the shallowest first."""
        names = _names(self.origin, *_IGNORED, "--directory", "--no-empty-directory")
        absent = (n for n in names if not (os.path.lexists(self.path / n) or _CACHE.search(n)))
        return sorted(filter(str.isprintable, absent), key=lambda name: name[:-1].count("/"))

    def _copy(self, names: list[str]) -> None:
        for name in names:
            if not os.path.lexists(self.path / name):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.origin / name, self.path / name, follow_symlinks=False)

    def others_inside(self) -> bool:
        self._in_use.release()
        alone = FileLock(self.path)
        free = alone.acquire(timeout=0)
        alone.release()
        return not free

    def uncommitted(self) -> list[str]:
        changed = _names(self.path, "diff", "-z", "--name-only", "--no-renames", "HEAD")
        staged = _names(self.path, "diff", "-z", "--name-only", "--no-renames", "--cached")
        return sorted({*changed, *staged, *self._new()})

    def _new(self) -> list[str]:
        names = _names(self.path, "ls-files", "-z", "--others", "--exclude-standard")
        return sorted(set(names) - self._copies())

    def _copies(self) -> set[str]:
        """List the agent's files that came from the origin, which are never committed."""
        names = _untracked_agent_files(self.path)
        return {name for name in names if os.path.lexists(self.origin / name)}

    def unrecorded(self) -> list[str]:
        """List what a removal would destroy unnoticed, less what tools make again."""
        ignored = _names(self.path, *_IGNORED)
        copies = self._copies()
        names = {n for n in ignored if not (in_generated_folder(n) or n.endswith(".pyc"))}
        names |= copies | self._unwatched()
        return sorted(name for name in names if not self._same_in_origin(name))

    def set_aside(self, names: list[str]) -> Path:
        """Keep some of its files in a new folder, and clear away the old folders of that kind."""
        shelf = user_folder() / "removed-worktrees"
        make_private_folder(shelf)
        for old in shelf.iterdir():
            if time.time() - old.stat().st_mtime > _ASIDE_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{self.path.name}-", dir=shelf))
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):  # A repository of its own.
                shutil.copytree(
                    self.path / name, folder / name, symlinks=True, copy_function=_keep_file
                )
            else:
                _keep_file(self.path / name, folder / name)
        return folder

    def _unwatched(self) -> set[str]:
        """List tracked files whose changes git overlooks, as with `--assume-unchanged`."""
        rows = (row.split(" ", 1) for row in _names(self.path, "ls-files", "-z", "-v"))
        return {name for tag, name in rows if tag != "H" and (self.path / name).exists()}

    def _same_in_origin(self, name: str) -> bool:
        here, there = self.path / name, self.origin / name
        return here.is_file() and there.is_file() and filecmp.cmp(here, there, shallow=False)

    def new_commits(self) -> int:
        start = _git(self.origin, "rev-parse", "HEAD")
        return int(_git(self.path, "rev-list", "--count", f"{start}..HEAD"))

    def on_a_branch(self) -> bool:
        """Say whether it is on a branch. Off one, as in a rebase, removing it loses commits."""
        return _succeeds(self.path, "symbolic-ref", "--quiet", "HEAD")

    def target(self) -> str:
        """Name the branch that a merge would go into; empty if there is none."""
        return _git(self.origin, "branch", "--show-current")

    def diff(self, without: list[str]) -> str:
        """Show the uncommitted changes to a model, but for the files in `without`."""
        hidden = [f":(exclude,literal){n}" for n in without]
        changes = _git(self.path, "diff", "--no-ext-diff", "--no-color", "HEAD", "--", ".", *hidden)
        return "\n".join([*(f"New file: {name}" for name in self._new()), well_formed(changes)])

    def merge(self, message: str) -> None:
        """Merge the work, and first commit what is uncommitted with `message`.

        Conflicts are met in the worktree, so the origin only moves forward.
        """
        if _succeeds(self.path, "rev-parse", "--verify", "MERGE_HEAD"):
            raise GitError("a merge is under way in it")
        if _git(self.path, "ls-files", "--unmerged"):
            raise GitError("it has conflicts that are not resolved")
        if self.uncommitted():
            _git(self.path, "add", "--update")
            _git(self.path, "update-index", "--add", "-z", "--stdin", text="\0".join(self._new()))
            _git(self.path, "commit", "--quiet", "--file=-", text=message)
        work, target = _git(self.path, "rev-parse", "HEAD", f"refs/heads/{self.target()}").split()
        try:
            _git(self.path, *_MERGE, "--message", f"Merge {self.name}", target)
        except GitError:
            conflicts = _names(self.path, "diff", "-z", "--name-only", "--diff-filter=U")
            _succeeds(self.path, "merge", "--abort")
            if conflicts:  # git would say to fix them, in a merge that is no longer under way.
                remedy = f"Merge {self.target()} in the worktree first, or ask the model to."
                raise GitError(f"there are conflicts in {some_of(conflicts)}. {remedy}") from None
            raise
        if (merged := _git(self.path, "rev-parse", "HEAD")) not in (work, target):
            self._swap_parents(merged)
        _git(self.origin, *_MERGE, "--ff-only", _git(self.path, "rev-parse", "HEAD"))

    def _swap_parents(self, merge: str) -> None:
        """Put the target first, so that `HEAD~1` and `revert -m 1` keep the user's side."""
        parents = ("-p", f"{merge}^2", "-p", f"{merge}^1")
        swapped = _git(self.path, "commit-tree", *parents, f"{merge}^{{tree}}")
        _git(self.path, "reset", "--soft", swapped)
        # commit-tree does not sign. The hooks have already passed this content and this message.
        _git(self.path, "commit", "--amend", "--no-verify", f"--reuse-message={merge}")

    def remove(self) -> list[str]:
        """Remove it with its `unrecorded` files, and its branch too if all of that is merged.

        Gives the branches that stay, here and on remotes.
        """
        for name in self._copies():
            (self.path / name).unlink()
        os.chdir(self.origin)
        sees_new_files = ("-c", "status.showUntrackedFiles=normal")
        _git(self.origin, *sees_new_files, "worktree", "remove", str(self.path))
        # Unforced, git would judge a pushed branch by its upstream.
        if _succeeds(self.origin, "merge-base", "--is-ancestor", self.branch, "HEAD"):
            _succeeds(self.origin, "branch", "--delete", "--force", self.branch)
        refs = (f"refs/heads/{self.branch}", f"refs/remotes/*/{self.branch}")
        return _git(self.origin, "for-each-ref", "--format=%(refname:short)", *refs).split()


def _keep_file(source: str | Path, target: str | Path) -> None:
    """Link if possible, since a build's products can take gigabytes."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def _untracked_agent_files(checkout: Path) -> list[str]:
    names = _names(checkout, "ls-files", "-z", "--others", "--", *_AGENT_FILES)
    return [name for name in names if not name.endswith("/")]  # That is a repository of its own.


def _git(folder: Path, *words: str, text: str = "") -> str:
    """Run git with the user's hooks and identity. A hook or a checkout may take any time."""
    output = run_git(folder, *words, feed=os.fsencode(text), timeout=None, as_user=True)
    return os.fsdecode(output).rstrip("\n")


def _succeeds(folder: Path, *words: str) -> bool:
    try:
        _git(folder, *words)
    except GitError:
        return False
    return True


def _names(folder: Path, *words: str) -> list[str]:
    return [name for name in _git(folder, *words).split("\0") if name]
