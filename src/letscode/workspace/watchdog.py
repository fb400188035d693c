"""Shells that act for letscode once it is gone, however that came about.

Each reads from a pipe that only letscode can write to, so its `read` fails when letscode dies.
"""

import os
import subprocess
from collections.abc import Callable

# `timeout` and `set -m` start groups of their own, which only `pkill -s` reaches.
_END_SESSION = (
    'kill -s TERM -- "-$0"; pkill -s "$0"; sleep 1; kill -s KILL -- "-$0"; pkill -9 -s "$0"'
)


def watch(leader: int, lifeline: int | None = None) -> Callable[[], None]:
    """End the session of `leader` should we die. Call the result when that is no longer needed.

    With a `lifeline`, the session is ended when that pipe has no writer left.
    """
    shell = _waiting_shell(_END_SESSION, str(leader), lifeline)

    def dismiss() -> None:
        shell.kill()
        shell.communicate()

    return dismiss


def if_we_die(script: str, argument: str) -> Callable[[bool], None]:
    """Have a shell run `script`, with `argument` as `$0`, should this process be killed.

    Call the result to send that shell away: with True, it runs the script first.
    """
    shell = _waiting_shell(script, argument)

    def dismiss(run_script: bool) -> None:
        shell.communicate(b"" if run_script else b"\n")

    return dismiss


def _waiting_shell(script: str, argument: str, pipe: int | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _ || {{ {script}; }}", argument],
        cwd="/",
        env={"PATH": os.defpath},
        bufsize=0,
        stdin=subprocess.PIPE if pipe is None else pipe,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
