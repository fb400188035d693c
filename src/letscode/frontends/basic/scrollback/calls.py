"""How a tool call and its result look."""

from msgspec import Struct

from letscode.core.effects import Effects
from letscode.core.messages import ToolCall, ToolMessage
from letscode.frontends.shared.diff import diff_layout, painted
from letscode.frontends.shared.full_transcript import argument_lines
from letscode.frontends.shared.results import ResultView
from letscode.frontends.shared.style import Paint, cells, clip, visible, wrap
from letscode.frontends.shared.unified_diff import changes_of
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
        mark, outcome = self.paint("○", "dim"), ""
        if result:
            view = ResultView(result, call.effects)
            mark = self.paint("✗", "red") if view.failed else self.paint("●", "green")
            outcome = view.outcome
        rows = [self._title(call, mark, outcome)]
        if self.verbose:
            lines = argument_lines(call.request.arguments)
            rows += [self.paint(f"  {line}", "dim") for line in lines]
        return rows

    def result(self, call: Call, result: ToolMessage) -> list[str]:
        view = ResultView(result, call.effects, verbose=self.verbose)
        is_news = view.diff and changes_of(view.diff) != call.approved
        rows = self._diff(view.diff) if is_news else []
        if not (text := view.text):
            return rows
        lines = text.split("\n")
        if not self.verbose:
            lines = self._folded(lines, call, view.failed)
        return rows + [self.paint(f"  {line}", "red" if view.is_error else "dim") for line in lines]

    def _title(self, call: Call, mark: str, outcome: str) -> str:
        name = clip(visible(call.request.name).replace("\n", " "), self.width // 2)
        outcome = f" · {outcome}" if outcome else ""
        room = self.width - cells(name) - len(outcome) - 3
        subject = visible(call.effects.subject[: self.width * 4]).strip().replace("\n", " ↵ ")
        subject = f" {clip(subject, room)}" if subject else ""
        return f"{mark} {self.paint(name, 'bold')}{subject}{self.paint(outcome, 'dim')}"

    def _diff(self, diff: str) -> list[str]:
        limit = None if self.verbose else DIFF_ROWS
        rows = diff_layout(diff, self.width - 2, limit=limit, named=False, hint=self._hint)
        return painted(rows, self.paint, indent="  ")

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
        return f"… {plural(count, 'more line')}{self._hint}"

    @property
    def _hint(self) -> str:
        return " (Ctrl+O)" if self.has_pager_key else ""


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
