"""Hands its arguments and surroundings to `server.py`, and ends as the fork ends."""

import marshal
import os
import socket
import sys

_, address, *words = sys.argv
with socket.socket(socket.AF_UNIX) as link:
    link.connect(address)
    socket.send_fds(link, [b"."], [0, 1, 2])
    link.sendall(marshal.dumps((words, os.getcwd(), dict(os.environ))))
    code = int(link.recv(16))
if code < 0:
    os.kill(os.getpid(), -code)
sys.exit(code)
