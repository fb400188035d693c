"""One connection to a server, through the SDK. Importing this takes about a second."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from pydantic import ValidationError

from letscode import __version__
from letscode_mcp.config import ServerConfig
from letscode_mcp.process import MAX_MESSAGE_BYTES, run_process

MAX_PAGES = 10_000
MAX_ITEMS = 100_000
_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)

# With no handler, the SDK's tracebacks would be printed across the prompt.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Owner(Protocol):
    """What a connection needs from the server that it belongs to, and reports to it."""

    config: ServerConfig

    def environment(self) -> dict[str, str]: ...
    def log(self, data: bytes) -> None: ...
    def warn(self, text: str) -> None: ...
    def lose(self, connection: "Connection", reason: str) -> None: ...
    def offer(
        self, connection: "Connection", tools: list[types.Tool], prompts: list[types.Prompt]
    ) -> None: ...


class Connection:
    def __init__(self, server: Owner, mode: str) -> None:
        self._server = server
        self._stale = asyncio.Event()
        self._http_problem = ""
        self._session_refused = False
        self._lost = ""
        self.client = Client(
            self._http() if server.config.url else self._process(),
            client_info=types.Implementation(name="letscode", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
            mode=mode,
        )

    async def serve(self) -> None:
        """Connect, and keep the server's lists current until the connection is lost."""
        server, limit = self._server, self._server.config.startup_timeout
        reason = f"no answer within {limit:g} s; if it is only slow, raise `startup_timeout`"
        timer = asyncio.get_running_loop().call_later(limit, self._lose, reason)
        try:
            async with self.client, asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen())
                await self._list()
                timer.cancel()
                while True:
                    await self._stale.wait()
                    self._stale.clear()
                    try:
                        async with asyncio.timeout(server.config.timeout):
                            await self._list()
                    except (MCPError, TimeoutError, ValueError) as error:
                        server.warn(f"could not list its tools again: {self.explain(error)}.")
        finally:
            timer.cancel()

    async def every(self, kind: str) -> list[Any]:
        """All pages of "tools", "prompts", "resources" or "resource_templates"."""
        if getattr(self.client.server_capabilities, kind.replace("_template", "")) is None:
            return []
        fetch: Callable[..., Awaitable[Any]] = getattr(self.client, f"list_{kind}")
        items: list[Any] = []
        cursors: set[str] = set()
        cursor = None
        while len(cursors) < MAX_PAGES and len(items) < MAX_ITEMS:
            try:
                page = await fetch(cursor=cursor)
            except MCPError as error:
                if error.code == types.METHOD_NOT_FOUND and cursor is None:
                    return []
                raise
            items += getattr(page, kind)
            if not (cursor := page.next_cursor):
                return items
            if cursor in cursors:
                break
            cursors.add(cursor)
        self._server.warn(f"has a list of {kind} that does not end; only its start is used.")
        return items

    def explain(self, error: BaseException) -> str:
        error = _first(error)
        if isinstance(error, ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        if self._lost:
            return self._lost
        if isinstance(error, FileNotFoundError):
            return f"{error.filename!r} was not found; check `command`, `args` and `cwd`"
        if isinstance(error, httpx2.RequestError):
            cause = str(error) or type(error).__name__
            return f"{self._server.config.where} cannot be reached ({cause})"
        if isinstance(error, MCPError):
            return f"{error}{self._http_problem}"
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            return f"its answer is not valid at {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        return f"{type(error).__name__}: {error}"

    def was_refused(self, error: BaseException) -> bool:
        """Whether the server is there, and answered with an error."""
        error = _first(error)
        return isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)

    def notice(self, error: Exception) -> None:
        """Take note of a failed request, which is how the loss of an HTTP server shows."""
        if self._session_refused or isinstance(error, ConnectionClosedError | SessionNotFoundError):
            self._lose(self.explain(error))

    def _lose(self, reason: str) -> None:
        if not self._lost:
            self._lost = reason
            self._server.lose(self, reason)

    async def _list(self) -> None:
        tools = await self.every("tools")
        try:
            prompts = await self.every("prompts")
        except (MCPError, ValueError) as error:
            self._server.warn(f"could not list its prompts: {self.explain(error)}.")
            prompts = []
        self._server.offer(self, tools, prompts)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._stale.set()

    async def _listen(self) -> None:
        """Since the protocol of 2026, a server tells of changes only those who ask."""
        can = self.client.server_capabilities
        if not any(kind and kind.list_changed for kind in (can.tools, can.prompts)):
            return
        with contextlib.suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with self.client.listen(
                tools_list_changed=True, prompts_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._stale.set()

    def _process(self) -> Any:
        server = self._server
        return run_process(server.config, server.environment(), server.log, self._lose)

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                status = response.status_code
                advice = "; check the token in `headers`" if status in (401, 403) else ""
                self._http_problem = f" (HTTP {status}{advice})" if status >= 400 else ""
                # For a session that it has forgotten, the reference server gives 400, not 404.
                in_session = "mcp-session-id" in response.request.headers
                self._session_refused = in_session and status == 400

        config = self._server.config
        async with (
            httpx2.AsyncClient(
                headers=config.headers,
                timeout=httpx2.Timeout(30, read=None),
                event_hooks={"response": [note_status]},
            ) as http,
            streamable_http_client(
                config.url,
                http_client=http,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
