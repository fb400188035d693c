"""What a job changed, sorted into tests and code, and the files for each trial. It blocks."""

import os
import stat
from collections import Counter
from functools import cached_property
from pathlib import Path

from letscode import PastFile
from letscode.builtin.checks.proof import mixed, moves, renames
from letscode.builtin.checks.proof.cases import Gain, gain
from letscode.builtin.checks.proof.conventions import NEVER_BUILT, Conventions
from letscode.workspace.copies.tree import Content
from letscode.workspace.git import ignored_by_git, project_files

Files = dict[Path, Content | None]
_MAX_PARSED_BYTES = 2_000_000
_EMPTY, _SPOILED = Content(b""), Content(b"\0)(spoiled\n")


class _File:
    """One changed file. Its versions are read on first use, and None where it does not exist."""

    def __init__(self, past: PastFile, root: Path, conventions: Conventions) -> None:
        self._past, self.path = past, past.path
        self.name = past.path.relative_to(root).as_posix()
        self.role = conventions.role_of(self.name)
        self.is_added = past.mode is None
        self._is_plain_code = conventions.listed(self.name) is False

    @cached_property
    def old(self) -> Content | None:
        return None if self._past.mode is None else Content(self._past.read(), self._past.mode)

    @cached_property
    def new(self) -> Content | None:
        if not self._past.exists_now:
            return None
        mode = self.path.lstat().st_mode
        is_link = stat.S_ISLNK(mode)
        return Content(os.readlink(bytes(self.path)) if is_link else self.path.read_bytes(), mode)

    @cached_property
    def is_mixed(self) -> bool:
        """Whether it is code in which tests, or a runner's settings, have changed."""
        if self._is_plain_code:
            return False
        if self.role != "code" or not self._past.exists_now:
            return False
        if not (mixed.is_manifest(self.path) or (mixed.may_hold_tests(self.path) and self.old)):
            return False
        old, new = _data(self.old), _data(self.new)
        is_small = max(len(old), len(new)) < _MAX_PARSED_BYTES
        return is_small and mixed.grafted(self.path, new, old) != new

    @property
    def holds_cases(self) -> bool:
        return self.role == "test" or (self.is_mixed and not mixed.is_manifest(self.path))

    @cached_property
    def with_old_tests(self) -> Content | None:
        return self._graft(code=self.new, tests=self.old) if self.is_mixed else self.old

    @cached_property
    def with_old_code(self) -> Content | None:
        return self._graft(code=self.old, tests=self.new) if self.is_mixed else self.old

    def _graft(self, code: Content | None, tests: Content | None) -> Content:
        return Content(mixed.grafted(self.path, _data(code), _data(tests)), (code or _EMPTY).mode)


def _data(content: Content | None) -> bytes:
    return (content or _EMPTY).data


def _words(content: Content | None) -> Counter[bytes]:
    return Counter(_data(content).replace(b",", b" ").split())


