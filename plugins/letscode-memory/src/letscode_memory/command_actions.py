"""What the slash commands do."""

import os
import re
import shutil
from pathlib import Path

from letscode import LetscodeError, UsageError, one_line, read_document, split_header
from letscode_memory.history.claude_notes import import_notes
from letscode_memory.history.other_agents import allow, ask_to_search, forbid
from letscode_memory.inbox.proposals import propose_retirement
from letscode_memory.inbox.review import answer, review
from letscode_memory.notes.draft import SCOPES, Draft, evidence_left, saved_notice
from letscode_memory.notes.evidence import cite, doubt
from letscode_memory.notes.note import MAX_NOTE_BYTES, TYPES, Note, compose, now, without_own_fields
from letscode_memory.notes.replaced import discard, replaced_notes, restore, retire
from letscode_memory.notes.search import closest_to
from letscode_memory.notes.tidy import tidy
from letscode_memory.recall.explanation import why
from letscode_memory.recall.meaning import Meaning
from letscode_memory.state import Memory
from letscode_memory.text.credentials import refuse_credentials
from letscode_memory.text.known_secrets import refuse_known_secrets
from letscode_memory.tool_actions import find

# The flag may stand before or after the type.
_REMEMBER = re.compile(
    r"\s*(?P<flag>(?:-g|--global)(?!\S))?"
    rf"\s*(?:(?P<type>{'|'.join(TYPES)}) ?:(?!//))?"
    r"\s*(?P<late_flag>(?:-g|--global)\s)?(?P<text>.*)",
    re.IGNORECASE | re.DOTALL,
)
_ONLY_WHEN_ON = ("search", "tidy", "semantic", "review", "accept", "import", "history")
_OFF = "Memory is off. Turn it on with `letscode config set memory ask`, and drop --no-memory."


async def remember(args: str, memory: Memory) -> str:
    """Save the note that follows `/remember`, and say where it went."""
    found = _REMEMBER.match(args)
    if not found or not (text := found["text"].strip()):
        raise UsageError(f"Usage: /remember [-g] [type:] TEXT, with a type of {', '.join(TYPES)}.")
    if not memory.on:
        raise LetscodeError(f"Not saved. {_OFF}")
    scope = "global" if found["flag"] or found["late_flag"] else "project"
    draft = Draft(text=text, type=(found["type"] or "project").lower(), scope=scope, by="user")
    draft.check(memory)
    draft.evidence = _files_mentioned(text, memory.ctx.cwd)
    memory.store.refresh()
    # Only an exact repeat is refused: a person who rewords a note means the difference.
    twin = draft.twin(memory.store)
    if twin and (twin.type, twin.body) == (draft.type, text) and not doubt(twin, memory.store):
        if not twin.is_taught:  # It has now become the user's own word.
            header = twin.header | {"by": "user"}
            memory.store.replace(twin, compose(header, twin.body))
        return f"Already noted in {twin.path}"
    close = closest_to(draft.text, memory.store)
    note = draft.save(memory)
    if close is None:
        return saved_notice(note)
    return f"{saved_notice(note)}\n{await _settle(note, close, memory)}"


async def _settle(new: Note, old: Note, memory: Memory) -> str:
    """Let the user replace `old` by a note that is close to it. Returns what to tell them."""
    ui = memory.ctx.ui
    both = f"Old ({old.name}, for {SCOPES[old.scope]}): {old.text}\nNew: {new.text}"
    if memory.running or not ui.interactive:
        return (
            f"It is close to an older note, and both are kept.\n{both}\n"
            f"If the old one no longer holds: /memory retire {old.key[:-3]}"
        )
    question = "The new note is close to an older one. Replace the older one?"
    if await ui.select(question, {"r": "replace it", "k": "keep both"}, detail=both) == "r":
        return retire(old, memory.store)
    propose_retirement(old, "Kept beside a newer note.", memory, refused=True)
    return "Kept both."


def _files_mentioned(text: str, cwd: Path) -> list[Path]:
    mentions = (word.rstrip(".,;:!?)") for word in re.findall(r"(?<!\S)@(\S+)", text))
    paths = (os.path.realpath(cwd / os.path.expanduser(word)) for word in mentions)
    return [Path(path) for path in paths if os.path.isfile(path)]


async def manage(args: str, memory: Memory, usage: str) -> str:
    """Do the action that follows `/memory`, and return what to show."""
    memory.store.refresh()
    action, _, rest = " ".join(args.split()).partition(" ")
    if action in _ONLY_WHEN_ON and not memory.on:
        raise LetscodeError(_OFF)
    match action, rest:
        case "" | "list", "":
            return _table(memory)
        case "path", "":
            folders = memory.store.folders.items()
            return "\n".join(f"For {SCOPES[scope]}: {folder}" for scope, folder in folders)
        case "why", "":
            return why(memory)
        case "tidy", "":
            return await tidy(memory)
        case "semantic", "":
            return await Meaning.of(memory).set_up()
        case "replaced" | "restore", "":
            return _replaced(memory)
        case "search", "":
            raise UsageError("Say what to look for: /memory search TEXT")
        case "search", _:
            return await _search(rest, memory)
        case "show" | "edit" | "delete" | "retire" | "restore" | "path", _:
            return await _manage_one(action, rest, memory)
    return await _manage_learning(action, rest, memory, usage)


