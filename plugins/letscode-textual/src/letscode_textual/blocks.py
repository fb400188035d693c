"""The pieces of the transcript. Outside text enters only as `Content`, which is never parsed."""

import functools
import json
from collections.abc import Iterator

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Static

from letscode import (
    Agent,
    ResultView,
    ToolCall,
    ToolMessage,
    command_line,
    diff_layout,
    one_line,
    printable,
    spelled_out,
)
from letscode_textual.prose import DRAW_SECONDS, Prose

FOLDED_LINES = 6
FAILED_LINES = 12
FOLDED_DIFF_LINES = 40
MAX_LIVE_CHARS = 30_000
_FOLDED_WIDTH = 400
_UNFOLD = "; click, or /verbose"
_COLOURS = {
    "green": "$text-success",
    "red": "$text-error",
    "magenta": "$text-accent",
    "cyan": "$text-warning",
    "bright_blue": "$text-primary",
}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text).expandtabs(4), style)


def visible(text: str) -> str:
    """Spell control sequences out, where dropping them could hide a part of what is reviewed."""
    return spelled_out(text.replace("\r\n", "\n"))


def diff(text: str, width: int, *, limit: int | None = None, named: bool = True) -> Content:
    rows = diff_layout(text, width, limit=limit, named=named, hint=_UNFOLD)
    pieces = [(words, _themed(style)) for row in rows for words, style in [("\n", ""), *row]]
    return Content.assemble(*pieces[1:])


@functools.cache
def _themed(style: str) -> str:
    return " ".join(_COLOURS.get(word, word) for word in style.split())


def formatted(text: str, format: str) -> Widget:
    if format == "markdown":
        return Prose(text)
    return Diff(text) if format == "diff" else Static(plain(text))


class Fitted(Widget):
    """A block whose content is made for its width, when it is first laid out and not before."""

    DEFAULT_CSS = "Fitted { height: auto; }"

    def __init__(self) -> None:
        super().__init__()
        self._width: int | None = None
        self._drawn = Content()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._width:
            self._width, self._drawn = width, self._content(width)
            self.refresh()
        return self._drawn.get_height(self.styles.get_rules(), width)

    def render(self) -> Content:
        return self._drawn

    def redraw(self) -> None:
        self._width = None
        self.refresh(layout=True)

    def _content(self, width: int) -> Content:
        raise NotImplementedError


class Diff(Fitted):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def _content(self, width: int) -> Content:
        return diff(self.text, width)


class Folding(Fitted):
    """A block that is short until /verbose or a click unfolds it."""

    def __init__(self, unfolded: bool) -> None:
        super().__init__()
        self._unfolded = unfolded
        self._due = False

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
        self.redraw()


class Reasoning(Folding):
    text = ""

    def _content(self, width: int) -> Content:
        if self._unfolded:
            return plain(self.text.strip())
        return plain(f"Thinking: {one_line(self.text, 70)}")


class Call(Folding):
    """A tool call, with its output as it comes and then its result."""

    def __init__(self, call: ToolCall, agent: Agent, unfolded: bool) -> None:
        super().__init__(unfolded)
        self._call, self._agent = call, agent
        self._output = ""
        self._result: ToolMessage | None = None

    def write(self, piece: str) -> None:
        self._output = (self._output + piece)[-MAX_LIVE_CHARS:]
        self.changed()

    def finish(self, result: ToolMessage) -> None:
        self._result = result
        self.changed()

    @property
    def is_command(self) -> bool:
        return self._agent.effects_of(self._call).command is not None

    def _content(self, width: int) -> Content:
        effects = self._agent.effects_of(self._call)
        mark, outcome, view = ("○", "dim"), "", None
        if self._result:
            view = ResultView(self._result, effects, verbose=self._unfolded)
            mark = ("✗", "$text-error") if view.failed else ("✓", "$text-success")
            outcome = view.outcome and f" · {view.outcome}"
        subject = command_line(visible(effects.subject), 160)
        if self._unfolded:
            subject = json.dumps(self._call.arguments, ensure_ascii=False, default=str)
        name = plain(self._call.name, "bold")
        head = Content.assemble(mark, " ", name, " ", plain(subject), (outcome, "dim"))
        return Content("\n").join([head, *self._body(view, width)])

    def _body(self, view: ResultView | None, width: int) -> Iterator[Content]:
        if view and view.diff:
            limit = None if self._unfolded else FOLDED_DIFF_LINES
            yield diff(view.diff, width, limit=limit, named=False)
        if not (text := view.text if view else self._output).strip():
            return
        failed = bool(view and view.failed)
        from_end = view is None or self.is_command or failed
        shown, hidden = self._fold(
            text, FAILED_LINES if failed else FOLDED_LINES, from_end=from_end
        )
        body = plain(shown, "$text-error" if view and view.is_error else "dim")
        yield from [*hidden, body] if from_end else [body, *hidden]

    def _fold(self, text: str, limit: int, *, from_end: bool) -> tuple[str, list[Content]]:
        """Return the part to show, and a note about the rest if there is any."""
        lines = text.rstrip("\n").split("\n")
        if self._unfolded:
            return "\n".join(lines), []
        kept = lines[-limit:] if from_end else lines[:limit]
        cut = (line if len(line) <= _FOLDED_WIDTH else f"{line[:_FOLDED_WIDTH]}…" for line in kept)
        note = plain(f"… {len(lines):,} lines in all{_UNFOLD}", "dim italic")
        return "\n".join(cut), [note] if len(lines) > limit else []
