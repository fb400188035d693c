"""The supervisor's answers to the calls that bind a socket, connect one or send to an address."""

import asyncio
import contextlib
import errno
import os
import re
import socket
import struct
import sys
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from letscode.util.files import as_prefixes
from letscode.workspace.sandbox import names
from letscode.workspace.sandbox.calls import Call
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.sandbox.relatives import own_sessions, processes

NAMES = ("bind", "connect", "sendto", "sendmsg", "sendmmsg")
_DNS_PORT, _MAX_ADDRESS, _MAX_MESSAGES, _MESSAGE_BYTES = 53, 128, 1024, 64
_LOOPBACK = IPv4Address("127.0.0.1")
# The C library asks these who a user is. They do nothing for the caller.
_USER_DATABASES = ("/run/systemd/userdb/", "/var/lib/sss/pipes/nss", "/run/nslcd/")
# Libraries try these by themselves, and do without.
_OPTIONAL = re.compile(r"/run/(nscd/|dbus/|avahi|systemd/(resolve|journal)/|user/\d+/bus)|/dev/log")

_Address = IPv4Address | IPv6Address
_bound: dict[str, "SocketCalls"] = {}
"""The Unix sockets that watched commands have made, by path or by abstract name."""


class SocketCalls:
    """Judges one command's sockets. `proxies` are the user's own, which would reach any host."""

    def __init__(self, origin: Origin, proxies: set[int]) -> None:
        self._origin, self._proxy_ports = origin, proxies
        self._admitted: set[_Address] = set()
        self._questions: set[Future[None]] = set()

    def judge(self, call: Call) -> int | None:
        """Give the error with which the call is to fail, or 0, or None to answer it later."""
        for pointer, size in _addresses_in(call):
            raw = call.memory(pointer, min(size, _MAX_ADDRESS)).ljust(2, b"\0")
            family = int.from_bytes(raw[:2], sys.byteorder)
            error: int | None = 0
            if family == socket.AF_UNIX:
                error = self._unix(call, raw[2:])
            elif family in (socket.AF_INET, socket.AF_INET6) and call.name != "bind":
                error = 0 if self._origin.open_network else self._internet(call, pointer, raw)
            if error != 0:
                return error
        return 0

    def close(self) -> None:
        for question in tuple(self._questions):
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                question.cancel()
        for name, owner in tuple(_bound.items()):
            if owner is self:
                _bound.pop(name, None)

    def _unix(self, call: Call, raw: bytes) -> int:
        if not raw or self._origin.only_denials:
            return 0
        if raw.startswith(b"\0"):
            name = "@" + os.fsdecode(raw[1:]).replace("\0", "@")
            exists = f" {name}\n" in os.fsdecode(Path("/proc/net/unix").read_bytes())
        else:
            name, exists = call.resolve(os.fsdecode(raw.partition(b"\0")[0]), follow=True)
        origin = self._origin
        is_letscodes = name.startswith(as_prefixes(origin.limits.settings))
        if call.name == "bind":
            is_writable = name.startswith(("@", *as_prefixes(origin.writable)))
            if not exists and (is_letscodes or not is_writable):
                origin.refuse(f"making the socket {name}")
                return errno.EACCES
            if not exists:
                _bound[name] = self
            return 0
        if not exists:
            return errno.ECONNREFUSED if name.startswith("@") else errno.ENOENT
        is_open = name in _bound or name in origin.writable or name.startswith(_USER_DATABASES)
        if (is_open and not is_letscodes) or origin.sandbox.limits is None:
            return 0
        if not name.startswith("@") and not is_letscodes and _is_stale(name):
            return errno.ECONNREFUSED  # On which a server removes what it left, and starts anew.
        if not _OPTIONAL.match(name):
            origin.refuse(f"the socket {name}, of a program outside the sandbox")
        return errno.EACCES

    def _internet(self, call: Call, pointer: int, raw: bytes) -> int | None:
        address, port = _decoded(raw)
        protocol = _protocol(call)
        if port == _DNS_PORT and protocol == "udp":
            call.overwrite(pointer, _encoded(raw, _LOOPBACK, names.port()))
            return 0
        if address.is_loopback or address.is_unspecified:
            return self._loopback(call, protocol, port)
        if address in self._admitted:
            return 0
        name = names.name_behind(address)
        if name is None and protocol != "tcp":
            # Connecting such a socket sends nothing, and is how programs look for a route.
            if call.name != "connect":
                self._origin.refuse(f"a datagram to {address}")
            return errno.ENETUNREACH
        assert self._origin.loop
        work = self._connect(call, pointer, raw, name)
        question = asyncio.run_coroutine_threadsafe(work, self._origin.loop)
        self._questions.add(question)
        question.add_done_callback(self._questions.discard)
        return None

    def _loopback(self, call: Call, protocol: str, port: int) -> int:
        if port == _DNS_PORT or port in self._proxy_ports:
            self._origin.refuse(f"port {port} of this machine, which leads to other machines")
            return errno.EACCES
        if not self._origin.offline or port in (0, names.port()):
            return 0
        servers = _listening(protocol, port)
        if not servers:  # Docker forwards ports without listening on them.
            return errno.ECONNREFUSED
        if servers <= _open_in(own_sessions(call)):
            return 0
        self._origin.refuse(f"port {port} of this machine, as the network is off here")
        return errno.EACCES

    async def _connect(self, call: Call, pointer: int, raw: bytes, name: str | None) -> None:
        """Answer a call for another machine, with its real address in place of a stand-in."""
        address, port = _decoded(raw)
        error = errno.EACCES
        try:
            host = name or names.name_in_hosts_file(address) or str(address)
            if await self._origin.may_reach(host, call.command_line()):
                if name:
                    loop = asyncio.get_running_loop()
                    found = await loop.getaddrinfo(name, port, family=socket.AF_INET)
                    address = ip_address(found[0][4][0])
                    call.overwrite(pointer, _encoded(raw, address, port))
                self._admitted.add(address)
                error = 0
        except OSError:
            error = errno.EHOSTUNREACH
        finally:
            call.answer(error)


