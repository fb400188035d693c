"""The receipt: the payload of a "receipt" entry, and its text."""

from typing import Literal

from msgspec import Struct

from letscode import command_line
from letscode.builtin.checks.commands import RanCommand, ending_label

_MAX_ROWS = 20


class ChangedFile(Struct):
    """`change` is "written" where no checkpoint tells more. Binary files have no line counts."""

    path: str
    change: Literal["added", "modified", "deleted", "written"]
    added: int | None = None
    removed: int | None = None


class Check(Struct):
    """The check's result after the last edit."""

    command: str
    status: Literal["passed", "failed", "not run"]
    exit_code: int | None = None


class Receipt(Struct):
    files: list[ChangedFile]
    file_count: int
    commands: list[RanCommand]
    check: Check | None
    warnings: list[str]

    def text(self) -> str:
        files = f"{self.file_count:,} file{'' if self.file_count == 1 else 's'} changed"
        lines = [f"Receipt: {files}", *map(_file_row, self.files[:_MAX_ROWS])]
        if self.file_count > _MAX_ROWS:
            lines.append(f"  … and {self.file_count - _MAX_ROWS:,} more; see /diff")
        if len(self.commands) > _MAX_ROWS:
            lines.append(f"  … {len(self.commands) - _MAX_ROWS:,} earlier commands")
        lines += (ran.row() for ran in self.commands[-_MAX_ROWS:])
        if self.check:
            failed = self.check.status == "failed"
            ending = f" ({ending_label(self.check.exit_code)})" if failed else ""
            command = command_line(self.check.command, 100)
            lines.append(f"  Check {self.check.status} after the last edit{ending}: {command}")
        return "\n".join(lines + [f"  Warning: {warning}" for warning in self.warnings])


def _file_row(file: ChangedFile) -> str:
    counts = "" if file.added is None else f"  +{file.added} -{file.removed}"
    return f"  {file.change:8}  {file.path}{counts}"
