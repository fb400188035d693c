"""Finding the processes of a session, which macOS's `pkill` cannot do.

The watchdog runs this file once letscode is gone, as `sessions.py SIGNAL LEADER...`. So it imports
only the standard library.
"""

import contextlib
import os
import signal
import sys

_MAX_PROCESSES = 100_000  # On macOS, ids end below this.


def groups_in_session(leader: int, among: range | None = None) -> set[int]:
    """List the groups with a living member. `timeout` and `set -m` start groups of their own."""
    groups = set()
    for pid in among or _process_ids() or [leader]:
        try:
            if os.getsid(pid) == leader and not _is_zombie(pid):
                groups.add(os.getpgid(pid))
        except OSError:
            continue
    return groups


def _process_ids() -> list[int]:
    if sys.platform == "darwin":
        import ctypes

        ids = (ctypes.c_int * _MAX_PROCESSES)()
        count = ctypes.CDLL(None).proc_listallpids(ids, ctypes.sizeof(ids))
        return [pid for pid in ids[: max(count, 0)] if pid]
    with contextlib.suppress(OSError):
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return []


def _is_zombie(pid: int) -> bool:
    """Whether it has ended. On macOS, which has no /proc, `getsid` fails for such a process."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[:1] == [b"Z"]
    except FileNotFoundError:
        return False


if __name__ == "__main__":
    for session in sys.argv[2:]:
        for group in groups_in_session(int(session)):
            with contextlib.suppress(OSError):
                os.killpg(group, signal.Signals[f"SIG{sys.argv[1]}"])
