"""What a run did inside a `.git`: changes to plain files, which only make sense together."""

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from pathlib import Path

from msgspec import Struct

from letscode import GitError, git_folders, run_git
from letscode.builtin.undo.store.paths import as_line, as_path
from letscode.builtin.undo.store.states import Change, Changes, State, backwards
from letscode.builtin.undo.store.store import Store

MovedRefs = dict[bytes, tuple[bytes, bytes]]
BRANCHES = b"refs/heads/"
_OF_ANY_CHECKOUT = rb"(modules/.+?/|worktrees/[^/]+/)?"
_STOCK = re.compile(
    _OF_ANY_CHECKOUT + rb"(objects|lfs|(logs/)?refs/remotes|FETCH_HEAD|sharedindex\.\w+)(/|$)"
)
_INDEX = re.compile(_OF_ANY_CHECKOUT + rb"index")
_REFS = re.compile(rb"packed-refs|refs/(?!remotes/).+|reftable/.+")
_USERS_OWN = re.compile(rb"hooks/.+|info/(exclude|attributes|sparse-checkout)")
_OPERATION = re.compile(
    _OF_ANY_CHECKOUT + rb"(?P<name>rebase|MERGE|CHERRY_PICK|REVERT|BISECT)(-\w+/.+|_HEAD|_START)"
)


class GitWork(Struct, omit_defaults=True):
    """The changes in one `.git`, with those of its submodules and worktrees.

    `head` is where HEAD stood after them, if that is known. `tangled` means that someone else
    changed one of the same files in between.
    """

    files: Changes = {}
    head: str = ""
    proven: bool = True
    tangled: bool = False

    @property
    def reversed(self) -> "GitWork":
        return GitWork(backwards(self.files), self.head, self.proven, self.tangled)


