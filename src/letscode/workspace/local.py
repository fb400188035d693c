"""The `ExecutionEnv` of this machine."""

import asyncio
import errno
import os
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from letscode.core.env import CommandResult, FileInfo, Job, Sandbox
from letscode.workspace.saving import save

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

    from letscode.workspace.process import Process

_INLINE_READ_BYTES = 256 << 10  # Up to here a read is quicker than the hand-over to a thread.
_LOGS_KEPT = 20
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "GH_PAGER": "cat",
    "AWS_PAGER": "",
    "SYSTEMD_PAGER": "",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    "TERM": "dumb",
}


class LocalEnv:
    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd
        self.sandbox: Sandbox | None = None
        self.hidden_variables = {"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}
        self._processes: list[Process] = []
        self._jobs: dict[Job, Process] = {}
        self._logs: list[Path] = []
        self._scratch: TemporaryDirectory[str] | None = None

    def resolve(self, path: str) -> Path:
        if "\0" in path:
            raise OSError(errno.EINVAL, "A path cannot hold a NUL character")
        return Path(os.path.realpath(self.cwd / os.path.expanduser(path)))

    async def stat(self, path: Path) -> FileInfo | None:
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISREG(status.st_mode):
            return FileInfo("file", status.st_size, status.st_mtime_ns)
        return FileInfo("folder" if stat.S_ISDIR(status.st_mode) else "other", 0, 0)

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", str(path))

        def read() -> bytes:
            with path.open("rb") as file:
                file.seek(offset)
                return file.read(size)

        small = min(status.st_size, size or status.st_size) <= _INLINE_READ_BYTES
        return read() if small else await asyncio.to_thread(read)

    async def write_bytes(self, path: Path, data: bytes) -> None:
        # Not on a thread: a cancellation must not report failure for a write that then lands.
        save(path, data)

    async def list_folder(self, path: Path) -> list[str]:
        with os.scandir(path) as entries:
            return sorted(e.name + "/" if os.path.isdir(e) else e.name for e in entries)

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        max_chars: int = 30_000,
        on_output: Callable[[str], Awaitable[None]] | None = None,
        confined: bool = True,
    ) -> CommandResult:
        import tempfile

        from letscode.workspace.output import Output
        from letscode.workspace.process import Process

        sandbox = self.sandbox if confined and not self.sandbox_problem() else None
        variables = {k: v for k, v in os.environ.items() if k not in self.hidden_variables}
        variables |= _UNATTENDED | {"PWD": str(self.cwd)}
        if sandbox and not sandbox.writable:
            # Here-documents, `sort` and test runners fail without any temporary folder.
            self._scratch = self._scratch or tempfile.TemporaryDirectory(
                prefix="letscode-", ignore_cleanup_errors=True
            )
            variables["TMPDIR"] = self._scratch.name
            sandbox = Sandbox((self.resolve(self._scratch.name),), sandbox.network)
        output = Output(max_chars)
        process = Process(command, self.cwd, variables, sandbox, output)
        self._processes = [*(p for p in self._processes if p.active), process]
        exit_code = await process.wait(timeout, on_output)
        job = None
        if process.alive:
            job = Job(process.id, command, output.open_log())
            self._jobs[job] = process
        elif output.log:
            self._logs.append(output.log)
            if len(self._logs) > _LOGS_KEPT:
                self._logs.pop(0).unlink(missing_ok=True)
        return CommandResult(
            output=output.text(),
            exit_code=exit_code,
            timed_out=exit_code is None,
            sandboxed=sandbox is not None,
            log=output.log if output.was_cut else None,
            job=job,
        )

    def sandbox_problem(self) -> str | None:
        from letscode.workspace.sandbox import unavailable_reason

        return unavailable_reason(self.sandbox.network) if self.sandbox else None

    def jobs(self) -> list[Job]:
        self._jobs = {job: process for job, process in self._jobs.items() if process.alive}
        return list(self._jobs)

    async def end_job(self, job: Job) -> None:
        if process := self._jobs.pop(job, None):
            await process.end()

    async def aclose(self) -> None:
        processes, self._processes, self._jobs = self._processes, [], {}
        await asyncio.gather(*(process.end() for process in processes))
        if self._scratch:
            self._scratch.cleanup()
