"""The files and folders that a text names."""

import re
from pathlib import PurePosixPath

_PATH_LIKE = re.compile(r"(?<![\w./-])(?:[\w-]*+[./][\w./-]*+|[A-Z][a-z]+file\b)")
_FILE_NAME = re.compile(r"(?:[\w.-]{2,})?\.[A-Za-z][\w-]*|\w\.\w{2,}|[A-Z][a-z]+file")
_MAX_PATHS = 40
_MAX_DEPTH = 12


def paths_in(text: str) -> list[str]:
    """Find the words that look like the path of a file or a folder."""
    tokens = (token.rstrip(".").removeprefix("./") for token in _PATH_LIKE.findall(text))
    paths = (token.strip("/") for token in tokens if "/" in token or _FILE_NAME.fullmatch(token))
    return [path for path in dict.fromkeys(paths) if path][:_MAX_PATHS]


def names_for(path: str) -> list[str]:
    """List what a note may call this file or a folder above it, the most exact first."""
    parts = PurePosixPath(path.strip("/")).parts[-_MAX_DEPTH:]
    ends = range(len(parts), 0, -1)
    return ["/".join(parts[start:end]) for end in ends for start in range(end)]