async def _manage_learning(action: str, rest: str, memory: Memory, usage: str) -> str:
    match action, rest:
        case "review", "":
            return await review(memory)
        case "accept" | "refuse", _:
            return answer(rest, memory, yes=action == "accept")
        case "import", "":
            return import_notes(memory)
        case "history", "on" | "off":
            return allow(memory) if rest == "on" else forbid(memory)
    raise UsageError(f"Usage: /memory {usage}")


async def _manage_one(action: str, name: str, memory: Memory) -> str:
    store = memory.store
    if not name:
        raise UsageError(f"Say which note to {action}, by its number or name in /memory.")
    if action == "restore":
        note = restore(name, store)
        return f"Brought back {note.name}: {_gist(note, 200)}"
    if action == "delete" and name.startswith("replaced/"):
        return f"Forgot {name}: {_gist(discard(name, store), 200)}"
    note = _pick(name, memory)
    match action:
        case "show":
            remark = note.problem or doubt(note, store)
            heading = f"{note.path} ({remark})" if remark else str(note.path)
            return f"{heading}\n\n{read_document(note.path, MAX_NOTE_BYTES).strip()}"
        case "edit":
            return await _edit(note, memory)
        case "retire":
            return f"{_gist(note, 200)}\n{retire(note, store)}"
        case "delete":
            store.delete(note)
            return f"Forgot {note.name}: {_gist(note, 200)}"
    return str(note.path)


async def _search(text: str, memory: Memory) -> str:
    hint = await ask_to_search(memory)
    lines, excerpts = await find(text, memory)
    said = ["Notes:", *(line.text for line in lines), ""] if lines else []
    if excerpts:
        said += ["Past conversations (reopen one with /resume SESSION):", *excerpts]
    found = "\n".join(said).strip() or "No note or past conversation matches."
    return f"{found}\n{hint}".strip()


def _replaced(memory: Memory) -> str:
    notes = replaced_notes(memory.store)
    lines = [f"{name}  {note.day}  {_gist(note, 100)}" for name, note in notes.items()]
    advice = "Bring one back with /memory restore NAME, or delete it with /forget replaced/NAME."
    return "\n".join([*lines, advice]) if lines else "No note has been replaced."


def _pick(name: str, memory: Memory) -> Note:
    """Find a note by name, or by its number in the last table, even if others have come or gone."""
    if not re.fullmatch("[0-9]{1,9}", name):
        return memory.store.find(name)
    notes = {note.key: note for note in memory.store.everything()}
    keys = memory.numbered = memory.numbered or list(notes)
    if 0 < int(name) <= len(keys) and keys[int(name) - 1] in notes:
        return notes[keys[int(name) - 1]]
    if int(name) > len(keys) and memory.store.named(name):
        return memory.store.find(name)
    raise LetscodeError(f"There is no note number {name}. /memory lists them.")


def _gist(note: Note, width: int) -> str:
    return f"[not used: {note.problem}]" if note.problem else one_line(note.text, width)


def _table(memory: Memory) -> str:
    notes = memory.store.everything()
    memory.numbered = [note.key for note in notes]
    remark = "" if memory.on else f"\n{_OFF}"
    if not notes:
        return f"No notes yet. Save one with /remember TEXT.{remark}"
    rows = [("#", "name", "scope", "type", "date", "note")]
    for number, note in enumerate(notes, 1):
        stale = doubt(note, memory.store)
        gist = (f"[{one_line(stale, 100)}] " if stale else "") + _gist(note, 76)
        rows.append((str(number), note.name, note.scope, note.type or "-", note.day, gist))
    widths = [min(max(map(len, column)), 30) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if max(map(len, lines)) > shutil.get_terminal_size((200, 0)).columns:
        # Each note's text moves to a line of its own.
        lines = ["  ".join(map(str.ljust, row[:-1], widths)).rstrip() for row in rows]
        lines[1:] = [f"{line}\n   {row[-1]}" for line, row in zip(lines[1:], rows[1:], strict=True)]
    return "\n".join(lines) + remark


async def _edit(note: Note, memory: Memory) -> str:
    ui, store = memory.ctx.ui, memory.store
    if not ui.interactive:
        return f"Open {note.path} in an editor."
    text = before = read_document(note.path, MAX_NOTE_BYTES)
    while True:
        edited = await ui.edit(text)
        if edited is None or edited.strip() == before.strip():
            return "Nothing changed."
        text = edited
        try:
            _check_edit(text, memory)
            break
        except LetscodeError as error:
            if not await ui.confirm("Go back to the editor?", detail=str(error)):
                raise
    header, body = split_header(text)
    if header:  # The user has just vouched for the note, so its files' hashes are renewed.
        files = evidence_left(Note(note.scope, note.path, header), store)
        evidence = cite(files, note.scope, store)
        text = compose(header | {"modified": now(), "evidence": evidence, "failing": ""}, body)
    if note.path.exists() and read_document(note.path) != before:
        copy = store.add(note.scope, note.path.stem, text)
        return f"{note.path} changed while you were editing. Your version is in {copy.path}"
    return saved_notice(store.replace(note, text))


def _check_edit(text: str, memory: Memory) -> None:
    header, body = split_header(text)
    if not (body.strip() or header.get("description")):
        raise LetscodeError("Not saved: the note is empty. Use /forget to delete it.")
    if len(text.encode(errors="replace")) > MAX_NOTE_BYTES:
        raise LetscodeError(f"Not saved: a note holds at most {MAX_NOTE_BYTES:,} bytes.")
    refuse_known_secrets(text, memory.ctx)
    refuse_credentials(without_own_fields(text))
