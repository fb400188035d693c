"""Which working directory a folder of sessions belongs to. Its name is only a hash of that."""

import contextlib
import os
from pathlib import Path

import msgspec

from letscode.util.files import folder_key, user_folder, write_atomically
from letscode.util.generated import GENERATED_FOLDERS
from letscode.util.stored import stored

_MAX_FOLDERS_TRIED = 2_000


class Origin(msgspec.Struct, frozen=True):
    """A working folder, with its project's main checkout, whose `inode` survives a renaming."""

    folder: bytes
    project: bytes
    inode: int

    @classmethod
    def of(cls, cwd: Path, project: Path) -> "Origin":
        inode = project.stat().st_ino if os.path.exists(project) else 0
        return cls(os.fsencode(cwd.resolve()), os.fsencode(project.resolve()), inode)

    @classmethod
    def load(cls, key: str) -> "Origin | None":
        return stored(_file(key), cls)

    def save(self, key: str) -> None:
        if Origin.load(key) != self:
            with contextlib.suppress(OSError):  # It only helps other folders list these sessions.
                write_atomically(_file(key), msgspec.msgpack.encode(self), durable=False)

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.folder))

    def is_in_project_of(self, here: "Origin") -> bool:
        renamed = self.inode == here.inode != 0 and not os.path.exists(self.project)
        return renamed or self.project == here.project


def _file(key: str) -> Path:
    return user_folder() / "folders" / key


def folders_by_key(root: Path) -> dict[str, Path]:
    """Key the folders nearest to `root`, to place sessions of 1.0, which have no origin."""
    folders = [root]
    for folder in folders:
        if len(folders) > _MAX_FOLDERS_TRIED:
            break
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            folders += [Path(entry.path) for entry in entries if _is_worked_in(entry)]
    return {folder_key(folder): folder for folder in folders[:_MAX_FOLDERS_TRIED]}


def _is_worked_in(entry: os.DirEntry[str]) -> bool:
    plain = not entry.name.startswith(".") and entry.name not in GENERATED_FOLDERS
    return plain and entry.is_dir(follow_symlinks=False)
