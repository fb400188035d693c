"""What the user invokes by name: slash commands, skills and flags."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from letscode.core.messages import Part
from letscode.core.tools import AnyContext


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
    complete: Callable[[AnyContext], Iterable[str]] | None = None
    while_running: bool | Callable[[str], bool] = False
    """Whether it may run beside the model. A function decides that from `args`."""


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
    check: Callable[[Any], None] | None = None
    """Is given the flag's value before anything starts, and refuses it by raising `UsageError`."""
    command: str = ""
    """The slash command that gets the flag's value, if the command line has no message."""
