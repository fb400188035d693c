"""Joins the user's terminal to a session's pseudo-terminal.

It takes the place of the process that the shell started, and runs as a script without the rest of
letscode, so that it stays small. Beside the keys and the output, single bytes go over a socket.
"""

import fcntl
import os
import select
import signal
import sys
import termios

# To the session. Any other byte is the number of a signal for it.
ATTACH, READY, DETACH, CONTINUED, HUNG_UP = b"a", b"r", b"d", b"c", b"h"
KILLED = b""  # The socket has closed without a word.
# From the session. When its process ends, the socket closes.
SUSPEND, LET_GO, TAKEN_OVER = b"z", b"g", b"t"
FRESH_START = b"\0\0letscode\0\0"
"""In the output: what came before was drawn for another terminal."""

_CHUNK = 1 << 16
_STALL_SECONDS = 30
DETACH_KEY = b"\x1c"
_DETACH_KEYS = (DETACH_KEY, b"\x1b[92;5u", b"\x1b[27;5;92~")  # Ctrl+\ in three keyboard protocols
_SAVE_TITLE, _RESTORE_TITLE = b"\x1b[22;0t", b"\x1b[23;0t"
_FULL_SCREEN_ON, _FULL_SCREEN_OFF = b"\x1b[?1049h", b"\x1b[?1049l"
# The keyboard protocols, pasting, the mouse, focus reports and held frames; then the cursor.
_MODES_OFF = b"\x1b[<u\x1b[>4;0m\x1b[?2004;1000;1003;1006;1015;1004;2026;2048l\x1b[?7;25h\x1b[0m"


