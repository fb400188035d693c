"""A session's own process and pseudo-terminal, and the socket through which a relay joins them."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import sys
import termios
import threading
from collections.abc import Callable

from letscode.cli.background import relay
from letscode.util.terminal import in_foreground

_GREETING_SECONDS = 2


def is_at_a_terminal() -> bool:
    """Say whether this is the foreground job of a terminal that it reads and writes."""
    return os.isatty(0) and os.isatty(1) and in_foreground(0)


class OwnTerminal:
    """Keeps a pseudo-terminal open, and lends its far end to one relay at a time.

    `on_word` is called, on a thread, with a relay's READY, DETACH, HUNG_UP or KILLED.
    """

    def __init__(self, listener: socket.socket, on_word: Callable[[bytes], None]) -> None:
        self._listener, self._on_word = listener, on_word
        self._master, self._slave = os.openpty()
        self._link: socket.socket | None = None
        self._relay_reads = self._is_new = False
        self._continued = threading.Event()
        self.attached = False
        termios.tcsetwinsize(self._slave, (24, 80))
        if is_at_a_terminal():
            termios.tcsetattr(self._slave, termios.TCSANOW, termios.tcgetattr(0))
            relay.copy_size(0, self._slave)

    def move_in(self, name: str, *, attached: bool) -> None:
        """Go on in a new process. The old one becomes its relay if `attached`, or else exits."""
        link, relays_link = socket.socketpair()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if child := os.fork():
            if attached:
                relay.become(self._master, relays_link.fileno(), name, child)
            os._exit(0)
        relays_link.close()
        if attached:
            self._adopt(link)
        else:
            link.close()
        os.setsid()
        fcntl.ioctl(self._slave, termios.TIOCSCTTY, 0)
        for descriptor in (0, 1, 2):
            if os.isatty(descriptor) or not attached:
                os.dup2(self._slave, descriptor)
        if "GPG_TTY" in os.environ:  # A passphrase is asked for where the keys arrive.
            os.environ["GPG_TTY"] = os.ttyname(self._slave)
        os.set_blocking(self._master, False)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Even under nohup: only `hang_up` sends it.
        signal.signal(signal.SIGTSTP, self._suspend)
        threading.Thread(target=self._serve, daemon=True).start()

    def let_go(self) -> None:
        """Send the relay away, and go on without one."""
        self.attached = False
        self._tell(relay.LET_GO)

    def hang_up(self) -> None:
        """End the session as a closed terminal would."""
        os.kill(os.getpid(), signal.SIGHUP)

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._slave, data)

    def press(self, key: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._master, key)

    def _suspend(self, *_: object) -> None:
        """Act on Ctrl+Z. The shell knows only the relay, so that stops, and this waits for it."""
        self._continued.clear()
        if self.attached:
            self._tell(relay.SUSPEND)
            self._continued.wait()

    def _tell(self, word: bytes) -> None:
        if link := self._link:
            with contextlib.suppress(OSError):
                link.send(word)

    def _serve(self) -> None:
        """Serve the sockets. Without a relay, drop the output, which would otherwise block."""
        while True:
            sources: list[socket.socket | int] = [self._listener]
            if self._link:
                sources.append(self._link)
            if not self._relay_reads:
                sources.append(self._master)
            readable, _, _ = select.select(sources, [], [])
            with contextlib.suppress(OSError):
                if self._link in readable:
                    self._hear()
                elif self._master in readable:
                    os.read(self._master, 1 << 16)
                if self._listener in readable:
                    self._admit(self._listener.accept()[0])

    def _hear(self) -> None:
        word = relay.KILLED
        with contextlib.suppress(OSError):
            word = self._link.recv(1) if self._link else word
        if word in (relay.KILLED, relay.HUNG_UP):
            was_attached = self.attached
            self._relay_reads = self.attached = False
            if word == relay.KILLED:
                self._drop_link()
            self._continued.set()
            if was_attached:
                self._on_word(word)
        elif word == relay.CONTINUED:
            os.killpg(0, signal.SIGCONT)  # An editor may be waiting for it.
            self._continued.set()
        elif word == relay.DETACH or (word == relay.READY and self._is_new):
            self._on_word(word)
        elif self.attached and word != relay.READY:  # A relay that is leaving has no more say.
            self._signal(word)

    def _admit(self, caller: socket.socket) -> None:
        with caller:
            caller.settimeout(_GREETING_SECONDS)
            if (word := caller.recv(1)) != relay.ATTACH:
                self._signal(word)
                return
            socket.send_fds(caller, [relay.ATTACH], [self._master])
            self._tell(relay.TAKEN_OVER)
            self._drop_link()
            self._is_new = True
            self._adopt(caller.dup())

    def _adopt(self, link: socket.socket) -> None:
        self._link = link
        self._relay_reads = self.attached = True
        self._continued.set()

    def _drop_link(self) -> None:
        if link := self._link:
            self._link = None
            link.close()

    def _signal(self, word: bytes) -> None:
        if word and word[0] in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            os.kill(os.getpid(), word[0])
            self._continued.set()
