"""Subcommands, and telling a mistaken one from a prompt that starts with the same word."""

import inspect
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError
from cyclopts.field_info import FieldInfo

from letscode.agent.agent import LocalAgent
from letscode.cli.parser import SHORT_FLAGS, Line, bind, function_taking, is_option, new_app
from letscode.core.commands import Flag
from letscode.core.errors import UsageError
from letscode.core.registry import CliRegistry
from letscode.core.schema import summary_of

_MCP_VERBS = ("add", "list", "remove", "login", "logout")
_QUOTING = "A value or a prompt of several words goes in quotes."


class Subcommand(NamedTuple):
    """A plugin's function, with the arguments that the command line gives it."""

    function: Callable[..., Any]
    owner: str
    values: list[Any]
    named: dict[str, Any]

    async def run(self, agent: LocalAgent) -> int:
        """Call the function, and return its exit code. One that takes `ctx` starts the plugins."""
        agent.settings.flags["subcommand"] = True
        values, named = list(self.values), dict(self.named)
        for place, parameter in enumerate(inspect.signature(self.function).parameters.values()):
            if parameter.name == "ctx":
                await agent.start()
                if parameter.kind is parameter.KEYWORD_ONLY or place > len(values):
                    named["ctx"] = agent.context_for(self.owner)
                else:
                    values.insert(place, agent.context_for(self.owner))
        result = self.function(*values, **named)
        return int((await result if inspect.isawaitable(result) else result) or 0)


def subcommands_in(registry: CliRegistry) -> dict[str, Callable[..., Any]]:
    return {name: item for name, item in registry.items() if not isinstance(item, Flag)}


def find_subcommand(line: Line, registry: CliRegistry) -> Subcommand | None:
    """Return the subcommand that the line calls, or None if the line is a prompt."""
    subcommands = subcommands_in(registry)
    for name in sorted(subcommands, key=len, reverse=True):
        function, head = subcommands[name], name.split()
        if line.words[: len(head)] != head:
            continue
        given = line.words[len(head) :]
        if len(head) == 1 and _are_too_many(given + line.literal, function):
            continue  # As in `trust me`. No prompt is likely to start like `config set`.
        try:
            values, named = bind(subcommand_app(name, function), [*given, "--", *line.literal])
        except CycloptsError as error:
            surplus = isinstance(error, UnusedCliTokensError)
            problem = f"Too many words. {_QUOTING}" if surplus else error
            raise UsageError(f"{problem} See `letscode {name} --help`.") from None
        return Subcommand(function, registry.owner(name), values, named)
    if line.words:
        _refuse_unknown_verb(line.words, registry)
    return None


def subcommand_app(name: str, function: Callable[..., Any]) -> App:
    """Describe `function` to cyclopts: keyword-only parameters are options, and the rest words."""
    parameters = [
        p.replace(kind=p.POSITIONAL_ONLY) if p.kind is p.POSITIONAL_OR_KEYWORD else p
        for p in inspect.signature(function).parameters.values()
        if p.name != "ctx" and p.kind is not p.VAR_KEYWORD
    ]
    command = function_taking(parameters)
    command.__wrapped__ = function  # Annotations that are strings are looked up in its module.
    app = new_app(name.split()[-1], summary_of(function), command)
    app.default_parameter = Parameter(negative=(), show_default=False, short_alias=_short_spelling)
    return app


def refuse_stray_print(tokens: list[str], registry: CliRegistry) -> None:
    """Refuse `mcp add NAME server -p 80`: the `-p` is the server's, and a secret may be there."""
    name = " ".join(tokens[:2])
    function = subcommands_in(registry).get(name)
    if function and _takes_any_number(function):
        raise UsageError(
            f"`letscode {name}` has no -p. Put `--` before words that start with a dash, or put "
            "-p first to say this to the model."
        )


def _short_spelling(option: FieldInfo, taken: frozenset[str]) -> str | None:
    """Return `-e` for `--editable`, unless that is taken."""
    short = f"-{option.name[0]}"
    return None if short in {*taken, *SHORT_FLAGS.values()} else short


def _are_too_many(words: list[str], function: Callable[..., Any]) -> bool:
    """Say whether more words stand before the first option than `function` can take."""
    parameters = inspect.signature(function).parameters.values()
    places = [p for p in parameters if p.name != "ctx" and p.kind < p.VAR_POSITIONAL]
    leading = list(itertools.takewhile(lambda word: not is_option(word), words))
    return len(leading) > len(places) and not _takes_any_number(function)


def _takes_any_number(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.kind is p.VAR_POSITIONAL for p in parameters)


def _refuse_unknown_verb(words: list[str], registry: CliRegistry) -> None:
    """Refuse `config` and `config list`, which are no prompts, though `config nginx` may be."""
    group, *rest = words
    verbs = [name.split()[1] for name in registry if name.startswith(f"{group} ")]
    if verbs and rest in ([], ["list"], ["help"]):
        raise UsageError(f"Usage: letscode {group} {'|'.join(verbs)}\n{_QUOTING}")
    if group == "mcp" and not verbs and rest and rest[0] in _MCP_VERBS:
        raise UsageError("`letscode mcp` needs a package. Run `letscode plugins install mcp`.")
