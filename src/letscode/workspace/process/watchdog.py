"""Shells that act for letscode once it is gone, however that came about.

Each reads from a pipe that only letscode can write to, so its `read` fails when letscode dies.
"""

import atexit
import contextlib
import functools
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable

from letscode.workspace.process import sessions

_CLOSE_SECONDS = 2
_SIGNAL_SESSIONS = shlex.join([sys.executable, "-I", "-S", sessions.__file__])
# Each line lists all sessions. The shell's own `kill` reaches only each leader's group.
_END_SESSIONS = f"""
leaders=$0
while read -r line; do leaders=$line; done
[ "$leaders" ] || exit
for signal in TERM KILL; do
    for leader in $leaders; do kill -s $signal -- "-$leader"; done
    {_SIGNAL_SESSIONS} $signal $leaders
    if [ $signal = TERM ]; then sleep 1; fi
done
"""


class _SharedWatchdog:
    """One shell for all children: starting one for each would double a short command's time."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._leaders: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    def add(self, leader: int) -> None:
        with self._lock:
            self._leaders.add(leader)
            if self._shell is None or self._shell.poll() is not None:
                self.close()
                self._shell = _shell(_END_SESSIONS, "")
            self._tell()

    def remove(self, leader: int) -> None:
        with self._lock:
            self._leaders.discard(leader)
            self._tell()

    def leaders(self) -> set[int]:
        with self._lock:
            return set(self._leaders)

    def _tell(self) -> None:
        if self._shell and self._shell.stdin:
            with contextlib.suppress(BrokenPipeError, ValueError):
                self._shell.stdin.write(f"{' '.join(map(str, self._leaders))}\n".encode())

    def close(self) -> None:
        if self._shell:
            # A forked copy of this process may still hold the pipe.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._shell.communicate(timeout=_CLOSE_SECONDS)
            self._shell = None


_shared = _SharedWatchdog()
atexit.register(_shared.close)
os.register_at_fork(after_in_child=_shared.reset)


def watch(leader: int, lifeline: int | None = None) -> Callable[[], None]:
    """End the session of `leader` should we die. Call the result when that is no longer needed.

    With a `lifeline`, the session is ended when that pipe has no writer left.
    """
    if lifeline is None:
        _shared.add(leader)
        return functools.partial(_shared.remove, leader)
    shell = _shell(_END_SESSIONS, str(leader), lifeline)

    def dismiss() -> None:
        shell.kill()
        shell.wait()

    return dismiss


def watched_sessions() -> set[int]:
    """List the sessions that letscode has started and that have not ended."""
    return _shared.leaders()


def if_we_die(script: str, argument: str) -> Callable[[bool], None]:
    """Have a shell run `script`, with `argument` as `$0`, should this process be killed.

    Call the result to send that shell away: with True, it runs the script first.
    """
    shell = _shell(f"read -r _ || {{ {script}; }}", argument)

    def dismiss(run_script: bool) -> None:
        shell.communicate(b"" if run_script else b"\n")

    return dismiss


def _shell(script: str, argument: str, stdin: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", script, argument],
        cwd="/",
        env={"PATH": os.defpath},
        bufsize=0,
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
