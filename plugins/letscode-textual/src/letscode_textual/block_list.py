"""A scrolling list of blocks, in which a new one costs the same however many came before."""

from collections import deque

from textual.containers import VerticalScroll
from textual.widget import Widget

MAX_BLOCKS = 300


class BlockList(VerticalScroll, can_focus=False):
    """Hides the blocks that have scrolled out of view, since Textual lays out every child.

    A blank of their height stands in for them until the person scrolls up to it.
    """

    def __init__(self) -> None:
        self._blank = Widget()
        self._blank.styles.height = 0
        super().__init__(self._blank)
        self._live: deque[Widget] = deque()
        self._hidden: deque[tuple[Widget, int]] = deque()

    @property
    def _hidden_rows(self) -> int:
        return sum(rows for _, rows in self._hidden)

    def add(self, block: Widget, kind: str) -> None:
        if not self.is_attached:
            return
        if self.scroll_y >= self.max_scroll_y:
            self._hide_what_is_far_up()
        self._live.append(block)
        self.mount(block.add_class(kind))
        if len(self._live) + len(self._hidden) > MAX_BLOCKS:
            self.discard(self._hidden[0][0] if self._hidden else self._live[0])
        self._blank.styles.height = self._hidden_rows

    def discard(self, block: Widget) -> None:
        if block in self._live:
            self._live.remove(block)
        self._hidden = deque(entry for entry in self._hidden if entry[0] is not block)
        self._blank.styles.height = self._hidden_rows
        block.remove()

    def clear(self) -> None:
        self._show_hidden()
        self.remove_children(list(self._live))
        self._live.clear()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < self._hidden_rows:
            self._show_hidden()

    def _hide_what_is_far_up(self) -> None:
        """Keep more than a screen live, as the view grows when a question or a menu closes."""
        rows = sum(block.outer_size.height for block in self._live)
        while len(self._live) > 1:
            block, following = self._live[0], self._live[1]
            if (rows := rows - block.outer_size.height) < self.app.size.height:
                return
            gap = max(block.styles.margin.bottom, following.styles.margin.top)
            self._hidden.append((self._live.popleft(), block.outer_size.height + gap))
            block.display = False

    def _show_hidden(self) -> None:
        while self._hidden:
            block, _ = self._hidden.pop()
            block.display = True
            self._live.appendleft(block)
        self._blank.styles.height = 0
