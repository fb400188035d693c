"""One connection to a server, through the SDK. Importing this takes about a second."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Protocol

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from pydantic import FileUrl, ValidationError

from letscode import __version__
from letscode_mcp.auth import oauth
from letscode_mcp.client.handshake import Opening
from letscode_mcp.client.probe import Probe
from letscode_mcp.client.process import run_process
from letscode_mcp.client.remote import Http
from letscode_mcp.config.entries import ServerConfig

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
    def roots(self) -> list[Path]: ...
    async def elicit(self, request: types.ElicitRequestParams) -> types.ElicitResult: ...
    def log(self, data: bytes) -> None: ...
    def warn(self, text: str) -> None: ...
    def lose(self, connection: "Connection", reason: str) -> None: ...
    def offer(
        self, connection: "Connection", tools: list[types.Tool], prompts: list[types.Prompt]
    ) -> None: ...


class Connection:
    def __init__(self, server: Owner, opening: Opening) -> None:
        self.opening = opening
        self._server = server
        self._stale = asyncio.Event()
        self._http = Http(server.config)
        self._probe = Probe(hasty=opening is Opening.EITHER)
        self._opened = False
        self._lost = ""
        self.client = Client(
            self._transport(),
            client_info=types.Implementation(name="letscode", version=__version__),
            message_handler=self._on_message,
            elicitation_callback=self._on_elicitation,
            list_roots_callback=self._on_roots,
            validate_tool_results=False,
            cache=None,
            mode="legacy" if opening in (Opening.LEGACY, Opening.SSE) else "auto",
        )

    async def serve(self) -> None:
        """Connect, and keep the server's lists current until the connection is lost."""
        server = self._server
        async with self.client, asyncio.TaskGroup() as tasks:
            self._opened = True
            tasks.create_task(self._listen())
            await self._list()
            while True:
                await self._stale.wait()
                self._stale.clear()
                try:
                    async with asyncio.timeout(server.config.timeout):
                        await self._list()
                except (MCPError, OAuthError, TimeoutError, ValueError) as error:
                    server.warn(f"could not list its tools again: {self.explain(error)}.")

    def next_opening(self, error: BaseException) -> Opening | None:
        """Choose another way to begin, if the way that was tried may be what caused `error`."""
        if self._opened or not isinstance(_cause(error), MCPError):
            return None
        match self._server.config.transport, self.opening:
            case "stdio", Opening.EITHER:
                return Opening.MODERN if self._probe.found_modern else Opening.LEGACY
            case "stdio", _:
                return Opening.EITHER
            case "http or sse", Opening.EITHER if self._http.status in (400, 404, 405):
                return Opening.SSE
        return None

    async def every(self, kind: str) -> list[Any]:
        """Fetch all pages of "tools", "prompts", "resources" or "resource_templates"."""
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
        error = _cause(error)
        if self._lost:
            return self._lost
        if isinstance(error, FileNotFoundError):
            return f"{error.filename!r} was not found; check `command`, `args` and `cwd`"
        if isinstance(error, httpx2.RequestError):
            cause = str(error) or type(error).__name__
            return f"{self._server.config.where} cannot be reached ({cause})"
        if isinstance(error, httpx2.HTTPStatusError):  # Its own text has the whole address.
            return f"{self._server.config.where} answered HTTP {error.response.status_code}"
        if isinstance(error, OAuthError):
            return oauth.explain(error, self._server.config)
        if isinstance(error, MCPError):
            return f"{error}{self._http.problem}"
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            return f"its answer is not valid at {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        return f"{type(error).__name__}: {error}"

    def demand_to_sign_in(self, error: BaseException) -> AuthorizationRequiredError | None:
        error, settings = _cause(error), self._server.config.oauth
        can_be_met = settings is not None and settings.needs_a_person
        return error if can_be_met and isinstance(error, AuthorizationRequiredError) else None

    def pages_to_visit(self, error: BaseException) -> list[types.ElicitRequestURLParams]:
        """Return the pages that a refusal asks the person to visit, as it could until 2026."""
        if isinstance(error, MCPError) and error.code == types.URL_ELICITATION_REQUIRED:
            with contextlib.suppress(ValidationError):
                return types.ElicitationRequiredErrorData.model_validate(error.data).elicitations
        return []

    def notice(self, error: Exception) -> None:
        """Take note of a failed request, which is how the loss of an HTTP server shows."""
        gone = isinstance(error, ConnectionClosedError | SessionNotFoundError)
        if gone or self._http.session_refused:
            self._lose(self.explain(error))

    def _lose(self, reason: str) -> None:
        if not self._lost:
            self._lost = reason
            if self._opened:  # Otherwise `serve` raises, and another opening may be tried.
                self._server.lose(self, reason)

    async def _list(self) -> None:
        tools = await self.every("tools")
        try:
            prompts = await self.every("prompts")
        except (MCPError, OAuthError, ValueError) as error:
            self._server.warn(f"could not list its prompts: {self.explain(error)}.")
            prompts = []
        self._server.offer(self, tools, prompts)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._stale.set()

    async def _on_elicitation(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        return await self._server.elicit(params)

    async def _on_roots(self, context: object) -> types.ListRootsResult:
        folders = self._server.roots()
        return types.ListRootsResult(
            roots=[types.Root(uri=FileUrl(folder.as_uri()), name=folder.name) for folder in folders]
        )

    async def _listen(self) -> None:
        """Subscribe to changes. Since the revision of 2026, a server announces them only then."""
        offered = self.client.server_capabilities
        if not any(kind and kind.list_changed for kind in (offered.tools, offered.prompts)):
            return
        with contextlib.suppress(ListenNotSupportedError, SubscriptionLost, MCPError, OAuthError):
            async with self.client.listen(
                tools_list_changed=True, prompts_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._stale.set()

    def _transport(self) -> Any:
        server = self._server
        if server.config.transport == "stdio":
            environment = server.environment()
            return run_process(server.config, environment, server.log, self._lose, self._probe)
        return self._http.sse() if self.opening is Opening.SSE else self._http.streamable()


def _cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        return error.__cause__
    return error
