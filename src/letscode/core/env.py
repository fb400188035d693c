"""The Protocol through which tools reach files and processes."""

import functools
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol, cast, runtime_checkable

from msgspec import Struct

ScreenLoan = Callable[[], AbstractAsyncContextManager[object]]
"""Inside this block the frontend neither draws nor reads keys."""


class FileInfo(Struct, frozen=True):
    """What `ExecutionEnv.stat` finds. `size` is in bytes."""

    kind: Literal["file", "folder", "other"]
    size: int
    mtime_ns: int


class HostRequest(Struct, frozen=True):
    """A command's wish to connect to `host`. `program` is the line of the process that asks."""

    host: str
    command: str
    program: str


class Limits(Struct, frozen=True):
    """What a sandbox refuses besides writes. With any, other programs' sockets are closed too."""

    projects: tuple[Path, ...] = ()
    """The folders in which git's hooks, and settings that run a program, cannot be changed."""
    settings: tuple[Path, ...] = ()
    """The places that cannot be changed, even inside a writable one."""
    private: Callable[[], Iterable[Path]] = tuple
    """Lists the resolved places that exist and cannot be read."""
    unreadable: tuple[tuple[str, str], ...] = ()
    """Pairs of regular expressions for the start of a resolved path: for other such files, and for
    their exceptions."""
    unwritable: tuple[tuple[str, str], ...] = ()
    """Such pairs for the files that cannot be changed."""
    judge_host: Callable[[HostRequest], Awaitable[str | None]] | None = None
    """Gives the reason for refusing another machine, if any. Without it, all are allowed."""
    spares_host: Callable[[str, str], Awaitable[bool]] | None = None
    """Says whether a host is left to `judge_host`, for a program, though the network is off."""
    judge_changes: Callable[[str], Callable[[Path, str], Awaitable[str | None]]] | None = None
    """Makes a command's judge of changes to `settings` and to git's hooks and config. Given the
    file and why it is guarded, that gives the reason for refusing. Without it, all are refused."""
    must_leave: Callable[[str], bool] | None = None
    """Says whether a command such as `git push` is to be asked about and run outside at once,
    so that it does not have to fail first."""

    def denies_reading(self, path: str) -> bool:
        """Whether `unreadable` takes in this resolved path."""
        return _takes_in(self.unreadable, path)

    def denies_writing(self, path: str) -> bool:
        """Whether `unwritable` takes in this resolved path."""
        return _takes_in(self.unwritable, path)


def _takes_in(pairs: tuple[tuple[str, str], ...], path: str) -> bool:
    return any(_compiled(denied, spared).match(path) for denied, spared in pairs)


@functools.cache
def _compiled(denied: str, spared: str) -> re.Pattern[str]:
    return re.compile(f"(?!{spared}){denied}", re.DOTALL)


class Sandbox(Struct, frozen=True):
    """What a confined command may do: write under these resolved paths, and use the network.

    With no paths, it gets only a scratch `TMPDIR` that is thrown away afterwards. A command whose
    sandbox has no `limits` gets those of its environment's own.
    """

    writable: tuple[Path, ...]
    network: bool = True
    limits: Limits | None = None

    def covers(self, other: "Sandbox | None") -> bool:
        """Whether this allows all that `other` does."""
        if other is None or (other.network and not self.network):
            return False
        return set(other.writable) <= set(self.writable)


class Job(Struct, frozen=True):
    """What a command left running in the background. `id` is its process group."""

    id: int
    command: str
    log: Path


class CommandResult(Struct, kw_only=True):
    """`output` holds both streams, cleaned and cut to size; if cut, the rest is in `log`."""

    output: str
    exit_code: int | None
    timed_out: bool = False
    sandboxed: bool = False
    log: Path | None = None
    log_is_whole: bool = True
    """False if the log stops early, at its limit or because it could not be written."""
    job: Job | None = None
    hidden_exit_code: int | None = None
    """That of a part that failed before a `|` or an `&`, or 0 if pipelines ran and none failed."""
    moved: bool = False
    """The wait was ended by `move_to_background`."""
    refusals: tuple[str, ...] = ()
    """What the sandbox refused, each worded to follow "The sandbox refused"."""


