"""The ledger's entries in their places in a request, and outdated notes kept out of it."""

from msgspec.structs import replace

from letscode import AssistantMessage, CustomMessage, Message, Section, Text, ToolMessage
from letscode_memory.notes.store import Store
from letscode_memory.recall.ledger import Entry, Ledger
from letscode_memory.recall.lines import fitting, framed
from letscode_memory.state import KIND, QUOTED, Memory

_WITHDRAWN = "[Withdrawn: a note here has since been edited or deleted.]"
_FOR_A_HELPER = "Saved notes: background for your work. Trust the code over an old note."
_HELPER_SHARE = 0.3  # Of the budget.
_HELPER_NOTES = 50


def sections_for_a_helper(memory: Memory) -> list[Section]:
    """List the pinned notes first, and then the newest, for a helper's system prompt."""
    store, tokens = memory.store, int(memory.budget * _HELPER_SHARE)
    keys = store.catalog.ranked(_HELPER_NOTES) if store.count else []
    text = framed(fitting(keys, store, tokens, "short"), _FOR_A_HELPER)
    return [Section(KIND, text)] if text else []


def with_notes(messages: list[Message], memory: Memory) -> list[Message] | None:
    """Return the messages with the notes in place, or None if nothing changes."""
    mended = _without_outdated_calls(messages, memory.store)
    if not memory.store.count:
        return None if mended == messages else mended
    ledger = Ledger(memory)
    # Outside a run nothing is saved, yet `/context` should count what the next request will hold.
    unsaved = ledger.catch_up()
    return _placed(ledger.entries, [*mended, *unsaved], memory.store)


def _placed(entries: dict[str, Entry], messages: list[Message], store: Store) -> list[Message]:
    """Put the index first, and any other entry before its prompt or where it was saved.

    One whose place a compaction has removed follows the index.
    """
    present = {message.id for message in messages}
    request: list[Message] = []
    before: dict[str, list[Message]] = {}
    for entry_id, entry in entries.items():
        current = [line for line in entry.notes if store.holds(line.key, line.digest)]
        if not (text := replace(entry, notes=current).text):
            continue
        shown = CustomMessage(id=entry_id, kind=KIND, payload={"text": text})
        place = entry.prompt if entry.prompt in present else entry_id
        if entry.part == "index":
            request.insert(0, shown)
        elif place in present:
            before.setdefault(place, []).append(shown)
        else:
            request.append(shown)
    for message in messages:
        request += before.get(message.id, ())
        if not (isinstance(message, CustomMessage) and message.kind == KIND):
            request.append(message)
    return request


def _without_outdated_calls(messages: list[Message], store: Store) -> list[Message]:
    """Withdraw a changed note's text from the memory tool's results, and the call that saved it."""
    mended = list(messages)
    caller = None
    for place, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            caller = place
        elif isinstance(message, ToolMessage) and (notes := message.details.get(KIND)):
            if _all_current(notes, store):
                if not _all_current(message.details.get(QUOTED, {}), store):
                    mended[place] = replace(message, content=[Text("Saved.")])
                continue
            mended[place] = replace(message, content=[Text(_WITHDRAWN)])
            if message.details.get("saved") and caller is not None:
                mended[caller] = _without_text(mended[caller], message.tool_call_id)
    return mended


def _all_current(digests: dict[str, str], store: Store) -> bool:
    return all(store.holds(key, digest) for key, digest in digests.items())


def _without_text(message: Message, call_id: str) -> Message:
    assert isinstance(message, AssistantMessage)
    calls = [
        replace(call, arguments={"action": "save", "text": _WITHDRAWN})
        if call.id == call_id
        else call
        for call in message.tool_calls
    ]
    return replace(message, tool_calls=calls)
