"""Claude Code's instruction files, beyond the one that letscode chooses in each folder."""

import os
import re
from pathlib import Path

from letscode import read_document

_IMPORTS_AGENTS_FILE = re.compile(r"@(?<!\S@)(\.\.?/)?AGENTS\.md\b")


def more_instructions(folder: Path, chosen: Path | None) -> list[Path]:
    files = []
    for name in ("CLAUDE.md", ".claude/CLAUDE.md"):
        is_another = _is_file(f"{folder}/{name}") and folder / name != chosen
        if is_another and (chosen is None or _builds_on_agents(folder / name)):
            files.append(folder / name)
    if _is_file(f"{folder}/CLAUDE.local.md"):
        files.append(folder / "CLAUDE.local.md")
    return files


def _is_file(path: str) -> bool:
    # Each request asks about each folder so far, and `access` is the quicker to say no.
    return os.access(path, os.F_OK) and os.path.isfile(path)


def _builds_on_agents(file: Path) -> bool:
    try:
        return bool(_IMPORTS_AGENTS_FILE.search(read_document(file)))
    except OSError:
        return True  # Loading it will name the reason.
