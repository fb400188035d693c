"""Which processes letscode started, and the supervisor's answers to the calls that signal one."""

import contextlib
import errno
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from letscode.workspace.process import watchdog
from letscode.workspace.sandbox import kernel
from letscode.workspace.sandbox.calls import Call
from letscode.workspace.sandbox.origin import Origin

NAMES = ("kill", "rt_sigqueueinfo", "pidfd_send_signal", "setsid")
_PR_SET_CHILD_SUBREAPER = 36
_REAP_SECONDS = 0.2
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
_adopting = threading.Lock()
_daemon_leaders: set[int] = set()


class Relatives:
    """Judges one command's signals, and keeps track of the daemons that it starts.

    A daemon cannot write once its supervisor has gone, so it is ended with letscode.
    """

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._daemons: dict[int, Callable[[], None]] = {}

    def judge(self, call: Call) -> int:
        """Give the error with which the call is to fail, or 0."""
        if call.name == "setsid":
            self._note_daemon(_field(f"/proc/{call.thread}/status", "Tgid"))
            return 0
        if os.readlink(f"/proc/{call.thread}/ns/pid") != os.readlink("/proc/self/ns/pid"):
            return 0  # In a namespace of its own, it can name only its own processes.
        target = call.integer(0)
        if call.name == "pidfd_send_signal":
            target = max(_field(f"/proc/{call.thread}/fdinfo/{target}", "Pid"), 0)
        if target == 0 or (target != -1 and _sessions_of(target) <= own_sessions(call)):
            return 0
        self._origin.refuse(f"a signal to process {abs(target)}, which letscode did not start")
        return errno.EPERM

    def _note_daemon(self, leader: int) -> None:
        is_the_command = os.getsid(leader) == os.getsid(0)
        if not is_the_command and leader not in (*self._daemons, os.getsid(leader)):
            _daemon_leaders.add(leader)
            self._daemons[leader] = watchdog.watch(leader)

    def forget_ended(self) -> None:
        """Let go of the daemons that have ended, since their numbers will be given to others."""
        if self._daemons:
            for leader in self._daemons.keys() - {session for _, session in processes()}:
                self._forget(leader)

    def close(self) -> None:
        for leader in list(self._daemons):
            self._forget(leader)

    def _forget(self, leader: int) -> None:
        self._daemons.pop(leader)()
        _daemon_leaders.discard(leader)
        with contextlib.suppress(ChildProcessError):
            if _adopting.locked():
                os.waitpid(leader, os.WNOHANG)


def own_sessions(call: Call) -> set[int]:
    return {os.getsid(call.thread), *watchdog.watched_sessions()}


def processes() -> Iterator[tuple[int, int]]:
    """List the machine's processes, each with its session."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            yield pid, os.getsid(pid)


def _sessions_of(target: int) -> set[int]:
    """Find the session of a process, or of a group if `target` is negative."""
    if target > 0:
        return {os.getsid(target)}
    sessions = set()
    for pid, session in processes():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == -target:
                sessions.add(session)
    return sessions


def _field(file: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(-?\d+)", Path(file).read_text(errors="replace"), re.MULTILINE)
    if not found:
        raise OSError(errno.EBADF, f"{file} has no {name}")
    return int(found[1])


def adopt_orphans() -> None:
    """Keep daemons among our descendants where Yama lets us look only into those."""
    with contextlib.suppress(OSError):
        if _YAMA.read_text().strip() != "0" and _adopting.acquire(blocking=False):
            kernel.call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            threading.Thread(target=_reap_orphans, daemon=True).start()


def _reap_orphans() -> None:
    """Reap what we adopted, and none of the children for which this program itself will wait."""
    while True:
        time.sleep(_REAP_SECONDS)
        with contextlib.suppress(OSError):
            listing = Path(f"/proc/self/task/{os.getpid()}/children").read_text()
            for child in map(int, listing.split()):
                # A child of our own is in our session, or else leads one.
                if child in _daemon_leaders or os.getsid(child) not in (child, os.getsid(0)):
                    os.waitpid(child, os.WNOHANG)
