"""The supervisor: a thread that answers the picked system calls of one command and its children.

A thread of the command could change a path between our look and the kernel's, so Landlock, which
has no such race, stays underneath. Should the supervisor go, every picked call fails.
"""

import errno
import select
import struct
import threading
import time
from collections.abc import Callable

from letscode.workspace.sandbox import file_calls, relatives, socket_calls
from letscode.workspace.sandbox.calls import Call, Listener
from letscode.workspace.sandbox.origin import Origin

_TIDY_SECONDS = 1


class Supervisor:
    """Answers one command's calls. Start it from an unconfined thread, as its own inherits."""

    def __init__(self, origin: Origin, devices: tuple[str, ...], proxies: set[int]) -> None:
        self._origin = origin
        self._relatives = relatives.Relatives(origin)
        self._sockets = socket_calls.SocketCalls(origin, proxies)
        self._judges: dict[str, Callable[[Call], int | None]] = {
            **dict.fromkeys(file_calls.NAMES, file_calls.FileCalls(origin, devices).judge),
            **dict.fromkeys(socket_calls.NAMES, self._sockets.judge),
            **dict.fromkeys(relatives.NAMES, self._relatives.judge),
        }

    def start(self, descriptor: int) -> None:
        threading.Thread(target=self._serve, args=(Listener(descriptor),), daemon=True).start()

    def _serve(self, listener: Listener) -> None:
        """Answer calls until the last process under the filter has gone."""
        waiting = select.poll()
        waiting.register(listener.descriptor, select.POLLIN)
        tidied = time.monotonic()
        try:
            while True:
                events = waiting.poll(_TIDY_SECONDS * 1000)
                if events and not events[0][1] & select.POLLIN:
                    return
                if events and (call := listener.receive()):
                    self._answer(call)
                if time.monotonic() > tidied + _TIDY_SECONDS:
                    tidied = time.monotonic()
                    self._relatives.forget_ended()
        finally:
            listener.close()
            self._sockets.close()
            self._relatives.close()

    def _answer(self, call: Call) -> None:
        try:
            error = self._judges[call.name](call)
        except OSError as failure:
            # What cannot be looked at is refused, mostly with the error that the kernel would give.
            error = failure.errno or errno.EACCES
            if isinstance(failure, PermissionError) and str(failure.filename).endswith("/mem"):
                self._origin.refuse(f"{call.name} by a program that it cannot look into")
        except (ValueError, struct.error):
            error = errno.EINVAL
        except Exception:  # As when the event loop has closed. Later calls still need answers.
            error = errno.EACCES
        if error is not None:
            call.answer(error)
