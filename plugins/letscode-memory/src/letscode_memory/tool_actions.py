"""What the `memory` tool does.

A result's details name the notes in it, so that it can be withdrawn when one of them changes.
"""

from collections.abc import Sequence

from letscode import ToolError, ToolResult, one_line
from letscode_memory.history.search import search_conversations
from letscode_memory.inbox.proposals import propose, propose_retirement, was_proposed
from letscode_memory.learning.origin import attribute
from letscode_memory.notes.draft import Draft, evidence_left, saved_notice
from letscode_memory.notes.search import closest_to
from letscode_memory.recall.lines import Line, fitting, line_for
from letscode_memory.recall.relevance import for_search
from letscode_memory.state import KIND, QUOTED, Memory
from letscode_memory.text.likeness import restates

_PROPOSED = "Proposed. It takes effect once the user accepts it in /memory review. Carry on."
_PROPOSED_BEFORE = "Not done: this is waiting for the user already, or they refused it. Carry on."
_EXCERPTS = 6
_EXCERPT_TOKENS = 250
_SEARCH_RESULTS = 10
_BUDGETS_A_RESULT = 3


def save(
    memory: Memory,
    name: str,
    text: str,
    description: str,
    type: str | None,
    scope: str | None,
    evidence: list[str] | None,
) -> ToolResult:
    """Save a note, or replace the one of that name. In `ask` mode, only propose that."""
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
    draft.check(memory)
    twin = draft.twin(store)
    if twin and not old:
        said = f"Not saved: the note {twin.name} already says this. To change it, save to its name."
        return _result(said, fitting([twin.key], store, memory.budget, "whole"))
    why = attribute(draft, memory.ctx.session.messages)
    if memory.must_ask:
        return ToolResult(_PROPOSED if propose(draft, why, memory, old) else _PROPOSED_BEFORE)
    if draft.by != "user" and was_proposed(draft, memory):
        return ToolResult(_PROPOSED_BEFORE)
    close = None if old else closest_to(draft.text, store)
    note = draft.save(memory, old)
    notice = f"{saved_notice(note)}: {one_line(text, 200)}"
    said = f"{'Replaced' if old else 'Saved as'} {note.name}."
    # A model that follows the advice below saves its text twice. The first copy can then go.
    if twin and twin.key != note.key and twin.scope == note.scope and restates(text, twin.text):
        store.delete(twin)
    if close:
        notice += f"\nIt is close to {close.name}: {one_line(close.text, 200)}"
        said += (
            f" It is close to an older note, and both are kept.\nOld: {one_line(close.text, 600)}\n"
            f'If the old one no longer holds, save your text again with name="{close.key[:-3]}".'
        )
    memory.ctx.ui.notify(notice)
    quoted = {close.key: close.digest} if close else {}
    details = {KIND: {note.key: note.digest}, "saved": True, QUOTED: quoted}
    return ToolResult(said, details=details)


def delete(memory: Memory, name: str, scope: str | None) -> ToolResult:
    """Delete a note, or in `ask` mode propose to retire it."""
    note = memory.store.find(name, scope)
    if memory.must_ask:
        is_new = propose_retirement(note, "The model asked to delete it.", memory)
        return ToolResult(_PROPOSED if is_new else _PROPOSED_BEFORE)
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
    excerpts = await search_conversations(memory, words, most)
    return lines, [memory.ctx.agent.masks.apply(str(excerpt)) for excerpt in excerpts]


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
