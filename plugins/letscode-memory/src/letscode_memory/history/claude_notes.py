"""`/memory import`: the notes that Claude Code keeps for this project."""

import os
import re
from pathlib import Path

from letscode import LetscodeError, fenced_lines, main_checkout, plural
from letscode_memory.inbox.proposals import offer
from letscode_memory.notes.draft import Draft
from letscode_memory.notes.folder import INDEX_NAME
from letscode_memory.notes.note import TYPES, Note, read_note
from letscode_memory.state import Memory

_LINK_TO_A_NOTE = re.compile(r"\]\(<?[^)/]+\.md>?\)")
_BULLET = re.compile(r"^(?:[-*+]|\d+\.)\s+")


def _files(memory: Memory) -> list[Path]:
    """List the files. All worktrees of a repository share the folder of its main checkout."""
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    name = re.sub("[^A-Za-z0-9]", "-", str(main_checkout(memory.store.root)))
    return sorted(home.glob(f"projects/{name[:200]}{'-*' if name[200:] else ''}/memory/*.md"))


def import_notes(memory: Memory) -> str:
    """Offer each of Claude Code's notes that is new here. Its files are left as they are."""
    files = _files(memory)
    if not files:
        return "Claude Code has no notes for this project."
    new, problems = 0, []
    for file in files:
        note = read_note("project", file)
        if note.problem and file.name != INDEX_NAME:
            problems.append(f"Left out {file.name}: {note.problem}.")
            continue
        for draft in _listed_facts(note) if file.name == INDEX_NAME else [_draft(note)]:
            try:
                new += offer(draft, f"Claude Code's {file.name}", memory)
            except LetscodeError as error:
                problems.append(f"Left out a note of {file.name}. {error}")
    memory.mark_announced()
    outcome = "waiting in /memory review" if memory.must_ask else "saved"
    return "\n".join([*problems, f"From Claude Code: {plural(new, 'new note')} {outcome}."])


def _draft(note: Note) -> Draft:
    metadata = note.header.get("metadata")
    type = note.type or (metadata.get("type") if isinstance(metadata, dict) else "")
    return Draft(
        text=note.body or note.description,
        type=str(type) if type in TYPES else "project",
        name=note.path.stem,
        description=note.description if note.body else "",
    )


def _listed_facts(index: Note) -> list[Draft]:
    """Split `MEMORY.md`, which may hold facts of its own besides its links to the other files."""
    facts: list[str] = []
    heading, is_open = "", False
    for line, is_code in fenced_lines(index.body):
        continues_a_fact = is_open and line.strip() and not re.match(r"[-*+#\d]", line)
        if is_code or continues_a_fact:
            facts[-1:] = ["\n".join([*facts[-1:], line.rstrip()])]
        elif line.startswith("#"):
            heading = f"{line.lstrip('#').strip()}: " if line.startswith("##") else ""
            is_open = False
        elif is_open := bool(line.strip()):
            facts.append(heading + _BULLET.sub("", line).strip())
    return [Draft(text=fact) for fact in facts if not _LINK_TO_A_NOTE.search(fact)]
