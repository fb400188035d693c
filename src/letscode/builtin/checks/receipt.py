"""The receipt: the payload of a "receipt" entry, and its text."""

from typing import Literal

from msgspec import Struct

from letscode import ChangedFile, command_line
from letscode.builtin.checks.commands import RanCommand, ending_label

_MAX_ROWS = 20
_MAX_NAMES = 10


class Check(Struct):
    """The check's result after the last edit."""

    command: str
    status: Literal["passed", "failed", "not run"]
    exit_code: int | None = None


class Receipt(Struct, omit_defaults=True):
    """`uncertain`, `lost` and `git` are those of `FileChanges`."""

    files: list[ChangedFile]
    file_count: int
    commands: list[RanCommand]
    check: Check | None
    warnings: list[str]
    uncertain: list[str] = []
    lost: list[str] = []
    git: list[str] = []

    def text(self) -> str:
        files = f"{self.file_count:,} file{'' if self.file_count == 1 else 's'} changed"
        lines = [f"Receipt: {files}", *(f"  {file.row()}" for file in self.files[:_MAX_ROWS])]
        if self.file_count > _MAX_ROWS:
            lines.append(f"  … and {self.file_count - _MAX_ROWS:,} more; see /diff")
        if self.uncertain:
            lines.append(f"  Changed meanwhile, perhaps not by this run: {_some(self.uncertain)}")
        if self.lost:
            lines.append(f"  Gone, with no copy for /undo: {_some(self.lost)}")
        if self.git:
            lines.append(f"  Git: {_some(self.git, '; ')}")
        if len(self.commands) > _MAX_ROWS:
            lines.append(f"  … {len(self.commands) - _MAX_ROWS:,} earlier commands")
        lines += (ran.row() for ran in self.commands[-_MAX_ROWS:])
        if self.check:
            failed = self.check.status == "failed"
            ending = f" ({ending_label(self.check.exit_code)})" if failed else ""
            command = command_line(self.check.command, 100)
            lines.append(f"  Check {self.check.status} after the last edit{ending}: {command}")
        return "\n".join(lines + [f"  Warning: {warning}" for warning in self.warnings])


def _some(items: list[str], separator: str = ", ") -> str:
    return separator.join(items[:_MAX_NAMES]) + (" and more" if items[_MAX_NAMES:] else "")
