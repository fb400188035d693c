"""A command's pseudo-terminal: typing on it, telling when it asks, and showing it to a person."""

import asyncio
import contextlib
import errno
import os
import re
import sys
import termios
import tty
from collections.abc import Iterator

_ROWS_AND_COLUMNS = (50, 200)
_LOCAL_MODES = 3
# Outside raw mode, the terminal drops the rest of a longer line. Linux's fpathconf understates it.
_MAX_LINE_BYTES = 4_000 if sys.platform == "linux" else 1_000
_MAX_UNSHOWN_BYTES = 1 << 20
_TYPING_SECONDS = 5
_SCREEN_SWITCH = re.compile(rb"\x1b\[\?1049([hl])")


class Terminal:
    """A pseudo-terminal. The caller closes both ends."""

    def __init__(self) -> None:
        self.our_end, self.its_end = os.openpty()
        self._name = os.ttyname(self.its_end)
        termios.tcsetwinsize(self.our_end, _ROWS_AND_COLUMNS)
        self._screen: int | None = None
        self._unshown = b""
        self._full_screen = False

    @property
    def is_raw(self) -> bool:
        """Whether a program has taken charge of the keys, as editors and password prompts do."""
        usual = termios.ICANON | termios.ECHO
        return bool(termios.tcgetattr(self.our_end)[_LOCAL_MODES] & usual != usual)

    @property
    def is_being_read(self) -> bool:
        """Whether a program waits for input. On Linux, even reading nothing then fails."""
        try:
            probe = os.open(self._name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                os.read(probe, 0)
            finally:
                os.close(probe)
        except OSError as error:
            return error.errno == errno.EAGAIN
        return False

    async def type(self, text: str) -> None:
        data = text.encode(errors="replace")
        if not self.is_raw and max(map(len, data.split(b"\n"))) > _MAX_LINE_BYTES:
            raise OSError(errno.EINVAL, f"A typed line can hold at most {_MAX_LINE_BYTES:,} bytes")
        try:
            async with asyncio.timeout(_TYPING_SECONDS):
                while data := self._write(data):
                    await asyncio.sleep(0.01)
        except TimeoutError:
            raise OSError(errno.EAGAIN, "It is not reading, and took only part of it") from None

    def _write(self, data: bytes) -> bytes:
        """Write as much as fits, and return the rest."""
        with contextlib.suppress(BlockingIOError):
            return data[os.write(self.our_end, data) :]
        return data

    def receive(self, data: bytes) -> bytes:
        """Take the program's output. Returns what is worth keeping: no full-screen drawing."""
        if self._screen is None:
            self._unshown = (self._unshown + data)[-_MAX_UNSHOWN_BYTES:]
        else:
            self._draw(self._screen, data)
        first, *switches = _SCREEN_SWITCH.split(data)
        kept = b"" if self._full_screen else first
        for switch, text in zip(switches[::2], switches[1::2], strict=True):
            self._full_screen = switch == b"h"
            kept += b"" if self._full_screen else text
        return kept

    def forget_shown_lines(self) -> None:
        if not self._full_screen:
            self._unshown = self._unshown.rpartition(b"\n")[2]

    def match_screen_size(self) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetwinsize(self.our_end, termios.tcgetwinsize(0))

    @contextlib.contextmanager
    def on_screen(self) -> Iterator[None]:
        """Join it to this process's own terminal, starting with what nobody has seen yet."""
        loop = asyncio.get_running_loop()

        def pass_keys() -> None:
            with contextlib.suppress(OSError):
                if keys := os.read(screen, 4096):
                    self._write(keys)
                    return
            loop.remove_reader(screen)

        with contextlib.ExitStack() as stack:
            screen = os.open(os.ttyname(0), os.O_RDWR | os.O_NOCTTY)
            stack.callback(os.close, screen)
            stack.enter_context(contextlib.suppress(termios.error))  # It has hung up.
            stack.callback(termios.tcsetattr, screen, termios.TCSADRAIN, termios.tcgetattr(screen))
            tty.setraw(screen, termios.TCSADRAIN)
            loop.add_reader(screen, pass_keys)
            stack.callback(loop.remove_reader, screen)
            stack.callback(setattr, self, "_screen", None)
            self._screen = screen
            self._draw(screen, self._unshown)
            self._unshown = b""
            yield

    @staticmethod
    def _draw(screen: int, data: bytes) -> None:
        with contextlib.suppress(OSError), open(screen, "wb", closefd=False) as file:
            file.write(data)
