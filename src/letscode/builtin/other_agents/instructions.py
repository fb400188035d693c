"""Claude Code's instruction files, beyond the one that letscode chooses in each folder."""

import os
import re
from pathlib import Path

from letscode import read_document

_IMPORTS_AGENTS_FILE = re.compile(r"(?<!\S)@(\.\.?/)?AGENTS\.md\b")


def more_instructions(folder: Path, chosen: Path | None) -> list[Path]:
    files = []
    for file in (folder / "CLAUDE.md", folder / ".claude/CLAUDE.md"):
        if file != chosen and os.path.isfile(file) and (chosen is None or _builds_on_agents(file)):
            files.append(file)
    if os.path.isfile(local := folder / "CLAUDE.local.md"):
        files.append(local)
    return files


def _builds_on_agents(file: Path) -> bool:
    try:
        return bool(_IMPORTS_AGENTS_FILE.search(read_document(file)))
    except OSError:
        return True  # Loading it will name the reason.
