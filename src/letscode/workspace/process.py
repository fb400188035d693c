"""One bash command in a session of its own, and all that it starts."""

import asyncio
import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path

from letscode.core.env import Sandbox
from letscode.workspace.output import Output

_MAX_ARGUMENT_BYTES = 100_000  # Linux refuses a single argument of 128 KiB.
_REPORT_SECONDS = 0.05
_STRAGGLER_SECONDS = 0.1
_CANCEL_GRACE_SECONDS = 0.04
_JOB_POLL_SECONDS = 0.5


class Process:
    """Starts at once. Output is collected for as long as anything holds the pipe."""

    def __init__(
        self,
        command: str,
        cwd: Path,
        variables: dict[str, str],
        sandbox: Sandbox | None,
        output: Output,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._output = output
        self._exited: asyncio.Future[int] = self._loop.create_future()
        self._drained: asyncio.Future[None] = self._loop.create_future()
        self._over = False
        self._pipe, sink = os.pipe()
        started: Future[int] = Future()

        # A thread for each command, because a Linux sandbox binds the thread that enters it.
        def start_and_reap() -> None:
            try:
                child = _spawn(command, cwd, variables, sandbox, sink)
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(child.pid)
            dismiss = None
            with contextlib.suppress(OSError):
                dismiss = if_we_die('kill -9 "-$0"; pkill -9 -s "$0"', str(child.pid))
            code = child.wait()
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._exited.set_result, code)
            while _group_exists(child.pid) and _groups_in_session(child.pid):  # A job.
                time.sleep(_JOB_POLL_SECONDS)
            if dismiss:
                dismiss(False)

        try:
            threading.Thread(target=start_and_reap, daemon=True).start()
            self.id = started.result()
        except BaseException:
            os.close(self._pipe)
            raise
        finally:
            os.close(sink)
        os.set_blocking(self._pipe, False)
        self._loop.add_reader(self._pipe, self._read)

    @property
    def alive(self) -> bool:
        # Once over, always over. A new process with the shell's id is a stranger.
        if self._exited.done() and not self._over:
            self._over = _exists(self.id) or not _groups_in_session(self.id)
        return not self._over

    @property
    def active(self) -> bool:
        return self.alive or not self._drained.done()

    async def wait(
        self, timeout: float | None, on_output: Callable[[str], Awaitable[None]] | None
    ) -> int | None:
        """The shell's exit code, or None after a timeout."""

        async def report() -> None:
            if on_output and (text := self._output.news()):
                await on_output(text)

        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        try:
            while not self._exited.done() and (left := deadline - time.monotonic()) > 0:
                await asyncio.wait([self._exited], timeout=min(left, _REPORT_SECONDS))
                await report()
            code = self._exited.result() if self._exited.done() else None
            if code is None:
                await self.end()
            elif not self._drained.done():
                await asyncio.wait([self._drained], timeout=_STRAGGLER_SECONDS)
                self._read()
            await report()
        except BaseException:
            try:
                await self.end(_CANCEL_GRACE_SECONDS)
            finally:  # Even after a second cancellation.
                await report()
            raise
        return 128 - code if code and code < 0 else code

    async def end(self, grace: float = 1.0) -> None:
        """Ask everything to stop, and after `grace` seconds kill it."""
        try:
            self._signal(signal.SIGTERM)
            await self._until_over(grace)
        finally:
            self._signal(signal.SIGKILL)
            self._read()
            self._close_pipe()
        await self._until_over(0.5)

    async def _until_over(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.alive and time.monotonic() < deadline:
            await asyncio.sleep(0.005)

    def _signal(self, number: int) -> None:
        for group in _groups_in_session(self.id) if self.alive else ():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _read(self) -> None:
        if self._drained.done():
            return
        try:
            data = os.read(self._pipe, 1 << 16)
        except BlockingIOError:
            return
        if data:
            self._output.feed(data)
        else:
            self._close_pipe()

    def _close_pipe(self) -> None:
        if not self._drained.done():
            self._drained.set_result(None)
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._output.finish()


def _spawn(
    command: str, cwd: Path, variables: dict[str, str], sandbox: Sandbox | None, sink: int
) -> subprocess.Popen[bytes]:
    if "\0" in command:
        raise OSError(errno.EINVAL, "A command cannot hold a NUL character")
    if not cwd.is_dir():
        raise OSError(errno.ENOENT, "The working folder no longer exists", str(cwd))
    bash = shutil.which("bash") or shutil.which("bash", path=os.defpath)
    if bash is None:
        raise OSError(errno.ENOENT, "bash is not installed, or not on PATH")
    with contextlib.ExitStack() as stack:
        inherited = []
        if len(script := command.encode(errors="replace")) > _MAX_ARGUMENT_BYTES:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(script)
            file.seek(0)
            inherited.append(file.fileno())
            script = b'eval "$(cat <&%d)"' % file.fileno()
        wrapper: list[str] = []
        if sandbox is not None:
            from letscode.workspace.sandbox import enter

            wrapper = enter(sandbox)
        return subprocess.Popen(
            [*wrapper, bash, "-c", script, "bash"],
            cwd=cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
            pass_fds=inherited,
            start_new_session=True,
        )


def if_we_die(script: str, argument: str) -> Callable[[bool], None]:
    """Have a shell run `script`, with `argument` as `$0`, should this process be killed.

    Call the result to send that shell away: with True, it runs the script first.
    """
    shell = subprocess.Popen(
        ["/bin/sh", "-c", f"read -r _ || {{ {script}; }}", argument],
        cwd="/",
        env={"PATH": os.defpath},
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def dismiss(run_script: bool) -> None:
        shell.communicate(b"" if run_script else b"\n")

    return dismiss


def _group_exists(group: int) -> bool:
    with contextlib.suppress(OSError):
        os.killpg(group, 0)
        return True
    return False


def _exists(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return os.getpgid(pid) >= 0
    return False


def _groups_in_session(leader: int) -> set[int]:
    """The groups with a living member. `timeout` and `set -m` start groups of their own."""
    groups = set()
    if sys.platform == "linux" and os.path.exists("/proc/self"):
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                if os.getsid(int(name)) == leader:
                    status = Path(f"/proc/{name}/stat").read_bytes()
                    state, _, group = status.rpartition(b")")[2].split()[:3]
                    if state != b"Z":
                        groups.add(int(group))
            except (OSError, ValueError):
                continue
    elif _group_exists(leader):
        groups.add(leader)
    return groups
