"""What plugins offer: tools, commands, skills, flags and subcommands."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from letscode.core.messages import Part
from letscode.core.model import ToolSpec

if TYPE_CHECKING:
    from letscode.core.context import Context

Access = Literal["read", "write", "external", "own"]
"""What a call does, which decides how it is scheduled and guarded.

read: changes nothing, so it runs beside other reads. write: may change the project.
external: may change things beyond the sandbox's reach. own: changes only its plugin's own data,
and asks for itself.
"""


class ToolResult(Struct):
    """What a tool returns when a string is not enough. `details["diff"]` is shown as a diff."""

    content: str | list[Part]
    is_error: bool = False
    details: dict[str, Any] = {}


class Tool(Struct, kw_only=True):
    """A tool. `ToolRegistry.add` makes one from a typed function."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: "Callable[[dict[str, Any], Context], Awaitable[str | ToolResult]]"
    access: Access | Callable[[dict[str, Any]], Access] = "write"
    check: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """Returns the arguments as gates and `run` will see them, or raises `ToolError`."""

    def access_of(self, arguments: dict[str, Any]) -> Access:
        return self.access(arguments) if callable(self.access) else self.access

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)


class Block(Struct, frozen=True):
    """A gate's refusal. The model reads the reason."""

    reason: str


class Prompt(Struct, frozen=True):
    """Returned by a command that wants the model to run on `text`."""

    text: str
    attachments: tuple[Part, ...] = ()


class Command(Struct, kw_only=True):
    """A slash command. `run` takes `args` (the rest of the line) and `ctx`, or either or none.

    It may be async. A string that it returns is shown; a `Prompt` is sent to the model.
    """

    name: str
    run: Callable[..., Any]
    help: str = ""
    usage: str = ""
    complete: "Callable[[Context], Iterable[str]] | None" = None
    while_running: bool = False
    fallback: bool = False


class Skill(Struct, frozen=True):
    """`folder` is where the skill's other files are."""

    name: str
    description: str
    body: str
    folder: Path | None = None


class Flag(Struct, frozen=True):
    """A plugin's flag. Its value is `settings.flags["some_name"]` for `--some-name`, if given."""

    name: str
    help: str
    type: Any = bool