def _addresses_in(call: Call) -> list[tuple[int, int]]:
    """Find where in its memory the call's addresses are, and how long."""
    if call.name == "sendto":
        return [(call.arguments[4], call.integer(5))]
    if call.name in ("bind", "connect"):
        return [(call.arguments[1], call.integer(2))]
    count = min(call.integer(2), _MAX_MESSAGES) if call.name == "sendmmsg" else 1
    headers = call.memory(call.arguments[1], (count - 1) * _MESSAGE_BYTES + 12)
    found = (struct.unpack_from("=QI", headers, n * _MESSAGE_BYTES) for n in range(count))
    return [(pointer, size) for pointer, size in found if pointer and size]


def _is_ipv4(raw: bytes) -> bool:
    return int.from_bytes(raw[:2], sys.byteorder) == socket.AF_INET


def _decoded(raw: bytes) -> tuple[_Address, int]:
    port = int.from_bytes(raw[2:4], "big")
    if _is_ipv4(raw):
        return IPv4Address(raw[4:8]), port
    address = IPv6Address(raw[8:24])
    return address.ipv4_mapped or address, port


def _encoded(raw: bytes, address: _Address, port: int) -> bytes:
    """Put an IPv4 address into a socket address of the same family as `raw`."""
    padding = b"" if _is_ipv4(raw) else bytes(14) + b"\xff\xff"
    return raw[:2] + port.to_bytes(2, "big") + padding + address.packed


def _protocol(call: Call) -> str:
    assert sys.platform == "linux"
    name = os.getxattr(f"/proc/{call.thread}/fd/{call.integer(0)}", "system.sockprotoname")
    return "tcp" if b"TCP" in name else "udp" if b"UDP" in name else "raw"


def _is_stale(path: str) -> bool:
    """Say whether it is a socket of the user's whose server has gone."""
    listing = os.fsdecode(Path("/proc/net/unix").read_bytes())
    return f"{os.path.basename(path)}\n" not in listing and os.stat(path).st_uid == os.geteuid()


def _listening(protocol: str, port: int) -> set[str]:
    """Name the sockets that wait on this port."""
    sockets = set()
    for table in (protocol, f"{protocol}6"):
        with contextlib.suppress(FileNotFoundError):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, local, remote, *_, inode = line.split()[:10]
                if local.endswith(f":{port:04X}") and remote.endswith(":0000"):
                    sockets.add(f"socket:[{inode}]")
    return sockets


def _open_in(sessions: set[int]) -> set[str]:
    """Name all that the processes of these sessions have open."""
    found = set()
    for pid in (pid for pid, session in processes() if session in sessions):
        with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
            for descriptor in descriptors:
                with contextlib.suppress(OSError):
                    found.add(os.readlink(descriptor))
    return found
