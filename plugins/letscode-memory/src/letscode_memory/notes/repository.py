"""What tells one git repository from another, wherever it lies."""

import os
import re
from pathlib import Path

from letscode import GitError, git_folders, run_git

_GIT_SECONDS = 3
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]+(.*)")


class Repository:
    """The repository of the worktree at `root`. There may be none."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._git = git_folders(root)[1]
        self.path = self._git.parent if self._git.name == ".git" else self._git
        """The same for all its worktrees."""
        self.exists = os.path.exists(self._git / "HEAD")

    @classmethod
    def at(cls, path: str) -> "Repository":
        """Open the repository whose `path` this was."""
        found = cls(Path(path))
        if not found.exists and os.path.exists(Path(path, "HEAD")):  # It is bare.
            found._git, found.exists = Path(path), True
        return found

    @property
    def born(self) -> int:
        """When `git init` or `git clone` made it, or 0. A move keeps this."""
        return self._modified("description")

    @property
    def written(self) -> int:
        """When its files came to this disk, or 0. A move keeps this, and a copy never does."""
        try:
            return os.stat(self._git / "description").st_ctime_ns
        except OSError:
            return 0

    @property
    def stamp(self) -> str:
        """A value that differs after its first commit, and after its remotes have changed."""
        return f"{self._modified('config')} {os.path.exists(self._git / 'logs/HEAD')}"

    def origin(self) -> str:
        """Name its remote, if any, the same over SSH and HTTPS and without any password."""
        listed = self._ask("config", "--local", "--get-regexp", r"^remote\..*\.url$")
        remotes = {line.partition(" ")[0]: line.partition(" ")[2] for line in listed.splitlines()}
        # Beside `origin`, a remote called `upstream` or `template` is some other project.
        remotes = {k: v for k, v in remotes.items() if not re.search("upstream|template", k)}
        url = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")
        if not url:
            return ""
        if not url.startswith(("file://", "/", ".")) and (address := _ADDRESS.fullmatch(url)):
            return f"{address[1]}/{address[2]}".lower().rstrip("/").removesuffix(".git")
        return os.path.realpath(self.path / url.removeprefix("file://")).removesuffix("/.git")

    def first_commit(self) -> str:
        """Find its first commit. Empty if there is none yet, or this clone is shallow."""
        if os.path.exists(self._git / "shallow"):
            return ""
        return self._ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--").strip()

    def folders(self) -> list[Path]:
        """List its worktrees, and the folders that git tracks in this one."""
        worktrees = re.findall(r"(?m)^worktree (.*)", self._ask("worktree", "list", "--porcelain"))
        names = self._ask("ls-tree", "-d", "-r", "-z", "--name-only", "HEAD").split("\0")
        inside = (self._root / name for name in names if name)
        tracked = [folder for folder in inside if not os.path.exists(folder / ".git")]
        own = (path for path in map(Path, worktrees) if Repository(path).path == self.path)
        return [*own, *tracked]

    def _modified(self, name: str) -> int:
        try:
            return os.stat(self._git / name).st_mtime_ns
        except OSError:
            return 0

    def _ask(self, *arguments: str) -> str:
        """Return git's output, or an empty string if it fails."""
        try:
            return os.fsdecode(run_git(self._root, *arguments, timeout=_GIT_SECONDS))
        except GitError:
            return ""
