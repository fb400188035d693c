"""Runs a server that has no keys in a network of its own, and lets in only those with our key.

It is a program, `gate.py HOST PORT COMMAND...`, which imports nothing of ours and finds the key
in `LETSCODE_GATE_KEY`. With no arguments it only tries whether Linux allows such a network.
"""

import asyncio
import contextlib
import ctypes
import fcntl
import hmac
import os
import re
import signal
import socket
import struct
import sys
from pathlib import Path

KEY_VARIABLE = "LETSCODE_GATE_KEY"
_NEW_USERS, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1
_HEADER_SECONDS = 10
_REFUSAL = b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def _leave_the_network() -> None:
    """Move to a new network that has only loopback. Sockets made before stay in the old one."""
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    user, group = os.geteuid(), os.getegid()
    if unshare(_NEW_NETWORK) != 0:  # Only root may, so others first need a user namespace.
        if unshare(_NEW_USERS | _NEW_NETWORK) != 0:
            raise OSError(os.strerror(ctypes.get_errno()))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))


async def _serve(listener: socket.socket, key: bytes, command: list[str]) -> int:
    """Pass connections on to the same address in the new network, until the server ends."""

    async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        mishaps = (OSError, EOFError, asyncio.LimitOverrunError)
        with contextlib.suppress(*mishaps), contextlib.closing(writer):
            header = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _HEADER_SECONDS)
            given = re.search(rb"\r\nauthorization: Bearer (\S+)", header, re.IGNORECASE)
            if not (given and hmac.compare_digest(given[1], key)):
                writer.write(_REFUSAL)
                return
            answers, requests = await asyncio.open_connection(*listener.getsockname())
            requests.write(header)
            await asyncio.gather(_copy(reader, requests), _copy(answers, writer))

    server = await asyncio.create_subprocess_exec(*command)
    gate = await asyncio.start_server(admit, sock=listener)
    try:
        return await server.wait()
    finally:
        gate.close()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Copy until either side hangs up. The server stops writing a reply when its reader does."""
    with contextlib.suppress(OSError), contextlib.closing(sink):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()


def _main(words: list[str]) -> int:
    if not words:
        _leave_the_network()
        return 0
    host, port, *command = words
    listener = socket.create_server((host, int(port)))
    _leave_the_network()
    code = asyncio.run(_serve(listener, os.environ.pop(KEY_VARIABLE).encode(), command))
    if code == -signal.SIGKILL:  # letscode takes this for a lack of memory, and says so.
        signal.raise_signal(signal.SIGKILL)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
