"""`/import`: copying what other agents were told into AGENTS.md, without saying anything twice."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from letscode import Context, LetscodeError, describe_error, fenced_lines, split_header
from letscode.builtin.instructions.documents import (
    NAMES,
    file_in,
    read_text,
    require_reach,
    short_name,
    user_file,
    with_imports,
)
from letscode.builtin.instructions.memory_command import current_text, save
from letscode.builtin.instructions.mentions import find_imports

_USER_SOURCES = (
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".codex/AGENTS.md",
    ".codex/AGENTS.override.md",
    ".codex/instructions.md",
    ".gemini/GEMINI.md",
    ".copilot/copilot-instructions.md",
    ".copilot/instructions/**/*.instructions.md",
)
_PROJECT_SOURCES = (
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    "AGENTS.override.md",
    "GEMINI.md",
    ".gemini/GEMINI.md",
    ".cursorrules",
    ".cursor/rules/**/*.md*",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.instructions.md",
)
_HEADING = re.compile(r"#{1,6}(?= )")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")


async def adopt(ctx: Context) -> str:
    root = ctx.settings.config_root
    report = [
        await _adopt_into(user_file(), Path.home(), _USER_SOURCES, ctx),
        await _adopt_into(file_in(root, NAMES[:2]) or root / NAMES[0], root, _PROJECT_SOURCES, ctx),
    ]
    nothing = "Nothing new to import from Claude Code, Codex, Gemini CLI, Cursor or Copilot."
    return "\n".join(filter(None, report)) or nothing


async def _adopt_into(target: Path, base: Path, patterns: tuple[str, ...], ctx: Context) -> str:
    sources = [path for glob in patterns for path in sorted(base.glob(glob)) if path.is_file()]
    before = current_text(target, ctx) if sources else ""
    addition = "\n\n".join(_additions(sources, target, ctx))
    if not addition:
        return ""
    if not await ctx.ui.confirm(f"Add this to {target}?", detail=addition):
        if not ctx.ui.interactive:
            return f"{addition}\n\nTo add this to {target}, run /import in a conversation."
        return f"Left {target} as it is."
    if current_text(target, ctx) != before:
        raise LetscodeError(f"{target} changed in the meantime. Run /import again.")
    save(target, f"{before.rstrip()}\n\n{addition}" if before.strip() else addition)
    return f"Imported into {target}."


def _additions(sources: list[Path], target: Path, ctx: Context) -> Iterator[str]:
    own = target == user_file()
    loaded = with_imports(target, set(), ctx, own=own) if sources and target.exists() else ()
    known = {_gist(block) for document in loaded for block in _blocks(document.text)}
    known.add(_gist(f"@{target.name}"))
    for source in sources:
        try:
            if not own:
                require_reach(source, ctx)
            header, body = split_header(read_text(source))
        except OSError as error:
            ctx.ui.notify(f"Not imported. {describe_error(error)}", "warning")
            continue
        if new := _unknown(_rebased(body, source, target), known):
            globs = next(filter(None, map(header.get, ("globs", "applyto", "paths"))), "")
            globs = ", ".join(map(str, globs)) if isinstance(globs, list) else globs
            scope = f", for files that match `{globs}`" if globs else ""
            yield f"## From {short_name(source, ctx)}{scope}\n\n{new}"


def _rebased(text: str, source: Path, target: Path) -> str:
    """Make relative imports lead to the same files from `target`."""
    for start, end, path in reversed(list(find_imports(text, source))):
        if not text[start:end].lstrip('@"').startswith(("/", "~")):
            name = os.path.relpath(path, target.parent).replace(" ", "\\ ")
            text = f"{text[:start]}@{name}{text[end:]}"
    return text


def _blocks(text: str) -> list[str]:
    """Split into headings, list items, fences and paragraphs, with the blank lines after each."""
    blocks: list[list[str]] = [[]]
    was_code, ended = False, False
    for line, code in fenced_lines(text):
        heading = not code and bool(_HEADING.match(line))
        starts = code != was_code or (not code and (ended or heading or _ITEM.match(line)))
        if starts and line[:1].strip():
            blocks.append([])
        blocks[-1].append(line)
        was_code, ended = code, heading or not line.strip()
    return ["\n".join(lines) + "\n" for lines in blocks if "".join(lines).strip()]


def _gist(block: str) -> str:
    item = _ITEM.match(block)
    return " ".join(block[item.end() if item else 0 :].casefold().split()).rstrip(".")


def _unknown(text: str, known: set[str]) -> str:
    """Keep the blocks that are not in `known`, under their headings, and add them to it."""
    kept = ""
    headings: dict[int, str] = {}
    new: set[str] = set()
    for block in _blocks(text):
        if heading := _HEADING.match(block):
            level = heading.end()
            headings = {above: h for above, h in headings.items() if above < level} | {level: block}
        elif _gist(block) not in known:
            kept += "".join(headings.values()) + block
            headings = {}
            new.add(_gist(block))
        elif block.endswith("\n\n") and not kept.endswith("\n\n"):
            kept += "\n"
    known |= new
    return kept.strip()
