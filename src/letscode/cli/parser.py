"""The reading of a command line into words and flag values."""

import inspect
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from letscode.config.flags import python_name
from letscode.core.commands import Flag
from letscode.core.errors import UsageError

if TYPE_CHECKING:
    from cyclopts import App

SHORT_FLAGS = {
    "--print": "-p",
    "--continue": "-c",
    "--resume": "-r",
    "--model": "-m",
    "--help": "-h",
}
_WORKTREE_NAME = re.compile(r"\w[\w./-]*")
_PLUGIN = re.compile(r"--plugin(?:=(.*))?", re.DOTALL)
_DIRECTORY = re.compile(r"-[pcrh]*C=?(.+)?", re.DOTALL)  # Also `-pC DIR` and `-CDIR`.
# No argument can hold a NUL. One in front keeps cyclopts from taking a message for a flag.
_PROSE_MARK = "\0"


class Line(NamedTuple):
    """A command line. `words` stand before `--` and `literal` after it."""

    words: list[str]
    literal: list[str]
    flags: dict[str, Any]


def plugin_files(tokens: list[str]) -> list[Path]:
    """The values of `--plugin`, which are needed before the rest, since plugins add flags."""
    return _paths_given(tokens, _PLUGIN)


def directories(tokens: list[str]) -> list[Path]:
    """The values of `-C`, which decide whose config and plugins are loaded."""
    return _paths_given(tokens, _DIRECTORY)


def _paths_given(tokens: list[str], spelling: re.Pattern[str]) -> list[Path]:
    values = []
    for token, following in itertools.pairwise([*_split(tokens)[0], ""]):
        if (found := spelling.fullmatch(token)) and not _is_prose(token):
            values.append(following if found[1] is None else found[1])
    return [Path(os.path.expanduser(value)) for value in values if value]


def parse(tokens: list[str], flags: list[Flag]) -> Line:
    # `letscode -c "go on"` has nothing to parse, and loading cyclopts is a sixth of the launch.
    return parse_switches(tokens, flags) or parse_in_full(tokens, flags)


def parse_switches(tokens: list[str], flags: list[Flag]) -> Line | None:
    """None unless the line has only plain words and flags that take no value, each given once."""
    tokens, literal = _split(tokens)
    switches = {name: flag for flag in flags if flag.type is bool for name in _names_of(flag)}
    line = Line([], literal, {})
    for token in tokens:
        if not token.startswith("-"):
            line.words.append(token)
        elif token in switches and python_name(switches[token]) not in line.flags:
            line.flags[python_name(switches[token])] = True
        else:
            return None
    return line


def parse_in_full(tokens: list[str], flags: list[Flag]) -> Line:
    from cyclopts import CycloptsError

    tokens, literal = _split(tokens)
    try:
        _, bound, _ = build_app(flags).parse_args(
            _for_cyclopts(tokens, flags), exit_on_error=False, print_error=False
        )
    except CycloptsError as error:
        raise UsageError(
            f"{error} See --help. A message that starts with a dash goes after `--`."
        ) from None
    words = [word.removeprefix(_PROSE_MARK) for word in bound.args]
    names = {name: python_name(flag) for name, flag in _by_parameter_name(flags).items()}
    return Line(words, literal, {names[name]: value for name, value in bound.kwargs.items()})


def _for_cyclopts(tokens: list[str], flags: list[Flag]) -> list[str]:
    """It knows neither optional values, nor messages and values that start with a dash."""
    with_value = {name for flag in flags if flag.type is not bool for name in _names_of(flag)}
    adapted: list[str] = []
    for token, following in itertools.pairwise([*tokens, ""]):
        if not _is_prose(token):
            adapted.append(token)
        elif adapted and adapted[-1] in with_value:
            adapted[-1] += f"={token}"
        else:
            adapted.append(_PROSE_MARK + token)
        takes_a_name = token == "--worktree" and token in with_value
        if takes_a_name and not _WORKTREE_NAME.fullmatch(following):
            adapted.append("")  # What follows is a message, a command or a flag.
    return adapted


def build_app(flags: Iterable[Flag], **about: Any) -> "App":
    from cyclopts import App, Parameter

    def letscode(*message: str, **values: Any) -> None:
        pass

    words = Annotated[str, Parameter(help="A prompt or a /command. Without one, a conversation.")]
    parameters = [inspect.Parameter("message", inspect.Parameter.VAR_POSITIONAL, annotation=words)]
    for name, flag in _by_parameter_name(flags).items():
        how = Parameter(name=_names_of(flag), help=flag.help, negative=(), show_default=False)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if flag.type is bool else None,
                annotation=Annotated[bool if flag.type is bool else flag.type | None, how],
            )
        )
    letscode.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    letscode.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return App(name="letscode", default_command=letscode, help_flags=(), version_flags=(), **about)


def _by_parameter_name(flags: Iterable[Flag]) -> dict[str, Flag]:
    """Numbered, because a plugin's `--from` or `--message` cannot name a parameter here."""
    return {f"flag_{number}": flag for number, flag in enumerate(flags)}


def _names_of(flag: Flag) -> list[str]:
    return [flag.name, SHORT_FLAGS[flag.name]] if flag.name in SHORT_FLAGS else [flag.name]


def _split(tokens: list[str]) -> tuple[list[str], list[str]]:
    end = tokens.index("--") if "--" in tokens else len(tokens)
    return tokens[:end], tokens[end + 1 :]


def _is_prose(token: str) -> bool:
    """No flag has white space in its name, so "- fix this" and "--foo is broken" are text."""
    return token.startswith("-") and any(map(str.isspace, token.partition("=")[0]))
