"""The two HTTP transports: streamable HTTP, and the older one over server-sent events."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from letscode_mcp.auth import oauth
from letscode_mcp.client.process import MAX_MESSAGE_BYTES
from letscode_mcp.config.entries import ServerConfig


class Http:
    """Keeps the last status, which the SDK leaves out of its errors."""

    def __init__(self, config: ServerConfig) -> None:
        self.status = 0
        self.session_refused = False
        self._config = config

    @property
    def problem(self) -> str:
        advice = "; check the token in `headers`" if self.status in (401, 403) else ""
        return f" (HTTP {self.status}{advice})" if self.status >= 400 else ""

    @contextlib.asynccontextmanager
    async def streamable(self) -> AsyncIterator[Any]:
        async with (
            self._client() as http,
            streamable_http_client(
                self._config.url,
                http_client=http,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def sse(self) -> Any:
        return sse_client(
            self._config.url,
            httpx_client_factory=self._client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
        )

    def _client(self, *_: object, **_defaults: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=self._config.headers,
            auth=oauth.credentials(self._config),
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code
            # For a session that it has forgotten, the reference server gives 400, not 404.
            in_session = "mcp-session-id" in response.request.headers
            self.session_refused = in_session and self.status == 400