class ExecutionEnv(Protocol):
    """A place with files and a shell. File methods raise `OSError`."""

    cwd: Path
    sandbox: Sandbox | None
    hidden_variables: set[str]

    def resolve(self, path: str) -> Path:
        """The absolute path, with `~` expanded and symlinks followed."""

    async def stat(self, path: Path) -> FileInfo | None:
        """None if there is nothing at `path`."""

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes:
        """The file's content from `offset` on: all of it, or at most `size` bytes."""

    async def write_bytes(self, path: Path, data: bytes) -> None:
        """Make parent folders, keep mode and links, and keep the old content on failure."""

    async def list_folder(self, path: Path) -> list[str]:
        """Sorted names; a folder's ends in a slash."""

    async def run(
        self,
        command: str,
        *,
        timeout: float | None = None,
        max_chars: int = 30_000,
        on_output: Callable[[str], Awaitable[None]] | None = None,
        confined: bool | Sandbox = True,
    ) -> CommandResult:
        """Run bash without `hidden_variables`.

        `confined` is the sandbox to run it in. True stands for `sandbox`, and False for none.
        A timeout or a cancellation ends the whole process group.
        """

    def sandbox_problem(self) -> str | None:
        """Why `sandbox` cannot be enforced here, in which case commands run without it."""

    def jobs(self) -> list[Job]:
        """What commands have left running in the background."""

    async def end_job(self, job: Job) -> None:
        """End the job and every process that it started."""

    async def aclose(self) -> None:
        """End every job."""


class RunningCommand(Protocol):
    """A command that can be waited for in stages, and typed into if it has a terminal."""

    command: str
    sandbox: Sandbox | None
    """The sandbox that it was started in, which binds it for good."""
    has_terminal: bool

    @property
    def alive(self) -> bool:
        """Whether it still runs."""

    async def wait(
        self,
        timeout: float | None,
        *,
        keep: bool = False,
        until: re.Pattern[str] | None = None,
        on_output: Callable[[str], Awaitable[None]] | None = None,
    ) -> CommandResult:
        """Wait for its end, for output that matches `until`, or for it to ask for input.

        The result holds the output that no earlier result held, and `job` if it still runs.
        A timeout ends it unless `keep` is set, and so does a cancellation. Neither ends a job.
        A job's `exit_code` is None while it runs, and if it left its shell so that nobody saw.
        """

    async def send(self, text: str) -> None:
        """Type `text` on its terminal."""

    async def end(self) -> None:
        """End it and every process that it started."""


class Workspace(ExecutionEnv, Protocol):
    """`ctx.env`: the agent's `ExecutionEnv`, with what letscode builds on top of any."""

    def denials(self) -> Sandbox | None:
        """A sandbox that refuses only what deny rules name, for when `sandbox` is None.

        None if there are no such rules, or if they cannot be enforced here.
        """

    def watches(self, confined: bool | Sandbox = True) -> bool:
        """Whether letscode hears of each write of a command that is run so, before it happens."""

    async def remove(self, path: Path) -> None:
        """Remove a file, a link or an empty folder."""

    async def start_command(
        self,
        command: str,
        *,
        max_chars: int = 30_000,
        confined: bool | Sandbox = True,
        terminal: bool = False,
    ) -> RunningCommand:
        """Start a command as `JobControl` does. An environment without that raises `OSError`."""


@runtime_checkable
class JobControl(Protocol):
    """What an `ExecutionEnv` may offer in addition. Without it, commands only run to their end."""

    async def start_command(
        self,
        command: str,
        *,
        max_chars: int = 30_000,
        confined: bool | Sandbox = True,
        terminal: bool = False,
        screen: ScreenLoan | None = None,
    ) -> RunningCommand:
        """Start what `run` would, on a pseudo-terminal if `terminal`.

        With `screen` it is a person's command, which gets the real terminal once it asks for input.
        """

    def find_job(self, job_id: int) -> RunningCommand | None:
        """A job that runs, or that ended not long ago."""

    def watch_jobs(self, ended: Callable[[Job, CommandResult], None]) -> Callable[[], None]:
        """Call `ended` for each job that ends, with its last output unless a `wait` is about to
        return that. Call the function that is returned to stop watching."""

    def move_to_background(self) -> bool:
        """Make jobs of the started commands that are being waited for, and end those waits."""


def job_control(env: ExecutionEnv) -> JobControl | None:
    """Return the environment's `JobControl`, if it has one. Pass `agent.env`, and not `ctx.env`."""
    # By class: a wrapper that forwards unknown names must not have its own `run` bypassed.
    return cast(JobControl, env) if issubclass(type(env), JobControl) else None


def move_to_background(env: ExecutionEnv) -> bool:
    """Let the running command go on as a job; its call returns and tells the model so.

    The run may be aborted straight afterwards. Returns False if no command could be moved.
    """
    control = job_control(env)
    return control is not None and control.move_to_background()
