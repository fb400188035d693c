"""Where a git repository stands: HEAD, branches, the stash and the index.

Refs are read from their files, which is quick enough to do around every command.
"""

import contextlib
import os
import re
from pathlib import Path

from msgspec import Struct

from letscode import GitError, folder_key, git_folders, run_git
from letscode.builtin.checkpoints.storage.changes import as_line
from letscode.builtin.checkpoints.storage.store import Store

HEAD, INDEX, STASH, OPERATION = b"HEAD", b"index", b"stash", b"operation"
BRANCHES = b"refs/heads/"
_OPERATIONS = {
    "rebase-merge": b"rebase",
    "rebase-apply": b"rebase",
    "MERGE_HEAD": b"merge",
    "CHERRY_PICK_HEAD": b"cherry-pick",
    "REVERT_HEAD": b"revert",
}
_PACKED_BRANCH = re.compile(rb"^([0-9a-f]+) (refs/heads/.*)$", re.MULTILINE)
_STASH_ENTRY = re.compile(rb"^\S+ (\S+) [^\t\n]*\t?(.*)$", re.MULTILINE)

GitState = dict[bytes, bytes]
"""The value of HEAD, the index, the stash, an unfinished operation and each branch, if set."""


class Position(Struct, frozen=True, array_like=True):
    """`branch` is empty when HEAD is detached, and `commit` before the first one."""

    branch: bytes
    commit: bytes

    @classmethod
    def of(cls, state: GitState) -> "Position":
        head = state.get(HEAD, b"")
        return cls(head, state.get(head, b"")) if head.startswith(BRANCHES) else cls(b"", head)

    def __str__(self) -> str:
        return short(self.branch or self.commit)


class GitChange(Struct):
    """Each part that moved, with its value before and after; an empty value means none.

    `tangled` means that someone else moved the same part in between.
    """

    parts: dict[bytes, tuple[bytes, bytes]]
    began: float
    tangled: bool = False

    @classmethod
    def between(cls, old: GitState, new: GitState, began: float) -> "GitChange":
        names = {name for name, _ in old.items() ^ new.items()}
        return cls({name: (old.get(name, b""), new.get(name, b"")) for name in names}, began)

    @property
    def reversed(self) -> "GitChange":
        parts = {name: (after, before) for name, (before, after) in self.parts.items()}
        return GitChange(parts, self.began, self.tangled)

    def then(self, later: "GitChange") -> "GitChange":
        parts, tangled = dict(self.parts), self.tangled or later.tangled
        for name, (before, after) in later.parts.items():
            first, reached = parts.get(name, (before, before))
            tangled = tangled or (reached != before and name != INDEX)
            parts[name] = (first, after)
        moved = {name: values for name, values in parts.items() if values[0] != values[1]}
        return GitChange(moved, min(self.began, later.began), tangled)

    def keeping_stashes(self) -> "GitChange":
        """The same change, except that it drops no stash entry."""
        parts = dict(self.parts)
        before, after = (listing.splitlines() for listing in parts.pop(STASH, (b"", b"")))
        if set(after) - set(before):
            both = after + [entry for entry in before if entry not in after]
            parts[STASH] = (b"\n".join(before), b"\n".join(both))
        return GitChange(parts, self.began, self.tangled)

    def lines(self) -> list[str]:
        return [_describe(name, *self.parts[name]) for name in sorted(self.parts)]


def short(name: bytes) -> str:
    return as_line(name.removeprefix(BRANCHES) if name.startswith(BRANCHES) else name[:7])


def _describe(name: bytes, before: bytes, after: bytes) -> str:
    if name == INDEX:
        return "the index changed"
    if name == STASH:
        return f"stash entries: {len(before.splitlines())} → {len(after.splitlines())}"
    if name == OPERATION:
        return f"a {after.decode()} is unfinished" if after else f"the {before.decode()} ended"
    subject = "HEAD" if name == HEAD else f"branch {short(name)}"
    return f"{subject}: {short(before) or 'none'} → {short(after) or 'deleted'}"


class Repository:
    def __init__(self, root: bytes) -> None:
        self.root = Path(os.fsdecode(root))
        self.own, self.shared = git_folders(self.root)

    def refs(self) -> GitState:
        """The state without the index. Empty without a repository, or if it uses a reftable."""
        head = _content(self.own / "HEAD").removeprefix(b"ref: ")
        if not head or (self.shared / "reftable").exists():
            return {}
        packed = _PACKED_BRANCH.findall(_content(self.shared / "packed-refs"))
        state = {HEAD: head} | {name: oid for oid, name in packed}
        for folder, _, names in os.walk(self.shared / "refs/heads"):
            for path in (Path(folder, name) for name in names if not name.endswith(".lock")):
                state[os.fsencode(path.relative_to(self.shared))] = _content(path)
        stashed = _STASH_ENTRY.findall(_content(self.shared / "logs/refs/stash"))
        state[STASH] = b"\n".join(b" ".join(entry) for entry in stashed)
        begun = (name for file, name in _OPERATIONS.items() if (self.own / file).exists())
        state[OPERATION] = next(begun, b"")
        return {name: value for name, value in state.items() if value}

    def state(self, store: Store) -> GitState:
        """The whole state. The index is given as the id of its listing in the locked store."""
        refs = self.refs()
        with contextlib.suppress(GitError):
            if refs:
                refs[INDEX] = self._index(store).encode()
        return refs

    def branches_of_other_worktrees(self) -> set[bytes]:
        folders = {self.shared, *self.shared.glob("worktrees/*")} - {self.own}
        return {_content(folder / "HEAD").removeprefix(b"ref: ") for folder in folders}

    def _index(self, store: Store) -> str:
        name, version = f"index-of-{folder_key(self.root)}", ""
        with contextlib.suppress(OSError):
            status = (self.own / "index").stat()
            version = f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
        known = store.load(name, tuple[str, str])
        if known is None or known[0] != version or not store.is_kept(known[1]):
            known = (version, store.put(self.git("ls-files", "--stage", "-z") if version else b""))
            store.save(name, known)
        return store.keep(known[1])

    def git(self, *arguments: str | bytes, feed: bytes = b"") -> bytes:
        variables = {"GIT_DIR": str(self.own)}
        return run_git(self.root, *arguments, feed=feed, timeout=None, variables=variables)


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes().strip() if file.is_file() else b""
    except OSError:
        return b""
