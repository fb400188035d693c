"""Draws the splitter's blocks as rows for a terminal."""

import itertools

from letscode.frontends.basic.markdown.highlighter import Highlighter
from letscode.frontends.basic.markdown.inline import Span, spans_of
from letscode.frontends.basic.markdown.splitter import Block, Splitter
from letscode.frontends.shared.style import Paint, row_bounds

MAX_PROSE_WIDTH = 120
_PREVIEW_TABLE_ROWS = 6


class MarkdownStream:
    """One Markdown text. Each finished row is handed out once; the rest can be previewed."""

    def __init__(self, paint: Paint) -> None:
        self._paint = paint
        self._splitter = Splitter()
        self._highlighter = Highlighter("", paint)
        self._begun = False

    def feed(self, text: str) -> None:
        self._splitter.feed(text)

    def close(self) -> None:
        self._splitter.close()

    def take(self, width: int) -> str:
        rows = self._draw(self._splitter.take(), width, final=True)
        self._begun |= bool(rows)
        return "".join(f"{row}\n" for row in rows)

    def preview(self, width: int) -> list[str]:
        blocks = self._splitter.peek()
        for block in blocks:
            if block.kind == "table":
                del block.lines[1:-_PREVIEW_TABLE_ROWS]
            block.lines = [line.expandtabs() for line in block.lines]  # Live rows would show ^I.
        return self._draw(blocks, width, final=False)

    def _draw(self, blocks: list[Block], width: int, *, final: bool) -> list[str]:
        rows: list[str] = []
        for block in _with_code_joined(blocks):
            if block.spaced and (rows or self._begun):
                rows.append("")
            if block.kind == "code":
                rows += self._code(block, final)
                continue
            bars = "│ " * min(block.quotes, width // 8)
            drawn = self._body(block, width - len(bars))
            rows += [self._paint(bars, "dim") + row for row in drawn]
        return rows

    def _code(self, block: Block, final: bool) -> list[str]:
        """Colour code. It gets no indent, border or wrapping, so that it can be copied."""
        highlighter = self._highlighter
        if not block.continued:
            highlighter = Highlighter(block.marker, self._paint)
        if final:
            self._highlighter = highlighter
        return highlighter.colour(block.lines, remember=final)

    def _body(self, block: Block, width: int) -> list[str]:
        if block.kind == "table":
            return self._table(block, width)
        width, text = min(width, MAX_PROSE_WIDTH), "\n".join(block.lines)
        if block.kind == "rule":
            return [self._paint("─" * min(width, 40), "dim")]
        if block.kind == "heading":
            style = {"#": "bold underline magenta", "##": "bold magenta"}.get(block.marker, "bold")
            return self._wrap(spans_of(text, style), width)
        marker = "•" if block.marker in ("-", "*", "+") else block.marker
        lead = " " * min(block.indent, width // 3) + (f"{marker} " if marker else "")
        first, *others = self._wrap(spans_of(text), max(width - len(lead), 4))
        return [lead + first, *(" " * len(lead) + row for row in others)]

    def _wrap(self, spans: list[Span], width: int) -> list[str]:
        """Break spans into rows, each made of the parts that fall within its bounds."""
        placed, length = [], 0
        for text, style in spans:
            placed.append((text, style, length, length + len(text)))
            length += len(text)
        return [
            "".join(
                self._paint(text[max(start - begins, 0) : end - begins], style)
                for text, style, begins, ends in placed
                if begins < end and start < ends
            )
            for start, end in row_bounds("".join(text for text, _ in spans), width)
        ]

    def _table(self, block: Block, width: int) -> list[str]:
        from letscode.frontends.basic.markdown.table import table_rows

        rows = table_rows(block, width, self._paint)
        return self._wrap(spans_of("\n".join(block.lines)), width) if rows is None else rows


def _with_code_joined(blocks: list[Block]) -> list[Block]:
    """Join lines of code into batches, which are much cheaper to colour than single lines."""
    joined = blocks[:1]
    for previous, block in itertools.pairwise(blocks):
        if previous.kind == block.kind == "code" and block.continued and not block.spaced:
            joined[-1].lines += block.lines
        else:
            joined.append(block)
    return joined
