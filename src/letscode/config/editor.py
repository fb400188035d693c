"""Changing the user's config file, and keeping its comments and layout."""

import copy
import difflib
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from letscode.config.file import ConfigError, read_config, user_config
from letscode.core.errors import LetscodeError
from letscode.util.files import make_private_folder, write_atomically
from letscode.util.locks import FileLock

Table = dict[str, Any]


@contextmanager
def edit_user_config(*, private: bool = False) -> Iterator[Table]:
    """Give the values of `~/.letscode/config.toml` as a dict, and save what the block changes.

    Comments and the other lines stay as they are. With `private`, as for a secret, the file
    becomes readable by the user alone. Raises `LetscodeError`, and changes nothing, if the file
    is broken or cannot take the change.
    """
    path = user_config()
    make_private_folder(path.parent)
    with FileLock(path.parent):
        try:
            text, old = read_config(path)
        except ConfigError as error:
            raise LetscodeError(f"{error}. Mend that first; nothing was changed.") from None
        new = copy.deepcopy(old)
        yield new
        edited = _edited(text, old, new)
        if edited is None:
            raise LetscodeError(f"That would disturb other settings. Edit {path} yourself.")
        if path.exists():
            if b"\r\n" in path.read_bytes():
                edited = edited.replace("\n", "\r\n")
            if private:
                path.chmod(path.stat().st_mode & 0o700)
        write_atomically(path, edited)


def set_value(key: str, value: Any) -> None:
    """Set a dotted `key` in the user's config."""
    *tables, name = key.split(".")
    with edit_user_config() as table:
        for part in tables:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                raise LetscodeError(f"Cannot set {key}: {part} in {user_config()} is not a table.")
        table[name] = value


def _edited(text: str, old: Table, new: Table) -> str | None:
    """Return `text` changed to hold `new`, or None if it would then mean anything else."""
    text = text.removesuffix("\n") + "\n" if text else ""
    # Beside a dotted key, tomlkit puts a new header where it captures the keys that follow.
    for inline in (False, True):
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _update(document, old, new, inline)
            edited = _with_comments_in_place(text, tomlkit.dumps(document))
            if _leaves(tomllib.loads(edited)) == _leaves(new):
                return edited
    return None


def _update(table: Any, old: Table, new: Table, inline: bool) -> None:
    """Make tomlkit's `table` hold `new`, touching only what differs from `old`."""
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update(table[key], old[key], value, inline)
        elif repr(value) != repr(old.get(key)):  # Since 1 == True.
            table[key] = _inline_table(value) if inline and isinstance(value, dict) else value


def _inline_table(values: Table) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _leaves(table: Table, path: tuple[str, ...] = ()) -> dict[tuple[str, ...], str]:
    """Flatten a table for comparing. Empty tables, which a file may leave out, do not count."""
    leaves: dict[tuple[str, ...], str] = {}
    for key, value in table.items():
        here = (*path, key)
        leaves |= _leaves(value, here) if isinstance(value, dict) else {here: repr(value)}
    return leaves


def _with_comments_in_place(before: str, after: str) -> str:
    """Keep each comment with what follows it, where tomlkit counts it to the table above."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines: list[str] = []
    changes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for change, start, end, new_start, new_end in changes:
        added = new[new_start:new_end]
        if change == "delete":
            closing = old[start:end][_end_of_settings(old[start:end]) :]
            lines += closing if "".join(closing).strip() else []
        elif change == "insert":
            is_table = "".join(added).lstrip().startswith("[")
            # Above commented keys, a new header would capture them once they are used.
            place = _start_of_comment(lines, old[start:]) if is_table else _end_of_settings(lines)
            lines[place:place] = added if is_table else added[: _end_of_settings(added)]
        else:
            lines += added
    return "".join(lines)


def _start_of_comment(above: list[str], below: list[str]) -> int:
    """Find where the comment on the first line of `below` starts, at the end of `above`."""
    place = len(above)
    while below and below[0].strip() and place and above[place - 1].lstrip().startswith("#"):
        place -= 1
    return place


def _end_of_settings(lines: list[str]) -> int:
    """Count the lines up to the last that is neither blank nor a comment."""
    settings = (n for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#"))
    return max(settings, default=0)
