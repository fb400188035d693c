"""How a tool call and its result look."""

from msgspec import Struct

from letscode.core.effects import Effects
from letscode.core.messages import Image, ToolCall, ToolMessage
from letscode.core.records import CommandDetails, FileDetails
from letscode.frontends.shared.diff import changes_of, diff_rows, painted_diff
from letscode.frontends.shared.full_transcript import argument_lines
from letscode.frontends.shared.style import Paint, cells, clip, visible, wrap
from letscode.util.json_text import to_json
from letscode.util.text import plural, printable

RESULT_ROWS = 5
FAILED_ROWS = 12
ROWS_OF_A_FAILED_LINE = 3
DIFF_ROWS = 24
LIVE_ROWS = 6
_LIVE_CHARS = 4_000


class Call(Struct):
    """A call that is under way. `approved` holds the changes that a question showed, if any."""

    request: ToolCall
    effects: Effects
    output: str = ""
    approved: list[str] | None = None

    def add_output(self, text: str) -> None:
        self.output = (self.output + text)[-_LIVE_CHARS:]


class CallView(Struct):
    paint: Paint
    width: int
    verbose: bool
    has_pager_key: bool

    def running(self, call: Call, height: int) -> list[str]:
        """Draw the call's line and its latest output, in at most `height` rows."""
        lines = call.output.rstrip("\r\n").split("\n") if call.output and height > 1 else []
        # Of a progress line, only the last state counts.
        latest = [
            printable(line.rstrip("\r").rpartition("\r")[2])
            for line in lines[-min(height - 1, LIVE_ROWS) :]
        ]
        title = [self._title(call, self.paint("○", "dim"), "")]
        return title + [self.paint(clip(f"  {line}", self.width), "dim") for line in latest]

    def heading(self, call: Call, result: ToolMessage | None = None) -> list[str]:
        """Draw one line, followed by every argument when verbose."""
        if result is None:
            mark = self.paint("○", "dim")
        else:
            mark = self.paint("✗", "red") if _failed(result) else self.paint("●", "green")
        rows = [self._title(call, mark, _outcome(call, result) if result else "")]
        if self.verbose:
            lines = argument_lines(call.request.arguments)
            rows += [self.paint(f"  {line}", "dim") for line in lines]
        return rows

    def result(self, call: Call, result: ToolMessage) -> list[str]:
        diff, text = _diff_of(result), printable(result.text).rstrip().lstrip("\n")
        rows = self._diff(diff) if diff and changes_of(diff) != call.approved else []
        if diff and not self.verbose:
            # The first paragraph only restates the diff. Show what plugins added below it.
            text = text.partition("\n\n")[2]
        elif call.effects.only_reads and not (self.verbose or result.is_error):
            text = ""
        if not text:
            return rows
        lines = text.split("\n")
        if not self.verbose:
            lines = self._folded(lines, call, _failed(result))
        style = "red" if result.is_error and not CommandDetails.of(result) else "dim"
        return rows + [self.paint(f"  {line}", style) for line in lines]

    def _title(self, call: Call, mark: str, outcome: str) -> str:
        name = clip(visible(call.request.name).replace("\n", " "), self.width // 2)
        outcome = f" · {outcome}" if outcome else ""
        room = self.width - cells(name) - len(outcome) - 3
        subject = visible(_subject(call)[: self.width * 4]).strip().replace("\n", " ↵ ")
        subject = f" {clip(subject, room)}" if subject else ""
        return f"{mark} {self.paint(name, 'bold')}{subject}{self.paint(outcome, 'dim')}"

    def _diff(self, diff: str) -> list[str]:
        rows = diff_rows(diff, named=False)
        if self.verbose:
            return painted_diff(rows, self.paint, indent="  ")
        if len(rows) > DIFF_ROWS + 1:
            rows[DIFF_ROWS:] = [(self._left_out(len(rows) - DIFF_ROWS), "dim")]
        clipped = [(clip(line, self.width - 2), style) for line, style in rows]
        return painted_diff(clipped, self.paint, indent="  ")

    def _folded(self, lines: list[str], call: Call, failed: bool) -> list[str]:
        """Keep the end of a command's output or a failure, and the start of any other result."""
        room = self.width - 2
        if failed:
            head, tail = 1, FAILED_ROWS - 1
        elif call.effects.command is not None:
            head, tail = 1, RESULT_ROWS - 1
        else:
            head, tail = RESULT_ROWS, 0
        if len(lines) > head + tail + 1:
            lines[head : len(lines) - tail] = [self._left_out(len(lines) - head - tail)]
        if not failed:
            return [clip(line, room) for line in lines]
        return [row for line in lines for row in _failed_line(line, room)]

    def _left_out(self, count: int) -> str:
        return f"… {plural(count, 'more line')}" + (" (Ctrl+O)" if self.has_pager_key else "")


def _failed_line(line: str, width: int) -> list[str]:
    """Wrap an error's line if a few rows are enough, since the reason can be anywhere in it."""
    line = line.expandtabs(4)
    if cells(line[: width * 4]) <= width:
        return [line]
    if len(line) <= width * ROWS_OF_A_FAILED_LINE:
        rows = wrap(line, width)
        if all(cells(row) <= width for row in rows):
            return rows
    return [_both_ends(line, width)]


def _both_ends(line: str, width: int) -> str:
    """Cut the middle out of an error's line, which often has a long path before its reason."""
    start = clip(line, width // 3)
    end = clip(line[::-1], width - cells(start) + 1).removesuffix("…")[::-1]
    return start + end


def _failed(result: ToolMessage) -> bool:
    command = CommandDetails.of(result)
    return result.is_error or bool(command and command.failed)


def _diff_of(result: ToolMessage) -> str:
    file = FileDetails.of(result)
    return file.diff if file and file.diff and not result.is_error else ""


def _outcome(call: Call, result: ToolMessage) -> str:
    command = CommandDetails.of(result)
    if command and command.exit_code:
        return f"exit {command.exit_code}"
    if command and command.hidden_exit_code:
        return f"exit {command.hidden_exit_code} in a part"
    if command and command.job is not None:
        return f"job {command.job}"
    if result.is_error:
        return ""
    if diff := _diff_of(result):
        signs = [line[0] for line in changes_of(diff)]
        return f"+{signs.count('+')} -{signs.count('-')}"
    if any(isinstance(part, Image) for part in result.content):
        return "image"
    return plural(_lines_read(result), "line") if call.effects.only_reads else ""


def _lines_read(result: ToolMessage) -> int:
    """Count a result's lines, less the notes in brackets that follow those of a file."""
    lines = result.text.rstrip().split("\n")
    while FileDetails.of(result) and lines and lines[-1].startswith("["):
        lines.pop()
    return len(lines)


def _subject(call: Call) -> str:
    """Name a call. A subject that is one of the arguments is followed by the others."""
    subject, arguments = call.effects.subject, call.request.arguments
    if call.effects.writes or (subject and subject not in arguments.values()):
        return subject
    others = [f"{name}={_as_text(value)}" for name, value in arguments.items() if value != subject]
    return " ".join([subject, *others])


def _as_text(value: object) -> str:
    """Show an argument as the model wrote it, though a whole number arrives as a float."""
    return value if isinstance(value, str) else to_json(value).decode().removesuffix(".0")
