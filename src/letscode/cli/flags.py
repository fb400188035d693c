"""The reading of a command line into words and flag values."""

import inspect
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from letscode.config.flags import python_name
from letscode.core.errors import UsageError
from letscode.core.offers import Flag

if TYPE_CHECKING:
    from cyclopts import App

SHORT_FLAGS = {
    "--print": "-p",
    "--continue": "-c",
    "--resume": "-r",
    "--model": "-m",
    "--help": "-h",
    "--directory": "-C",
}
_WORKTREE_NAME = re.compile(r"\w[\w./-]*")


def plugin_files(tokens: list[str]) -> list[Path]:
    """The values of `--plugin`, which are needed before the rest, since plugins add flags."""
    return _paths_given(tokens, "--plugin")


def directories(tokens: list[str]) -> list[Path]:
    """The values of `-C`, which decide whose config and plugins are loaded."""
    return _paths_given(tokens, "--directory", "-C")


def _paths_given(tokens: list[str], *names: str) -> list[Path]:
    values = []
    for token, following in itertools.pairwise([*_split(tokens)[0], ""]):
        name, joined, value = token.partition("=")
        if name in names and (value := value if joined else following):
            values.append(Path(os.path.expanduser(value)))
    return values


def parse(tokens: list[str], flags: Iterable[Flag]) -> tuple[list[str], list[str], dict[str, Any]]:
    """The words before `--`, the words after it, and the flags that were given."""
    tokens, literal = _split(tokens)
    flags = list(flags)
    switches = {name: flag for flag in flags if flag.type is bool for name in _names_of(flag)}
    given = [switches.get(token) for token in tokens if token.startswith("-")]
    # `letscode -c "go on"` has nothing to parse, and loading cyclopts is a sixth of the launch.
    if all(given) and len(set(given)) == len(given):
        words = [token for token in tokens if token not in switches]
        return words, literal, {python_name(flag): True for flag in given if flag}
    from cyclopts import CycloptsError

    # No flag has white space in its name: "- fix this" and "--foo is broken" are messages.
    named = tokens if "--worktree" in switches else _with_worktree_name(tokens)
    disguised = [f"\0{t}" if _is_prose(t) else t for t in named]
    try:
        _, bound, _ = build_app(flags).parse_args(disguised, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise UsageError(
            f"{error} See --help. A message that starts with a dash goes after `--`."
        ) from None
    values = {k: v.removeprefix("\0") if isinstance(v, str) else v for k, v in bound.kwargs.items()}
    return [word.removeprefix("\0") for word in bound.args], literal, values


def build_app(flags: Iterable[Flag], **about: Any) -> "App":
    from cyclopts import App, Parameter

    def letscode(*message: str, **values: Any) -> None:
        pass

    words = Annotated[str, Parameter(help="A prompt or a /command. Without one, a conversation.")]
    parameters = [inspect.Parameter("message", inspect.Parameter.VAR_POSITIONAL, annotation=words)]
    for flag in flags:
        how = Parameter(name=_names_of(flag), help=flag.help, negative=(), show_default=False)
        parameters.append(
            inspect.Parameter(
                python_name(flag),
                inspect.Parameter.KEYWORD_ONLY,
                default=False if flag.type is bool else None,
                annotation=Annotated[bool if flag.type is bool else flag.type | None, how],
            )
        )
    letscode.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    letscode.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return App(name="letscode", default_command=letscode, help_flags=(), version_flags=(), **about)


def _names_of(flag: Flag) -> list[str]:
    return [flag.name, SHORT_FLAGS[flag.name]] if flag.name in SHORT_FLAGS else [flag.name]


def _split(tokens: list[str]) -> tuple[list[str], list[str]]:
    end = tokens.index("--") if "--" in tokens else len(tokens)
    return tokens[:end], tokens[end + 1 :]


def _with_worktree_name(tokens: list[str]) -> Iterator[str]:
    """The name after `--worktree` is optional. A message, a command or a flag is not one."""
    for token, following in itertools.pairwise([*tokens, ""]):
        yield token
        if token == "--worktree" and not _WORKTREE_NAME.fullmatch(following):
            yield ""


def _is_prose(token: str) -> bool:
    return token.startswith("-") and any(map(str.isspace, token.partition("=")[0]))
