"""Runs letscode in a fork of a process that has imported it, since imports are most of a launch.

The fork gets the caller's arguments, streams, folder and environment. It gets no signals, no
controlling terminal and no new options for Python, so tests of those start the program itself.
"""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_HERE = Path(__file__).parent
# As they are before any test has changed them.
_ENVIRONMENT, _TEMPORARY = dict(os.environ), tempfile.gettempdir()
# A fork's `sys.stdout` still takes its stream for the kind that the server had.
_PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@functools.cache
def forked_letscode(*modules):
    """Give the words that stand for `letscode` in a command. `modules` are imported ahead too."""
    folder = tempfile.mkdtemp(dir=_TEMPORARY)
    address = os.path.join(folder, "socket")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", _HERE / "server.py", str(listener.fileno()), *modules],
            **_PIPES,
            pass_fds=[listener.fileno()],
            cwd=folder,
            env=_ENVIRONMENT | {"HOME": folder},
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.kill)
    return sys.executable, "-IS", str(_HERE / "client.py"), address
