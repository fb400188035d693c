"""The screen while prompt_toolkit owns it: scrollback above, and a few rows that are redrawn."""

import asyncio
from collections.abc import Callable
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point, Size
from prompt_toolkit.input import create_input
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import HSplit, Layout, Window
from prompt_toolkit.layout import screen as canvas
from prompt_toolkit.output import ColorDepth

from letscode.frontends.basic.live.key_codes import KeyParser
from letscode.frontends.basic.live.output import Output
from letscode.frontends.basic.screen import Screen

FRAME_SECONDS = 0.05
_RUSHING_FRAME_SECONDS = 0.15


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
        self._output = Output(self._rows_and_columns, lambda error: self._lose(self._out, error))

    def application(self, rows: "Rows", keys: KeyBindingsBase) -> Application[None]:
        keyboard = create_input(always_prefer_tty=True)
        if isinstance(keyboard, Vt100Input):
            on_key = keyboard.vt100_parser.feed_key_callback
            keyboard.vt100_parser = KeyParser(on_key, self._output.use_kitty_keys)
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
