"""The screen while prompt_toolkit owns it: scrollback above, and a few rows that are redrawn."""

import asyncio
import bisect
import itertools
import sys
from collections.abc import Callable
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point, Size
from prompt_toolkit.formatted_text import fragment_list_to_text
from prompt_toolkit.input import create_input
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import HSplit, Layout, Window
from prompt_toolkit.layout import screen as canvas
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from letscode.frontends.basic.live import key_codes
from letscode.frontends.basic.screen import Screen
from letscode.frontends.shared.style import cells, row_starts

FRAME_SECONDS = 0.05
_RUSHING_FRAME_SECONDS = 0.15
_EXCERPT = 2_000
_BEGIN_UPDATE, _END_UPDATE = "\x1b[?2026h", "\x1b[?2026l"


class LiveScreen(Screen):
    """A frame erases the live rows, adds to the scrollback and draws them again in one write."""

    def __init__(self) -> None:
        super().__init__()
        self._app: Application[None] | None = None
        self._pending: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self._last_frame = 0.0
        self._scrolled_frames = 0
        self._output = _Output(self._rows_and_columns, lambda error: self._lose(self._out, error))

    def application(self, rows: "Rows", keys: KeyBindingsBase) -> Application[None]:
        keyboard = create_input(always_prefer_tty=True)
        if isinstance(keyboard, Vt100Input):
            on_key = keyboard.vt100_parser.feed_key_callback
            keyboard.vt100_parser = key_codes.KeyParser(on_key, self._output.use_kitty_keys)
        self._app = app = _Application(
            Layout(rows, focused_element=rows.editor),
            key_bindings=keys,
            input=keyboard,
            output=self._output,
            color_depth=ColorDepth.DEPTH_4_BIT if self.paint.coloured else ColorDepth.DEPTH_1_BIT,
            include_default_pygments_style=False,
            erase_when_done=True,
            max_render_postpone_time=None,
            before_render=self._begin_frame,
            after_render=self._end_frame,
        )
        app.ttimeoutlen = 0.025  # how long a lone Esc may still be the start of another key
        return app

    def release(self) -> None:
        """Become a plain screen, once the application has ended."""
        self._app = None
        self.flush_scrollback()

    def begin_afresh(self, scrollback: str) -> None:
        """Forget what was drawn and which modes were set, and show `scrollback` again."""
        self._pending[:] = [scrollback]
        self._output.forget_terminal()
        if self._app:
            self._app.renderer.reset()
        self.refresh_now()

    def flush_scrollback(self) -> None:
        """Write what waits for the next frame, while there are no live rows."""
        super().write("".join(self._pending))
        self._pending.clear()

    @property
    def rushing(self) -> bool:
        return self._scrolled_frames * FRAME_SECONDS > 1

    def write(self, text: str) -> None:
        if self._app:
            self._pending.append(text)
            self.refresh()
        else:
            super().write(text)

    def refresh(self, within: float = 0) -> None:
        """Ask for a frame, which may wait until `within` seconds after the last one."""
        if not self._app:
            super().refresh()
            return
        interval = _RUSHING_FRAME_SECONDS if self.rushing else FRAME_SECONDS
        due = self._last_frame + max(interval, within)
        if self._timer and self._timer.when() <= due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(due, self.refresh_now)

    def refresh_now(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self._app:
            self._app.invalidate()

    def _rows_and_columns(self) -> Size:
        columns, rows = self.size
        return Size(rows, columns)

    def _begin_frame(self, app: Application[None]) -> None:
        self._last_frame = self._loop.time()
        self._output.hold()
        self.on_frame()
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._scrolled_frames = self._scrolled_frames + 1 if self._pending else 0
        if self._pending:
            self._output.redrawing = not app.is_done
            app.renderer.erase()
            self._output.redrawing = False
            self._output.write_raw("".join(self._pending))
            self._pending.clear()

    def _end_frame(self, app: Application[None]) -> None:
        self._output.let_go()


class Rows(HSplit):
    """The live rows, among them the `editor` that has the cursor.

    A terminal that is made narrower may or may not rewrap what it shows, so nobody knows how far
    up the first row then is. While `parked`, the real cursor therefore waits there, hidden, and a
    painted one stands in for it.
    """

    def __init__(self, children: list[Any], editor: Window, parked: Callable[[], bool]) -> None:
        super().__init__(children, window_too_small=Window())
        self.editor = editor
        self._parked = parked

    def write_to_screen(self, screen: canvas.Screen, *args: Any, **options: Any) -> None:
        super().write_to_screen(screen, *args, **options)
        if self._parked():
            if cursor := screen.cursor_positions.get(self.editor):
                row = screen.data_buffer[cursor.y]
                row[cursor.x] = canvas.Char(row[cursor.x].char, "reverse")
            screen.set_cursor_position(self.editor, Point(0, 0))
            screen.show_cursor = False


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


class _Application(Application[None]):
    def _on_resize(self) -> None:
        # Only a long draft can lie between the first row and a cursor that is not parked.
        # Nearly every terminal has rewrapped it by now.
        cursor, drawn = self.renderer._cursor_pos, self.renderer.last_rendered_screen
        columns = self.output.get_size().columns
        if drawn:
            ends = [_last_column(drawn.data_buffer[y]) for y in range(cursor.y)] + [cursor.x]
            self.output.cursor_up(sum(end // columns for end in ends))
        self.output.write_raw("\r")
        super()._on_resize()


def _last_column(row: dict[int, canvas.Char]) -> int:
    return max((x for x, cell in row.items() if cell.char != " "), default=0)


class _Output(Vt100_Output):
    """Holds a frame back until it is whole, so that nothing flickers."""

    def __init__(self, size: Callable[[], Size], on_lost: Callable[[OSError], None]) -> None:
        # Without position reports the live rows take only the room they need.
        super().__init__(sys.stdout, size, enable_cpr=False)
        self.redrawing = False
        self._on_lost = on_lost
        self._held = self._keys_extended = self._kitty = False

    def hold(self) -> None:
        self._held = True
        self.write_raw(_BEGIN_UPDATE)

    def let_go(self) -> None:
        self._held = False
        self.write_raw(_END_UPDATE)
        self.flush()

    def flush(self) -> None:
        try:
            if not self._held:
                super().flush()
        except OSError as error:
            self._on_lost(error)

    def forget_terminal(self) -> None:
        self._keys_extended = self._kitty = False

    def use_kitty_keys(self) -> None:
        """Switch to kitty's keyboard protocol, which the terminal has said that it speaks."""
        if self._keys_extended and not self._kitty:
            self.write_raw(key_codes.KITTY_KEYS_ON)
            self.flush()
        self._kitty = True

    def enable_bracketed_paste(self) -> None:
        """Extend the keys too, since the renderer calls this whenever it takes the terminal."""
        if not self._keys_extended:
            super().enable_bracketed_paste()
            self.write_raw(key_codes.XTERM_KEYS_ON)
            if self._kitty:
                self.write_raw(key_codes.KITTY_KEYS_ON)
            self._keys_extended = True

    def disable_bracketed_paste(self) -> None:
        # It would be switched on again at once, and a paste could fall in the gap.
        if not self.redrawing:
            super().disable_bracketed_paste()
            self.write_raw(key_codes.XTERM_KEYS_OFF)
            if self._kitty:
                self.write_raw(key_codes.KITTY_KEYS_OFF)
            self._keys_extended = False

    def erase_down(self) -> None:
        # From the top left corner, tmux would first copy the live rows into its history.
        self.write_raw("\x1b[K\x1b[C\x1b[J\b")
