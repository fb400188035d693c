"""What a tool call will do, which is all that guards and frontends know of it."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from msgspec import Struct

from letscode.core.env import ExecutionEnv

Access = Literal["read", "write", "external", "own"]
"""What kind of call it is, which decides how it is scheduled and, without `Effects`, guarded.

read: changes nothing, so it runs beside other reads. write: may change the project.
external: may change things beyond the sandbox's reach. own: changes only its plugin's own data,
and asks for itself.
"""


class Effects(Struct, frozen=True, kw_only=True):
    """What one call will do. Permissions, checkpoints, checks and frontends all work from this.

    `reads` and `writes` are paths as `ctx.env.resolve` takes them. List a path under `reads` if
    the model may see any of its content; a tool may also read what it lists under `writes`.
    `command` is a shell command, which `unsandboxed` runs outside the sandbox. `address` is a URL
    that will be fetched. `subject` names the call in a few words, and defaults to the command,
    the address or the paths. `preview` makes the unified diff that the user is asked to approve,
    and raises `ToolError` if the call is bound to fail.
    """

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    command: str | None = None
    unsandboxed: bool = False
    address: str | None = None
    subject: str = ""
    preview: Callable[[ExecutionEnv], Awaitable[str]] | None = None

    @property
    def paths(self) -> tuple[str, ...]:
        """Every path once, those that are written first."""
        return tuple(dict.fromkeys((*self.writes, *self.reads)))

    @property
    def declared(self) -> bool:
        """False if nothing is known of the call but its tool's `access`."""
        return bool(self.reads or self.writes or self.address) or self.command is not None

    @property
    def only_reads(self) -> bool:
        """Whether the call is known to write no file and to run no command."""
        return self.declared and not self.writes and self.command is None


def apparent_subject(arguments: dict[str, Any]) -> str:
    """Name the call of a tool that declares nothing, by its first argument that is text."""
    return next((value for value in arguments.values() if isinstance(value, str)), "")
