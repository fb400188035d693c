"""`/memory why`: what was recalled since the last prompt, and for what reason."""

from letscode import UserMessage, one_line
from letscode_memory.recall.ledger import Entry, entry_in
from letscode_memory.state import Memory
from letscode_memory.text.words import is_small_talk


def why(memory: Memory) -> str:
    """Explain what was recalled since the last prompt, or why nothing was."""
    prompt = None
    entries: list[Entry] = []
    for message in reversed(memory.ctx.session.messages):
        if isinstance(message, UserMessage):
            prompt = message
            break
        entries += filter(None, [entry_in(message)])
    if prompt is None:
        return "Nothing was recalled: there has been no prompt yet."
    recall = next((e for e in entries if e.part == "recall" and e.prompt == prompt.id), None)
    asked = f'"{one_line(prompt.typed, 80)}"'
    if recall and recall.notes:
        parts = [_listed(f"Recalled for {asked}, the best match first:", recall, memory)]
    else:
        parts = [f"Nothing was recalled for {asked}: {_reason(prompt, recall, memory)}."]
    work = (entry for entry in reversed(entries) if entry.part == "work")
    parts += [_listed(f"Recalled for {entry.cause}:", entry, memory) for entry in work]
    return "\n\n".join(parts)


def _listed(heading: str, entry: Entry, memory: Memory) -> str:
    return "\n".join([heading, *(line.text for line in entry.notes if memory.store.get(line.key))])


def _reason(prompt: UserMessage, recall: Entry | None, memory: Memory) -> str:
    if not (memory.on and memory.recalls):
        return "recall is off"
    if recall is None:
        return "the model had been shown every note"
    if is_small_talk(prompt.typed):
        return "it names no subject"
    return "none of the notes that the model had not seen matched it"
