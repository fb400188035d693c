"""The Protocol through which tools reach files and processes."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct


class FileInfo(Struct, frozen=True):
    kind: Literal["file", "folder", "other"]
    size: int
    mtime_ns: int


class Sandbox(Struct, frozen=True):
    """What a confined command may do: write under these resolved paths, and use the network.

    With no paths, it gets only a scratch `TMPDIR` that is thrown away afterwards.
    """

    writable: tuple[Path, ...]
    network: bool = True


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
    job: Job | None = None


class ExecutionEnv(Protocol):
    """A place with files and a shell. File methods raise `OSError`."""

    cwd: Path
    sandbox: Sandbox | None
    hidden_variables: set[str]

    def resolve(self, path: str) -> Path:
        """The absolute path, with `~` expanded and symlinks followed."""

    async def stat(self, path: Path) -> FileInfo | None: ...

    async def read_bytes(self, path: Path, offset: int = 0, size: int | None = None) -> bytes: ...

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
        confined: bool = True,
    ) -> CommandResult:
        """Run bash without `hidden_variables`, inside `sandbox` if there is one and `confined`.

        A timeout or a cancellation ends the whole process group.
        """

    def sandbox_problem(self) -> str | None:
        """Why `sandbox` cannot be enforced here, in which case commands run without it."""

    def jobs(self) -> list[Job]: ...

    async def end_job(self, job: Job) -> None: ...

    async def aclose(self) -> None:
        """End every job."""
