"""The life of one server: started in the background, asked with a time limit, and ended."""

import asyncio
import importlib
import os
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal, TypeVar

from letscode import Context, ToolError, one_line, printable
from letscode_mcp.config import ServerConfig

if TYPE_CHECKING:
    from mcp import types

    from letscode_mcp.connection import Connection

T = TypeVar("T")
_LOG_BYTES = 4_000


class Server:
    """What it offered stays after it is lost, so that the model's cached prefix stays too."""

    def __init__(self, config: ServerConfig, ctx: Context, changed: Callable[[], None]) -> None:
        self.config, self.name = config, config.name
        self.state: Literal["starting", "ready", "failed", "stopped"] = "stopped"
        self.problem = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.has_resources = False
        self.instructions = ""
        self._ctx, self._changed = ctx, changed
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None
        self._launched, self._settled = asyncio.Event(), asyncio.Event()
        self._launch_time = 0.0
        self._log = b""

    @property
    def output(self) -> str:
        """The last that it printed outside the protocol."""
        return printable(self._log.decode(errors="replace")).strip()

    def start(self) -> None:
        """Start it, or start it again."""
        self._halt("starting")
        self.problem, self._log = "", b""
        self._launched.clear()
        self._settled.clear()
        self._task = asyncio.create_task(self._run(self._task))

    def stop(self) -> "asyncio.Task[None] | None":
        """Returns the task that ends when the process has."""
        self._halt("stopped")
        self._launched.set()
        self._settled.set()
        return self._task

    async def settle(self, patience: float) -> None:
        """Wait until it is ready or has failed, but not past `patience` seconds after launch."""
        await self._launched.wait()
        left = self._launch_time + patience - time.monotonic()
        if self.state == "starting" and left > 0:
            try:
                await asyncio.wait_for(self._settled.wait(), left)
            except TimeoutError:
                return

    async def ask(self, request: "Callable[[Connection], Awaitable[T]]") -> T:
        """Make a request, first starting the server again if it was lost. Raises `ToolError`."""
        if self.state == "failed":
            self.start()
        await self._settled.wait()
        if (connection := self._connection) is None:
            raise ToolError(f"The MCP server {self.name} is not running: {self.problem}.")
        try:
            async with asyncio.timeout(self.config.timeout):
                return await request(connection)
        except TimeoutError:
            late = f"did not answer within {self.config.timeout:g} s"
            self.warn(f"{late}. Raise its `timeout`, or try /mcp restart {self.name}.")
            raise ToolError(f"The MCP server {self.name} {late}; it may still act.") from None
        except Exception as error:
            connection.notice(error)
            reason = one_line(connection.explain(error), 2_000)
            raise ToolError(f"The MCP server {self.name} failed: {reason}") from None

    def warn(self, text: str) -> None:
        self._ctx.ui.notify(one_line(f"MCP server {self.name} {text}", 600), "warning")

    def environment(self) -> dict[str, str]:
        hidden = self._ctx.env.hidden_variables
        return {name: value for name, value in os.environ.items() if name not in hidden}

    def log(self, data: bytes) -> None:
        self._log = (self._log + data)[-_LOG_BYTES:]

    def offer(
        self, connection: "Connection", tools: "list[types.Tool]", prompts: "list[types.Prompt]"
    ) -> None:
        if connection is not self._connection:
            return
        self.tools = [tool for _, tool in sorted({t.name: t for t in tools}.items())]
        self.prompts = [prompt for _, prompt in sorted({p.name: p for p in prompts}.items())]
        self.has_resources = connection.client.server_capabilities.resources is not None
        self.instructions = (connection.client.instructions or "").strip()
        self.state = "ready"
        self._settled.set()
        self._changed()

    def lose(self, connection: "Connection", reason: str) -> None:
        if connection is self._connection:
            self._fail(reason)

    def _fail(self, reason: str) -> None:
        was_ready = self.state == "ready"
        self._halt("failed")
        self.problem = one_line(reason, 300)
        self._launched.set()
        self._settled.set()
        last = one_line(self.output.rpartition("\n")[2], 200)
        said = f" Its last output: {last}" if last else ""
        if was_ready:
            self.warn(f"was lost: {self.problem}. The next call starts it again.{said}")
        else:
            self.warn(f"did not start: {self.problem}. See /mcp {self.name}.{said}")

    def _halt(self, state: Literal["starting", "failed", "stopped"]) -> None:
        # Only once: a second cancellation would cut the ending of the process short.
        if self._task and self.state in ("starting", "ready"):
            self._task.cancel()
        self.state, self._connection = state, None

    async def _run(self, earlier: "asyncio.Task[None] | None") -> None:
        if earlier:
            await asyncio.wait([earlier])
        try:
            # On a thread, so that the prompt takes keys meanwhile.
            sdk = await asyncio.to_thread(importlib.import_module, "letscode_mcp.connection")
        except Exception as error:
            self._fail(f"the mcp package cannot be loaded ({error}); install this plugin again")
            return
        self._launch_time = time.monotonic()
        self._launched.set()
        # The older handshake first: a server that predates the newer one may hang or exit on it.
        for mode in ("legacy", "auto"):
            connection = self._connection = sdk.Connection(self, mode)
            try:
                await connection.serve()
            except Exception as error:
                starting = connection is self._connection and self.state == "starting"
                if starting and mode == "legacy" and connection.was_refused(error):
                    continue
                self.lose(connection, connection.explain(error))
            return
