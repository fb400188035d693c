"""One server, shared by every letscode that wants the same model.

Each letscode holds the named pipe `users` open for writing, and a watchdog ends the server when
none does. The server holds `running.lock`. Whoever is looking for the server, or starting it,
holds `start.lock`.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import time
from pathlib import Path

import httpx2

from letscode import UI, ChildProcess, FileLock, LetscodeError, Model, one_line, write_atomically
from letscode_local.engines.protocol import HOST, Engine, loopback_client
from letscode_local.prompt_reader import PromptReader

LOAD_SECONDS = 900
_END_SECONDS = 6
_OUT_OF_MEMORY = re.compile(r"out of memory|(failed|unable) to alloc|bad_alloc")


class Server:
    """One model's server. Joining it sets the address, key and real window of `model`."""

    def __init__(self, engine: Engine, gguf: Path, model: Model, servers: Path) -> None:
        self.engine, self.model = engine, model
        file = f"{gguf.resolve()} {gguf.stat().st_mtime_ns}"
        identity = f"{socket.gethostname()} {engine.name} {file} {model.context_window}"
        self._folder = servers / hashlib.sha256(os.fsencode(identity)).hexdigest()[:12]
        self._users = self._folder / "users"
        self._running = self._folder / "running.lock"
        self._address = self._folder / "server.json"
        self._log = self._folder / "server.log"
        self.reader = PromptReader(self._folder / "reading-speed")
        self._lease: int | None = None
        self._process: ChildProcess | None = None

    @property
    def died(self) -> bool:
        return self._lease is not None and not self._alive()

    async def join(self, ui: UI) -> None:
        """Become one of its users, starting it if need be, and wait until it answers."""
        if self.died:
            ui.notify(f"{self.why_it_stopped()}\nStarting it again.", "warning")
            await self.leave()
        try:
            with await FileLock(self._folder / "start.lock").wait():
                if self._lease is None:
                    await self._wait_for_its_end()
                    with contextlib.suppress(FileExistsError):
                        os.mkfifo(self._users, 0o600)
                    self._lease = os.open(self._users, os.O_RDWR)
                if not self._alive():
                    ui.notify(f"Loading {self.model.id} with {self.engine.name}.")
                    await self._start()
                address = json.loads(self._address.read_bytes())
            if address["key"] != self.model.api_key:
                self.model.base_url = f"http://{HOST}:{address['port']}/v1"
                self.model.api_key = address["key"]
                await self._wait_until_ready()
        except BaseException as error:
            self.model.api_key = None
            await self.leave()
            if isinstance(error, OSError):
                raise LetscodeError(f"Cannot start {self.engine.name}: {error}") from None
            raise

    async def leave(self) -> None:
        """Stop using it. The last user waits until it has ended."""
        await self.reader.stop()
        if self._lease is None:
            return
        os.close(self._lease)
        self._lease = None
        await self._wait_for_its_end()
        self._process = None

    def instructions_in_use(self) -> str | None:
        """Return the processor's features that the log names, if it names any."""
        with contextlib.suppress(OSError), self._log.open(errors="replace") as log:
            return " ".join(line for line in log if re.search(r"SSE3 ?= ?1", line)) or None
        return None

    def why_it_stopped(self) -> str:
        """Say that it has stopped, with the end of its log and any remedy."""
        tail = ""
        with contextlib.suppress(OSError), self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 4000, 0))
            tail = log.read().decode(errors="replace")
        lines = [f"  {one_line(line, 200)}" for line in tail.split("\n") if line.strip()][-8:]
        code = self._process.exit_code if self._process else None
        if code == -signal.SIGKILL:
            lines.append("It was killed, which is how a program is ended when memory runs out.")
        elif code is not None:
            lines.append(f"It ended with {f'signal {-code}' if code < 0 else f'exit code {code}'}.")
        if code == -signal.SIGKILL or _OUT_OF_MEMORY.search(tail.lower()):
            lines.append("Free some memory, lower context_window, or choose a smaller model.")
        elif "unknown model architecture" in tail:
            lines.append("This model needs a newer llama.cpp. Put its llama-server on PATH.")
        return "\n".join([f"{self.engine.name} has stopped. The end of {self._log}:", *lines])

    def _alive(self) -> bool:
        if self._process and self._process.exit_code is None:
            return True
        probe = FileLock(self._running, shared=True)
        free = probe.acquire(timeout=0)
        probe.release()
        return not free

    def _has_users(self) -> bool:
        try:
            with open(os.open(self._users, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe:
                return pipe.read(1) is None  # With no writer it is at its end, and gives b"".
        except FileNotFoundError:
            return False

    async def _wait_for_its_end(self) -> None:
        """Wait for a server that has lost its last user, which takes a moment to end."""
        deadline = time.monotonic() + _END_SECONDS
        while self._alive() and not self._has_users() and time.monotonic() < deadline:
            await asyncio.sleep(0.03)

    async def _start(self) -> None:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        key = secrets.token_urlsafe(32)
        write_atomically(self._address, json.dumps({"port": port, "key": key}))
        launch = self.engine.launch(self._folder, port, key)
        with (
            await FileLock(self._running).wait() as running,
            self._log.open("wb") as log,
            self._users.open("rb") as lifeline,
        ):
            self._process = await ChildProcess.start(
                launch.command,
                variables=launch.environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log.fileno(),
                stderr=log.fileno(),
                pass_fds=[running.fileno()],
                lifeline=lifeline.fileno(),
            )

    async def _wait_until_ready(self) -> None:
        try:
            async with (
                asyncio.timeout(LOAD_SECONDS),
                loopback_client(self.model, LOAD_SECONDS) as client,
            ):
                while not await self._answers(client):
                    if not self._alive():
                        raise LetscodeError(self.why_it_stopped())
                    await asyncio.sleep(0.1)
        except TimeoutError:
            raise LetscodeError(
                f"{self.engine.name} did not answer in {LOAD_SECONDS} seconds. See {self._log}."
            ) from None

    async def _answers(self, client: httpx2.AsyncClient) -> bool:
        try:
            return await self.engine.describe(self.model, client)
        except httpx2.TransportError:
            return False