class Repository:
    """A `.git` folder, and what its files mean. The methods block."""

    def __init__(self, folder: bytes, store: Store) -> None:
        self.folder, self._store = folder, store

    @functools.cached_property
    def own(self) -> bytes:
        """The folder with the HEAD and the index, which differs in a linked worktree."""
        own, shared = map(os.fsencode, git_folders(as_path(self._store.root)))
        return own if shared == self.folder else self.folder

    @property
    def checkout(self) -> bytes:
        return os.path.dirname(self.folder) if self.own == self.folder else self._store.root

    def name_of(self, path: bytes) -> bytes:
        return path[len(self.folder) + 1 :]

    def is_stock(self, path: bytes) -> bool:
        """Say whether it is an object or news of a remote, of which there cannot be too many."""
        return bool(_STOCK.match(self.name_of(path)))

    def is_index(self, path: bytes) -> bool:
        return bool(_INDEX.fullmatch(self.name_of(path)))

    def same(self, path: bytes, one: State | None, other: State | None) -> bool:
        """Compare two states. Even `git status` rewrites the index, so that goes by its entries."""
        if self._store.same(one, other):
            return True
        if not (one and other and self.is_index(path)):
            return False
        try:
            entries = functools.partial(_entries, self._store.root, os.path.dirname(path))
            return entries(self._store.copy_of(one)) == entries(self._store.copy_of(other))
        except (GitError, OSError):
            return False

    def add(self, work: GitWork, later: GitWork) -> None:
        """Extend `work` with what came after it."""
        for path, change in later.files.items():
            if earlier := work.files.pop(path, None):
                matters = change.of_file and not self.is_stock(path)
                if matters and not self.same(path, earlier.after, change.before):
                    work.tangled = True
                change = Change(earlier.before, change.after)
            if change.before != change.after:
                work.files[path] = change
        work.head = later.head or work.head
        work.proven, work.tangled = work.proven and later.proven, work.tangled or later.tangled

    def ask(self, *words: str | bytes) -> bytes:
        return _ask(self._store.root, self.own, *words)

    def head(self) -> str:
        with contextlib.suppress(GitError):
            return os.fsdecode(self.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"))
        return "unborn"

    def moved_refs(self, files: Changes) -> MovedRefs:
        """Give the value before and after of each ref that moves, and of HEAD. Empty means none."""
        names = {path for path in files if _REFS.fullmatch(self.name_of(path))}
        if not names and self.own + b"/HEAD" not in files:
            return {}
        old = self._refs({path: change.before for path, change in files.items()}, names)
        new = self._refs({path: change.after for path, change in files.items()}, names)
        moved = sorted({name for name, _ in old.items() ^ new.items()})
        return {name: (old.get(name, b""), new.get(name, b"")) for name in moved}

    def _refs(self, states: dict[bytes, State | None], changed: set[bytes]) -> dict[bytes, bytes]:
        """Have git read the refs in a stand-in for the repository, whatever their format."""
        tables = map(os.fsencode, as_path(self.folder).glob("reftable/*"))
        shared = {self.folder + b"/config", self.folder + b"/packed-refs", *tables, *changed}
        sources = {self.name_of(path): path for path in shared} | {b"HEAD": self.own + b"/HEAD"}
        with tempfile.TemporaryDirectory(dir=self._store.folder) as view:
            for name, path in sources.items():
                state = states.get(path)
                if path in states and not (state and state.id):
                    continue
                source = self._store.copy_of(state) if state else path
                file = Path(view, os.fsdecode(name))
                file.parent.mkdir(parents=True, exist_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    file.write_bytes(as_path(source).read_bytes())
            Path(view, "refs").mkdir(exist_ok=True)
            Path(view, "objects").symlink_to(as_path(self.folder) / "objects")
            return _refs_in(self._store.root, os.fsencode(view))

    def operations(self, files: Changes) -> set[str]:
        """Name the rebase, merge or the like that the changes begin, continue or end."""
        found = (_OPERATION.fullmatch(self.name_of(path)) for path in files)
        return {name["name"].decode().lower().replace("_", "-") for name in found if name}

    def lines(self, files: Changes, refs: MovedRefs) -> list[str]:
        """Describe the changes. There is no line for what git only keeps for itself."""
        head = files.get(self.folder + b"/HEAD")
        if head and not (head.before and head.after):
            return [f"the repository {'appeared' if head.after else 'was removed'}"]
        lines = [_ref_line(name, *values) for name, values in refs.items()]
        lines += (f"the state of a {name} changed" for name in sorted(self.operations(files)))
        named = {
            self.folder + b"/logs/refs/stash": "the stash changed",
            self.own + b"/index": "the index changed",
            self.folder + b"/config": "its config changed",
        }
        lines += (line for path, line in named.items() if path in files)
        names = sorted(self.name_of(path) for path, change in files.items() if change.of_file)
        lines += (f"{as_line(name)} changed" for name in names if _USERS_OWN.fullmatch(name))
        if any(path.endswith(b"/gitdir") for path in files):
            lines.append("its worktrees changed")
        inner = (path for path in files if self.name_of(path).startswith(b"modules/"))
        if not all(map(self.is_stock, inner)):
            lines.append("a submodule changed")
        if not lines and self.own + b"/logs/HEAD" in files:
            lines.append("the reflog changed")
        return list(dict.fromkeys(lines))


def _ask(root: bytes, folder: bytes, *words: str | bytes, **variables: str) -> bytes:
    variables |= {"GIT_DIR": os.fsdecode(folder)}
    return run_git(as_path(root), *words, variables=variables)


@functools.lru_cache(maxsize=64)
def _entries(root: bytes, folder: bytes, index: bytes) -> bytes:
    os.stat(index)  # To git, a missing index is an empty one.
    words = ("ls-files", "--stage", "-v", "-z")
    return hashlib.sha256(_ask(root, folder, *words, GIT_INDEX_FILE=os.fsdecode(index))).digest()


def _refs_in(root: bytes, folder: bytes) -> dict[bytes, bytes]:
    refs = {}
    with contextlib.suppress(GitError, OSError):
        refs[b"HEAD"] = as_path(folder + b"/HEAD").read_bytes().strip()
        refs[b"HEAD"] = _ask(root, folder, "symbolic-ref", "HEAD").strip()
    try:
        listed = _ask(root, folder, "for-each-ref", "--format=%(objectname) %(refname)")
    except GitError as error:
        listed = error.output
    for value, _, name in (line.partition(b" ") for line in listed.splitlines()):
        if not name.startswith(b"refs/remotes/"):
            refs[name] = value
    return refs


def short(name: bytes) -> str:
    return as_line(name.split(b"/", 2)[-1] if name.startswith(b"refs/") else name[:7])


def _ref_line(name: bytes, before: bytes, after: bytes) -> str:
    if name == b"refs/stash":
        return "the stash changed"
    kind = "branch " if name.startswith(BRANCHES) else "tag " if b"/tags/" in name else ""
    return f"{kind}{short(name)}: {short(before) or 'none'} → {short(after) or 'deleted'}"
