"""A server's process, as a transport for the SDK.

The SDK has one of its own, but it leaves a server's children behind, cannot end a server once
letscode is killed, has no limit on a line, and does not say how the process ended.
"""

import asyncio
import contextlib
import json
import math
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from letscode_mcp.config import ServerConfig

MAX_MESSAGE_BYTES = 64 << 20
_GRACE_SECONDS = 1.0
# Its input is a pipe from us, so `read` returns when we are gone, however that came about.
_WATCHDOG = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"'


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, log: Callable[[bytes], None], lost: Callable[[str], None]) -> None:
        self._log, self._lost = log, lost
        self._line = bytearray()
        self._outlet, self.messages = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self.exited = asyncio.Event()
        self._wanted = True

    def connection_made(self, transport: Any) -> None:
        self._process: asyncio.SubprocessTransport = transport
        self._input: asyncio.WriteTransport = transport.get_pipe_transport(0)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._log(data)
            return
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._deliver(bytes(self._line + end))
            self._line.clear()
        self._line += rest
        if len(self._line) > MAX_MESSAGE_BYTES:
            self._line.clear()
            self._end(f"it sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB")

    def _deliver(self, line: bytes) -> None:
        try:
            # Written again to replace lone surrogates, for which the SDK would drop the answer.
            parsed = json.loads(line.decode("utf-8-sig", "replace"))
            mended = json.dumps(parsed, ensure_ascii=False).encode(errors="replace")
            message = jsonrpc_message_adapter.validate_json(mended, by_name=False)
        except (ValueError, RecursionError):
            # Many servers print a banner or a log line among their messages.
            self._log(line + b"\n")
            return
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._outlet.send_nowait(SessionMessage(message))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._end_soon()

    def process_exited(self) -> None:
        self.exited.set()
        self._end_soon()

    def _end_soon(self) -> None:
        # The last output and the exit code arrive in any order.
        asyncio.get_running_loop().call_later(0.1, self._end)

    def _end(self, reason: str = "") -> None:
        if (code := self._process.get_returncode()) is not None:
            reason = f"it exited with code {code}" if code >= 0 else f"signal {-code} ended it"
        if self._wanted:
            self._lost(reason or "it closed its output")
        self._outlet.close()

    async def send(self, item: SessionMessage) -> None:
        if not self._input.is_closing():
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            self._input.write(line.encode() + b"\n")

    async def aclose(self) -> None:
        self._wanted = False
        self._input.close()

    async def __aenter__(self) -> "_Pipes":
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.aclose()


@contextlib.asynccontextmanager
async def run_process(
    config: ServerConfig,
    environment: Mapping[str, str],
    log: Callable[[bytes], None],
    lost: Callable[[str], None],
) -> AsyncIterator[tuple[Any, Any]]:
    """Yield the streams to read and to write. `lost` is told why the process is of no more use."""
    process, pipes = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Pipes(log, lost),
        *config.argv,
        cwd=config.cwd,
        env={**environment, **config.env},
        start_new_session=True,
    )
    group = process.get_pid()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(process.close)
        cleanup.enter_context(pipes.messages)
        try:
            watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, str(group)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            cleanup.enter_context(watchdog)
            cleanup.callback(watchdog.kill)
            yield pipes.messages, pipes
        finally:
            await _stop(group, pipes)


async def _stop(group: int, pipes: _Pipes) -> None:
    """End its input, then ask, then insist. The last step also takes what it left running."""

    async def wait() -> None:
        with anyio.move_on_after(_GRACE_SECONDS, shield=True):
            await pipes.exited.wait()

    def send(number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)

    try:
        await pipes.aclose()
        await wait()
        send(signal.SIGTERM)
        await wait()
    finally:
        send(signal.SIGKILL)
    await wait()
