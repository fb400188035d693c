"""A child process in a session of its own, which never outlives letscode."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from letscode.core.env import Sandbox
from letscode.workspace.process.sessions import groups_in_session
from letscode.workspace.process.watchdog import watch

if TYPE_CHECKING:
    from letscode.workspace.sandbox.origin import Origin

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.002, 0.25
_KILL_SECONDS = 0.5
_LAST_ID, _FEW_IDS = "/proc/sys/kernel/ns_last_pid", 16


class ChildProcess:
    """A long-lived program on this machine, such as a server, with all that it starts.

    Make one with `await ChildProcess.start(...)`, and always finish with `await child.end()`.
    Should letscode be killed first, a watchdog ends it.
    """

    pid: int
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._exited: asyncio.Future[int] = self._loop.create_future()
        self._over: asyncio.Future[None] = self._loop.create_future()
        self._signalled = threading.Event()
        self._pipes: list[asyncio.BaseTransport] = []

    @classmethod
    async def start(
        cls,
        argv: Sequence[str | bytes],
        *,
        cwd: Path | str | None = None,
        variables: Mapping[str, str] | None = None,
        sandbox: Sandbox | None = None,
        stdin: int = subprocess.PIPE,
        stdout: int = subprocess.PIPE,
        stderr: int = subprocess.PIPE,
        pass_fds: Sequence[int] = (),
        lifeline: int | None = None,
    ) -> Self:
        """Start `argv`, or raise `OSError`. `variables` is its whole environment.

        Each stream is a descriptor, `subprocess.DEVNULL` or `subprocess.PIPE`. A pipe becomes the
        attribute of the same name; keep reading it, or the program blocks.

        To confine the program as commands are, pass `sandbox=ctx.env.sandbox`, unless
        `ctx.env.sandbox_problem()` says that it cannot be enforced.

        A program that several letscodes share takes a `lifeline`: the blocking read end of a
        named pipe. It then lives until nobody holds that pipe open for writing.
        """
        origin = None
        if sandbox is not None:
            from letscode.workspace.sandbox.origin import Origin

            origin = Origin(shlex.join(map(os.fsdecode, argv)), sandbox)
        streams = (stdin, stdout, stderr)
        return await cls._start(argv, cwd, variables, origin, streams, pass_fds, lifeline)

    @classmethod
    async def _start(
        cls,
        argv: Sequence[str | bytes],
        cwd: Path | str | None,
        variables: Mapping[str, str] | None,
        origin: "Origin | None",
        streams: tuple[int, int, int],
        pass_fds: Sequence[int],
        lifeline: int | None = None,
    ) -> Self:
        child = cls()
        environment = dict(os.environ if variables is None else variables)

        def popen(wrapper: list[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*wrapper, *argv],
                cwd=cwd,
                env=environment,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                pass_fds=pass_fds,
                start_new_session=True,
            )

        if origin is None:
            process = popen([])
        else:
            # A shared program outlives this letscode, and so would outlive its supervisor.
            process = await child._confined(origin, popen, environment, lifeline is None)
        child.pid = process.pid
        watched = contextlib.ExitStack()
        with contextlib.suppress(OSError):
            watched.callback(watch(process.pid, lifeline))
        threading.Thread(target=child._keep, args=(process, watched), daemon=True).start()
        try:
            await child._connect(process)
        except BaseException:
            await child.end(grace=0)
            raise
        return child

    async def _confined(
        self,
        origin: "Origin",
        popen: Callable[[list[str]], subprocess.Popen[bytes]],
        environment: dict[str, str],
        may_watch: bool,
    ) -> subprocess.Popen[bytes]:
        from letscode.workspace.sandbox import confinement

        watched = may_watch and not confinement.unwatched_reason()
        ports = None if origin.open_network else confinement.proxy_ports(environment)
        with contextlib.ExitStack() as unless_started:
            if may_watch and not origin.open_network and (ports is not None or not watched):
                from letscode.workspace.sandbox.proxy import Proxy

                proxy = Proxy(origin, environment)
                environment |= await proxy.start()
                unless_started.callback(proxy.close)
            process = confinement.start_confined(origin, popen, ports or set(), watched=watched)
            at_the_end = unless_started.pop_all()
        at_the_end.callback(origin.withdraw_questions)
        self._over.add_done_callback(lambda _: at_the_end.close())
        return process

    @property
    def exit_code(self) -> int | None:
        """None while the program runs, and the negated signal if one ended it."""
        return self._exited.result() if self._exited.done() else None

    @property
    def alive(self) -> bool:
        """Whether the program, or anything that it started, still runs."""
        return not self._over.done()

    async def wait(self) -> int:
        """Wait for the program itself to exit, and return `exit_code`."""
        return await asyncio.shield(self._exited)

    async def _wait_for_all(self) -> None:
        """Wait until all that the program started has ended too."""
        await asyncio.shield(self._over)

    async def end(self, grace: float = 1.0) -> None:
        """Close its input, then send SIGTERM, then SIGKILL, waiting `grace` seconds in between."""
        try:
            if hasattr(self, "stdin"):
                self.stdin.close()
                await asyncio.wait([self._exited], timeout=grace)
            await self._signal(signal.SIGTERM, grace)
        finally:
            try:
                await self._signal(signal.SIGKILL, _KILL_SECONDS)
            finally:
                for pipe in self._pipes:
                    pipe.close()

    async def _signal(self, number: int, seconds: float) -> None:
        if not self.alive:
            return  # Its number may be a stranger's by now.
        for group in groups_in_session(self.pid):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)
        self._signalled.set()
        await asyncio.wait([self._over], timeout=seconds)

    async def _connect(self, process: subprocess.Popen[bytes]) -> None:
        if process.stdin:
            protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
            pipe, _ = await self._loop.connect_write_pipe(lambda: protocol, process.stdin)
            self.stdin = asyncio.StreamWriter(pipe, protocol, None, self._loop)
        if process.stdout:
            self.stdout = await self._reader(process.stdout)
        if process.stderr:
            self.stderr = await self._reader(process.stderr)

    async def _reader(self, file: IO[bytes]) -> asyncio.StreamReader:
        reader = asyncio.StreamReader()
        pipe, _ = await self._loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), file
        )
        self._pipes.append(pipe)
        return reader

    def _keep(self, process: subprocess.Popen[bytes], watched: contextlib.ExitStack) -> None:
        """Reap the child, and wait until its whole session has ended. It has a thread to itself."""
        with watched:
            code = process.wait()
            if groups_in_session(process.pid, among=_ids_since(process.pid)):
                self._tell(lambda: self._note_exit(code))
                self._wait_for_leftovers(process.pid)
        self._tell(lambda: self._note_exit(code, over=True))

    def _wait_for_leftovers(self, leader: int) -> None:
        pause = _FIRST_POLL_SECONDS
        while groups_in_session(leader):
            pause = min(pause * 2, _LAST_POLL_SECONDS)
            if self._signalled.wait(pause):
                self._signalled.clear()
                pause = _FIRST_POLL_SECONDS

    def _note_exit(self, code: int, *, over: bool = False) -> None:
        if not self._exited.done():
            self._exited.set_result(code)
        if over:
            self._over.set_result(None)

    def _tell(self, news: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(news)


def _ids_since(pid: int) -> range | None:
    """List the ids given out from `pid` on, if they are few, to spare a look at every process."""
    with contextlib.suppress(OSError, ValueError), open(_LAST_ID, "rb") as file:
        if 0 <= (later := int(file.read()) - pid) < _FEW_IDS:
            return range(pid, pid + later + 1)
    return None
