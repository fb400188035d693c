"""A web proxy on loopback that learns each host's name, and lets only admitted ones through.

It serves where the supervisor cannot see the name: on macOS, and in front of the user's own proxy.
"""

import asyncio
import base64
import contextlib
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, unquote, urlsplit

from letscode.util.tasks import Tasks
from letscode.workspace.sandbox.origin import Origin

_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")
_LOCAL = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
_HOP_HEADER = re.compile(rb"(?im)^(proxy-[\w-]+|connection):.*\n")
_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def users_proxies(variables: Mapping[str, str]) -> dict[str, SplitResult]:
    """Find the proxies that these variables name, by scheme: `https`, `http` or `all`."""
    found = {}
    for name in _VARIABLES:
        if value := variables.get(name) or variables.get(name.upper()):
            with contextlib.suppress(ValueError):
                address = urlsplit(value if "://" in value else f"http://{value}")
                if address.hostname and address.port != 0:
                    found[name.removesuffix("_proxy")] = address
    return found


class Proxy:
    """One command's proxy. `variables` are those that the command would have had without it."""

    def __init__(self, origin: Origin, variables: Mapping[str, str]) -> None:
        self._origin, self._upstream = origin, users_proxies(variables)
        self._direct = variables.get("no_proxy") or variables.get("NO_PROXY") or ""
        self._clients = Tasks()

    async def start(self) -> dict[str, str]:
        """Listen, and give the variables that send programs here."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        variables = dict.fromkeys(_VARIABLES, address) | {"no_proxy": ",".join(_LOCAL)}
        variables |= {name.upper(): value for name, value in variables.items()}
        return variables | {"NODE_USE_ENV_PROXY": "1"}

    def close(self) -> None:
        self._server.close()
        self._clients.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.start(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                first, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
                method, target, _ = first.decode("ascii").split(" ")
                address = urlsplit(f"https://{target}" if method == "CONNECT" else target)
                host = (address.hostname or "").rstrip(".")
                if not host or not await self._origin.may_reach(host, self._origin.command):
                    writer.write(_status("403 Refused by the sandbox"))
                    return
                far = await self._open(method, address, _HOP_HEADER.sub(b"", headers), writer)
            except (OSError, ValueError, EOFError, asyncio.LimitOverrunError):
                writer.write(_status("502 Bad Gateway"))
                return
            with contextlib.closing(far[1]):
                sending = asyncio.create_task(_copy(reader, far[1]))
                try:
                    await _copy(far[0], writer)
                finally:
                    sending.cancel()

    async def _open(
        self, method: str, address: SplitResult, headers: bytes, client: asyncio.StreamWriter
    ) -> _Stream:
        """Connect to the host or to the user's proxy, and pass the request's head on."""
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        tunnel = method == "CONNECT"
        upstream = self._upstream.get(address.scheme) or self._upstream.get("all")
        if proxy_bypass_environment(address.netloc, {"no": self._direct}):
            upstream = None
        if upstream and upstream.scheme not in ("http", "https"):
            self._origin.refuse(f"a connection through your {upstream.scheme} proxy")
            raise OSError("Only a web proxy can be passed through")
        peer = upstream or address
        far = await asyncio.open_connection(
            peer.hostname,
            peer.port or (443 if peer.scheme == "https" else 80),
            ssl=(upstream is not None and upstream.scheme == "https") or None,
        )
        if tunnel and not upstream:
            client.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            return far
        whole = address.netloc if tunnel else address.geturl()
        path = address._replace(scheme="", netloc="").geturl() or "/"
        head = f"{method} {whole if upstream else path} HTTP/1.1\r\n"
        if upstream and upstream.username:
            login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
            head += f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}\r\n"
        if not tunnel:  # The next request on this connection might be for another host.
            head += "Connection: close\r\n"
        far[1].write(head.encode() + headers)
        return far


def _status(line: str) -> bytes:
    return f"HTTP/1.1 {line}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
