"""What prompt_toolkit writes to the terminal: whole frames, and the modes for keys and pastes."""

import sys
from collections.abc import Callable

from prompt_toolkit.data_structures import Size
from prompt_toolkit.output.vt100 import Vt100_Output

from letscode.frontends.basic.live import key_codes

_BEGIN_UPDATE, _END_UPDATE = "\x1b[?2026h", "\x1b[?2026l"


class Output(Vt100_Output):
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
