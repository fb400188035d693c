"""Subcommands, and telling a mistaken one from a prompt that starts with the same word."""

import inspect
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from letscode.agent.agent import LocalAgent
from letscode.cli.parser import SHORT_FLAGS
from letscode.core.commands import Flag
from letscode.core.errors import UsageError
from letscode.core.registry import CliRegistry
from letscode.core.schema import summary_of

_PACKAGE = re.compile(r"letscode[-_]\S+|\S+\.whl|git\+\S+")
_DOTTED_KEY = re.compile(r"\w+(\.\w+)+")
_MCP_VERBS = ("add", "list", "remove", "login", "logout")
_QUOTING = "\nA value or a prompt of several words goes in quotes."
_SUMMARY_COLUMN = 26


class Subcommand(NamedTuple):
    function: Callable[..., Any]
    owner: str
    words: list[str]

    async def run(self, agent: LocalAgent, switches: Iterable[str]) -> int:
        agent.settings.flags["subcommand"] = True
        values: list[object] = list(self.words)
        named: dict[str, object] = dict.fromkeys(switches, True)
        for place, parameter in enumerate(inspect.signature(self.function).parameters.values()):
            if parameter.name == "ctx":
                await agent.start()
                if parameter.kind is parameter.KEYWORD_ONLY or place > len(values):
                    named["ctx"] = agent.context_for(self.owner)
                else:
                    values.insert(place, agent.context_for(self.owner))
        result = self.function(*values, **named)
        return int((await result if inspect.isawaitable(result) else result) or 0)


def find_subcommand(
    words: list[str], literal: list[str], registry: CliRegistry
) -> Subcommand | None:
    """None if the line is a prompt. `literal` holds the words after `--`."""
    for name in sorted(registry, key=len, reverse=True):
        function, head = registry[name], name.split()
        if isinstance(function, Flag) or words[: len(head)] != head:
            continue
        parameters, given = _word_parameters(function), words[len(head) :] + literal
        try:
            inspect.Signature(parameters).bind(*given)
        except TypeError:
            too_few = len(given) < len([p for p in parameters if _is_required(p)])
            # As in `config set checks.command make test`. `config set up logging` is a prompt.
            lacks_quotes = len(head) > 1 and bool(given) and bool(_DOTTED_KEY.fullmatch(given[0]))
            if too_few or lacks_quotes:
                raise UsageError(f"Usage: letscode {_usage(name, function)}{_QUOTING}") from None
            continue
        return Subcommand(function, registry.owner(name), given)
    _refuse_unknown_verb(words, registry)
    return None


def _refuse_unknown_verb(words: list[str], registry: CliRegistry) -> None:
    """`config` and `config list` are not meant as prompts, though `config nginx` may be."""
    if not words:
        return
    group, *rest = words
    verbs = [name.split()[1] for name in registry if name.startswith(f"{group} ")]
    if not verbs:
        if group == "mcp" and rest and rest[0] in _MCP_VERBS:
            raise UsageError("`letscode mcp` needs a package. Run `letscode plugins install mcp`.")
        return
    if rest in ([], ["list"], ["help"]):
        raise UsageError(f"Usage: letscode {group} {'|'.join(verbs)}{_QUOTING}")


def take_switches(tokens: list[str], registry: CliRegistry) -> tuple[list[str], set[str]]:
    """The line without its subcommand's own switches, and the Python names of those."""
    if "--" in tokens:
        return tokens, set()
    words = [token for token in tokens if not token.startswith("-")]
    spellings: dict[str, str] = {}
    for name, function in registry.items():
        if not isinstance(function, Flag) and words[: len(name.split())] == name.split():
            spellings |= _switches(function)
    for taken in (*registry, *SHORT_FLAGS.values()):
        spellings.pop(taken, None)
    rest = [token for token in tokens if token not in spellings]
    given = {spellings[token] for token in tokens if token in spellings}
    return rest, given


def refuse_stray_print(tokens: list[str], registry: CliRegistry) -> None:
    """In `mcp add NAME server -p 80` the `-p` is the server's, and the line may hold secrets."""
    name = " ".join(tokens[:2])
    function = registry.get(name)
    if callable(function) and any(p.kind is p.VAR_POSITIONAL for p in _word_parameters(function)):
        raise UsageError(
            f"`letscode {name}` has no -p. Put `--` before words that start with a dash, or put "
            "-p first to say this to the model."
        )


def refuse_foreign_subcommand(words: list[str]) -> None:
    """Refuse the subcommands of the other program named letscode. Longer lines are prompts."""
    verb, rest = (words[0], words[1:]) if words else ("", [])
    if verb == "run" and len(rest) <= 1:
        ours = ["letscode", *rest]
    elif verb in ("install", "uninstall") and (len(rest) <= 1 or all(map(_PACKAGE.match, rest))):
        ours = ["letscode", "plugins", verb, *(rest or ["NAME"])]
    else:
        return
    raise UsageError(
        f"`letscode {verb}` belongs to another program of this name. Here it is "
        f"`{shlex.join(ours)}`. To say these words to the model: `letscode -- {shlex.join(words)}`."
    )


def describe_subcommands(registry: CliRegistry, words: list[str]) -> str:
    """The subcommands that a line starting with `words` could name."""
    import shutil
    import textwrap

    rows = {
        _usage(name, function): summary_of(function)
        for name, function in registry.items()
        if not isinstance(function, Flag) and _start_alike(name.split(), words)
    }
    columns = max(shutil.get_terminal_size().columns, 2 * _SUMMARY_COLUMN)
    indent = " " * _SUMMARY_COLUMN
    lines = []
    for usage, summary in sorted(rows.items()):
        head = f"  {usage}  ".ljust(_SUMMARY_COLUMN)
        if not summary or len(head) > _SUMMARY_COLUMN:
            lines.append(head.rstrip())
            head = indent
        lines += textwrap.wrap(summary, columns, initial_indent=head, subsequent_indent=indent)
    return "\n".join(lines)


def _start_alike(name: list[str], words: list[str]) -> bool:
    return name[: len(words)] == words[: len(name)]


def _usage(name: str, function: Callable[..., Any]) -> str:
    words = [
        p.name.upper() if _is_required(p) else f"[{p.name.upper()}]"
        for p in _word_parameters(function)
    ]
    switches = [f"[{spelling}]" for spelling in _switches(function) if spelling.startswith("--")]
    return " ".join([name, *words, *switches])


def _switches(function: Callable[..., Any]) -> dict[str, str]:
    """A keyword-only parameter such as `editable=False` is given as `--editable` or `-e`."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is False:
            found[f"--{name.replace('_', '-')}"] = name
            found.setdefault(f"-{name[0]}", name)
    return found


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL


def _word_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.name != "ctx" and p.kind is not p.KEYWORD_ONLY]
