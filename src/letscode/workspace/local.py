"""The `ExecutionEnv` of this machine."""

import asyncio
import errno
import os
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from msgspec.structs import replace

from letscode.core.env import (
    CommandResult,
    FileInfo,
    Job,
    Limits,
    RunningCommand,
    Sandbox,
    ScreenLoan,
)
from letscode.core.masks import Masks
from letscode.workspace.files.replacement import save

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

    from letscode.workspace.process.command import Process

_INLINE_READ_BYTES = 256 << 10  # Up to here a read is quicker than the hand-over to a thread.
_LOGS_KEPT = 20
_NO_PAGERS = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "GH_PAGER": "cat",
    "AWS_PAGER": "",
    "SYSTEMD_PAGER": "",
}
_UNATTENDED = {
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    "TERM": "dumb",
}


class LocalEnv:
    local = True

    def __init__(
        self,
        cwd: Path,
        *,
        keeps_logs: bool = True,
        parent: "LocalEnv | None" = None,
        masks: Masks | None = None,
    ) -> None:
        """Work in `cwd`. A job that the user started here with Ctrl+B passes to `parent`."""
        self._parent = parent
        self._masks: Masks = parent._masks if parent else masks or Masks()
        self._inherited_scratch: list[TemporaryDirectory[str]] = []
        self.cwd, self.keeps_logs = cwd, keeps_logs
        self.sandbox: Sandbox | None = None
        self.denied = Limits()
        """The files and hosts that rules deny, even to commands that run without `sandbox`."""
        self.hidden_variables = {"OPENAI_API_KEY", "ANTHROPIC_API_KEY"}
        self._processes: list[Process] = []
        self._movable: WeakSet[Process] = WeakSet()
        self._has_run = self._has_caches = False
        self._watchers: list[Callable[[Job, CommandResult], None]] = []
        self._scratch: TemporaryDirectory[str] | None = None

    def resolve(self, path: str) -> Path:
        if "\0" in path:
            raise OSError(errno.EINVAL, "A path cannot hold a NUL character")
        return Path(os.path.realpath(os.path.join(self.cwd, os.path.expanduser(path))))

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
        confined: bool | Sandbox = True,
    ) -> CommandResult:
        process = await self._start(command, max_chars, confined)
        return await process.wait(timeout, on_output=on_output)

    async def start_command(
        self,
        command: str,
        *,
        max_chars: int = 30_000,
        confined: bool | Sandbox = True,
        terminal: bool = False,
        screen: ScreenLoan | None = None,
    ) -> RunningCommand:
        process = await self._start(command, max_chars, confined, terminal, screen)
        self._movable.add(process)
        if self._parent:
            self._parent._movable.add(process)
        return process

    async def _start(
        self,
        command: str,
        max_chars: int,
        confined: bool | Sandbox,
        terminal: bool = False,
        screen: ScreenLoan | None = None,
    ) -> "Process":
        from letscode.workspace.process.command import Process
        from letscode.workspace.process.logs import remove_old_logs
        from letscode.workspace.process.output import Output
        from letscode.workspace.sandbox.origin import Origin
        from letscode.workspace.sandbox.variables import sandbox_variables

        if not self._has_run:
            self._has_run = True
            remove_old_logs()
        self._forget_old_commands()
        self._masks.look(command, everywhere=True)
        sandbox = self._sandbox_for(confined)
        variables = {k: v for k, v in os.environ.items() if k not in self.hidden_variables}
        variables |= _NO_PAGERS | ({} if screen else _UNATTENDED) | {"PWD": str(self.cwd)}
        origin = None
        if sandbox:
            self._make_caches(command, sandbox)
            scratch = self._scratch_folder()
            variables |= sandbox_variables(
                command, self.cwd, scratch, read_only=not sandbox.writable
            )
            origin = Origin(command, sandbox, scratch, self._top)
        elif confined and (denials := self.denials()) and not _gains_rights(command):
            origin = Origin(command, denials, env=self._top, only_denials=True)
        process = Process(
            command,
            origin,
            Output(max_chars, self._masks),
            terminal=terminal,
            screen=screen,
            job_ended=self._tell_watchers,
        )
        await process.start(self.cwd, variables)
        self._processes.append(process)
        return process

    def _make_caches(self, command: str, sandbox: Sandbox) -> None:
        from letscode.workspace.sandbox.caches import make_caches, make_caches_named_in

        if not (sandbox.writable and sandbox.limits):
            return
        if not self._has_caches:
            self._has_caches = True
            make_caches(sandbox.limits.projects)
        make_caches_named_in(command)

    def _sandbox_for(self, confined: bool | Sandbox) -> Sandbox | None:
        """Choose a command's sandbox. One that cannot be enforced here is left out."""
        if confined is False:
            return None
        sandbox = self.sandbox if confined is True else confined
        if sandbox is None:
            return None
        from letscode.workspace.sandbox.confinement import cannot_start_in

        if self.sandbox and not sandbox.limits:
            sandbox = replace(sandbox, limits=self.sandbox.limits)
        return None if cannot_start_in(sandbox) else sandbox

    def denials(self) -> Sandbox | None:
        if self._top.denied == Limits():
            return None
        from letscode.workspace.sandbox.confinement import can_deny_files

        return Sandbox((Path("/"),), limits=self._top.denied) if can_deny_files() else None

    @property
    def _top(self) -> "LocalEnv":
        return self._parent._top if self._parent else self

    def watches(self, confined: bool | Sandbox = True) -> bool:
        """Say whether `sandbox.writes` would report each write of a command that is run so."""
        from letscode.workspace.sandbox.confinement import unwatched_reason

        return self._sandbox_for(confined) is not None and not unwatched_reason()

    def _scratch_folder(self) -> Path:
        from tempfile import TemporaryDirectory, gettempdir

        if self._scratch is None:
            parent = os.path.realpath(gettempdir())
            self._scratch = TemporaryDirectory("", "letscode-", parent, ignore_cleanup_errors=True)
        return Path(self._scratch.name)

    def _forget_old_commands(self) -> None:
        logged = [p for p in self._processes if p.output.log and not p.active]
        for process in logged[:-_LOGS_KEPT]:
            process.output.remove_log()
        self._processes = [p for p in self._processes if p.active or p.output.log]

    def sandbox_problem(self) -> str | None:
        from letscode.workspace.sandbox.confinement import problem_with

        return problem_with(self.sandbox) if self.sandbox else None

    def jobs(self) -> list[Job]:
        return [process.job for process in self._processes if process.job and process.alive]

    def find_job(self, job_id: int) -> RunningCommand | None:
        return next((p for p in reversed(self._processes) if p.job and p.job.id == job_id), None)

    def watch_jobs(self, ended: Callable[[Job, CommandResult], None]) -> Callable[[], None]:
        self._watchers.append(ended)
        return lambda: self._watchers.remove(ended)

    def _tell_watchers(self, job: Job, ending: CommandResult) -> None:
        for watcher in tuple(self._watchers):
            watcher(job, ending)

    def move_to_background(self) -> bool:
        moved = [process for process in self._movable if process.move_to_background()]
        return bool(moved)

    async def end_job(self, job: Job) -> None:
        if process := self.find_job(job.id):
            await process.end()

    def _hand_over_kept_jobs(self, parent: "LocalEnv") -> None:
        if kept := [p for p in self._processes if p.active and p.kept_by_user]:
            self._processes = [p for p in self._processes if p not in kept]
            parent._processes += kept
            self._watchers = parent._watchers
            if self._scratch:
                parent._inherited_scratch.append(self._scratch)
                self._scratch = None

    async def aclose(self) -> None:
        if self._parent:
            self._hand_over_kept_jobs(self._parent)
        processes, self._processes = self._processes, []
        try:
            await asyncio.gather(*(process.end() for process in processes if process.active))
        finally:
            if not self.keeps_logs:
                for process in processes:
                    process.output.remove_log()
            for scratch in filter(None, [self._scratch, *self._inherited_scratch]):
                scratch.cleanup()


def _gains_rights(command: str) -> bool:
    """Say whether it calls sudo, which would fail, as a watched process can gain no rights."""
    from letscode.workspace.shell.script import parse_script

    programs = (words[0].text for words in parse_script(command).readings())
    return os.geteuid() != 0 and any(program in ("sudo", "doas") for program in programs)
