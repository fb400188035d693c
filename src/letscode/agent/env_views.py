"""The views of an agent's environment that its plugins and its child agents get."""

import errno
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path

from letscode.core.env import (
    CommandResult,
    ExecutionEnv,
    FileInfo,
    Job,
    RunningCommand,
    Sandbox,
    job_control,
)
from letscode.workspace.local import LocalEnv

_REMOVAL_SECONDS = 60


def is_local(env: ExecutionEnv) -> bool:
    """Tell whether `env` is this machine's own disk and shell. A supplied one may say so."""
    return getattr(env, "local", False) is True


class EnvView:
    """The `Workspace` of a hook or a command: the agent's environment, with nothing judged."""

    def __init__(self, inner: ExecutionEnv) -> None:
        self._inner = inner
        self.cwd, self.local = inner.cwd, is_local(inner)

    @property
    def sandbox(self) -> Sandbox | None:
        return self._inner.sandbox

    @sandbox.setter
    def sandbox(self, sandbox: Sandbox | None) -> None:
        self._inner.sandbox = sandbox

    @property
    def hidden_variables(self) -> set[str]:
        return self._inner.hidden_variables

    @hidden_variables.setter
    def hidden_variables(self, names: set[str]) -> None:
        self._inner.hidden_variables = names

    def resolve(self, path: str) -> Path:
        return self._inner.resolve(path)

    async def stat(self, path: Path) -> FileInfo | None:
        return await self._inner.stat(path)

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes:
        return await self._inner.read_bytes(path, offset, size)

    async def write_bytes(self, path: Path, data: bytes) -> None:
        await self._inner.write_bytes(path, data)

    async def list_folder(self, path: Path) -> list[str]:
        return await self._inner.list_folder(path)

    async def remove(self, path: Path) -> None:
        target = self.cwd / path
        if not self.local:
            await self._remove_by_command(target)
        elif target.is_dir() and not target.is_symlink():
            target.rmdir()
        else:
            target.unlink()

    async def _remove_by_command(self, path: Path) -> None:
        name = shlex.quote(str(path))
        script = f"if [ -d {name} ] && [ ! -L {name} ]; then rmdir {name}; else rm {name}; fi"
        done = await self._inner.run(script, timeout=_REMOVAL_SECONDS, confined=False)
        if done.exit_code != 0:
            raise OSError(errno.EIO, done.output.strip() or "It could not be removed", str(path))

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        max_chars: int = 30_000,
        on_output: Callable[[str], Awaitable[None]] | None = None,
        confined: bool | Sandbox = True,
    ) -> CommandResult:
        return await self._inner.run(
            command,
            timeout=timeout,
            max_chars=max_chars,
            on_output=on_output,
            confined=await self._admit(command, confined),
        )

    async def start_command(
        self,
        command: str,
        *,
        max_chars: int = 30_000,
        confined: bool | Sandbox = True,
        terminal: bool = False,
    ) -> RunningCommand:
        if (control := job_control(self._inner)) is None:
            raise OSError(errno.ENOTSUP, "This environment can only run a command to its end")
        confined = await self._admit(command, confined)
        return await control.start_command(
            command, max_chars=max_chars, confined=confined, terminal=terminal
        )

    async def _admit(self, command: str, confined: bool | Sandbox) -> bool | Sandbox:
        """Return how a command that is about to start is to be confined, or raise to stop it."""
        return confined

    def sandbox_problem(self) -> str | None:
        return self._inner.sandbox_problem()

    def denials(self) -> Sandbox | None:
        return self._inner.denials() if isinstance(self._inner, LocalEnv | EnvView) else None

    def watches(self, confined: bool | Sandbox = True) -> bool:
        return isinstance(self._inner, LocalEnv | EnvView) and self._inner.watches(confined)

    def jobs(self) -> list[Job]:
        return self._inner.jobs()

    async def end_job(self, job: Job) -> None:
        await self._inner.end_job(job)

    async def aclose(self) -> None:
        await self._inner.aclose()


class SharedEnv(EnvView):
    """A supplied environment as a child agent has it: with a sandbox of its own."""

    _sandbox: Sandbox | None = None

    @property
    def sandbox(self) -> Sandbox | None:
        return self._sandbox

    @sandbox.setter
    def sandbox(self, sandbox: Sandbox | None) -> None:
        self._sandbox = sandbox

    async def _admit(self, command: str, confined: bool | Sandbox) -> bool | Sandbox:
        if confined is True and self.sandbox != self._inner.sandbox:
            return self.sandbox or False
        return confined

    def sandbox_problem(self) -> str | None:
        if self.sandbox == self._inner.sandbox:
            return self._inner.sandbox_problem()
        if self.sandbox is None:
            return None
        if not self.local:
            return "a helper cannot have a sandbox of its own on another machine"
        from letscode.workspace.sandbox.confinement import unavailable_reason

        return unavailable_reason(self.sandbox.network)

    async def aclose(self) -> None:
        """Do nothing, since the parent closes it."""
