"""Parsing a command line into letscode's flags and the words that remain, with cyclopts."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

from cyclopts import App, CycloptsError, Parameter

from letscode.config.flags import FLAGS, python_name
from letscode.core.commands import Flag
from letscode.core.errors import UsageError

SHORT_FLAGS = {
    "--print": "-p",
    "--continue": "-c",
    "--resume": "-r",
    "--model": "-m",
    "--help": "-h",
}
_EARLY_FLAGS = [flag for flag in FLAGS if flag.name in ("-C", "--plugin")]
_WITH_A_LETTER = [flag for flag in FLAGS if flag.name in SHORT_FLAGS]
_WORKTREE_NAME = re.compile(r"\w[\w./-]*")
# No argument can hold a NUL. One in front keeps cyclopts from taking a message for a flag.
_PROSE_MARK = "\0"


class Line(NamedTuple):
    """A command line. `words` stand before `--`, and may hold a subcommand's own options."""

    words: list[str]
    literal: list[str]
    flags: dict[str, Any]


def early_flags(tokens: list[str]) -> dict[str, Any]:
    """Return the values of `-C` and `--plugin`, which decide what other flags there are."""
    early = _possibly_given(_EARLY_FLAGS, tokens)
    # `-C` may be joined to other letters, as in `-pC FOLDER`.
    return parse(tokens, early + _WITH_A_LETTER).flags if early else {}


def parse(tokens: list[str], flags: list[Flag], *, strict: bool = False) -> Line:
    """Take `flags` out of the line. Any other option stays among the words, unless `strict`."""
    end = tokens.index("--") if "--" in tokens else len(tokens)
    if not strict:  # A strict reading needs them all, to suggest the one that was meant.
        flags = _possibly_given(flags, tokens[:end])
    try:
        words, values = bind(flags_app(flags, strict=strict), _with_values(tokens[:end], flags))
    except CycloptsError as error:
        raise UsageError(
            f"{error} See --help. A message that starts with a dash goes after `--`."
        ) from None
    names = {name: python_name(flag) for name, flag in _by_parameter_name(flags).items()}
    return Line(words, tokens[end + 1 :], {names[name]: value for name, value in values.items()})


def with_flags_message(line: Line, flags: list[Flag]) -> Line:
    """Give a line without a message the one that a flag such as `--goal` stands for."""
    if line.words or line.literal or line.flags.get("mode", "chat") not in ("chat", "json"):
        return line
    for flag in flags:
        if flag.command and python_name(flag) in line.flags:
            return line._replace(literal=[f"/{flag.command} {line.flags[python_name(flag)]}"])
    return line


def bind(app: App, tokens: list[str]) -> tuple[list[Any], dict[str, Any]]:
    """Return the positional and the named arguments that `tokens` give. Raises `CycloptsError`."""
    marked = [_PROSE_MARK + token if _is_prose(token) else token for token in tokens]
    _, bound, _ = app.parse_args(marked, exit_on_error=False, print_error=False)
    named = {name: _unmarked(value) for name, value in bound.kwargs.items()}
    return list(map(_unmarked, bound.args)), named


def is_option(word: str) -> bool:
    return word.startswith("-") and not _is_prose(word)


def flags_app(flags: Iterable[Flag], *, strict: bool = True) -> App:
    """Describe a message and `flags` to cyclopts."""
    about = "A prompt or a /command. Without one, a conversation."
    words = Annotated[str, Parameter(help=about, allow_leading_hyphen=not strict)]
    parameters = [inspect.Parameter("message", inspect.Parameter.VAR_POSITIONAL, annotation=words)]
    for name, flag in _by_parameter_name(flags).items():
        how = Parameter(name=_spellings(flag), help=flag.help, negative=(), show_default=False)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if flag.type is bool else None,
                annotation=Annotated[bool if flag.type is bool else flag.type | None, how],
            )
        )
    return new_app("letscode", "A coding agent for the terminal.", function_taking(parameters))


def new_app(name: str, about: str, command: Callable[..., Any] | None = None) -> App:
    """Make an app without cyclopts' own `--help` and `--version`, since those are our flags."""
    return App(
        name=name,
        help=about,
        default_command=command,
        help_flags=(),
        version_flags=(),
        help_format="plaintext",
    )


def function_taking(parameters: list[inspect.Parameter]) -> Any:
    """Make a function that is only a signature, which is how cyclopts learns of parameters."""

    def function() -> None:
        pass

    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {
        p.name: p.annotation for p in parameters if p.annotation is not p.empty
    }
    return function


def _possibly_given(flags: list[Flag], tokens: list[str]) -> list[Flag]:
    """Leave out the flags that the line lacks, since cyclopts takes 0.4 ms over each."""
    text = " ".join(tokens).replace("_", "-")  # It takes either sign.
    letters = "".join(token for token in tokens if re.match("-[^-]", token))

    def occurs(name: str) -> bool:
        return name.replace("_", "-") in text if name.startswith("--") else name[1] in letters

    return [flag for flag in flags if any(map(occurs, _spellings(flag)))]


def _with_values(tokens: list[str], flags: list[Flag]) -> list[str]:
    """Write out the two values that cyclopts would miss: prose, and `--worktree`'s absent name."""
    take_a_value = {name for flag in flags if flag.type is not bool for name in _spellings(flag)}
    written: list[str] = []
    for token, following in itertools.pairwise([*tokens, ""]):
        if _is_prose(token) and written and written[-1] in take_a_value:
            written[-1] += f"={token}"
        else:
            written.append(token)
        takes_a_name = token == "--worktree" and token in take_a_value
        if takes_a_name and not _WORKTREE_NAME.fullmatch(following):
            written.append("")  # What follows is a message, a command or a flag.
    return written


def _by_parameter_name(flags: Iterable[Flag]) -> dict[str, Flag]:
    """Number the flags, because a plugin's `--from` or `--message` cannot name a parameter."""
    return {f"flag_{number}": flag for number, flag in enumerate(flags)}


def _spellings(flag: Flag) -> list[str]:
    return [flag.name, SHORT_FLAGS[flag.name]] if flag.name in SHORT_FLAGS else [flag.name]


def _is_prose(token: str) -> bool:
    """Tell text such as "- fix this" from a flag, which has no white space in its name."""
    return token.startswith("-") and any(map(str.isspace, token.partition("=")[0]))


def _unmarked(value: Any) -> Any:
    return value.removeprefix(_PROSE_MARK) if isinstance(value, str) else value
