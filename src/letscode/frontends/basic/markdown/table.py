"""Draws a table with Rich, which is slow to import, so import this on first use."""

import io
import re

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from letscode.frontends.basic.markdown.inline import spans_of
from letscode.frontends.basic.markdown.splitter import Block
from letscode.frontends.shared.style import Paint, cells

_NARROWEST_COLUMN = 8
_CONSOLE = Console(file=io.StringIO(), width=80, height=25, markup=False, emoji=False)


def table_rows(block: Block, width: int, paint: Paint) -> list[str] | None:
    """Draw a table, or return None if it has too many columns for `width`."""
    grid = [_cells_of(line) for line in block.lines]
    columns = max(map(len, grid))
    if columns * _NARROWEST_COLUMN > width and max(map(cells, block.lines)) > width:
        return None
    texts = [[Text.assemble(*spans_of(cell)) for cell in row] for row in grid]
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        show_header=not block.continued,
        header_style="bold",
        border_style="dim",
    )
    header = [] if block.continued else texts.pop(0)
    rules = _cells_of(block.marker)
    for number in range(columns):
        table.add_column(
            header[number] if number < len(header) else "",
            justify=_alignment(rules[number] if number < len(rules) else ""),
            overflow="fold",
        )
    for row in texts:
        table.add_row(*row)
    lines = _CONSOLE.render_lines(table, _CONSOLE.options.update_width(width), pad=False)
    painted = ([paint(s.text, str(s.style or "")) for s in line] for line in lines)
    return ["".join(row).rstrip() for row in painted]


def _cells_of(line: str) -> list[str]:
    """Split a table's row at its bars. One that is escaped, or in a code span, is text."""
    line = line.removeprefix("|")
    found = [""]
    for piece in re.findall(r"\\\||`[^`]*`|.", line):
        if piece == "|":
            found.append("")
        else:
            found[-1] += piece.replace("\\|", "|")
    if len(found) > 1 and not found[-1]:
        found.pop()
    return [re.sub(r"<br ?/?>", "\n", cell.strip()) for cell in found]


def _alignment(rule: str) -> JustifyMethod:
    if not rule.endswith(":"):
        return "left"
    return "center" if rule.startswith(":") else "right"
