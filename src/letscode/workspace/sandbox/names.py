"""The name server of watched commands, which asks no other machine.

A look-up would carry its name out of the machine before anyone had agreed. So each name gets a
stand-in address, and the supervisor knows the name when a command connects to that.
"""

import contextlib
import functools
import re
import socket
import struct
import threading
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

_STAND_INS = IPv4Network("198.18.0.0/15")  # Set aside for benchmarks, and routed nowhere.
_HOST_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_HEADER_BYTES, _TYPE_A, _ANSWERED, _NO_SUCH_NAME = 12, b"\0\1", 0x8180, 3
_addresses: dict[str, IPv4Address] = {}
_names: dict[object, str] = {}


def name_behind(address: object) -> str | None:
    return _names.get(address)


def name_in_hosts_file(address: object) -> str | None:
    """Name an address that a command may have found without any look-up."""
    with contextlib.suppress(OSError):
        listing = Path("/etc/hosts").read_text(errors="replace")
        if found := re.search(rf"(?m)^\s*{re.escape(str(address))}[ \t]+([\w.-]+)", listing):
            return found[1].lower()
    return None


@functools.cache
def port() -> int:
    """Start the server on loopback, and give its port."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 0))
    threading.Thread(target=_serve, args=(server,), daemon=True).start()
    return int(server.getsockname()[1])


def _serve(server: socket.socket) -> None:
    while True:
        with contextlib.suppress(OSError, IndexError, ValueError):
            query, asker = server.recvfrom(4096)
            server.sendto(_reply(query), asker)


def _reply(query: bytes) -> bytes:
    labels, at = [], _HEADER_BYTES
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode("latin-1").lower())
        at += 1 + length
    name, kind, question = ".".join(labels), query[at + 1 : at + 3], query[_HEADER_BYTES : at + 5]
    flags, record = _ANSWERED, b""
    if not _HOST_NAME.fullmatch(name) or name.endswith((".invalid", ".arpa")):
        flags |= _NO_SUCH_NAME
    elif kind == _TYPE_A:
        address = _stand_in(_as_typed(name))
        record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 60, 4) + address.packed
    return query[:2] + struct.pack("!5H", flags, 1, bool(record), 0, 0) + question + record


def _stand_in(name: str) -> IPv4Address:
    if f".{name}".endswith(".localhost"):
        return IPv4Address("127.0.0.1")
    if name not in _addresses:
        _addresses[name] = _STAND_INS[len(_addresses) + 1]
        _names[_addresses[name]] = name
    return _addresses[name]


def _as_typed(name: str) -> str:
    """Take off the search domain that a resolver tries first under `ndots`, as in Kubernetes."""
    with contextlib.suppress(OSError):
        config = Path("/etc/resolv.conf").read_text(errors="replace")
        search = re.search(r"^search\s+(\S+)", config, re.MULTILINE)
        if search and re.search(r"ndots:([2-9]|\d\d)", config):
            return name.removesuffix("." + search[1].rstrip("."))
    return name
