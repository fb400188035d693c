"""Finding out at once which protocol a program speaks.

The revision of 2026-07-28 opens with `server/discover`. An older server may ignore that, and the
SDK would wait ten seconds before it tried `initialize`. Silence may also mean that the program is
still loading, so the wait cannot simply be cut short: both questions have to stay open.
"""

import asyncio
from collections.abc import Callable

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

_PATIENCE_SECONDS = 0.3


class Probe:
    """Stands between the SDK and a program's messages. Unless `hasty`, it only passes them on."""

    deliver: Callable[[types.JSONRPCMessage], None]
    """Hands a message to the SDK. The transport sets it."""

    def __init__(self, *, hasty: bool) -> None:
        self.found_modern = False
        self._hasty = hasty
        self._probe_id: types.RequestId | None = None
        self._handshake_id: types.RequestId | None = None
        self._timer: asyncio.TimerHandle | None = None

    def sent(self, message: types.JSONRPCMessage) -> None:
        if not (self._hasty and isinstance(message, types.JSONRPCRequest)):
            return
        if message.method == "server/discover" and self._timer is None:
            self._probe_id = message.id
            silence = types.ErrorData(code=types.REQUEST_TIMEOUT, message="No answer yet")
            self._timer = asyncio.get_running_loop().call_later(
                _PATIENCE_SECONDS, self._refuse, message.id, silence
            )
        elif message.method == "initialize":
            self._handshake_id = message.id
            self._call_off_handshake()

    def received(self, message: types.JSONRPCMessage) -> None:
        if self._timer and getattr(message, "id", None) == self._probe_id and _is_answer(message):
            self._timer.cancel()
            self.found_modern = _offers_modern(message)
            self._call_off_handshake()
        self.deliver(message)

    def _call_off_handshake(self) -> None:
        """Refuse the handshake, which is how the protocol sends a client to `server/discover`."""
        if self.found_modern and self._handshake_id is not None:
            refusal = types.ErrorData(
                code=types.UNSUPPORTED_PROTOCOL_VERSION,
                message="Unsupported protocol version",
                data={"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": "initialize"},
            )
            self._refuse(self._handshake_id, refusal)

    def _refuse(self, request_id: types.RequestId, error: types.ErrorData) -> None:
        self.deliver(types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error))


def _is_answer(message: types.JSONRPCMessage) -> bool:
    return isinstance(message, types.JSONRPCResponse | types.JSONRPCError)


def _offers_modern(message: types.JSONRPCMessage) -> bool:
    offered = getattr(message, "result", {}).get("supportedVersions")
    return isinstance(offered, list) and any(v in offered for v in MODERN_PROTOCOL_VERSIONS)
