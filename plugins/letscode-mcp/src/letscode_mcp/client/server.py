"""The life of one server: started in the background, asked with a time limit, and ended."""

import asyncio
import contextlib
import importlib
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from letscode import Context, LetscodeError, ToolError, one_line, printable
from letscode_mcp.client.deadlines import Deadlines
from letscode_mcp.client.handshake import Opening, first_opening, remember_opening
from letscode_mcp.config.entries import ServerConfig

if TYPE_CHECKING:
    from mcp import types
    from mcp.client.oauth import AuthorizationRequiredError

    from letscode_mcp.auth.sign_in import Ask
    from letscode_mcp.client.connection import Connection

T = TypeVar("T")
_LOG_BYTES = 4_000


class _NotSignedIn(ToolError):
    """The request was refused for want of a token. It did nothing, so it can be repeated."""


class Server:
    """One server. Its tools stay listed after it is lost, which keeps the prompt cache valid."""

    def __init__(
        self,
        config: ServerConfig,
        ctx: Context,
        changed: Callable[[], None],
        warn: Callable[[str], None],
    ) -> None:
        self.config, self.name = config, config.name
        self.state: Literal["starting", "ready", "failed", "stopped"] = "stopped"
        self.problem = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.has_resources = False
        self.instructions = ""
        self._ctx, self._changed, self._warn = ctx, changed, warn
        self._deadlines = Deadlines(config.timeout)
        self._asking = asyncio.Lock()
        self._demand: AuthorizationRequiredError | None = None
        self._startup_timer: asyncio.TimerHandle | None = None
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None
        self._launched, self._settled = asyncio.Event(), asyncio.Event()
        self._launch_time = 0.0
        self._log = b""

    @property
    def output(self) -> str:
        """Return the last that it printed outside the protocol."""
        return printable(self._log.decode(errors="replace")).strip()

    @property
    def last_words(self) -> str:
        """Return a sentence to put after a failure, or nothing."""
        last = one_line(self.output.rpartition("\n")[2], 200)
        return f" Its last output: {last}" if last else ""

    def start(self) -> None:
        """Start it, or start it again."""
        self._halt("starting")
        self.problem, self._log, self._demand = "", b"", None
        self._launched.clear()
        self._settled.clear()
        self._task = asyncio.create_task(self._run(self._task))

    def stop(self) -> "asyncio.Task[None] | None":
        """Begin to stop the server, and return the task that ends when its process has."""
        self._halt("stopped")
        self._launched.set()
        self._settled.set()
        return self._task

    async def settle(self, patience: float | None) -> None:
        """Wait until it is ready or has failed, but not past `patience` seconds after launch."""
        await self._launched.wait()
        left = None if patience is None else self._launch_time + patience - time.monotonic()
        if self.state == "starting":
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), left)

    async def ask(self, request: "Callable[[Connection], Awaitable[T]]") -> T:
        """Make a request, first starting the server again if it was lost. Raises `ToolError`."""
        try:
            return await self._ask_once(request)
        except _NotSignedIn:
            if not await self._offer_sign_in():
                raise
        return await self._ask_once(request)

    async def sign_in(self, ask: "Ask") -> None:
        """Sign in to the server. Raises `LetscodeError`."""
        await self._launched.wait()
        from letscode_mcp.auth.sign_in import sign_in

        challenge = self._demand.challenge if self._demand else None
        await sign_in(self.config, self._ctx.ui, ask, challenge)
        self._demand = None

    async def elicit(self, request: "types.ElicitRequestParams") -> "types.ElicitResult":
        from letscode_mcp.client.elicitation import CANCELLED, elicit

        if not self._ctx.ui.interactive:
            self.warn(f"has a question, and nobody is here to answer it: {request.message}")
            return CANCELLED
        with self._deadlines.paused():
            async with self._asking:
                try:
                    return await elicit(self.name, request, self._ctx.ui)
                except (ValueError, TypeError, LookupError, AttributeError) as error:
                    self.warn(f"has a question that cannot be shown: {error}.")
                    return CANCELLED

    def warn(self, text: str) -> None:
        self._warn(one_line(f"MCP server {self.name} {text}", 600))

    def roots(self) -> list[Path]:
        settings = self._ctx.settings
        return list(dict.fromkeys([settings.project_root, *settings.added_folders]))

    def environment(self) -> dict[str, str]:
        hidden = self._ctx.env.hidden_variables
        kept = {name: value for name, value in os.environ.items() if name not in hidden}
        return kept | {"CLAUDE_PROJECT_DIR": str(self._ctx.settings.project_root)}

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
        self.state, self._demand = "ready", None
        remember_opening(self.config, connection.opening)
        self._stop_startup_timer()
        self._settled.set()
        self._changed()

    def lose(self, connection: "Connection", reason: str) -> None:
        if connection is self._connection:
            self._fail(reason)

    async def _ask_once(self, request: "Callable[[Connection], Awaitable[T]]") -> T:
        if self.state == "failed":
            self.start()
        await self._settled.wait()
        if (connection := self._connection) is None:
            failure = _NotSignedIn if self._demand else ToolError
            raise failure(f"The MCP server {self.name} is not running: {self.problem}.")
        try:
            async with self._deadlines.limit():
                return await request(connection)
        except TimeoutError:
            late = f"did not answer within {self.config.timeout:g} s"
            self.warn(f"{late}. Raise its `timeout`, or try /mcp restart {self.name}.")
            raise ToolError(f"The MCP server {self.name} {late}; it may still act.") from None
        except Exception as error:
            reason = one_line(connection.explain(error), 2_000)
            if demand := connection.demand_to_sign_in(error):
                self._demand = demand
                raise _NotSignedIn(f"The MCP server {self.name} refused: {reason}") from None
            connection.notice(error)
            for page in connection.pages_to_visit(error):
                if (await self.elicit(page)).action == "accept":
                    reason += " The user is visiting its page now; call again once they are done."
            raise ToolError(f"The MCP server {self.name} failed: {reason}") from None

    async def _offer_sign_in(self) -> bool:
        ui = self._ctx.ui
        async with self._asking:
            if self._demand is None:  # A parallel call has signed in meanwhile.
                return True
            if not await ui.confirm(f"MCP server {self.name} needs you to sign in. Do that now?"):
                return False
            try:
                await self.sign_in(ui.ask)
            except LetscodeError as error:
                raise ToolError(str(error)) from None
        return True

    def _fail(self, reason: str) -> None:
        was_ready = self.state == "ready"
        self._halt("failed")
        self.problem = one_line(reason, 300)
        self._launched.set()
        self._settled.set()
        said = self.last_words
        if was_ready:
            self.warn(f"was lost: {self.problem}. The next call starts it again.{said}")
        elif self._demand:
            self.warn(
                f"needs you to sign in: /mcp login {self.name}, or letscode mcp login {self.name}"
            )
        else:
            self.warn(f"did not start: {self.problem}. See /mcp {self.name}.{said}")

    def _halt(self, state: Literal["starting", "failed", "stopped"]) -> None:
        # Only once: a second cancellation would cut the ending of the process short.
        if self._task and self.state in ("starting", "ready"):
            self._task.cancel()
        self.state, self._connection = state, None
        self._stop_startup_timer()

    def _time_out(self) -> None:
        # It may have choked on the opening, so the next start tries another.
        if self._connection:
            probed = self._connection.opening is Opening.EITHER
            remember_opening(self.config, Opening.LEGACY if probed else Opening.EITHER)
        limit = self.config.startup_timeout
        self._fail(f"no answer within {limit:g} s; if it is only slow, raise `startup_timeout`")

    def _stop_startup_timer(self) -> None:
        if self._startup_timer:
            self._startup_timer.cancel()

    async def _run(self, earlier: "asyncio.Task[None] | None") -> None:
        if earlier:
            await asyncio.wait([earlier])
        try:
            # On a thread, so that the prompt takes keys meanwhile.
            sdk = await asyncio.to_thread(importlib.import_module, "letscode_mcp.client.connection")
        except Exception as error:
            self._fail(f"the mcp package cannot be loaded ({error}); install this plugin again")
            return
        self._launch_time = time.monotonic()
        self._launched.set()
        loop = asyncio.get_running_loop()
        self._startup_timer = loop.call_later(self.config.startup_timeout, self._time_out)
        opening, tried = first_opening(self.config), set()
        while True:
            tried.add(opening)
            connection = self._connection = sdk.Connection(self, opening)
            try:
                await connection.serve()
            except Exception as error:
                if connection is not self._connection:
                    return
                opening = connection.next_opening(error)
                if opening is None or opening in tried:
                    self._demand = connection.demand_to_sign_in(error)
                    self._fail(connection.explain(error))
                    return
                self._log = b""
