"""The pieces of the transcript. Outside text enters only as `Content`, which is never parsed."""

import json

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from letscode import (
    Agent,
    CommandDetails,
    FileDetails,
    ToolCall,
    ToolMessage,
    changed_words,
    command_line,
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
_DIFF_STYLES = {"+": "$text-success", "-": "$text-error", "@": "$text-accent"}


def plain(text: str, style: str = "") -> Content:
    return Content.styled(printable(text).expandtabs(4), style)


def visible(text: str) -> str:
    """Spell control sequences out, where dropping them could hide a part of what is reviewed."""
    return spelled_out(text.replace("\r\n", "\n"))


def diff(text: str) -> Content:
    lines = printable(visible(text)).expandtabs(4).rstrip("\n").split("\n")
    rows = [plain(line, _DIFF_STYLES.get(line[:1], "")) for line in lines]
    for number, spans in changed_words(lines).items():
        for start, end in spans:
            rows[number] = rows[number].stylize("reverse", start, end)
    return Content("\n").join(rows)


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

    @property
    def _failed(self) -> bool:
        if not (result := self._result):
            return False
        command = CommandDetails.of(result)
        return result.is_error or bool(command and command.failed)

    def _content(self) -> Content:
        mark = ("○", "dim")
        if self._result:
            mark = ("✗", "$text-error") if self._failed else ("✓", "$text-success")
        head = Content.assemble(mark, " ", plain(self._call.name, "bold"), " ", self._subject())
        return Content("\n").join([head, *self._body()])

    def _subject(self) -> Content:
        if self._unfolded:
            return plain(json.dumps(self._call.arguments, ensure_ascii=False, default=str))
        return plain(command_line(visible(self._agent.effects_of(self._call).subject), 160))

    def _body(self) -> list[Content]:
        result, effects = self._result, self._agent.effects_of(self._call)
        if result and (file := FileDetails.of(result)) and file.diff:
            shown, hidden = self._fold(file.diff, FOLDED_DIFF_LINES, from_end=False)
            return [diff(shown), *hidden]
        if result and effects.only_reads and not (self._failed or self._unfolded):
            return []
        if not (text := result.text if result else self._output).strip():
            return []
        from_end = result is None or self.is_command or self._failed
        limit = FAILED_LINES if self._failed else FOLDED_LINES
        shown, hidden = self._fold(text, limit, from_end=from_end)
        body = plain(shown, "$text-error" if result and result.is_error else "dim")
        return [*hidden, body] if from_end else [body, *hidden]

    def _fold(self, text: str, limit: int, *, from_end: bool) -> tuple[str, list[Content]]:
        """Return the part to show, and a note about the rest if there is any."""
        lines = text.rstrip("\n").split("\n")
        if self._unfolded:
            return "\n".join(lines), []
        kept = lines[-limit:] if from_end else lines[:limit]
        cut = (line if len(line) <= _FOLDED_WIDTH else f"{line[:_FOLDED_WIDTH]}…" for line in kept)
        note = plain(f"… {len(lines):,} lines in all; click, or /verbose", "dim italic")
        return "\n".join(cut), [note] if len(lines) > limit else []
