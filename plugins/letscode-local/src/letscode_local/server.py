"""One llama-server, shared by every letscode that wants the same model.

Its folder holds three locks. Each letscode shares `users.lock`, and the keeper ends the server
when it gets that lock to itself. The keeper holds `running.lock`. Whoever is looking for the
server, or starting it, holds `start.lock`.
"""

import asyncio
import contextlib
import hashlib
import http.client
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from letscode import UI, FileLock, LetscodeError, Model, one_line, write_atomically

HOST = "127.0.0.1"
LOAD_SECONDS = 900
_END_SECONDS = 6
_OUT_OF_MEMORY = re.compile(r"out of memory|memory runs out|(failed|unable) to alloc|bad_alloc")


class Server:
    """`model` gets the address, key and real window each time the server is joined."""

    def __init__(self, program: Path, gguf: Path, model: Model, servers: Path, memory: int) -> None:
        self.model = model
        window = str(model.context_window)
        self._command = [str(program), "--model", str(gguf), "--ctx-size", window, "--jinja"]
        # As variables these yield to the user's own, and an older llama-server ignores them.
        self._defaults = {"LLAMA_ARG_N_PARALLEL": "1", "LLAMA_ARG_CACHE_RAM": str(memory >> 24)}
        identity = f"{socket.gethostname()} {gguf.resolve()} {gguf.stat().st_mtime_ns} {window}"
        self._folder = servers / hashlib.sha256(os.fsencode(identity)).hexdigest()[:12]
        self._users = self._folder / "users.lock"
        self._running = self._folder / "running.lock"
        self._address = self._folder / "server.json"
        self._log = self._folder / "server.log"
        self._lease: FileLock | None = None
        self._reaper: threading.Thread | None = None

    @property
    def died(self) -> bool:
        return self._lease is not None and not self._alive()

    async def join(self, ui: UI) -> None:
        """Become one of its users, starting it if need be, and wait until it answers."""
        if self.died:
            ui.notify(f"{self.obituary()}\nStarting it again.", "warning")
            await self.leave()
        try:
            self._lease = self._lease or await FileLock(self._users, shared=True).wait()
            with await FileLock(self._folder / "start.lock").wait():
                if not self._alive():
                    ui.notify(f"Loading {self.model.id} with llama.cpp.")
                    await self._start()
                address = json.loads(self._address.read_bytes())
            if address["key"] != self.model.api_key:
                self.model.context_window = await self._ready(address["port"], address["key"])
                self.model.base_url = f"http://{HOST}:{address['port']}/v1"
                self.model.api_key = address["key"]
        except BaseException as error:
            await self.leave()
            if isinstance(error, OSError):
                raise LetscodeError(f"Cannot start llama-server: {error}") from None
            raise

    async def leave(self) -> None:
        """Stop using it. The last user waits until it has ended."""
        if self._lease is None:
            return
        self._lease.release()
        self._lease = None
        deadline = time.monotonic() + _END_SECONDS
        while self._alive():
            if self._has_users() or time.monotonic() > deadline:
                return
            await asyncio.sleep(0.03)
        if self._reaper:
            self._reaper.join(1)

    def obituary(self) -> str:
        tail = ""
        with contextlib.suppress(OSError), self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 4000, 0))
            tail = log.read().decode(errors="replace")
        lines = [f"  {one_line(line, 200)}" for line in tail.split("\n") if line.strip()][-8:]
        if _OUT_OF_MEMORY.search(tail.lower()):
            lines.append("Free some memory, lower context_window, or choose a smaller model.")
        elif "unknown model architecture" in tail:
            lines.append(f"This model needs a newer llama.cpp than {self._command[0]}.")
        return "\n".join([f"llama-server has stopped. The end of {self._log}:", *lines])

    def _alive(self) -> bool:
        return self._running.exists() and not _could_lock(self._running, shared=True)

    def _has_users(self) -> bool:
        return not _could_lock(self._users) and _could_lock(self._users, shared=True)

    async def _start(self) -> None:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        key = secrets.token_urlsafe(32)
        write_atomically(self._address, json.dumps({"port": port, "key": key}))
        with await FileLock(self._running).wait() as running, self._log.open("wb") as log:
            script = Path(__file__).with_name("keeper.py")
            keep = [sys.executable, "-IS", str(script), str(self._users), str(running.fileno())]
            keeper = subprocess.Popen(
                [*keep, *self._command, "--host", HOST, "--port", str(port)],
                # Other users can read a command line, but not an environment.
                env={**self._defaults, **os.environ, "LLAMA_API_KEY": key},
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[running.fileno()],
                start_new_session=True,
            )
        self._reaper = threading.Thread(target=keeper.wait, daemon=True)
        self._reaper.start()

    async def _ready(self, port: int, key: str) -> int:
        deadline = time.monotonic() + LOAD_SECONDS
        while (window := await asyncio.to_thread(_window, port, key)) is None:
            if not self._alive():
                raise LetscodeError(self.obituary())
            if time.monotonic() > deadline:
                raise LetscodeError(
                    f"llama-server did not answer in {LOAD_SECONDS} seconds. See {self._log}."
                )
            await asyncio.sleep(0.1)
        return window


def _could_lock(path: Path, *, shared: bool = False) -> bool:
    lock = FileLock(path, shared=shared)
    free = lock.acquire(timeout=0)
    lock.release()
    return free


def _window(port: int, key: str) -> int | None:
    """The context size that the server really has, or None while it is loading."""
    try:
        with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/props", headers={"Authorization": f"Bearer {key}"})
            return int(json.load(connection.getresponse())["default_generation_settings"]["n_ctx"])
    except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError):
        return None
