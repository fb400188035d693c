"""The prompt's sections for the instruction files that apply, within their share of the window."""

import functools
from pathlib import Path

from letscode import CHARS_PER_TOKEN, Adopted, Context, Section, estimate_tokens, split_header
from letscode.builtin.instructions.documents import (
    Document,
    file_in,
    short_name,
    user_file_in_use,
    with_imports,
)
from letscode.builtin.instructions.visited_paths import Visited
from letscode.util.text import some_of

MAX_TOKENS = 32_000
WINDOW_SHARE = 0.25
_SHORTEST_CUT_TOKENS = 30


def gather(adopted: list[Adopted], ctx: Context) -> list[list[Document]]:
    """List the user's file, each folder's, then the rules that apply, each with its imports.

    No file comes twice.
    """
    visited = ctx.state(Visited)
    visited.update(ctx)
    seen: set[str] = set()
    tiers = []
    if users_file := user_file_in_use(adopted):
        tiers.append(list(with_imports(users_file, seen, ctx, own=True)))
    for folder in visited.folders:
        for path in _files_in(folder, adopted):
            tiers.append(list(with_imports(path, seen, ctx, own=False)))
    if rules := _rules_that_apply(adopted, visited):
        users_rules = f"{Path.home().resolve()}/.claude/rules/"
        for path, patterns in rules.items():
            documents = with_imports(path, seen, ctx, own=str(path).startswith(users_rules))
            tiers.append([_as_rule(document, patterns) for document in documents])
    return tiers


def _files_in(folder: Path, adopted: list[Adopted]) -> list[Path]:
    chosen = file_in(folder)
    files = [chosen] if chosen else []
    for found in adopted:
        if found.instructions:
            files += found.instructions(folder, chosen)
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


def within_budget(tiers: list[list[Document]], ctx: Context) -> list[Section]:
    """Make a section for each document. The nearest tier is served first."""
    room = budget = min(int(ctx.agent.window * WINDOW_SHARE), MAX_TOKENS)
    kept: dict[Path, Section] = {}
    cut: list[str] = []
    for document in (document for tier in reversed(tiers) for document in tier):
        name = short_name(document.path, ctx)
        heading = "Imported from" if document.imported else "Instructions from"
        text = f"# {heading} {document.path}\n\n{document.text}"
        if estimate_tokens(text) > room:
            cut.append(name)
            if room < _SHORTEST_CUT_TOKENS:
                continue
            text = _start_of(text, room)
        room -= estimate_tokens(text)
        kept[document.path] = Section(name, text)
    sections = [kept[d.path] for tier in tiers for d in tier if d.path in kept]
    if cut:
        names = some_of(cut)
        notice = f"Instructions were cut to fit {budget:,} tokens. Cut short or left out: {names}."
        ctx.warn_once(f"{notice} Shorten them, or move rules into subfolders.")
        sections.append(Section("notice of cut instructions", notice))
    return sections


def _start_of(text: str, tokens: int) -> str:
    mark = "\n[The rest was cut to fit.]"
    size = tokens * CHARS_PER_TOKEN - len(mark)
    start = text.encode(errors="replace")[:size].decode(errors="ignore")
    whole_lines = start.rpartition("\n")[0]
    return (whole_lines if len(whole_lines) > len(start) // 2 else start) + mark
