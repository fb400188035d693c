"""The registries that the `register_*` hooks fill."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeVar

import msgspec

from letscode.core.commands import Command, Flag, Skill
from letscode.core.effects import Access, Effects
from letscode.core.errors import LetscodeError
from letscode.core.schema import summary_of, tool_from_function, valid_tool_name
from letscode.core.tools import AnyContext, Tool

T = TypeVar("T")


class _Owner(NamedTuple):
    plugin: str = ""
    built_in: bool = False


class BaseRegistry(Mapping[str, T]):
    """Names in the order they came. Each plugin holds a view that records it as the owner.

    A built-in name gives way to anyone else's, so a new release never takes a name from a plugin.
    """

    def __init__(self) -> None:
        self._items: dict[str, tuple[T, _Owner]] = {}
        self._owner = _Owner()

    def __getitem__(self, name: str) -> T:
        return self._items[name][0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def owner(self, name: str) -> str:
        """The plugin that registered `name`; empty for a frontend or a program."""
        return self._items[name][1].plugin

    def remove(self, name: str) -> None:
        """Take `name` away. A name that is not there is no error."""
        self._items.pop(name, None)

    def _put(self, name: str, item: T, replace: bool) -> None:
        if name in self._items and not replace:
            if self._items[name][1].built_in == self._owner.built_in:
                raise self._taken(name)
            if self._owner.built_in:
                return
        self._items[name] = (item, self._owner)

    def _taken(self, name: str) -> LetscodeError:
        holder = self.owner(name) or "the program"
        return LetscodeError(f"{name!r} is taken by {holder}; pass replace=True to take it over")

    def _view(self, plugin: str, *, built_in: bool) -> Self:
        view = copy.copy(self)
        view._owner = _Owner(plugin, built_in)
        return view


class Registry(BaseRegistry[T]):
    """Providers and frontends, as factories so that nothing is imported until it is used."""

    def add(self, name: str, factory: T, *, replace: bool = False) -> None:
        """Add a factory. A name that another plugin has is an error, unless `replace` is set."""
        self._put(name, factory, replace)


class ToolRegistry(BaseRegistry[Tool]):
    """Tools, by the name that the model calls."""

    def add(
        self,
        tool: Tool | Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        access: Access | Callable[[dict[str, Any]], Access] | None = None,
        replace: bool = False,
        effects: Callable[[dict[str, Any]], Effects] | None = None,
        offered: Callable[[AnyContext], bool] | None = None,
    ) -> None:
        """Add a `Tool`, or a typed function whose docstring describes it.

        `Annotated[str, "..."]` describes a parameter; one named `ctx` gets the `Context`.
        What is passed here overrides the tool's own, and a function's own `access` is "write".
        A tool that replaces another, takes the same arguments and declares no `effects` keeps
        those of the one it replaces.
        """
        if not isinstance(tool, Tool):
            tool = tool_from_function(tool)
        tool = msgspec.structs.replace(
            tool,
            name=name or tool.name,
            description=description or tool.description,
            access=access or tool.access,
            effects=effects or tool.effects,
            offered=offered or tool.offered,
        )
        old = self.get(tool.name)
        if old and tool.effects is None and _takes_the_arguments_of(old, tool):
            tool.effects = old.effects
        if not valid_tool_name(tool.name):
            raise LetscodeError(f"tool name {tool.name!r} must be 1 to 64 of A-Z a-z 0-9 _ -")
        self._put(tool.name, tool, replace)

    def twin_of(self, name: str) -> Tool | None:
        """The `twin` of the tool of this name, unless either has been removed or replaced."""
        tool = self.get(name)
        twin = self.get(tool.twin) if tool and tool.twin else None
        return twin if twin and self.owner(twin.name) == self.owner(name) else None


def _takes_the_arguments_of(old: Tool, new: Tool) -> bool:
    return bool(_required(old)) and _required(old) <= _required(new)


def _required(tool: Tool) -> set[str]:
    return set((tool.brief or tool.spec).parameters.get("required", ()))


class CommandRegistry(BaseRegistry[Command]):
    """Slash commands, by name without the slash."""

    def add(
        self,
        name: str,
        run: Callable[..., Any],
        *,
        help: str | None = None,
        usage: str = "",
        complete: Callable[[AnyContext], Iterable[str]] | None = None,
        while_running: bool | Callable[[str], bool] = False,
        replace: bool = False,
    ) -> None:
        """Add `/name`. `help` defaults to the docstring's first line; `usage` names arguments.

        With `while_running` it runs beside the model; a function decides that from `args`.
        """
        command = Command(
            name=name,
            run=run,
            help=summary_of(run) if help is None else help,
            usage=usage,
            complete=complete,
            while_running=while_running,
        )
        self._put(name, command, replace)


class SkillRegistry(BaseRegistry[Skill]):
    """Skills, by name."""

    def add(self, skill: Skill, *, replace: bool = False) -> None:
        """Add a skill. A name that another plugin has is an error, unless `replace` is set."""
        self._put(skill.name, skill, replace)


class CliRegistry(BaseRegistry[Flag | Callable[..., Any]]):
    """Flags and subcommands, by name."""

    def flag(
        self,
        name: str,
        help: str,
        *,
        type: Any = bool,
        check: Callable[[Any], None] | None = None,
        command: str = "",
        replace: bool = False,
    ) -> None:
        """Add a flag such as `--no-memory`. Any type but `bool` takes a value.

        `check` is given that value, and may refuse it by raising `UsageError`. If the command line
        has no message, the slash command that `command` names is run with that value.
        """
        if name in self and not replace:  # Its first owner would take the value for its own.
            raise self._taken(name)
        self._put(name, Flag(name, help, type, check, command), replace)

    def command(self, name: str, run: Callable[..., Any], *, replace: bool = False) -> None:
        """Add a subcommand such as "doctor" or "config get".

        `run` may be async. Its positional parameters are the words that follow, one named `ctx`
        gets the `Context`, and it may return an exit code.
        """
        self._put(name, run, replace)
