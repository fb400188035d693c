"""How a tool call and its result look."""

from typing import Any

from msgspec import Struct

from letscode.core.jsontext import to_json
from letscode.core.messages import Image, ToolMessage
from letscode.core.text import printable
from letscode.frontends.basic.diff import changes_of, diff_rows
from letscode.frontends.basic.style import Paint, cells, clip, plural, visible

RESULT_ROWS = 5
DIFF_ROWS = 24
LIVE_ROWS = 6
_LIVE_CHARS = 4_000
_SUBJECTS = ("command", "path", "pattern", "query", "url", "name")
_SHOWN_AS_DIFF = ("content", "old_string", "new_string")


class Call(Struct):
    """A call that is under way. `approved` holds the changes that a question showed, if any."""

    name: str
    arguments: dict[str, Any]
    output: str = ""
    approved: list[str] | None = None

    def add_output(self, text: str) -> None:
        self.output = (self.output + text)[-_LIVE_CHARS:]


class CallView(Struct):
    paint: Paint
    width: int
    verbose: bool

    def running(self, call: Call) -> list[str]:
        """The call's line and its latest output."""
        lines = call.output.rstrip("\r\n").split("\n")[-LIVE_ROWS:] if call.output else []
        # Of a progress line, only the last state counts.
        latest = [printable(line.rstrip("\r").rpartition("\r")[2]) for line in lines]
        title = [self._title(call, self.paint("○", "dim"), "")]
        return title + [self.paint(clip(f"  {line}", self.width), "dim") for line in latest]

    def heading(self, call: Call, result: ToolMessage | None = None) -> list[str]:
        """One line, followed by every argument when verbose."""
        if result is None:
            mark = self.paint("○", "dim")
        else:
            mark = self.paint("✗", "red") if _failed(result) else self.paint("●", "green")
        rows = [self._title(call, mark, _outcome(call, result) if result else "")]
        if self.verbose:
            for name, value in call.arguments.items():
                text = visible(f"{name}: {_as_text(value)}").rstrip("\n")
                rows += [self.paint(f"  {line}", "dim") for line in text.split("\n")]
        return rows

    def result(self, call: Call, result: ToolMessage) -> list[str]:
        diff, text = result.details.get("diff"), printable(result.text).rstrip().lstrip("\n")
        changed = isinstance(diff, str) and bool(diff) and not result.is_error
        rows: list[str] = []
        if changed and changes_of(str(diff)) != call.approved:
            rows = self._fold(diff_rows(str(diff), named=False), head=DIFF_ROWS, tail=0)
        if changed and not self.verbose:
            # The first line restates the diff; what a plugin added below it is news.
            text = text.partition("\n\n")[2]
        elif call.name == "read" and not (self.verbose or result.is_error):
            text = ""
        if not text:
            return rows
        # A command says how it went at the end of its output; other tools at the start.
        head = 1 if "command" in call.arguments else RESULT_ROWS
        style = "red" if result.is_error and "exit_code" not in result.details else "dim"
        lines = [(line, style) for line in text.split("\n")]
        return rows + self._fold(lines, head=head, tail=RESULT_ROWS - head)

    def _title(self, call: Call, mark: str, outcome: str) -> str:
        name = clip(visible(call.name).replace("\n", " "), self.width // 2)
        outcome = f" · {outcome}" if outcome else ""
        room = self.width - cells(name) - len(outcome) - 3
        subject = visible(_subject(call.arguments)[: self.width * 4]).strip().replace("\n", " ↵ ")
        subject = f" {clip(subject, room)}" if subject else ""
        return f"{mark} {self.paint(name, 'bold')}{subject}{self.paint(outcome, 'dim')}"

    def _fold(self, rows: list[tuple[str, str]], *, head: int, tail: int) -> list[str]:
        if self.verbose:
            return [self.paint(f"  {line}", style) for line, style in rows]
        if len(rows) > head + tail + 1:
            note = f"… {plural(len(rows) - head - tail, 'more line')}"
            rows = [*rows[:head], (note, "dim"), *rows[len(rows) - tail :]]
        return [self.paint(clip(f"  {line}", self.width), style) for line, style in rows]


def _failed(result: ToolMessage) -> bool:
    return result.is_error or bool(result.details.get("exit_code"))


def _outcome(call: Call, result: ToolMessage) -> str:
    diff, code = result.details.get("diff"), result.details.get("exit_code")
    if isinstance(code, int) and code:
        return f"exit {code}"
    if result.is_error:
        return ""
    if isinstance(diff, str) and diff:
        signs = [line[0] for line in changes_of(diff)]
        return f"+{signs.count('+')} -{signs.count('-')}"
    if any(isinstance(part, Image) for part in result.content):
        return "image"
    return plural(len(result.text.rstrip().split("\n")), "line") if call.name == "read" else ""


def _subject(arguments: dict[str, Any]) -> str:
    """The argument that says most, bare; then the others."""
    main = next((key for key in _SUBJECTS if isinstance(arguments.get(key), str)), None)
    hidden = (main, *_SHOWN_AS_DIFF) if main == "path" else (main,)
    others = [f"{key}={_as_text(value)}" for key, value in arguments.items() if key not in hidden]
    return " ".join([arguments[main], *others] if main else others)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
