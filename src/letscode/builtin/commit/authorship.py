"""Which files, and which lines in them, the session's records show to be the agent's work."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from letscode import FileChanges, FileDetails, Message, ToolMessage
from letscode.builtin.commit.record import Committed

Author = Literal["agent", "user", "unknown"]


@dataclass
class FileWork:
    """`lines` counts the signed lines of the agent's edits, as in "+x = 1".

    `counts` has the lines added and removed in each run, by whatever means, or None if not known.
    `uncertain` says that someone else may have made a change during a run.
    """

    lines: Counter[str] = field(default_factory=Counter)
    counts: list[tuple[int, int] | None] = field(default_factory=list)
    uncertain: bool = False

    def authors(self, hunks: list[list[str]]) -> list[Author]:
        """Say who made each hunk of the file's uncommitted changes, given as signed lines."""
        left = self.lines.copy()
        authors: list[Author] = []
        for hunk in hunks:
            lines = Counter(filter(_has_text, hunk)) or Counter(hunk)
            if lines <= left:
                authors.append("agent")
                left -= lines
            else:
                authors.append("unknown" if lines & self.lines else "user")
        sizes = [count for count in self.counts if count]
        recorded = sum(added for added, _ in sizes), sum(removed for _, removed in sizes)
        adds_up = recorded == _size(line for hunk in hunks for line in hunk)
        if self._is_all_edits():
            if not adds_up:
                return authors
        elif adds_up and not self.uncertain:  # Of a command's change, only the size is on record.
            return ["agent"] * len(hunks)
        return [author if author == "agent" else "unknown" for author in authors]

    def _is_all_edits(self) -> bool:
        added, removed = _size(self.lines.elements())
        for count in self.counts:
            if count is None:
                return False
            added, removed = added - count[0], removed - count[1]
        return added >= 0 and removed >= 0 and bool(self.lines) and not self.uncertain


def work_in(messages: Iterable[Message], root: Path) -> dict[str, FileWork]:
    """Gather the work on each file of the project, by its path from `root`."""
    work: defaultdict[str, FileWork] = defaultdict(FileWork)
    runs: dict[str, FileChanges] = {}
    done_with: defaultdict[str, set[str]] = defaultdict(set)
    for message in messages:
        if changes := FileChanges.of(message):
            runs[changes.prompt] = changes
        elif committed := Committed.of(message):
            for name in committed.files:
                work.pop(name, None)
                done_with[name] = set(runs)
        elif isinstance(message, ToolMessage) and (details := FileDetails.of(message)):
            for path, lines in _edits(details):
                if Path(path).is_relative_to(root):
                    work[str(Path(path).relative_to(root))].lines.update(lines)
    for run in runs.values():
        for file in (file for file in run.files if run.prompt not in done_with[file.path]):
            known = file.added is not None and file.removed is not None
            work[file.path].counts.append((file.added or 0, file.removed or 0) if known else None)
        for name in (name for name in run.uncertain if run.prompt not in done_with[name]):
            work[name].uncertain = True
    return dict(work)


def signed(sign: str, line: str) -> str:
    return sign + line.removeprefix("\ufeff").rstrip("\r\n")


def _edits(details: FileDetails) -> list[tuple[str, list[str]]]:
    """Split a call's diff by file. Each file's part opens with its two names."""
    if not details.diff:
        return []
    paths = [file.path for file in details.files] or [details.path]
    edits: defaultdict[str, list[str]] = defaultdict(list)
    rows = details.diff.split("\n")
    path, names_until = paths[0], -1
    for number, row in enumerate(rows):
        if [line[:4] for line in rows[number : number + 3]] == ["--- ", "+++ ", "@@ -"]:
            name = rows[number + 1][4:].removeprefix("b/").lstrip("/")
            path = min((p for p in paths if p.endswith(f"/{name}")), key=len, default=path)
            names_until = number + 1
        elif number > names_until and row[:1] in ("+", "-"):
            edits[path].append(signed(row[0], row[1:]))
    return list(edits.items()) or [(path, [])]


def _has_text(line: str) -> bool:
    return bool(line[1:].strip())


def _size(lines: Iterable[str]) -> tuple[int, int]:
    signs = Counter(line[0] for line in lines)
    return signs["+"], signs["-"]
