"""A list with one row selected, for completions and for the answers to a question."""

from letscode.frontends.shared.style import Paint, cells, clip, wrap
from letscode.util.text import one_line

MAX_ROWS = 8


class Menu:
    """Lists labels with their notes. With `whole`, each starts with a key, and wraps."""

    def __init__(
        self, items: list[tuple[str, str]], *, chosen: bool = True, whole: bool = False
    ) -> None:
        self.items = items
        self._whole = whole
        self.selected = 0 if chosen else None
        self.moved = False

    def move(self, step: int) -> None:
        wanted = min(step, 0) if self.selected is None else self.selected + step
        self.selected = wanted % max(len(self.items), 1)
        self.moved = True

    def rows(self, paint: Paint, width: int, height: int) -> list[str]:
        rows = self._rows(paint, width, height, wrap_all=True)
        return rows if len(rows) <= height else self._rows(paint, width, height, wrap_all=False)

    def _rows(self, paint: Paint, width: int, height: int, *, wrap_all: bool) -> list[str]:
        count = max(min(MAX_ROWS, height - 1), 1)
        at = self.selected or 0
        top = min(max(at - count // 2, 0), max(len(self.items) - count, 0))
        shown = [(_flat(label, width - 2), note) for label, note in self.items[top : top + count]]
        column = max((cells(label) for label, _ in shown), default=0) + 2
        rows = []
        for number, (label, note) in enumerate(shown, top):
            room = width - 2 - column
            note = " " * (column - cells(label)) + _flat(note, room) if note and room > 8 else ""
            is_selected = number == self.selected
            key = ""
            if self._whole:
                whole = self.items[number][0] if wrap_all or is_selected else label
                key, _, words = whole.partition(" ")
                key, indent = f"{key} ", "\n" + " " * (cells(key) + 3)
                label = indent.join(wrap(words, width - len(indent)))
            mark = paint(f"{'▸' if is_selected else ' '} {key}", "bold cyan")
            row = mark + paint(label, "bold cyan" if is_selected else "")
            rows += (row + paint(note, "dim")).split("\n")
        if len(self.items) > count:
            rows.append(paint(f"  {at + 1} of {len(self.items):,}", "dim"))
        return rows


def _flat(text: str, width: int) -> str:
    # Runs of spaces may be columns, so they stay when they can.
    return clip(text if text.isprintable() else one_line(text, width), width)
