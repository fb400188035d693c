"""Instruction files: where they are, and their text with the files that they import."""

import errno
import functools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from letscode import (
    Adopted,
    Context,
    decode_text,
    describe_error,
    named_like_a_secret,
    printable,
    user_folder,
)
from letscode.util.files import MAX_DOCUMENT_BYTES, read_regular_file
from letscode.util.text import from_home

NAMES = ("AGENTS.md", ".letscode/AGENTS.md", "CLAUDE.md")
MAX_DEPTH = 5
MAX_FILES = 500


class Document(NamedTuple):
    path: Path
    text: str
    imported: bool = False


def user_file() -> Path:
    return user_folder() / NAMES[0]


def user_file_in_use(adopted: list[Adopted]) -> Path | None:
    """Find the user's own file, or else the one that they wrote for another agent."""
    files = [user_file(), *(found.user_instructions for found in adopted)]
    return next((file for file in files if file and os.path.exists(file)), None)


def file_in(folder: str | Path, names: Iterable[str] = NAMES) -> Path | None:
    for name in names:
        if os.access(path := f"{folder}/{name}", os.F_OK):
            return Path(path)
    return None


def short_name(path: Path, ctx: Context) -> str:
    if path.is_relative_to(root := ctx.settings.config_root):
        return str(path.relative_to(root))
    return from_home(path)


def require_reach(path: Path, ctx: Context, real: str = "") -> None:
    """Keep a project's file from bringing in credentials or, without trust, any other file."""
    real = real or os.path.realpath(path)
    if not ctx.settings.trusted and not _in_project(real, ctx):
        reason = "It leads outside the project, which is not trusted (see `letscode trust`)"
        raise OSError(errno.EACCES, reason, str(path))
    if not real.endswith(".md") and (named_like_a_secret(path) or named_like_a_secret(real)):
        reason = "It may hold credentials (to name a file without loading it, leave out the @)"
        raise OSError(errno.EACCES, reason, str(path))


def _in_project(real: str, ctx: Context) -> bool:
    return real.startswith(os.path.join(ctx.settings.config_root, ""))


def read_text(path: Path) -> str:
    text = _text_in(read_regular_file(path, MAX_DOCUMENT_BYTES))
    if text is None:
        raise OSError(errno.EINVAL, "Not a text file", str(path))
    return text


# Files are read for every request. Only the work on a text that has not changed is saved.
@functools.lru_cache(maxsize=32)
def _text_in(data: bytes) -> str | None:
    raw = decode_text(data)
    text = printable(raw)
    is_binary = "\0" in raw and len(text) < 0.95 * len(raw) - 2  # More than a stray control or two.
    return None if is_binary else text


def with_imports(first: Path, seen: set[str], ctx: Context, *, own: bool) -> Iterator[Document]:
    """Load the file and its imports, but none in `seen`. The user's own may import anything."""
    # Breadth first, so that a file counts at the shallowest level that reaches it.
    queue = deque([(first, 0, not own)])
    while queue:
        path, depth, confined = queue.popleft()
        if (real := os.path.realpath(path)) in seen:
            continue
        try:
            if depth > MAX_DEPTH:
                raise OSError(errno.ELOOP, f"Imports go only {MAX_DEPTH} levels deep", str(path))
            if len(seen) >= MAX_FILES:
                raise OSError(errno.EMFILE, f"The limit is {MAX_FILES} files")
            if confined:
                require_reach(path, ctx, real)
            text = read_text(path)
        except OSError as error:
            ctx.warn_once(f"Instructions not loaded. {describe_error(error)}")
            continue
        seen.add(real)
        if text.strip():
            yield Document(path, text.strip(), imported=depth > 0)
        if "@" in text:
            from letscode.builtin.instructions.mentions import find_imports

            confined = confined or (depth > 0 and _in_project(real, ctx))
            queue.extend((found.path, depth + 1, confined) for found in find_imports(text, path))
