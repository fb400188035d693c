"""Committing chosen content, and leaving the rest of the index and all files as they are."""

import io
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from letscode import GitError, LetscodeError, run_git

_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Change(NamedTuple):
    """A file as it was committed last, and as it is to be. None stands for no file.

    With `whole`, that is how it is on the disk, mode and all.
    """

    name: str
    before: bytes | None
    after: bytes | None
    whole: bool


class Repository:
    """Runs git as the user, so that their hooks, filters, identity and signing apply."""

    def __init__(self, root: Path) -> None:
        self._root = root
        try:
            self._git("rev-parse", "--git-dir")
        except GitError as error:
            raise LetscodeError(f"/commit needs a git repository.\n{error}") from None
        for ref, what in _UNDER_WAY.items():
            if self._optional("rev-parse", "--verify", ref):
                raise LetscodeError(f"A {what} is under way. Finish it with git first.")
        if self._git("ls-files", "--unmerged"):
            raise LetscodeError("There are conflicts that are not resolved. Resolve them first.")

    def changed(self) -> list[str]:
        rows = self._git("status", "--porcelain", "-z", "-uall", "--no-renames").split(b"\0")
        return sorted({os.fsdecode(row[3:]) for row in rows if row})

    def change_of(self, name: str) -> Change:
        """Read all of a file's uncommitted change."""
        path, after = self._root / name, None
        if path.is_symlink():
            after = os.fsencode(path.readlink())
        elif path.is_file():
            after = path.read_bytes()
        return Change(name, self._content("HEAD", name), after, whole=True)

    def commit(self, changes: list[Change], message: str) -> list[str]:
        """Commit through an index of its own. Returns the files whose staged changes clash."""
        partial = [change for change in changes if not change.whole]
        staged = {change.name: self._content("", change.name) for change in changes}
        with tempfile.TemporaryDirectory(prefix="letscode-") as folder:
            index = str(Path(folder, "index"))
            self._start_from_head(index)
            names = _listed([change for change in changes if change.whole])
            self._git("update-index", "--add", "--remove", "-z", "--stdin", feed=names, index=index)
            for change in partial:
                self._stage(change.name, change.after or b"", index)
            self._git("commit", "--quiet", "--file=-", feed=message.encode(), index=index)
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self._git("--literal-pathspecs", "reset", "--quiet", *from_input, feed=_listed(changes))
        return [
            change.name
            for change in changes
            if (content := staged[change.name]) not in (None, change.before, change.after)
            and not self._stage_again(change, content or b"")
        ]

    def head(self) -> str:
        return self._git("log", "-1", "--no-show-signature", "--format=%h %s").decode(
            errors="replace"
        )

    def head_time(self) -> int:
        return int(self._optional("log", "-1", "--no-show-signature", "--format=%ct") or 0)

    def _start_from_head(self, index: str) -> None:
        tree = "HEAD" if self._optional("rev-parse", "--verify", "HEAD") else "--empty"
        self._git("read-tree", tree, index=index)

    def _stage_again(self, change: Change, staged: bytes) -> bool:
        """Put what the user had staged on top of the commit, or if it clashes, as it was."""
        with tempfile.TemporaryDirectory(prefix="letscode-") as folder:
            versions = (staged, change.before, self._content("HEAD", change.name))
            files = [Path(folder, str(number)) for number in range(len(versions))]
            for file, content in zip(files, versions, strict=True):
                file.write_bytes(content or b"")
            merged = self._optional("merge-file", "--stdout", *map(str, files))
        if merged is None and change.whole:
            return True  # The agent changed those very lines, and the commit has the outcome.
        self._stage(change.name, staged if merged is None else merged)
        return merged is not None

    def _stage(self, name: str, content: bytes, index: str | None = None) -> None:
        blob = self._git("hash-object", "-w", "--stdin", f"--path={name}", feed=content).strip()
        entry = self._git("--literal-pathspecs", "ls-files", "--stage", "--", name, index=index)
        mode = entry.partition(b" ")[0] or b"100644"
        row = b"%s %s\t%s\0" % (mode, blob, os.fsencode(name))
        self._git("update-index", "--add", "-z", "--index-info", feed=row, index=index)

    def _content(self, commit: str, name: str) -> bytes | None:
        """Read a file as a checkout would write it, from `commit`, or with "" from the index."""
        return self._optional("cat-file", "--filters", f"{commit or ':0'}:{name}")

    def _optional(self, *words: str) -> bytes | None:
        try:
            return self._git(*words)
        except GitError:
            return None

    def _git(self, *words: str, feed: bytes = b"", index: str | None = None) -> bytes:
        variables = {"GIT_INDEX_FILE": index} if index else None
        return run_git(
            self._root, *words, feed=feed, timeout=None, variables=variables, as_user=True
        )


def lines_of(content: bytes | None) -> list[str]:
    """Split as git does, into lines that give back the same bytes. A binary file is one line."""
    lines = [content] if content and b"\0" in content else io.BytesIO(content or b"")
    return [line.decode(errors="surrogateescape") for line in lines]


def _listed(changes: list[Change]) -> bytes:
    return b"".join(os.fsencode(change.name) + b"\0" for change in changes)
