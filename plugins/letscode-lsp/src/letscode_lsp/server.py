"""A server's life: started on first need, started again when it dies, and given up in the end."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from letscode import ChildProcess, Context, Limits, Sandbox, ToolError, describe_error
from letscode_lsp.client import Client
from letscode_lsp.connection import LspConnection
from letscode_lsp.installed import Found, search_path
from letscode_lsp.sources import Snapshot, Sources
from letscode_lsp.tsserver import TsServerConnection

_MAX_FAILURES = 3
_HUNG_SECONDS = 180


class Server:
    def __init__(self, found: Found, ctx: Context) -> None:
        self.found, self.name, self._ctx = found, found.spec.name, ctx
        self.failures: list[str] = []
        self._sources = Sources(found.root, found.spec)
        self._turn = asyncio.Lock()
        self._starting: asyncio.Task[Client] | None = None
        self._started_with: object = None
        self._sandbox: Sandbox | None = None
        self._resources = contextlib.AsyncExitStack()

    @property
    def given_up(self) -> bool:
        return len(self.failures) >= _MAX_FAILURES

    @property
    def starting(self) -> bool:
        return self._starting is not None and not self._starting.done()

    @property
    def running(self) -> bool:
        client = self._started_client()
        return client is not None and client.connection.open

    async def snapshot(self) -> Snapshot:
        return await asyncio.to_thread(self._sources.snapshot, self._limits())

    def _commands_sandbox(self) -> Sandbox | None:
        return self._ctx.agent.env.sandbox or self._ctx.env.denials()

    def _limits(self) -> Limits:
        sandbox = self._commands_sandbox()
        return sandbox.limits if sandbox and sandbox.limits else Limits()

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[Client]:
        """Lend the server to one job at a time, knowing the files as they are now.

        A job may be cancelled at any point; a start that it began goes on.
        """
        async with self._turn:
            client = None
            try:
                async with asyncio.timeout(_HUNG_SECONDS):
                    client = await self._caught_up()
                    yield client
                self.failures.clear()
            except TimeoutError:
                raise await self._fail(f"{self.name} gave no answer in {_HUNG_SECONDS} s") from None
            except (ToolError, OSError) as error:
                if client and client.connection.open:
                    raise
                raise await self._fail(describe_error(error)) from None

    async def end(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)
        await self._resources.aclose()

    def _started_client(self) -> Client | None:
        task = self._starting
        succeeded = task and task.done() and not task.cancelled() and not task.exception()
        return task.result() if task and succeeded else None

    async def _caught_up(self) -> Client:
        now = await self.snapshot()
        sandbox, setup = (
            self._commands_sandbox(),
            (self.found, now.setup, self._limits().unreadable),
        )
        if self.found.confined:
            sandbox = Sandbox((), network=False, limits=sandbox.limits if sandbox else None)
        too_free = sandbox is not None and not sandbox.covers(self._sandbox)
        died = self._started_client() is not None and not self.running
        if died or too_free or self._started_with != setup:
            await self.end()
        if self._starting is None:
            self._started_with, self._sandbox = setup, sandbox
            self._starting = asyncio.create_task(self._start(now))
        await asyncio.wait([self._starting])
        client = self._starting.result()
        client.catch_up(now)
        return client

    async def _fail(self, reason: str) -> ToolError:
        self.failures.append(reason := reason.rstrip(".") + ".")
        await self.end()
        if self.given_up:
            self._ctx.warn_once(f"{reason} It stays off until /lsp restart.")
        return ToolError(reason)

    async def _start(self, snapshot: Snapshot) -> Client:
        kind = TsServerConnection if self.found.program.name == "tsserver" else LspConnection
        connection = kind(self.name, await self._spawn())
        self._resources.push_async_callback(connection.close)
        client = Client(self.found, connection, snapshot, self._settings())
        await client.initialize()
        return client

    async def _spawn(self) -> ChildProcess:
        env, spec = self._ctx.agent.env, self.found.spec
        variables = {k: v for k, v in os.environ.items() if k not in env.hidden_variables}
        variables["PATH"] = search_path(self._ctx.settings)
        sandbox = None if env.sandbox_problem() and not self.found.confined else self._sandbox
        if sandbox and not sandbox.writable:
            scratch = Path(tempfile.mkdtemp(prefix="letscode-lsp-")).resolve()
            self._resources.callback(shutil.rmtree, scratch, ignore_errors=True)
            sandbox = Sandbox((scratch,), sandbox.network, sandbox.limits)
            variables |= dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME", "GOCACHE"), str(scratch))
        return await ChildProcess.start(
            [str(self.found.program), *spec.command[1:]],
            cwd=self.found.root,
            variables=variables | spec.env,
            sandbox=sandbox,
        )

    def _settings(self) -> dict[str, Any]:
        """Return the server's settings, with the path of a trusted project's Python.

        Pyright finds installed packages only by running the project's own Python.
        """
        python = self.found.root / ".venv/bin/python"
        spec = self.found.spec
        if not (".py" in spec.extensions and self._ctx.settings.trusted and python.exists()):
            return spec.settings
        own = {"pythonPath": str(python)} | spec.settings.get("python", {})
        return spec.settings | {"python": own}
