"""The environments that Poetry, Pipenv and Hatch keep in the home folder, and whose they are.

All three name an environment with the same digest of a path in its project, which is its *mark*.
"""

import os
import re
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from letscode.util.files import as_prefixes
from letscode.workspace.git import project_files
from letscode.workspace.sandbox.caches import MAC_SUPPORT, users_folder


class _Store(NamedTuple):
    """A tool's usual folder, which `variable` moves. `pattern` finds the environments in it.

    `needs` names what else the tool looks for there.
    """

    variable: str
    folder: Path
    pattern: str
    needs: tuple[str, ...] = ()


def _stores() -> list[_Store]:
    poetry = users_folder("CACHE", ".cache", "Library/Caches") / "pypoetry/virtualenvs"
    hatch = users_folder("DATA", ".local/share", MAC_SUPPORT) / "hatch"
    return [
        _Store("POETRY_VIRTUALENVS_PATH", poetry, "*-py*", ("envs.toml",)),
        _Store("WORKON_HOME", users_folder("DATA", ".local/share") / "virtualenvs", "*"),
        _Store("HATCH_DATA_DIR", hatch, "env/virtual/*/*", ("env/.internal", "pythons")),
    ]


class OthersEnvironments:
    """The environments that belong to none of `projects`. They are listed on first need."""

    def __init__(self, projects: tuple[Path, ...]) -> None:
        self._projects, self._stores = projects, _stores()

    @cached_property
    def folders(self) -> list[Path]:
        found = [each for s in self._stores for each in s.folder.resolve().glob(s.pattern)]
        marks = [mark for root in self._projects if found for mark, _ in _marks(root, root)]
        return [each for each in found if not any(mark in each.name for mark in marks)]

    @cached_property
    def _in_a_store(self) -> tuple[str, ...]:
        return as_prefixes(store.folder.resolve() for store in self._stores)

    def hold(self, path: str) -> bool:
        return path.startswith(self._in_a_store) and f"{path}/".startswith(
            as_prefixes(self.folders)
        )


def lend_environments(root: Path, copy: Path, holder: Path) -> dict[str, Path]:
    """Link the project's environments in `holder`, under the marks of its copy. It blocks.

    Each store that there is gets a folder, named for its variable. Gives those stores by that name.
    """
    lent: dict[str, Path] = {}
    marks: dict[str, str] = {}
    for variable, usual, pattern, needs in _stores():
        store = Path(os.path.expanduser(os.environ.get(variable) or usual)).resolve()
        for original in (each for wanted in (pattern, *needs) for each in store.glob(wanted)):
            lent[variable], marks = store, marks or dict(_marks(root, copy))
            place = holder / variable / _remarked(str(original.relative_to(store)), marks)
            place.parent.mkdir(parents=True, exist_ok=True)
            if original.suffix == ".toml" and not original.is_symlink():  # Poetry's list of marks.
                place.write_text(_remarked(original.read_text(errors="replace"), marks))
            else:
                place.symlink_to(original)
    return lent


def _remarked(text: str, marks: dict[str, str]) -> str:
    return re.sub("|".join(marks), lambda found: marks[found[0]], text)


def _marks(root: Path, copy: Path) -> Iterator[tuple[str, str]]:
    """Pair the mark of each path that could have an environment with its mark in `copy`."""
    manifests = [name for name in project_files(root) if name.endswith((".toml", "Pipfile"))]
    for name in {"", *manifests, *map(os.path.dirname, manifests)}:
        yield _mark(str(root / name)), _mark(str(copy / name))
        if sys.platform == "darwin":  # There, Hatch takes the path in lower case.
            yield _mark(str(root / name).casefold()), _mark(str(copy / name).casefold())


def _mark(path: str) -> str:
    return urlsafe_b64encode(sha256(os.fsencode(path)).digest()).decode()[:8]
