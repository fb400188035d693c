"""The flags that a session keeps, so that no guard falls away when it is opened again."""

from collections.abc import Iterable

from letscode.cli.parser import Line
from letscode.config.flags import python_name
from letscode.core.commands import Flag

# The listing knows the place, and the conversation its model and its goal. No key is stored.
_NOT_KEPT = {
    *("-C", "--worktree", "--background", "--session", "--continue", "--resume", "--debug"),
    *("--model", "--base-url", "--api-key", "--goal"),
}
_MODES = ("--permissions", "--yolo")


def kept_flags(line: Line, flags: Iterable[Flag]) -> list[str]:
    """Write each flag of the line that is kept as one word, such as `--deny=edit(*.lock)`."""
    words: list[str] = []
    for flag in flags:
        value = line.flags.get(python_name(flag), False)
        if value is not False and flag.name not in _NOT_KEPT:
            values = value if isinstance(value, list) else [value]
            words += [flag.name if one is True else f"{flag.name}={one}" for one in values]
    return list(dict.fromkeys(words))


def not_replaced(words: list[str], line: Line, flags: Iterable[Flag]) -> list[str]:
    """Leave out the `words` to which the line gives a new value. A list is added to instead."""
    given = (flag for flag in flags if python_name(flag) in line.flags)
    replaced = {flag.name for flag in given if not isinstance(line.flags[python_name(flag)], list)}
    if replaced.intersection(_MODES):
        replaced.update(_MODES)
    return [word for word in words if word.partition("=")[0] not in replaced]
