"""Which instruction files apply to a request."""

import functools
import os
from pathlib import Path

from letscode import Adopted, Context, split_header
from letscode.builtin.instructions.documents import Document, file_in, user_file, with_imports
from letscode.builtin.instructions.visited_paths import Visited


def gather(adopted: list[Adopted], ctx: Context) -> list[list[Document]]:
    """The user's file, each folder's, then the rules that apply, each with what it imports.

    No file comes twice.
    """
    visited = ctx.state(Visited)
    if ctx.agent.local:
        visited.update(ctx)
    seen: set[str] = set()
    tiers = []
    if os.path.exists(users_file := user_file()):
        tiers.append(list(with_imports(users_file, seen, ctx, own=True)))
    for folder in visited.folders or [str(ctx.settings.cwd)]:
        for path in _files_in(folder, adopted):
            tiers.append(list(with_imports(path, seen, ctx, own=False)))
    if rules := _rules_that_apply(adopted, visited):
        users_rules = f"{Path.home().resolve()}/.claude/rules/"
        for path, patterns in rules.items():
            documents = with_imports(path, seen, ctx, own=str(path).startswith(users_rules))
            tiers.append([_as_rule(document, patterns) for document in documents])
    return tiers


def _files_in(folder: str, adopted: list[Adopted]) -> list[Path]:
    chosen = file_in(folder)
    files = [chosen] if chosen else []
    for found in adopted:
        if found.instructions:
            files += found.instructions(Path(folder), chosen)
    return files


def _rules_that_apply(adopted: list[Adopted], visited: Visited) -> dict[Path, list[str]]:
    return {
        path: patterns
        for found in adopted
        for path, patterns in found.rules.items()
        if not patterns or any(map(visited.has_file_like, patterns))
    }


def _as_rule(document: Document, patterns: list[str]) -> Document:
    scope = f"For files that match {', '.join(patterns)}:\n\n" if patterns else ""
    return document._replace(text=scope + _without_header(document.text))


@functools.lru_cache(maxsize=64)
def _without_header(text: str) -> str:
    return split_header(text)[1].strip()
