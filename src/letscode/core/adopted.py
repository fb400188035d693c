"""A set-up that was made for another program, in letscode's own terms."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from letscode.core.messages import Message

HookEvent = Literal[
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "Notification"
]


class ShellHook(Struct, frozen=True, kw_only=True):
    """A command to run at an event, for at most `timeout` seconds.

    `matcher` is a regular expression for a tool's name or, at the start of a session, its source.
    One that is `confined` runs inside the sandbox, because the model can edit what it runs.
    A `condition` such as `Bash(git push *)` narrows the calls that it is run for. One in the
    `background` is not waited for, and decides nothing.
    """

    event: HookEvent
    command: str
    matcher: str = ""
    timeout: Annotated[float, Meta(gt=0)] = 600
    confined: bool = True
    condition: str = ""
    background: bool = False


class HelperProfile(Struct, frozen=True, kw_only=True):
    """A named helper for the `task` tool.

    `tools` of None is all that helpers have. One that `writes` may change the project. An empty
    `model` is the parent's.
    """

    name: str
    description: str
    prompt: str
    tools: frozenset[str] | None = None
    writes: bool = True
    model: str = ""


class Adopted(Struct, kw_only=True):
    """What a plugin found in other programs' files. Leave out what needs trust that it lacks.

    `allow`, `ask` and `deny` are permission rules. `templates` maps a command's name to its
    file. `rules` maps an instruction file to the patterns of the files that it is about; with
    none it always applies. `instructions` is given a folder and the instruction file that was
    chosen there, if any, and names more to load. `unused` names what was found and not used.
    With `plans_first`, a session starts in plan mode unless a flag chooses another.
    `user_instructions` stands in for the user's own `AGENTS.md` while there is none.
    """

    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    hooks: list[ShellHook] = []
    helpers: list[HelperProfile] = []
    skill_folders: list[Path] = []
    templates: dict[str, Path] = {}
    rules: dict[Path, list[str]] = {}
    instructions: Callable[[Path, Path | None], list[Path]] | None = None
    user_instructions: Path | None = None
    unused: list[str] = []
    plans_first: bool = False


class OtherConversation(Struct, frozen=True, kw_only=True):
    """A conversation that the program `agent` has saved.

    `id` is what `/resume` takes, and `modified` the time of its last change. `read` returns its
    messages, oldest first and each with a new id. It runs in a thread, and may raise `OSError`.
    """

    agent: str
    id: str
    title: str
    modified: float
    read: Callable[[], list[Message]]
