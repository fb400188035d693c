"""Turning what releases 1.0 and 1.1 stored for a run into a journal's work.

They kept a record in MessagePack for each run, and the copies as the objects of a git repository.
"""

import contextlib
import os
import stat
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from letscode import GitError, git_folders, run_git
from letscode.builtin.undo.journal.file import Header
from letscode.builtin.undo.journal.git import GitWork
from letscode.builtin.undo.journal.scope import Scope
from letscode.builtin.undo.journal.work import Work
from letscode.builtin.undo.store.paths import as_path, is_within, lineage
from letscode.builtin.undo.store.states import LINK_MODE, Change, Changes, Sight, State, look
from letscode.builtin.undo.store.store import Store
from letscode.util.stored import stored
from letscode.workspace.git import stored_objects

_Record = dict[str, Any]


def converted(file: Path, store: Store) -> tuple[Header, Work] | None:
    """Read the record in `file`, and bring the copies that it needs into `store`."""
    if (record := stored(file, _Record)) is None:
        return None
    folder = file.parents[1]
    if "work" in record:
        header = Header(record["root"], record["root_inode"], record["local"])
        work = _work_of_1_1(record, _OldStore(folder, header.root, store))
    else:
        latest = stored(folder / "latest", _Record)
        header = Header(latest["snapshot"]["root"] if latest else store.root, 0, True)
        work = _work_of_1_0(record, _OldStore(folder, header.root, store))
    # A state with no copy reads as a loss, which is what these were.
    lost = Change(State(stat.S_IFREG, "lost-before-2.0"), None)
    work.proven |= {path: lost for path in record["lost"] if path not in work.widest}
    _OldStore(folder, header.root, store).bring(work.ids)
    return header, work


def _state(fields: list[Any] | None) -> State | None:
    if fields is None:
        return None
    oid, mark = [*fields[1:], "", ""][:2]
    return State(fields[0], oid or (mark and "-" + mark))


def _changes(rows: dict[bytes, list[Any]]) -> Changes:
    return {path: Change(_state(old[0]), _state(old[1]), *old[3:4]) for path, old in rows.items()}


def _work_of_1_0(record: _Record, old: "_OldStore") -> Work:
    if record["changes"] is None:
        named = {path: _state(state) for path, state in record["named"].items()}
        return old.unfinished([record["baseline"]] if record["baseline"] else [], named)
    work = Work()
    for path, change in _changes(record["changes"]).items():
        is_shared = any(record["changes"][path][2:3]) and change.of_file
        (work.possible if is_shared else work.proven)[path] = change
    return work


def _work_of_1_1(record: _Record, old: "_OldStore") -> Work:
    done = record["work"]
    work = Work(_changes(done["certain"]), _changes(done["possible"]))
    work.moves = dict(done["moves"])
    if end := done["end"].get(record["root"]):
        work.branch = os.fsdecode(end[0].removeprefix(b"refs/heads/") or end[1][:8])
    for root, change in done["git"].items():
        own, shared = map(os.fsencode, git_folders(as_path(root)))
        work.git[shared] = old.git_work(change, own, shared)
    if progress := record["progress"]:
        old.bring(work.ids)
        seen = {path: _state(first[0]) for path, (first, *_) in progress["sightings"].items()}
        work.add(old.unfinished(list(progress["snapshots"].values()), seen), old.store)
    return work


class _OldStore:
    def __init__(self, folder: Path, root: bytes, store: Store) -> None:
        self.folder, self._root, self.store = folder, root, store
        objects = os.pathsep.join(map(str, folder.glob("added/*/objects")))
        self._variables = {"GIT_DIR": str(folder), "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}

    def _today(self, path: bytes) -> bytes:
        """Give where `path` is now, if the project has been moved."""
        has_moved = is_within(path, self._root) and not os.path.isdir(self._root)
        return self.store.root + path[len(self._root) :] if has_moved else path

    def _git(self, *words: str, feed: bytes = b"", **variables: str) -> bytes:
        variables |= self._variables
        return run_git(as_path(self.store.root), *words, feed=feed, variables=variables)

    def bring(self, ids: set[str]) -> None:
        wanted = [oid for oid in ids if "-" not in oid and not self.store.has(State(0, oid))]
        for *_, content in stored_objects(as_path(self.store.root), wanted, self._variables):
            self.store.put(Sight.of(0, content))

    def _stored(self, content: bytes, like: bytes) -> State | None:
        now = look(like).state
        sight = Sight.of(now.mode if now else stat.S_IFREG | 0o644, content)
        self.store.put(sight)
        return sight.state

    def git_work(self, change: _Record, own: bytes, shared: bytes) -> GitWork:
        """Make the files that stand for the values of HEAD, the branches and the index."""
        work = GitWork(proven=change["parts"].keys() == {b"index"}, tangled=change["tangled"])
        for name, values in change["parts"].items():
            path = os.path.join(shared if name.startswith(b"refs/") else own, name)
            if name in (b"stash", b"operation"):
                work.tangled = True  # Too little was stored of these to bring them back whole.
            elif name == b"index":
                before, after = (self._stored(self._index(oid), path) for oid in values)
                work.files[path] = Change(before, after)
            else:
                lines = [b"ref: " * value.startswith(b"refs/") + value for value in values]
                before, after = (
                    self._stored(line + b"\n", path) if line else None for line in lines
                )
                work.files[path] = Change(before, after)
        return work

    def _index(self, oid: bytes) -> bytes:
        entries = self._git("cat-file", "blob", oid.decode())
        with tempfile.TemporaryDirectory(dir=self.store.folder) as scratch:
            index = Path(scratch, "index")
            plain = ("-c", "core.splitIndex=false")
            self._git(*plain, "read-tree", "--empty", GIT_INDEX_FILE=str(index))
            words = (*plain, "update-index", "-z", "--index-info")
            self._git(*words, feed=entries, GIT_INDEX_FILE=str(index))
            return index.read_bytes()

    def unfinished(self, snapshots: list[str], named: dict[bytes, State | None]) -> Work:
        """Compare the files with the last that a killed run saw of them. Nothing is proven."""
        before: dict[bytes, State | None] = {}
        for oid in snapshots:
            with contextlib.suppress(GitError):
                before |= self._files_in(msgspec.msgpack.decode(self._git("cat-file", "blob", oid)))
        work = Work()
        for path, old in (named | before).items():
            now = look(self._today(path))
            self.store.put(now)
            if (old and old.id) != (now.state and now.state.id):
                work.possible[path] = Change(old, now.state)
        return work

    def _files_in(self, snapshot: _Record) -> dict[bytes, State | None]:
        """Give each file's state in a snapshot, and None for each that has appeared since."""
        root, today = snapshot["root"], self._today(snapshot["root"])
        files: dict[bytes, State | None] = {}
        unknown = set(snapshot["unknown"])
        for entry, _ in Scope([today]).walk(today):
            name = entry.path[len(today) + 1 :]
            is_known = unknown.isdisjoint(lineage(name)) and b".git" not in name.split(b"/")
            if is_known and not entry.is_dir(follow_symlinks=False):
                files[os.path.join(root, name)] = None
        for line in self._git("ls-tree", "-rz", "--full-tree", snapshot["tree"]).split(b"\0")[:-1]:
            fields, _, name = line.partition(b"\t")
            kind, _, oid = fields.split()
            usual = stat.S_IFREG | (0o777 if kind == b"100755" else 0o666) & ~snapshot["umask"]
            mode = LINK_MODE if kind == b"120000" else snapshot["modes"].get(name, usual)
            files[os.path.join(root, name)] = State(mode, oid.decode())
        return files
