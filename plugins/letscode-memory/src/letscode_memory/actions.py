"""What the `memory` tool does. Results name the notes they hold, so they can be withdrawn."""

from letscode import ToolError, ToolResult, one_line
from letscode_memory.evidence import cite
from letscode_memory.lines import Line, fitting, line_for
from letscode_memory.saving import SCOPES, Draft, evidence_left, saved_notice
from letscode_memory.state import KIND, Memory

_SEARCH_RESULTS = 20
_BUDGETS_A_RESULT = 4


async def save(
    memory: Memory,
    name: str,
    text: str,
    description: str,
    type: str | None,
    scope: str | None,
    evidence: list[str] | None,
) -> ToolResult:
    store = memory.store
    old = next(iter(store.named(name, scope)), None) if name else None
    draft = Draft(
        text=text,
        name=name,
        description=description,
        type=type or (old.type if old else "") or "project",
        scope=old.scope if old else scope or "project",
        evidence=[memory.ctx.env.resolve(path) for path in evidence or ()],
    )
    if old and evidence is None:
        draft.evidence = evidence_left(old, store)
    draft.check()
    if not old and (twin := draft.twin(store)):
        said = f"Not saved: the note {twin.name} already says this. To change it, save to its name."
        return _result(said, fitting([twin.key], store, memory.budget, whole=True))
    detail = [f"{name} ({draft.type})".strip(), draft.description, draft.text]
    if citations := cite(draft.evidence, draft.scope, store):
        detail.append(f"Rests on: {citations}")
    if old:
        detail.append(f"\nIn place of: {old.text}")
    what = f"Replace the note {old.name}" if old else "Save this note"
    await _require_consent(memory, f"{what} for {SCOPES[draft.scope]}?", detail)
    note = draft.save(memory, old)
    memory.ctx.ui.notify(f"{saved_notice(note)}: {one_line(text, 200)}")
    details = {KIND: {note.key: note.digest}, "saved": True}
    return ToolResult(f"{'Replaced' if old else 'Saved as'} {note.name}.", details=details)


async def delete(memory: Memory, name: str, scope: str | None) -> ToolResult:
    note = memory.store.find(name, scope)
    await _require_consent(memory, f"Delete the note {note.name}?", [note.text])
    memory.store.delete(note)
    memory.ctx.ui.notify(f"Deleted the note {note.name}: {one_line(note.text, 200)}")
    return ToolResult(f"Deleted {note.name}.")


def read(memory: Memory, name: str, scope: str | None) -> ToolResult:
    note = memory.store.find(name, scope)
    if note.problem:
        raise ToolError(f"The note {note.name} cannot be read: {note.problem}.")
    tokens = memory.budget * _BUDGETS_A_RESULT
    return _result("", [line_for(note, memory.store, whole=True, tokens=tokens)])


def listing(memory: Memory, words: str | None) -> ToolResult:
    """The notes that match `words`, or else all."""
    store, tokens = memory.store, memory.budget * _BUDGETS_A_RESULT
    if words is None:
        lines = fitting(store.catalog.ranked(tokens), store, tokens)
        return _result(f"{len(lines)} of {store.count} notes.", lines)
    if not words.strip():
        raise ToolError("Give the words to search for in `text`.")
    lines = fitting(store.catalog.search(words, _SEARCH_RESULTS), store, tokens, whole=True)
    return _result("" if lines else "No note matches.", lines)


def _result(first: str, lines: list[Line]) -> ToolResult:
    text = "\n".join([first, *(line.text for line in lines)]).strip()
    return ToolResult(text, details={KIND: {line.key: line.digest for line in lines}})


async def _require_consent(memory: Memory, question: str, detail: list[str]) -> None:
    ui = memory.ctx.ui
    if not memory.must_ask:
        return
    if not ui.interactive:
        memory.ctx.warn_once(
            "The model's change to its notes needs your OK, and nobody can be asked. "
            "To allow such changes: letscode config set memory auto"
        )
        raise ToolError("Not done: it needs the user's OK, and nobody can be asked. Carry on.")
    options = {"y": "yes", "n": "no", "a": "yes, and for the rest of this session"}
    answer = await ui.select(question, options, detail="\n".join(filter(None, detail)))
    memory.always_allowed = answer == "a"
    if answer not in ("y", "a"):
        raise ToolError("Not done: the user declined. Carry on without it.")
