"""A program that runs a server for as long as anyone holds a shared lock on a file.

Usage: keeper.py USERS_LOCK RUNNING_DESCRIPTOR COMMAND...

It outlives the letscode that started it, so it imports only the standard library. The lock on the
descriptor that it inherits tells every letscode that the server is still there.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 1
_PR_SET_PDEATHSIG = 1


def keep(users: str, running: int, command: list[str]) -> None:
    lock = os.open(users, os.O_RDONLY)
    try:
        server = subprocess.Popen(command, preexec_fn=_die_with_parent)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")

    def end_when_unused() -> None:
        fcntl.flock(lock, fcntl.LOCK_EX)
        server.terminate()
        time.sleep(GRACE_SECONDS)
        server.kill()

    signal.signal(signal.SIGTERM, lambda *_: server.kill())
    threading.Thread(target=end_when_unused, daemon=True).start()
    code = server.wait()
    if code == -signal.SIGKILL:
        print("It was killed, which is how the system ends a program when memory runs out.")
    else:
        print(f"It ended with {f'signal {-code}' if code < 0 else f'exit code {code}'}.")
    sys.stdout.flush()
    os.close(running)  # Before `lock`, so that a newcomer never takes this server for alive.


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    keep(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
