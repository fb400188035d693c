"""`/memory tidy`: the model proposes merges and removals, and the user approves each."""

import re
from typing import NamedTuple

from letscode import LetscodeError, estimate_tokens, one_line
from letscode_memory.notes.draft import Draft, evidence_left
from letscode_memory.notes.evidence import doubt
from letscode_memory.notes.note import Note, now
from letscode_memory.notes.replaced import retire
from letscode_memory.notes.search import corrections
from letscode_memory.state import Memory

_MAX_TOKENS_A_QUESTION = 12_000
_MAX_NOTES = 2_000
_QUESTION = """\
These are saved notes, one a line, each with its number and date. Today is {today}.

{notes}

Propose how to tidy them, one change a line, in exactly these forms:
MERGE 3, 7: one note that keeps every fact of those that overlap
REMOVE 4: why; only for a note that a later one contradicts, or that is out of date
Notes about different things stay apart, however alike they sound. If all is well, answer NONE."""
_PROPOSAL = re.compile(
    r"^[\W\d]*(merge|remove)\b((?:[\s,&+#*`\[\]]|notes?\b|and\b|\d{1,6}\b(?:-(?=\d))?)++)"
    r"(?:[-=]>|[:\-–—→])?(.*)",
    re.IGNORECASE,
)
_TEXT_ON_THE_NEXT_LINE = re.compile(r"(?<=\d)[*`]*:[*` ]*\n+(?![\W\d]*(?:MERGE|REMOVE))")


class Proposal(NamedTuple):
    notes: list[Note]
    merged: Draft | None
    reason: str = ""

    def __str__(self) -> str:
        lines = [f"- {note.name} ({note.day}): {note.text}" for note in self.notes]
        outcome = f"Into: {self.merged.text}" if self.merged else f"Because: {self.reason}"
        return "\n".join([*lines, outcome])

    @property
    def question(self) -> str:
        these = "this note" if len(self.notes) == 1 else "these notes"
        return f"{'Merge' if self.merged else 'Remove'} {these}?"


async def tidy(memory: Memory) -> str:
    """Have the model propose changes. Each needs a yes in every mode, lest a note be lost."""
    ui, batches = memory.ctx.ui, await _batches(memory)
    if not batches:
        return "There are no notes to tidy."
    proposed = made = 0
    for number, batch in enumerate(batches, 1):
        ui.notify(f"Looking through the notes, part {number} of {len(batches)}. Ctrl+C stops this.")
        lines = (f"{n}. {_line(note, memory)}" for n, note in enumerate(batch, 1))
        question = _QUESTION.format(today=now("%Y-%m-%d"), notes="\n".join(lines))
        for proposal in _proposals(await memory.ctx.complete(question), batch, memory):
            if not _still_applies(proposal, memory):
                continue
            proposed += 1
            if not ui.interactive:
                ui.show(f"{proposal.question}\n{proposal}")
            elif await ui.confirm(proposal.question, detail=str(proposal)):
                made += _apply(proposal, memory)
    if not proposed:
        return "The model proposed no change that could be made."
    if not ui.interactive:
        return "Nothing was changed, since nobody can be asked. Run /memory tidy in a terminal."
    return f"Made {made} of {proposed} changes. /memory replaced lists what can be brought back."


async def _batches(memory: Memory) -> list[list[Note]]:
    """Split the notes into parts that fit the window, each beside those that may correct it."""
    store = memory.store
    keys = store.catalog.newest(_MAX_NOTES)[::-1] if store.count else []
    if not keys:
        return []
    await memory.ctx.agent.ensure_model()
    later = corrections(keys, store)
    room = min(memory.ctx.agent.window // 2, _MAX_TOKENS_A_QUESTION)
    batches: list[list[Note]] = []
    placed: set[str] = set()
    left = 0
    for key in keys:
        group = [k for k in (key, *reversed(later.get(key, ()))) if k not in placed]
        notes = list(filter(None, map(store.get, group)))
        size = sum(estimate_tokens(_line(note, memory)) + 2 for note in notes)
        if not batches or size > left:
            batches.append([])
            left = room
        batches[-1] += notes
        placed.update(group)
        left -= size
    return batches


def _line(note: Note, memory: Memory) -> str:
    facts = ", ".join(filter(None, (note.day, doubt(note, memory.store))))
    return f"({facts}) {one_line(note.text, 8_000)}"


def _proposals(answer: str, batch: list[Note], memory: Memory) -> list[Proposal]:
    lines = _TEXT_ON_THE_NEXT_LINE.sub(": ", answer).splitlines()
    if not any(map(_PROPOSAL.match, lines)) and not re.search(r"\bnone\b", answer, re.IGNORECASE):
        unread = f"The model did not answer in the form that was asked for: {one_line(answer, 300)}"
        memory.ctx.ui.notify(unread, "warning")
    proposals = []
    for found in filter(None, map(_PROPOSAL.match, lines)):
        spans = re.findall(r"(\d+)(?:-(\d+))?", found[2])
        numbers = sorted({n for low, high in spans for n in range(int(low), int(high or low) + 1)})
        try:
            if not numbers or numbers[0] < 1 or numbers[-1] > len(batch):
                raise LetscodeError("It names a note that the model was not shown.")
            notes, text = [batch[number - 1] for number in numbers], found[3].lstrip("* ").strip()
            merged = _merged(notes, text, memory) if found[1].lower() == "merge" else None
        except LetscodeError as error:
            memory.ctx.ui.notify(f"Dropped a change that the model proposed. {error}", "warning")
            continue
        proposals.append(Proposal(notes, merged, one_line(text, 300) or "no reason was given"))
    return proposals


def _merged(notes: list[Note], text: str, memory: Memory) -> Draft:
    if len({note.scope for note in notes}) > 1:
        raise LetscodeError("It merges a note for this project with one for every project.")
    leading = max(notes, key=lambda note: (note.pin, note.saved_at))
    evidence = [path for note in notes for path in evidence_left(note, memory.store)]
    draft = Draft(text=text, type=leading.type or "project", scope=leading.scope, evidence=evidence)
    draft.by = "user" if all(note.is_taught for note in notes) else "model"
    draft.check(memory)
    return draft


def _still_applies(proposal: Proposal, memory: Memory) -> bool:
    """Check that no earlier proposal, and no editor, has changed one of its notes."""
    memory.store.refresh()
    return all(memory.store.holds(note.key, note.digest) for note in proposal.notes)


def _apply(proposal: Proposal, memory: Memory) -> bool:
    if not _still_applies(proposal, memory):
        memory.ctx.ui.notify("Left as it is: a note changed while you were asked.", "warning")
        return False
    if proposal.merged:
        proposal.merged.save(memory)
    for note in proposal.notes:
        retire(note, memory.store)
    return True