class Relay:
    """`child` is the session's process if this one started it, and otherwise 0."""

    def __init__(self, master: int, link: int, name: str, child: int) -> None:
        self._master, self._link, self._name, self._child = master, link, name, child
        self._usual = termios.tcgetattr(0)
        self._styled = os.environ.get("TERM") not in ("dumb", "unknown")
        self._typed = b""
        self._stale: bytes | None = None if child else b""
        self._full_screen = self._is_suspended = self._has_stalled = False
        self._signals, wake = os.pipe()
        for descriptor in (master, wake):
            os.set_blocking(descriptor, False)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGWINCH, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._pass_signal)
        signal.signal(signal.SIGALRM, self._give_up)

    def run(self) -> int:
        """Relay until the session ends or lets go, and return the exit code."""
        last_word = None
        try:
            self._take_terminal()
            self._tell(READY)
            last_word = self._relay()
            return self._leave(last_word)
        except (OSError, EOFError, termios.error):
            os.close(self._master)
            if last_word is None:
                self._tell(HUNG_UP)
                self._hear()  # The session has then either ended or gone to the background.
            return 128 + signal.SIGHUP

    def _relay(self) -> bytes:
        sources = [self._link, self._signals, self._master, 0]
        while True:
            keys_to = [self._master] if self._typed else []
            readable, writable, _ = select.select(sources, keys_to, [])
            if self._link in readable:
                if (word := self._hear()) != SUSPEND:
                    return word
                self._suspend()
                continue
            signals = os.read(self._signals, 64) if self._signals in readable else b""
            if signal.SIGHUP in signals:
                raise EOFError
            if signal.SIGWINCH in signals:
                copy_size(0, self._master)
            if self._master in readable:
                self._pass_output()
            if 0 in readable:
                self._read_keys()
            if writable:
                self._pass_keys()

    def _read_keys(self) -> None:
        if not (keys := os.read(0, _CHUNK)):
            raise EOFError
        if keys in _DETACH_KEYS:
            self._tell(DETACH)
        else:
            self._typed += keys

    def _pass_keys(self) -> None:
        try:
            self._typed = self._typed[os.write(self._master, self._typed[:_CHUNK]) :]
        except OSError:  # It is full, or the socket is about to tell of the session's end.
            return

    def _pass_output(self) -> bool:
        """Show a piece of the session's output, or return False if there is none."""
        try:
            output = os.read(self._master, _CHUNK)
        except OSError:
            return False
        shown = output
        if self._stale is not None:
            stale, fresh, shown = (self._stale + output).partition(FRESH_START)
            self._stale = None if fresh else stale[-len(FRESH_START) :]
        on, off = shown.rfind(_FULL_SCREEN_ON), shown.rfind(_FULL_SCREEN_OFF)
        if on != off:
            self._full_screen = on > off
        _write(shown)
        return bool(output)

    def _pass_signal(self, number: int, _frame: object) -> None:
        self._tell(bytes([number]))
        if self._is_suspended:  # As by `kill %1`. The shell keeps the terminal.
            os._exit(128 + number)

    def _give_up(self, *_: object) -> None:
        """Count a stall as a hang-up: a connection may die silently, and block the session."""
        self._has_stalled = True
        self._tell(HUNG_UP)

    def _suspend(self) -> None:
        while self._pass_output():
            pass
        self._return_terminal()
        self._is_suspended = True
        os.kill(0, signal.SIGTSTP)
        self._take_terminal()
        self._is_suspended = False
        self._tell(CONTINUED)

    def _leave(self, last_word: bytes) -> int:
        while last_word != TAKEN_OVER and self._pass_output():
            pass
        code = 128 + signal.SIGHUP if self._has_stalled else 0  # The task is not known to be done.
        if self._child and not last_word:
            code = os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1])
        # Only a frontend that ends in good order has put the terminal back by itself.
        if self._styled and (last_word or code < 0 or not self._child):
            _write(_MODES_OFF + _FULL_SCREEN_OFF * self._full_screen + b"\r\x1b[J")
        self._return_terminal()
        if last_word:
            where = "in the background" if last_word == LET_GO else "in another terminal"
            _write(
                f"The session is {where}. Come back with: letscode attach {self._name}\n".encode()
            )
        elif code < 0:  # The shell would have said this of a process of its own.
            _write(f"letscode was ended by a signal: {signal.strsignal(-code)}\n".encode())
        return code if code >= 0 else 128 - code

    def _take_terminal(self) -> None:
        raw = termios.tcgetattr(0)
        raw[0] &= ~(termios.ICRNL | termios.INLCR | termios.IGNCR | termios.IXON | termios.ISTRIP)
        raw[1] &= ~termios.OPOST
        raw[3] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        termios.tcsetattr(0, termios.TCSANOW, raw)
        copy_size(0, self._master)
        _write(_SAVE_TITLE * self._styled)

    def _return_terminal(self) -> None:
        _write(_RESTORE_TITLE * self._styled)
        termios.tcsetattr(0, termios.TCSANOW, self._usual)

    def _tell(self, word: bytes) -> None:
        try:
            os.write(self._link, word)
        except OSError:  # The next read tells of the session's end.
            return

    def _hear(self) -> bytes:
        try:
            return os.read(self._link, 1)
        except OSError:
            return b""


def copy_size(terminal: int, to: int) -> None:
    fcntl.ioctl(to, termios.TIOCSWINSZ, fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8)))


def _write(data: bytes) -> None:
    while data:
        signal.alarm(_STALL_SECONDS)
        try:
            data = data[os.write(1, data) :]
        except BlockingIOError:  # Another program has left the terminal in that mode.
            select.select([], [1], [])
    signal.alarm(0)


def become(master: int, link: int, name: str, child: int = 0) -> None:
    """Replace this process with a relay. It does not return."""
    for descriptor in (master, link):
        os.set_inheritable(descriptor, True)
    words = map(str, (master, link, name, child))
    os.execv(sys.executable, [sys.executable, "-I", "-S", __file__, *words])


if __name__ == "__main__":
    _master, _link, _name, _child = sys.argv[1:]
    os._exit(Relay(int(_master), int(_link), _name, int(_child)).run())
