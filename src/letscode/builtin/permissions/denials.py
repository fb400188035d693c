"""The deny rules about files, as the regular expressions that both sandboxes take."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from letscode import Limits
from letscode.builtin.permissions.rules import READING, WRITING, Rule, naming
from letscode.util.generated import GENERATED_FOLDERS

_ANY_FOLDERS = "/(.*/)?"
_GLOBS = {"/**/": _ANY_FOLDERS, "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"/\*\*/|\*\*|[][*?\\.+^$(){}|]")
_TOOLS_FOLDERS = sorted(map(re.escape, {".git", *GENERATED_FOLDERS}))


def denials(deny: list[Rule], roots: tuple[Path, ...]) -> Limits:
    """Give the limits that keep commands from what the rules deny to a file tool.

    A glob that could match anywhere is kept to the project, and for reads to the home folder too,
    since programs need their own files: `read(*.pem)` is not about the system's certificates.
    """
    unreadable = _patterns(naming(deny, *READING), roots, also=(Path.home(),))
    unwritable = _patterns(naming(deny, *WRITING), roots, also=())
    return Limits(
        unreadable=tuple(dict.fromkeys(unreadable)),
        unwritable=tuple((pattern, _spared(pattern)) for pattern in dict.fromkeys(unwritable)),
    )


def _patterns(rules: list[Rule], roots: tuple[Path, ...], also: tuple[Path, ...]) -> Iterator[str]:
    for rule in rules:
        glob = os.path.expanduser(rule.pattern or "*").rstrip("/") or "/"
        if glob.startswith("**/") or ("/" not in glob and glob not in (".", "..")):
            starts = (*roots, *also) if glob.strip("*") else roots
            yield from (_pattern(start, f"**/{glob}") for start in starts)
        else:
            starts = (*roots, Path("/")) if glob.startswith("/") else roots
            yield from (_pattern(start, glob.lstrip("/")) for start in starts)


def _pattern(start: Path, glob: str) -> str:
    """Match the resolved paths at or under `glob`, which is relative to `start`."""
    parts = Path(glob).parts
    fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?]", part)), len(parts))
    base = os.path.realpath(start.joinpath(*parts[:fixed])).rstrip("/")
    rest = re.sub(r"(/\*\*)+(?=/|$)", "/**", "".join(f"/{part}" for part in parts[fixed:]))
    literal = re.sub(r"[][*?\\.+^$(){}|]", r"\\\g<0>", base)
    rest = _PIECE.sub(lambda piece: _GLOBS.get(piece[0], f"\\{piece[0]}"), rest.removesuffix("/**"))
    return f"{literal}{rest}(/|$)"


def _spared(pattern: str) -> str:
    """Match the tools' own folders that a pattern would reach only by matching at any depth.

    `edit(*.lock)` is not about git's `index.lock`, nor `edit(package.json)` about an install.
    """
    folders = _TOOLS_FOLDERS if _ANY_FOLDERS in pattern else ["__pycache__"]
    unnamed = [
        folder for folder in folders if not re.search(rf"[/?]{re.escape(folder)}[/(]", pattern)
    ]
    return f".*/({'|'.join(unnamed)})(/|$)" if unnamed else "$"
