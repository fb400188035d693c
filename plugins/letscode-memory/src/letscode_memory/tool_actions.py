"""What the `memory` tool does.

A result's details name the notes in it, so that it can be withdrawn when one of them changes.
"""

from collections.abc import Sequence

from letscode import ToolError, ToolResult, one_line
from letscode_memory.history.search import search_conversations
from letscode_memory.notes.draft import SCOPES, Draft, evidence_left, replaced_notice, saved_notice
from letscode_memory.notes.evidence import cite
from letscode_memory.notes.note import Note
from letscode_memory.notes.replaced import retire
from letscode_memory.recall.lines import Line, fitting, line_for
from letscode_memory.recall.ranking import for_search
from letscode_memory.state import KIND, QUOTED, Memory
from letscode_memory.text.likeness import restates

_EXCERPTS = 6
_EXCERPT_TOKENS = 250
_SEARCH_RESULTS = 10
_BUDGETS_A_RESULT = 3


async def save(
    memory: Memory,
    name: str,
    text: str,
    description: str,
    type: str | None,
    scope: str | None,
    evidence: list[str] | None,
) -> ToolResult:
    """Save a note, or replace the one of that name, once the user agrees."""
    store = memory.store
    old = next(iter(store.named(name, scope)), None) if name else None
    draft = Draft(
        text=text,
        name=name,
        description=description,
        type=type or (old.type if old else "") or "project",
        scope=old.scope if old else scope or ("global" if type == "user" else "project"),
        evidence=[memory.ctx.env.resolve(path) for path in evidence or ()],
    )
    if old and evidence is None:
        draft.evidence = evidence_left(old, store)
    if draft.evidence and not memory.ctx.agent.local:
        memory.ctx.warn_once("Notes cannot rest on files that are not on this machine.")
        draft.evidence = []
    draft.check()
    twin = draft.twin(store)
    if twin and not old:
        said = f"Not saved: the note {twin.name} already says this. To change it, save to its name."
        return _result(said, fitting([twin.key], store, memory.budget, "whole"))
    close = None if old else draft.closest(store)
    answer = await _ask_to_save(draft, old, close, memory)
    note = draft.save(memory, old)
    notice = f"{saved_notice(note)}: {one_line(text, 200)}"
    said = f"{'Replaced' if old else 'Saved as'} {note.name}."
    # A model that follows the advice below saves its text twice. The first copy can then go.
    if twin and twin.key != note.key and twin.scope == note.scope and restates(text, twin.text):
        store.delete(twin)
    if close and answer == "r":
        notice += f"\n{replaced_notice(retire(close, store))}"
        said += f" The user had it replace {close.name}."
    elif close and answer == "y":
        said += f" The user keeps the similar note {close.name} too."
    elif close:
        notice += f"\nIt is close to {close.name}: {one_line(close.text, 200)}"
        said += (
            f" It is close to an older note, and both are kept.\nOld: {one_line(close.text, 600)}\n"
            f'If the old one no longer holds, save your text again with name="{close.key[:-3]}".'
        )
    memory.ctx.ui.notify(notice)
    quoted = {close.key: close.digest} if close else {}
    details = {KIND: {note.key: note.digest}, "saved": True, QUOTED: quoted}
    return ToolResult(said, details=details)


async def _ask_to_save(draft: Draft, old: Note | None, close: Note | None, memory: Memory) -> str:
    detail = [f"{draft.name} ({draft.type})".strip(), draft.description, draft.text]
    if citations := cite(draft.evidence, draft.scope, memory.store):
        detail.append(f"Rests on: {citations}")
    options = {"y": "yes"}
    if old:
        detail.append(f"\nIn place of: {old.text}")
    elif close:
        detail.append(f"\nClose to the older note {close.name}: {close.text}")
        options = {"y": "yes, and keep both", "r": "yes, and replace the older note"}
    what = f"Replace the note {old.name}" if old else "Save this note"
    return await _require_consent(memory, f"{what} for {SCOPES[draft.scope]}?", detail, options)


async def delete(memory: Memory, name: str, scope: str | None) -> ToolResult:
    """Delete a note, once the user agrees."""
    note = memory.store.find(name, scope)
    await _require_consent(memory, f"Delete the note {note.name}?", [note.text], {"y": "yes"})
    memory.store.delete(note)
    memory.ctx.ui.notify(f"Deleted the note {note.name}: {one_line(note.text, 200)}")
    return ToolResult(f"Deleted {note.name}.")


def read(memory: Memory, name: str, scope: str | None) -> ToolResult:
    """Show one note whole."""
    note = memory.store.find(name, scope)
    if note.problem:
        raise ToolError(f"The note {note.name} cannot be read: {note.problem}.")
    tokens = memory.budget * _BUDGETS_A_RESULT
    return _result("", [line_for(note, memory.store, "whole", tokens)])


def listing(memory: Memory) -> ToolResult:
    """List the notes, as many as fit."""
    store, tokens = memory.store, memory.budget * _BUDGETS_A_RESULT
    lines = fitting(store.catalog.ranked(tokens), store, tokens, "listed") if store.count else []
    return _result(f"{len(lines)} of {store.count} notes.", lines)


async def find(words: str, memory: Memory) -> tuple[list[Line], list[str]]:
    """Find the notes that match, and excerpts of past conversations."""
    keys, tokens = await for_search(words, memory), memory.budget * (_BUDGETS_A_RESULT - 1)
    lines = fitting(keys, memory.store, tokens, "whole", limit=_SEARCH_RESULTS)
    most = min(max(memory.budget // _EXCERPT_TOKENS, 2), _EXCERPTS)
    return lines, list(map(str, await search_conversations(memory, words, most)))


async def search(memory: Memory, words: str) -> ToolResult:
    """Show what `find` finds."""
    if not words.strip():
        raise ToolError("Give the words to search for in `text`.")
    lines, excerpts = await find(words, memory)
    heading = ["\nPast conversations (the user reopens one with /resume SESSION):"]
    after = heading + excerpts if excerpts else []
    return _result("" if lines else "No note matches.", lines, after)


def _result(first: str, lines: list[Line], after: Sequence[str] = ()) -> ToolResult:
    text = "\n".join([first, *(line.text for line in lines), *after]).strip()
    return ToolResult(text, details={KIND: {line.key: line.digest for line in lines}})


async def _require_consent(
    memory: Memory, question: str, detail: list[str], yes: dict[str, str]
) -> str:
    """Ask the user, and raise on a no. Returns their option's key, or empty if not asked."""
    ui = memory.ctx.ui
    if not memory.must_ask:
        return ""
    if not ui.interactive:
        memory.ctx.warn_once(
            "The model's change to its notes needs your OK, and nobody can be asked. "
            "To allow such changes: letscode config set memory auto"
        )
        raise ToolError("Not done: it needs the user's OK, and nobody can be asked. Carry on.")
    options = yes | {"n": "no", "a": "yes, and for the rest of this session"}
    answer = await ui.select(question, options, detail="\n".join(filter(None, detail)))
    memory.always_allowed = answer == "a"
    if answer is None or answer == "n":
        raise ToolError("Not done: the user declined. Carry on without it.")
    return answer
