"""Putting a repository's HEAD, branches, stash and index back."""

import contextlib
import os
import re
from collections.abc import Iterator

from letscode import GitError
from letscode.builtin.checkpoints.storage.repository import (
    BRANCHES,
    HEAD,
    INDEX,
    OPERATION,
    STASH,
    GitChange,
    Repository,
    short,
)
from letscode.builtin.checkpoints.storage.store import Store, fields_of

_REASON = ("-m", "letscode: undo or redo")
_PUSH = re.compile(rb" (\d+) [-+]\d{4}\tupdate by push$", re.MULTILINE)


def obstacle(change: GitChange, repository: Repository) -> str | None:
    """Why `change` must not be made, if there is a reason."""
    now = repository.refs()
    if change.tangled:
        return "someone else moved it in between"
    for name, (start, goal) in change.parts.items():
        if name != INDEX and now.get(name, b"") not in (start, goal):
            return "it has moved again since"
        if name == OPERATION and goal:
            return f"an unfinished {goal.decode()} cannot be brought back"
        if name in repository.branches_of_other_worktrees() or (
            name == HEAD and goal in repository.branches_of_other_worktrees()
        ):
            return "another worktree is on that branch"
        try:
            if name.startswith(BRANCHES) and _was_pushed(name, change, repository):
                return f"{short(name)} has been pushed"
        except GitError as error:
            return str(error)
    return None


def _was_pushed(branch: bytes, change: GitChange, repository: Repository) -> bool:
    """Whether the move would drop commits that were sent out. Fetched ones do not count."""
    start, goal = change.parts[branch]
    if not start:
        return False
    if goal:
        kept = [goal]
    else:  # A new branch also holds the history that it started from, which the others keep.
        others = repository.refs().items()
        kept = [oid for name, oid in others if name.startswith(BRANCHES) and name != branch]
    dropped = [start, *(b"^" + oid for oid in kept)]
    if not repository.git("rev-list", "-1", *dropped, "--"):
        return False
    began = int(change.began)
    for remote in repository.shared.glob("logs/refs/remotes/*"):
        log = remote / os.fsdecode(branch.removeprefix(BRANCHES))
        if log.is_file() and any(int(time) >= began for time in _PUSH.findall(log.read_bytes())):
            return True
    made_since = [b"rev-list", b"--max-age=%d" % began, *dropped]
    unpublished = repository.git(*made_since, "--not", "--remotes", "--")
    return repository.git(*made_since, "--") != unpublished


def files_of_dropped_stashes(change: GitChange, repository: Repository) -> Iterator[bytes]:
    """Of the entries that there were before `change`, and that are not there now."""
    now = repository.refs().get(STASH, b"")
    for oid in (entry.split()[0] for entry in change.parts[STASH][0].splitlines()):
        if oid in now:
            continue
        # An entry's third parent holds its untracked files, if it has any.
        tracked = ("diff-tree", "-r", "-z", "--name-only", oid + b"^", oid)
        untracked = ("ls-tree", "-r", "-z", "--name-only", oid + b"^3")
        for question in (tracked, untracked):
            with contextlib.suppress(GitError):
                names = fields_of(repository.git(*question))
                yield from (os.path.join(os.fsencode(repository.root), name) for name in names)


def move(change: GitChange, repository: Repository, store: Store) -> None:
    """The files in the folder are not touched. Every step is in the reflog."""
    now = repository.refs()
    goals = {name: goal for name, (_, goal) in change.parts.items() if now.get(name, b"") != goal}
    if INDEX in goals:  # First, as it is the step that a running git is most likely to block.
        _move_index(*change.parts[INDEX], repository, store)
    orders = [
        b"update %s %s %s\n" % (name, goal or _no_object(now[name]), now.get(name, b""))
        for name, goal in goals.items()
        if name.startswith(BRANCHES)
    ]
    repository.git("update-ref", *_REASON, "--stdin", feed=b"".join(orders))
    if goals.get(HEAD, b"").startswith(BRANCHES):
        repository.git("symbolic-ref", *_REASON, "HEAD", goals[HEAD])
    elif HEAD in goals:
        repository.git("update-ref", *_REASON, "--no-deref", "HEAD", goals[HEAD])
    if OPERATION in goals:
        repository.git(now[OPERATION], "--quit")
    if STASH in goals:
        _move_stash(now.get(STASH, b"").splitlines(), goals[STASH].splitlines(), repository)


def _move_index(start: bytes, goal: bytes, repository: Repository, store: Store) -> None:
    """Only the paths that differ, and of those only the ones that nobody has staged since."""
    old, new = (_by_path(store.read(oid.decode())) for oid in (start, goal))
    now = _by_path(repository.git("ls-files", "--stage", "-z"))
    orders: list[bytes] = []
    for path in old.keys() | new.keys():
        if now.get(path) == old.get(path) != new.get(path):
            if path in now:
                orders.append(b"0 %s\t%s\0" % (_no_object(now[path][0].split()[1]), path))
            orders += [b"%s\t%s\0" % (entry, path) for entry in new.get(path, [])]
    repository.git("update-index", "-z", "--index-info", feed=b"".join(orders))


def _by_path(listing: bytes) -> dict[bytes, list[bytes]]:
    """A path in conflict has several entries."""
    entries: dict[bytes, list[bytes]] = {}
    for line in fields_of(listing):
        entry, _, path = line.partition(b"\t")
        entries.setdefault(path, []).append(entry)
    return entries


def _move_stash(now: list[bytes], goal: list[bytes], repository: Repository) -> None:
    """The entries come oldest first. New ones are stored before any is dropped."""
    same = min(len(now), len(goal))
    while now[:same] != goal[:same]:
        same -= 1
    for entry in goal[same:]:
        oid, _, message = entry.partition(b" ")
        repository.git("stash", "store", "-m", message, oid)
    for _ in now[same:]:
        repository.git("stash", "drop", f"stash@{{{len(goal) - same}}}")


def _no_object(like: bytes) -> bytes:
    return b"0" * len(like)
