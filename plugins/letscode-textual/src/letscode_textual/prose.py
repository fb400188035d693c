"""Markdown as one widget. Textual's own makes a widget of every paragraph, and soon crawls."""

import time
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.style import Style
from rich.syntax import Syntax
from rich.theme import Theme
from textual.geometry import Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from letscode import printable

DRAW_SECONDS = 0.1
# As HTML, `Vec<T>` would vanish; an entity could bring back what `printable` removes.
_PARSER = MarkdownIt("commonmark", {"html": False})
_PARSER.enable(["table", "strikethrough"]).disable(["entity", "reference", "image"])
_STYLES = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})


class _Code(CodeBlock):
    """Draws code without padding, so that a selection pastes as it was written."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme=self.theme, word_wrap=True)


class _Markdown(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code}


class Prose(Widget):
    """Draws Markdown. While the text grows, only its last blocks are parsed and drawn again."""

    DEFAULT_CSS = "Prose { height: auto; }"

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = text
        self._rows: list[Strip] = []
        self._width = 0
        self._settled, self._settled_rows = "", 0
        self._drawn: str | None = None
        self._due = False
        self._pause = DRAW_SECONDS

    def set(self, text: str) -> None:
        self.text = text
        if not self._due:
            self._due = True
            self.set_timer(self._pause, self._redraw)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._width or self.text != self._drawn:
            started = time.monotonic()
            self._draw(width)
            # One huge block must not starve the keyboard or the stream.
            self._pause = min(max(DRAW_SECONDS, 4 * (time.monotonic() - started)), 2)
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else Strip([])
        if self.text_selection and (span := self.text_selection.get_span(y)):
            text = row.text
            before, inside = text[: span[0]], text[span[0] : span[1] if span[1] >= 0 else None]
            start = cell_len(before)
            end = start + cell_len(inside)
            marked = row.crop(start, end).apply_style(Style(reverse=True))
            row = Strip.join([row.crop(0, start), marked, row.crop(end)])
        return row.adjust_cell_length(self._width).apply_style(self.rich_style).apply_offsets(0, y)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract("\n".join(row.text.rstrip() for row in self._rows)), "\n"

    def _redraw(self) -> None:
        self._due = False
        self.refresh(layout=True)

    def _draw(self, width: int) -> None:
        # Textual counts these as line ends when it copies, but not when it draws.
        text = printable(self.text).replace("\u2028", " ").replace("\u2029", " ")
        if width != self._width or not text.startswith(self._settled):
            self._settled, self._settled_rows = "", 0
        self._width, self._drawn = width, self.text
        del self._rows[self._settled_rows :]
        rest = text[len(self._settled) :]
        blocks = list(_blocks(rest))
        console = Console(width=max(width, 1), theme=_STYLES)
        theme = "ansi_dark" if self.app.current_theme.dark else "ansi_light"
        markdown = _Markdown("", code_theme=theme, hyperlinks=False)  # Slow to make, so reused.
        for at, tokens in enumerate(blocks):
            # The last block can still turn out to belong to the one before it.
            if at == len(blocks) - 2 and tokens[0].map:
                lines_before = rest.split("\n")[: tokens[0].map[0]]
                self._settled += "".join(f"{line}\n" for line in lines_before)
                self._settled_rows = len(self._rows)
            markdown.parsed = tokens
            rows = [Strip(row) for row in console.render_lines(markdown, pad=False)]
            if self._rows:
                self._rows.append(Strip([]))
            self._rows += _without_blank_ends(rows)


def _without_blank_ends(rows: list[Strip]) -> list[Strip]:
    filled = [number for number, row in enumerate(rows) if row.text.strip()] or [0]
    return rows[filled[0] : filled[-1] + 1]


def _blocks(text: str) -> Iterator[list[Token]]:
    tokens: list[Token] = []
    for token in _PARSER.parse(text):
        tokens.append(token)
        if token.level == 0 and token.nesting <= 0:
            yield tokens
            tokens = []
