"""The files and folders that a text names."""

import re
from pathlib import PurePosixPath

from letscode_memory.notes import Note

_PATH_LIKE = re.compile(r"(?<![\w./-])(?:[\w-]*+[./][\w./-]*+|[A-Z][a-z]+file\b)")
_FILE_NAME = re.compile(r"(?:[\w.-]{2,})?\.[A-Za-z][\w-]*|\w\.\w{2,}|[A-Z][a-z]+file")
_MAX_PATHS = 40
_MAX_DEPTH = 12


def paths_in(text: str) -> list[str]:
    tokens = (token.rstrip(".").removeprefix("./") for token in _PATH_LIKE.findall(text))
    paths = (token.strip("/") for token in tokens if "/" in token or _FILE_NAME.fullmatch(token))
    return [path for path in dict.fromkeys(paths) if path][:_MAX_PATHS]


def paths_of(note: Note) -> list[str]:
    """Those that it rests on or names."""
    return [name.removeprefix("~").strip("/") for name in note.evidence] + paths_in(note.text)


def names_for(path: str) -> list[str]:
    """What a note may call this file or a folder above it, the most exact first."""
    parts = PurePosixPath(path.strip("/")).parts[-_MAX_DEPTH:]
    ends = range(len(parts), 0, -1)
    return ["/".join(parts[start:end]) for end in ends for start in range(end)]
