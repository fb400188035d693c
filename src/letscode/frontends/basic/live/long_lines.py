"""How a line of the draft is laid out when it is longer than a row."""

import bisect
import itertools

from prompt_toolkit.formatted_text import fragment_list_to_text
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput

from letscode.frontends.shared.style import cells, row_starts

_EXCERPT = 2_000


class Excerpt(Processor):
    """Lays out only the part of a very long line that is at the cursor: all takes seconds."""

    def apply_transformation(self, line: TransformationInput) -> Transformation:
        text, here = line.document.lines[line.lineno], line.document.cursor_position_row
        column = line.document.cursor_position_col if line.lineno == here else 0
        start = max(column // _EXCERPT - 1, 0) * _EXCERPT
        end = start + 2 * _EXCERPT
        shown = "…" + text[start + 1 : end] if start else text[:end]
        if len(text) > end:
            shown += "…"
        return Transformation([("", shown)], lambda x: x - start, lambda x: x + start)


class WordWrap(Processor):
    """Pads each row to its end, so that a window which wraps anywhere does so between words."""

    def __init__(self, indent: int) -> None:
        self._indent = indent

    def apply_transformation(self, line: TransformationInput) -> Transformation:
        text, width = fragment_list_to_text(line.fragments), line.width - self._indent
        if width < 2 or cells(text) <= width:
            return Transformation(line.fragments)
        starts = row_starts(text, width)
        rows = [text[start:end] for start, end in itertools.pairwise([*starts, len(text)])]
        rows[:-1] = [row + " " * (width - cells(row)) for row in rows[:-1]]
        padded_starts = [0, *itertools.accumulate(map(len, rows[:-1]))]

        def moved(x: int, old: list[int], new: list[int]) -> int:
            row = max(bisect.bisect_right(old, x) - 1, 0)
            return new[row] + x - old[row]

        return Transformation(
            [("", "".join(rows))],
            lambda x: moved(x, starts, padded_starts),
            lambda x: moved(x, padded_starts, starts),
        )
