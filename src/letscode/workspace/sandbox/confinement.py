"""Confining commands: Landlock on Linux, `sandbox-exec` on macOS."""

import functools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from letscode.core.env import Sandbox
from letscode.core.errors import describe_error

_DEVICES = [
    Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx")
]


def enter(sandbox: Sandbox) -> list[str]:
    """Prepare to start a confined command, and return the words to put before it.

    On Linux this confines the calling thread for good, so call it on a thread of its own.
    """
    if sys.platform == "linux":
        from letscode.workspace.sandbox import linux

        # Chromium's own sandbox writes /proc/self/uid_map. For root, /proc would be a way out.
        own_processes = [Path("/proc")] if os.geteuid() else []
        linux.restrict_writes([*sandbox.writable, *_DEVICES, Path("/dev/pts"), *own_processes])
        if not sandbox.network:
            linux.forbid_network()
        return []
    if sys.platform == "darwin":
        return seatbelt_command(sandbox, _DEVICES)
    raise OSError(f"there is no sandbox for {sys.platform}")


def seatbelt_command(sandbox: Sandbox, devices: list[Path]) -> list[str]:
    # Paths travel as parameters, so no character in them can change the profile.
    paths = [*sandbox.writable, *devices]
    places = " ".join(f'(subpath (param "P{n}"))' for n in range(len(paths)))
    profile = (
        "(version 1) (allow default) (deny file-write*) "
        f'(allow file-write* {places} (regex #"^/dev/(fd/|ttys|std|dtracehelper)"))'
    )
    if not sandbox.network:
        profile += " (deny network*) (allow network* (local unix-socket) (remote unix-socket))"
    parameters = [word for n, path in enumerate(paths) for word in ("-D", f"P{n}={path}")]
    return ["/usr/bin/sandbox-exec", "-p", profile, *parameters]


@functools.cache
def unavailable_reason(network: bool = True) -> str | None:
    """Why commands cannot be confined here, found by trying it; None if they can."""
    try:
        with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as thread:
            outside = Path(name, "file").resolve()
            inside = outside.parent / "in" / "file"
            inside.parent.mkdir()

            def attempt() -> None:
                words = enter(Sandbox((inside.parent,), network))
                words += ["/bin/sh", "-c", 'echo > "$0"; echo > "$1"', str(inside), str(outside)]
                subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)

            thread.submit(attempt).result()
            if outside.exists():
                return "a trial command was able to write outside it"
            return None if inside.exists() else "a trial command could not run inside it"
    except (OSError, subprocess.SubprocessError) as error:
        return describe_error(error).removeprefix("OSError: ")
