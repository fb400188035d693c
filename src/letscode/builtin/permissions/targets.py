"""Which paths the words of a command will name, as far as that is known before it runs."""

import os
import re
from pathlib import Path

from letscode.workspace.shell.script import FROM_INPUT, Script, Word

UNKNOWN = "\0"
"""Stands in a path for text that is known only when the command runs."""

_ANYWHERE = f"/{UNKNOWN}"
_EXPANSION = re.compile(r"\$\(.*\)|`.*`|\$\{.*\}|\$(?:[A-Za-z_]\w*|[\d@*])", re.DOTALL)
_LEADING_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?\?[^}]*)?\}")
_NEW_TEMPORARY = re.compile(r"\$\(mktemp\b[^()]*\)|`mktemp\b[^`]*`")
_BRACES = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_MAX_STEPS = 1_000  # `a=$a$a` would never end.


def targets(script: Script, words: list[Word], cwd: Path) -> list[Path]:
    """Absolute paths, which may hold globs and `UNKNOWN`."""
    folders = [path for folder in script.folders() for path in _expanded(folder, script)]
    names = [name for word in words for name in _names(word, script) if name]
    return [Path(os.path.normpath(cwd / folder / name)) for folder in folders for name in names]


def _names(word: Word, script: Script) -> list[str]:
    if word == FROM_INPUT:
        return [_ANYWHERE]
    return [os.path.expanduser(word.text)] if word.certain else _expanded(word.text, script)


def _expanded(written: str, script: Script) -> list[str]:
    """Each text that it may become, with braces and the script's own variables filled in."""
    pending, done = [written], []
    for _ in range(_MAX_STEPS):
        text = pending.pop()
        if choices := _choices(text, script):
            pending += choices
        else:
            done.append(_with_unknowns(text))
        if not pending:
            return done
    return [_ANYWHERE]


def _choices(text: str, script: Script) -> list[str]:
    """The texts that expanding its leading variable, or else its first braces, gives."""
    if variable := _LEADING_VARIABLE.match(text):
        name, rest = variable[1] or variable[2], text[variable.end() :]
        if values := script.variables.get(name):
            return [value.text + rest for value in values]
        if name == "PWD":
            return [f".{rest}"]
        if name in ("HOME", "TMPDIR") and os.environ.get(name):
            return [os.environ[name] + rest]
    if braces := _BRACES.search(text):
        return [text.replace(braces[0], choice, 1) for choice in braces[1].split(",")]
    return []


def _with_unknowns(text: str) -> str:
    text = _NEW_TEMPORARY.sub("/tmp/tmp.XXXXXXXXXX", os.path.expanduser(text))
    text = _EXPANSION.sub(UNKNOWN, text)
    return f"/{text}" if text.startswith(UNKNOWN) else text  # It may be anywhere on the disk.
