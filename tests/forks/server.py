"""Imports letscode, and runs it in a fork for each `client.py` until standard input ends."""

import contextlib
import gc
import importlib
import marshal
import os
import select
import signal
import socket
import sys
import threading
from pathlib import Path

from letscode.agent import discovery
from letscode.cli.main import main

EVERY_RUN_NEEDS = (
    "letscode.cli.launch",
    "letscode.llm.client",
    "letscode.llm.formats.chat",
    "letscode.llm.repair.text_calls",
    "httpcore2",
)


def import_ahead(modules):
    gc.disable()
    for module in (*EVERY_RUN_NEEDS, *modules):
        importlib.import_module(module)
    for plugin in (*discovery.builtins(), *discovery.installed()):
        plugin.load()
    gc.freeze()  # A collection in a fork would copy every page.


def accept_in_a_fork(listener):
    """Return only in a fork, with the connection that it is to serve."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Which leaves no zombies.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        link, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return link
        link.close()
    os._exit(0)


def report_the_end(pid, link):
    """Tell the client how `pid` ended, or kill it if the client goes first."""

    def kill_when_alone():
        link.recv(1)
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    threading.Thread(target=kill_when_alone, daemon=True).start()
    link.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def take_the_clients_place(link):
    _, streams, _, _ = socket.recv_fds(link, 1, 3)
    with link.makefile("rb") as request:
        words, folder, environment = marshal.load(request)
    if pid := os.fork():
        report_the_end(pid, link)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [str(Path(sys.executable).with_name("letscode")), *words]


if __name__ == "__main__":
    import_ahead(sys.argv[2:])
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        link = accept_in_a_fork(listener)
    with link:
        take_the_clients_place(link)
    main()
