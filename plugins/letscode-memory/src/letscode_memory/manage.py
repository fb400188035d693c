"""What the user does with notes."""

import os
import re
import shutil

from letscode import (
    LetscodeError,
    UsageError,
    UserMessage,
    one_line,
    read_document,
    split_header,
)
from letscode_memory.commands import USAGE
from letscode_memory.credentials import refuse_credentials
from letscode_memory.evidence import cite, doubt
from letscode_memory.ledger import entry_in
from letscode_memory.notes import MAX_NOTE_BYTES, TYPES, Note, compose, now
from letscode_memory.saving import SCOPES, Draft, evidence_left, saved_notice
from letscode_memory.state import Memory

_REMEMBER = re.compile(
    rf"\s*((?:-g|--global)(?!\S))?\s*(?:({'|'.join(TYPES)}) ?:(?!//))?\s*((?:-g|--global)\s)?(.*)",
    re.IGNORECASE | re.DOTALL,
)
_OFF = "Memory is off. Turn it on with `letscode config set memory ask`, and drop --no-memory."


def remember(args: str, memory: Memory) -> str:
    found = _REMEMBER.match(args)
    if not found or not (text := found[4].strip()):
        raise UsageError(f"Usage: /remember [-g] [type:] TEXT, with a type of {', '.join(TYPES)}.")
    if not memory.on:
        raise LetscodeError(f"Not saved. {_OFF}")
    scope = "global" if found[1] or found[3] else "project"
    draft = Draft(text=text, type=(found[2] or "project").lower(), scope=scope)
    draft.check()
    mentions = (word.rstrip(".,;:!?)") for word in re.findall(r"(?<!\S)@(\S+)", text))
    paths = (os.path.realpath(memory.ctx.cwd / os.path.expanduser(word)) for word in mentions)
    draft.evidence = [memory.ctx.cwd / path for path in paths if os.path.isfile(path)]
    memory.store.refresh()
    # A person who says nearly the same again means the difference.
    twin = draft.twin(memory.store)
    if twin and (twin.type, twin.body) == (draft.type, text) and not doubt(twin, memory.store):
        return f"Already noted in {twin.path}"
    return saved_notice(draft.save(memory))


async def manage(args: str, memory: Memory) -> str:
    memory.store.refresh()
    action, _, name = " ".join(args.split()).partition(" ")
    match action, name:
        case "" | "list", "":
            return _table(memory)
        case "path", "":
            folders = memory.store.folders.items()
            return "\n".join(f"For {SCOPES[scope]}: {folder}" for scope, folder in folders)
        case "why", "":
            return _why(memory)
        case "show" | "edit" | "delete" | "path", "":
            raise UsageError(f"Say which note to {action}, by its number or name in /memory.")
        case "path", _:
            return str(_pick(name, memory).path)
        case "show", _:
            note = _pick(name, memory)
            remark = note.problem or doubt(note, memory.store)
            text = read_document(note.path, MAX_NOTE_BYTES).strip()
            return f"{note.path}{f' ({remark})' if remark else ''}\n\n{text}"
        case "edit", _:
            return await _edit(_pick(name, memory), memory)
        case "delete", _:
            note = _pick(name, memory)
            memory.store.delete(note)
            return f"Forgot {note.name}: {_gist(note, 200)}"
    raise UsageError(f"Usage: /memory {USAGE}")


def _pick(name: str, memory: Memory) -> Note:
    """A number means what it meant in the last table, even after other notes have come or gone."""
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
        lines = ["  ".join(map(str.ljust, row[:-1], widths)).rstrip() for row in rows]
        lines[1:] = [f"{line}\n   {row[-1]}" for line, row in zip(lines[1:], rows[1:], strict=True)]
    return "\n".join(lines) + remark


def _why(memory: Memory) -> str:
    messages = memory.ctx.session.messages
    prompt = next((m for m in reversed(messages) if isinstance(m, UserMessage)), None)
    if prompt is None:
        return "Nothing was recalled: there has been no prompt yet."
    entries = filter(None, map(entry_in, reversed(messages)))
    recall = next((e for e in entries if e.part == "recall" and e.prompt == prompt.id), None)
    asked = f'"{one_line(prompt.typed, 80)}"'
    if recall and recall.notes:
        lines = [line.text for line in recall.notes if memory.store.get(line.key)]
        return "\n".join([f"Recalled for {asked}, the best match first:", *lines])
    if recall:
        reason = "none of the notes left out of the index matched it"
    elif memory.on and memory.config.relevance and memory.config.relevance_top_n:
        reason = "no note was left out of the index"
    else:
        reason = "recall is off"
    return f"Nothing was recalled for {asked}: {reason}."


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
            _check_edit(text)
            break
        except LetscodeError as error:
            if not await ui.confirm("Go back to the editor?", detail=str(error)):
                raise
    header, body = split_header(text)
    if header:  # The user has just vouched for it, as the files are now.
        evidence = cite(
            evidence_left(Note(note.scope, note.path, header), store), note.scope, store
        )
        text = compose(header | {"modified": now(), "evidence": evidence}, body)
    if note.path.exists() and read_document(note.path) != before:
        copy = store.add(note.scope, note.path.stem, text)
        return f"{note.path} changed while you were editing. Your version is in {copy.path}"
    return saved_notice(store.replace(note, text))


def _check_edit(text: str) -> None:
    header, body = split_header(text)
    if not (body.strip() or header.get("description")):
        raise LetscodeError("Not saved: the note is empty. Use /forget to delete it.")
    if len(text.encode(errors="replace")) > MAX_NOTE_BYTES:
        raise LetscodeError(f"Not saved: a note holds at most {MAX_NOTE_BYTES:,} bytes.")
    refuse_credentials(text)
