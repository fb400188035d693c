"""What a job is, and how its project is made. All jobs and checks are model-written."""

import importlib.util
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Files = dict[str, str]


class BrokenJob(Exception):
    """The installed library is not the one that the job was written for."""


class Edit(NamedTuple):
    """Replaces `old`, which must be in the file exactly `times` times."""

    path: str
    old: str
    new: str
    times: int = 1

    def applied(self, files: Files) -> Files:
        found = files.get(self.path, "").count(self.old)
        if found != self.times:
            raise BrokenJob(
                f"{self.path} has {self.old!r} {found} times, not {self.times}. Install the "
                "versions in constraints.txt, or bring the job up to date."
            )
        return files | {self.path: files[self.path].replace(self.old, self.new)}


class Write(NamedTuple):
    """Gives a file this text, or deletes it if the text is None."""

    path: str
    text: str | None

    def applied(self, files: Files) -> Files:
        others = {path: text for path, text in files.items() if path != self.path}
        return others if self.text is None else others | {self.path: self.text}


@dataclass(frozen=True)
class Job:
    """A request, the project that it is made in, and the check that judges the result.

    `check` is Python that must run without an error; checking.py has the names that it can use.
    `solution` and `answer` are one right result, which proves the check. A run may change only the
    files that the solution changes and those in `also`, and may add tests.
    """

    name: str
    prompt: str
    check: str
    files: Files = field(default_factory=dict)
    solution: list[Edit | Write] = field(default_factory=list)
    answer: str = ""
    also: list[str] = field(default_factory=list)  # Files that another right solution may change.
    library: str = ""  # An installed module or package, whose source is copied into the project.
    fault: Edit | None = None  # It is made in that copy. Taking it out is part of the solution.

    def start(self) -> Files:
        files = (source_of(self.library) if self.library else {}) | self.files
        return self.fault.applied(files) if self.fault else files

    def solved(self) -> Files:
        files = (source_of(self.library) if self.library else {}) | self.files
        for step in self.solution:
            files = step.applied(files)
        return files

    def allows(self, path: str, before: Files) -> bool:
        is_new_test = path not in before and re.fullmatch(r"test_.*\.py", Path(path).name)
        paths = [step.path for step in [*self.solution, self.fault] if step] + self.also
        return path in paths or bool(paths and is_new_test)


def source_of(library: str) -> Files:
    spec = importlib.util.find_spec(library)
    if not spec or not spec.origin:
        raise BrokenJob(f"{library} is not installed. Run the jobs with `make eval`.")
    origin = Path(spec.origin)
    is_package = origin.name == "__init__.py"
    root = origin.parent.parent if is_package else origin.parent
    paths = sorted(origin.parent.rglob("*.py")) if is_package else [origin]
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def write_files(files: Files, project: Path) -> None:
    project.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")
