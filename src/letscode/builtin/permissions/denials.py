"""The deny rules about files and hosts, as the limits that both sandboxes take."""

import os
import re
from pathlib import Path

from letscode import Limits
from letscode.builtin.permissions.rules import READING, WRITING, Rule, naming, rule_for_host
from letscode.core.env import HostRequest
from letscode.util.generated import CACHE_FOLDERS, GENERATED_FOLDERS

_ANY_FOLDERS = "/(.*/)?"
_GLOBS = {"/**/": _ANY_FOLDERS, "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"/\*\*/|\*\*|[][*?\\.+^$(){}|]")
_TOOLS_FOLDERS = sorted(map(re.escape, {".git", *GENERATED_FOLDERS}))
_PACKAGES = [
    *sorted(map(re.escape, GENERATED_FOLDERS - CACHE_FOLDERS)),
    *("site-packages", r"lib/python3\.[0-9]+", r"\.cache/uv", r"\.cargo/registry", "go/pkg"),
]


def denials(deny: list[Rule], roots: tuple[Path, ...]) -> Limits:
    """Give the limits that keep commands from what the rules deny to a tool.

    A glob that could match anywhere is kept to the project, and for reads to the home folder too,
    since programs need their own files: `read(*.pem)` is not about the system's certificates.
    """

    async def judge_host(request: HostRequest) -> str | None:
        return host_denial(deny, request.host)

    unreadable = (
        (pattern, _spared_from_reading(pattern, rule))
        for rule in naming(deny, *READING)
        for pattern in _patterns(rule, roots, also=(Path.home(),))
    )
    unwritable = (
        (pattern, _spared_from_writing(pattern, rule))
        for rule in naming(deny, *WRITING)
        for pattern in _patterns(rule, roots, also=())
    )
    return Limits(
        unreadable=tuple(dict.fromkeys(unreadable)),
        unwritable=tuple(dict.fromkeys(unwritable)),
        judge_host=judge_host if naming(deny, "fetch") else None,
    )


def host_denial(deny: list[Rule], host: str) -> str | None:
    rule = rule_for_host(deny, host)
    return f"denied by the user's rule {rule}" if rule else None


def _patterns(rule: Rule, roots: tuple[Path, ...], also: tuple[Path, ...]) -> list[str]:
    glob = os.path.expanduser(rule.pattern or "*").rstrip("/") or "/"
    if glob.startswith("**/") or ("/" not in glob and glob not in (".", "..")):
        starts = (*roots, *also) if glob.strip("*") else roots
        return [_pattern(start, f"**/{glob}") for start in starts]
    starts = (*roots, Path("/")) if glob.startswith("/") else roots
    return [_pattern(start, glob.lstrip("/")) for start in starts]


def _pattern(start: Path, glob: str) -> str:
    """Match the resolved paths at or under `glob`, which is relative to `start`."""
    parts = Path(glob).parts
    fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?]", part)), len(parts))
    base = os.path.realpath(start.joinpath(*parts[:fixed])).rstrip("/")
    rest = re.sub(r"(/\*\*)+(?=/|$)", "/**", "".join(f"/{part}" for part in parts[fixed:]))
    literal = re.sub(r"[][*?\\.+^$(){}|]", r"\\\g<0>", base)
    rest = _PIECE.sub(lambda piece: _GLOBS.get(piece[0], f"\\{piece[0]}"), rest.removesuffix("/**"))
    return f"{literal}{rest}(/|$)"


def _spared_from_reading(pattern: str, rule: Rule) -> str:
    """Match the installed packages that a pattern would reach only by matching at any depth.

    `read(*.pem)` is not about pip's certificates, nor `read(*secret*)` about Python's `secrets.py`.
    """
    is_about_them = _unnamed(_PACKAGES, rule) != _PACKAGES
    return _in_folders(_PACKAGES if _ANY_FOLDERS in pattern and not is_about_them else [], pattern)


def _spared_from_writing(pattern: str, rule: Rule) -> str:
    """Match the tools' own folders that a pattern would reach only by matching at any depth.

    `edit(*.lock)` is not about git's `index.lock`, nor `edit(package.json)` about an install.
    """
    folders = _TOOLS_FOLDERS if _ANY_FOLDERS in pattern else ["__pycache__"]
    return _in_folders(_unnamed(folders, rule), pattern)


def _unnamed(folders: list[str], rule: Rule) -> list[str]:
    return [folder for folder in folders if not re.search(f"/{folder}/", f"/{rule.pattern}/")]


def _in_folders(folders: list[str], pattern: str) -> str:
    """Match what is in these folders, from where `pattern` starts to match at any depth."""
    start, found, _ = pattern.partition(_ANY_FOLDERS)
    return f"{start if found else ''}{_ANY_FOLDERS}({'|'.join(folders)})(/|$)" if folders else "$"