class Changes:
    """A job's files. `changed_tests` could hide a failure, and `added_tests` have more to run."""

    def __init__(self, past: list[PastFile], root: Path, conventions: Conventions) -> None:
        inside = (_File(file, root, conventions) for file in past if file.path.is_relative_to(root))
        self._files, products = _sources_and_products(list(inside), root)
        self._tests = [file for file in self._files if file.role != "code" or file.is_mixed]
        self._code = [file for file in self._files if file.role == "code" and _has_new_code(file)]
        self.has_code = bool(self._code)
        self._renames = self._find_renames()
        self.renamed = {old.decode(): new.decode() for old, new in self._renames.items()}
        self._moves = self._find_moves()
        gains = {file.name: self._gain(file) for file in self._tests if file.holds_cases}
        self.new_cases = [name for each in gains.values() for name in each.names]
        self.added_tests = [f.name for f in self._tests if f.holds_cases and self._has_grown(f)]
        harmless = {name for name, each in gains.items() if each.pure}
        harmless |= {file.name for file in self._tests if file.is_added and file.holds_cases}
        suspects = [file for file in self._tests if file.name not in harmless]
        # New settings cannot hide the tests of a project that had none.
        only_new = suspects and all(file.is_added for file in suspects)
        is_first = only_new and self.added_tests and not self._had_tests(root, conventions)
        self.changed_tests = [] if is_first else [file.name for file in suspects]
        built = {file.path.stem for file in products}
        self._built_tests = [f for f in suspects if f.holds_cases and f.path.stem in built]
        self.has_built_tests = bool(self._built_tests)
        self._newly_built_tests = [f for f in products if f.is_added and f.role == "test"]

    def _had_tests(self, root: Path, conventions: Conventions) -> bool:
        names = set(project_files(root)) - {file.name for file in self._files if file.is_added}
        return "test" in map(conventions.role_of, names)

    def old_tests(self) -> Files:
        """Put the tests and the runner's settings as they were, under the code's new names."""
        return {file.path: self._old_tests_in(file) for file in self._tests}

    def old_code(self) -> Files:
        return {file.path: file.with_old_code for file in self._code}

    def spoiled_code(self) -> Files:
        """Break each changed file of the code, so that a check which uses any of them fails."""
        return {f.path: _SPOILED for f in self._code if not NEVER_BUILT.fullmatch(f.name)}

    def spoiled_tests(self) -> Files:
        """Break the changed tests of which the job also changed a compiled version."""
        return {file.path: _SPOILED for file in self._built_tests}

    def everything_old(self) -> Files:
        """Take out the compiled versions of new tests too, since a build leaves them in place."""
        return {file.path: file.old for file in (*self._files, *self._newly_built_tests)}

    def _old_tests_in(self, file: _File) -> Content | None:
        old = file.with_old_tests
        if old is None:
            return None
        data = renames.renamed(old.data, self._renames)
        return old._replace(data=moves.followed(data, _data(file.new), self._moves))

    def _gain(self, file: _File) -> Gain:
        old, new = _data(self._old_tests_in(file)), _data(file.new)
        return gain(file.path, old, new) if len(new) < _MAX_PARSED_BYTES else Gain([], False)

    def _has_grown(self, file: _File) -> bool:
        """Say whether it has words that it lacked. A rename or a reordering brings none."""
        return bool(_words(file.new) - _words(self._old_tests_in(file)))

    def _find_renames(self) -> dict[bytes, bytes]:
        edited = [file for file in self._tests if file.old and file.new]
        if not edited:
            return {}
        before = renames.defined_in((f.path, f.old.data) for f in self._code if f.old)
        after = renames.defined_in((f.path, f.new.data) for f in self._code if f.new)
        found: dict[bytes, bytes] = {}
        for file in edited:
            found |= renames.followed(
                before - after, after - before, _data(file.old), _data(file.new)
            )
        return found

    def _find_moves(self) -> moves.Homes:
        if not any(file.old and file.new for file in self._tests):
            return {}
        return moves.new_homes((f.path, _data(f.old), _data(f.new)) for f in self._code)


def _has_new_code(file: _File) -> bool:
    return not file.is_mixed or _data(file.with_old_code).split() != _data(file.new).split()


def _sources_and_products(files: list[_File], root: Path) -> tuple[list[_File], list[_File]]:
    """Set apart what git ignores. That is not put back, as a build would take it for newly made.

    A test or a setting goes only with its whole folder, so a line in .gitignore hides none.
    """
    asked = {f: f"./{f.name if f.role == 'code' else os.path.dirname(f.name)}" for f in files}
    names = map(os.fsencode, set(asked.values()) - {"./"})
    ignored = set(map(os.fsdecode, ignored_by_git(root, names)))
    sources = [file for file in files if asked[file] not in ignored]
    return sources, [file for file in files if asked[file] in ignored]
