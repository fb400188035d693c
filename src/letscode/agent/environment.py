"""Choosing the environment in which tools work, and the views of it that plugins get."""

import contextlib
import errno
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path

from letscode.agent.host import PLUGIN_FAILURES, Host
from letscode.core.env import (
    CommandResult,
    ExecutionEnv,
    FileInfo,
    Job,
    RunningCommand,
    Sandbox,
    job_control,
)
from letscode.core.errors import LetscodeError, describe_error
from letscode.workspace.local import LocalEnv

_REMOVAL_SECONDS = 60


async def supplied_env(host: Host) -> tuple[ExecutionEnv, Path] | None:
    """Ask the plugins for an environment, and return it with the project's root in it.

    A plugin's failure is fatal here, because work meant for elsewhere must not run on this machine.
    """
    for impl in host.implementations("execution_env", latest_first=True):
        try:
            if (env := await host.ask(impl, {})) is not None:
                return env, await project_root_in(env)
        except PLUGIN_FAILURES as error:
            raise LetscodeError(
                f"Plugin {impl.plugin_name} could not supply its environment: "
                f"{describe_error(error)}. Mend that, or disable the plugin."
            ) from error
    return None


async def project_root_in(env: ExecutionEnv) -> Path:
    """Find the nearest folder that holds `.git`, or else the working folder."""
    for folder in (env.cwd, *env.cwd.parents):
        with contextlib.suppress(OSError):
            if await env.stat(folder / ".git"):
                return folder
    return env.cwd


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
        if self.local:
            remove = target.rmdir if target.is_dir() and not target.is_symlink() else target.unlink
            return remove()
        name = shlex.quote(str(target))
        script = f"if [ -d {name} ] && [ ! -L {name} ]; then rmdir {name}; else rm {name}; fi"
        done = await self._inner.run(script, timeout=_REMOVAL_SECONDS, confined=False)
        if done.exit_code != 0:
            raise OSError(errno.EIO, done.output.strip() or "It could not be removed", str(path))
        return None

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


def env_for_child(parents: ExecutionEnv) -> ExecutionEnv:
    """Make a child agent's environment, which starts with its parent's sandbox."""
    env: ExecutionEnv = (
        LocalEnv(parents.cwd, parent=parents) if type(parents) is LocalEnv else SharedEnv(parents)
    )
    env.hidden_variables |= parents.hidden_variables
    env.sandbox = parents.sandbox
    return env
