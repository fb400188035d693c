import os
import socket
import subprocess
import sys
import termios

from letscode.cli.background import relay


def test_it_ends_when_its_terminal_closes_after_it_was_let_go():
    link, relays_link = socket.socketpair()
    (screen, terminal), (master, slave) = os.openpty(), os.openpty()
    termios.tcflow(terminal, termios.TCOOFF)  # Its last line will have to wait.
    link.send(relay.LET_GO)
    passed = [master, relays_link.fileno()]
    command = [sys.executable, "-IS", relay.__file__, *map(str, passed), "name", "0"]
    streams = {"stdin": terminal, "stdout": terminal, "pass_fds": passed}
    with relays_link, subprocess.Popen(command, env={"TERM": "dumb"}, **streams) as process, link:
        assert link.recv(1) == relay.READY
        for descriptor in (screen, terminal, master, slave):
            os.close(descriptor)
        assert process.wait(20) == 129
