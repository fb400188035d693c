"""letscode in a pseudo-terminal, and what a terminal emulator makes of its output."""

import os
import signal
import time

import pexpect
import pyte

from tests.support import LETSCODE

IDLE = "/ commands"
PATIENCE = 60
# readline exports LINES and COLUMNS to pytest's workers, and they would override the real size.
_NOT_INHERITED = ("NO_COLOR", "TMUX", "VISUAL", "LINES", "COLUMNS")


class _Screen(pyte.HistoryScreen):
    """pyte knows no dim text, so blinking stands in for it."""

    def select_graphic_rendition(self, *codes, **options):
        if 38 not in codes and 48 not in codes:  # After those, 2 announces a colour.
            codes = [5 if code == 2 else code for code in codes]
        super().select_graphic_rendition(*codes, **options)

    # The original wraps every method to support paging, at ten times the cost.
    __getattribute__ = object.__getattribute__


class Terminal:
    def __init__(self, *arguments, env, columns=80, rows=24, cwd=None, nohup=False):
        self.screen = _Screen(columns, rows, history=100_000)
        self.output, self._text = b"", None
        self._stream = pyte.ByteStream(self.screen)
        inherited = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
        env = inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | env
        self.process = pexpect.spawn(
            LETSCODE,
            list(arguments),
            env=env,
            cwd=cwd,
            dimensions=(rows, columns),
            ignore_sighup=nohup,
        )
        self.process.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *details):
        if self.process.isalive():
            self.process.kill(signal.SIGTERM)  # After a hang-up alone, a run would go on.
        self.process.close(force=True)

    @property
    def rows(self):
        """The scrollback and the screen, as lists of cells, each up to the last one written."""
        lines = [
            *self.screen.history.top,
            *(self.screen.buffer[y] for y in range(self.screen.lines)),
        ]
        ends = (min(max(line, default=-1) + 1, self.screen.columns) for line in lines)
        return [[line[x] for x in range(end)] for line, end in zip(lines, ends, strict=True)]

    @property
    def lines(self):
        return ["".join(cell.data for cell in row).rstrip() for row in self.rows]

    @property
    def text(self):
        if self._text is None:
            self._text = "\n".join(self.lines).rstrip()
        return self._text

    def cell(self, text):
        """The first cell of the last place that shows `text`."""
        rows = reversed(list(zip(self.lines, self.rows, strict=True)))
        return next(row[line.index(text)] for line, row in rows if text in line)

    def press(self, keys):
        self.process.send(keys)

    def say(self, line):
        self.press(f"{line}\r")

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self._text = None
        self.process.setwinsize(rows, columns)

    def wait_for(self, *texts):
        """Until the terminal shows each text, the later ones below the earlier."""

        def shown():
            rest = self.text
            for text in texts:
                _, found, rest = rest.partition(text)
                if not found:
                    return False
            return True

        self.wait_until(shown)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            alive = self._read()
            assert condition() or (alive and time.monotonic() < deadline), self.text

    def wait_out(self, seconds):
        """Give something that must not happen the time to happen."""
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > end)

    def exit_code(self):
        deadline = time.monotonic() + PATIENCE
        while self._read():
            assert time.monotonic() < deadline, self.text
        return self.process.wait()

    def _read(self):
        # A spinner can redraw a large screen faster than a busy machine reads it.
        enough = time.monotonic() + 2
        try:
            while time.monotonic() < enough:
                data = self.process.read_nonblocking(1 << 16, 0.02)
                self.output += data
                self._stream.feed(data)
                self._text = None
                if data.endswith(b"\x1b[?2026l"):  # a whole frame
                    return True
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        return True
