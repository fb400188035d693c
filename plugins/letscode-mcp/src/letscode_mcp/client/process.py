"""A server's process, as a transport for the SDK.

The SDK has one of its own, but it leaves a server's children behind, cannot end a server once
letscode is killed, has no limit on a line, and does not say how the process ended.
"""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage, jsonrpc_message_adapter

from letscode import ChildProcess
from letscode_mcp.client.probe import Probe
from letscode_mcp.config.entries import ServerConfig

MAX_MESSAGE_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 18
_LAST_WORDS_SECONDS = 0.1


class _Pipes:
    def __init__(self, child: ChildProcess, log: Callable[[bytes], None], probe: Probe) -> None:
        self._child, self._log, self._probe = child, log, probe
        self._wanted = True
        self._outlet, self.messages = anyio.create_memory_object_stream[SessionMessage](math.inf)

    async def serve(self, lost: Callable[[str], None]) -> None:
        """Pass on what the server writes, and tell `lost` why that came to an end."""
        with self._outlet:
            async with asyncio.TaskGroup() as group:
                reading = group.create_task(self._read_messages())
                exiting = group.create_task(self._child.wait())
                logging = group.create_task(self._read_log())
                await asyncio.wait([reading, exiting], return_when=asyncio.FIRST_COMPLETED)
                # The last output and the exit code arrive in any order.
                await asyncio.wait([reading, exiting, logging], timeout=_LAST_WORDS_SECONDS)
                for task in (reading, exiting, logging):
                    task.cancel()
            if not self._wanted:
                return
            if (code := self._child.exit_code) is None:
                lost(reading.result())
            else:
                lost(f"it exited with code {code}" if code >= 0 else f"signal {-code} ended it")

    async def _read_log(self) -> None:
        while data := await self._child.stderr.read(_CHUNK_BYTES):
            self._log(data)

    async def _read_messages(self) -> str:
        """Pass on each message that the server writes, and return why no more will come."""
        line = bytearray()
        while data := await self._child.stdout.read(_CHUNK_BYTES):
            *ends, rest = data.split(b"\n")
            for end in ends:
                self._parse(bytes(line + end))
                line.clear()
            line += rest
            if len(line) > MAX_MESSAGE_BYTES:
                return f"it sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB"
        return "it closed its output"

    def _parse(self, line: bytes) -> None:
        try:
            # Written again to replace lone surrogates, for which the SDK would drop the answer.
            parsed = json.loads(line.decode("utf-8-sig", "replace"))
            mended = json.dumps(parsed, ensure_ascii=False).encode(errors="replace")
            message = jsonrpc_message_adapter.validate_json(mended, by_name=False)
        except (ValueError, RecursionError):
            # Many servers print a banner or a log line among their messages.
            self._log(line + b"\n")
            return
        self._probe.received(message)

    def hand_over(self, message: JSONRPCMessage) -> None:
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._outlet.send_nowait(SessionMessage(message))

    async def send(self, item: SessionMessage) -> None:
        if not self._child.stdin.is_closing():
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            self._child.stdin.write(line.encode() + b"\n")
            self._probe.sent(item.message)

    async def aclose(self) -> None:
        self._wanted = False
        self._child.stdin.close()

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
    probe: Probe,
) -> AsyncIterator[tuple[Any, Any]]:
    """Yield the streams to read and to write. `lost` is told why the process is of no more use."""
    variables = {**environment, **config.env}
    child = await ChildProcess.start(config.argv, cwd=config.cwd, variables=variables)
    pipes = _Pipes(child, log, probe)
    probe.deliver = pipes.hand_over
    serving = asyncio.create_task(pipes.serve(lost))
    try:
        with pipes.messages:
            yield pipes.messages, pipes
    finally:
        with anyio.CancelScope(shield=True):
            await pipes.aclose()
            await child.end()
            await serving
