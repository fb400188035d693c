"""The `read` deny rules, as the regular expressions that both sandboxes take."""

import os
import re
from pathlib import Path

from letscode.builtin.permissions.rules import READING, Rule, naming

_GLOBS = {"/**/": "/(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PIECE = re.compile(r"/\*\*/|\*\*|[][*?\\.+^$(){}|]")


def unreadable_patterns(deny: list[Rule], roots: tuple[Path, ...]) -> tuple[str, ...]:
    """Match what each rule matches for a file tool.

    A pattern that could match anywhere is kept to the project and the home folder, since programs
    cannot run without the system's files: `read(*.pem)` is not about its certificates.
    """
    patterns: list[str] = []
    for rule in naming(deny, *READING):
        glob = os.path.expanduser(rule.pattern or "*").rstrip("/") or "/"
        anywhere = glob.startswith("**/") or ("/" not in glob and glob not in (".", ".."))
        if anywhere:
            starts = (*roots, Path.home()) if glob.strip("*") else roots
            patterns += (_pattern(start, f"**/{glob}") for start in starts)
            continue
        patterns += (_pattern(root, glob.lstrip("/")) for root in roots)
        if glob.startswith("/"):
            patterns.append(_pattern(Path("/"), glob.lstrip("/")))
    return tuple(dict.fromkeys(patterns))


def _pattern(start: Path, glob: str) -> str:
    """Match the resolved paths at or under `glob`, which is relative to `start`."""
    parts = Path(glob).parts
    fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?]", part)), len(parts))
    base = os.path.realpath(start.joinpath(*parts[:fixed])).rstrip("/")
    rest = re.sub(r"(/\*\*)+(?=/|$)", "/**", "".join(f"/{part}" for part in parts[fixed:]))
    literal = re.sub(r"[][*?\\.+^$(){}|]", r"\\\g<0>", base)
    return literal + _PIECE.sub(lambda piece: _GLOBS.get(piece[0], f"\\{piece[0]}"), rest) + "(/|$)"
