"""The pieces of the transcript. Outside text enters only as `Content`, which is never parsed."""

import json
from typing import Any

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from letscode import ToolMessage, one_line, printable
from letscode_textual.prose import DRAW_SECONDS, Prose

FOLDED_LINES = 6
FOLDED_DIFF_LINES = 40
MAX_LIVE_CHARS = 30_000
_FOLDED_WIDTH = 400
_DIFF_STYLES = {"+": "$text-success", "-": "$text-error", "@": "$text-accent"}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text).expandtabs(4), style)


def diff(text: str) -> Content:
    lines = printable(text).rstrip("\n").split("\n")
    return Content("\n").join(plain(line, _DIFF_STYLES.get(line[:1], "")) for line in lines)


def formatted(text: str, format: str) -> Widget:
    if format == "markdown":
        return Prose(text)
    return Static(diff(text) if format == "diff" else plain(text))


class Folding(Static):
    """A block that is short until /verbose or a click unfolds it."""

    def __init__(self, unfolded: bool) -> None:
        super().__init__()
        self._unfolded = unfolded
        self._due = True

    def on_mount(self) -> None:
        self._draw()

    def on_click(self) -> None:
        if not self.text_selection:
            self.unfold(not self._unfolded)

    def unfold(self, unfolded: bool) -> None:
        self._unfolded = unfolded
        self.changed()

    def changed(self) -> None:
        if not self._due:
            self._due = True
            self.set_timer(DRAW_SECONDS, self._draw)

    def _draw(self) -> None:
        self._due = False
        self.update(self._content())

    def _content(self) -> Content:
        raise NotImplementedError


class Reasoning(Folding):
    text = ""

    def _content(self) -> Content:
        if self._unfolded:
            return plain(self.text.strip())
        return plain(f"Thinking: {one_line(self.text, 70)}")


class Call(Folding):
    """A tool call, with its output as it comes and then its result."""

    def __init__(self, tool: str, arguments: dict[str, Any], unfolded: bool) -> None:
        super().__init__(unfolded)
        self._tool, self._arguments = tool, arguments
        self._output = ""
        self._result: ToolMessage | None = None

    def write(self, piece: str) -> None:
        self._output = (self._output + piece)[-MAX_LIVE_CHARS:]
        self.changed()

    def finish(self, result: ToolMessage) -> None:
        self._result = result
        self.changed()

    def _content(self) -> Content:
        result = self._result
        mark, style = "○", "dim"
        if result:
            failed = result.is_error or result.details.get("exit_code")
            mark, style = ("✗", "$text-error") if failed else ("✓", "$text-success")
        head = Content.assemble((mark, style), " ", plain(self._tool, "bold"), " ", self._subject())
        return Content("\n").join([head, *self._body()])

    def _subject(self) -> Content:
        subject = self._arguments.get("command") or self._arguments.get("path")
        if self._unfolded or not isinstance(subject, str):
            subject = json.dumps(self._arguments, ensure_ascii=False, default=str)
        return plain(subject if self._unfolded else one_line(subject.replace("\n", " ↵ "), 160))

    def _body(self) -> list[Content]:
        result = self._result
        change = result and result.details.get("diff")
        if isinstance(change, str) and change:
            shown, hidden = self._fold(change, FOLDED_DIFF_LINES, from_end=False)
            return [diff(shown), *hidden]
        if result and self._tool == "read" and not result.is_error and not self._unfolded:
            return []
        if not (text := result.text if result else self._output).strip():
            return []
        from_end = result is None or "command" in self._arguments
        shown, hidden = self._fold(text, FOLDED_LINES, from_end=from_end)
        body = plain(shown, "$text-error" if result and result.is_error else "dim")
        return [*hidden, body] if from_end else [body, *hidden]

    def _fold(self, text: str, limit: int, *, from_end: bool) -> tuple[str, list[Content]]:
        """The part to show, and a note about the rest if there is any."""
        lines = text.rstrip("\n").split("\n")
        if self._unfolded:
            return "\n".join(lines), []
        kept = lines[-limit:] if from_end else lines[:limit]
        cut = (line[:_FOLDED_WIDTH] + "…" * (len(line) > _FOLDED_WIDTH) for line in kept)
        note = plain(f"… {len(lines):,} lines in all; click, or /verbose", "dim italic")
        return "\n".join(cut), [note] if len(lines) > limit else []
