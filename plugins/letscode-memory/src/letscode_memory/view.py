"""Placing the ledger's entries in a request, and keeping outdated notes out of it."""

from msgspec.structs import replace

from letscode import AssistantMessage, CustomMessage, Message, Text, ToolMessage
from letscode_memory.ledger import Entry, Ledger
from letscode_memory.state import KIND, QUOTED, Memory

_WITHDRAWN = "[Withdrawn: a note here has since been edited or deleted.]"


def with_notes(messages: list[Message], memory: Memory) -> list[Message] | None:
    ledger = Ledger(memory)
    mended = _without_outdated_calls(messages, ledger)
    if not memory.store.count:
        return None if mended == messages else mended
    # Outside a run nothing is saved, yet `/context` should count what the next request will hold.
    messages = [*mended, *ledger.catch_up()]
    present = {message.id for message in messages}
    first: list[Message] = []
    before: dict[str, list[Message]] = {}
    for entry_id, entry in ledger.entries.items():
        if text := _up_to_date(entry, ledger).text:
            shown = CustomMessage(id=entry_id, kind=KIND, payload={"text": text})
            place = entry.prompt if entry.prompt in present else entry_id
            if entry.part == "index" or place not in present:
                first.insert(0 if entry.part == "index" else len(first), shown)
            else:
                before.setdefault(place, []).append(shown)
    for message in messages:
        first += before.get(message.id, ())
        if not (isinstance(message, CustomMessage) and message.kind == KIND):
            first.append(message)
    return first


def _up_to_date(entry: Entry, ledger: Ledger) -> Entry:
    return replace(entry, notes=[n for n in entry.notes if ledger.store.holds(n.key, n.digest)])


def _without_outdated_calls(messages: list[Message], ledger: Ledger) -> list[Message]:
    """The memory tool's results, and the calls that saved a note, hold its text too."""
    mended = list(messages)
    caller = None
    for place, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            caller = place
        elif isinstance(message, ToolMessage) and (notes := message.details.get(KIND)):
            if _all_current(notes, ledger):
                if not _all_current(message.details.get(QUOTED, {}), ledger):
                    mended[place] = replace(message, content=[Text("Saved.")])
                continue
            mended[place] = replace(message, content=[Text(_WITHDRAWN)])
            if message.details.get("saved") and caller is not None:
                mended[caller] = _without_text(mended[caller], message.tool_call_id)
    return mended


def _all_current(digests: dict[str, str], ledger: Ledger) -> bool:
    return all(ledger.store.holds(key, digest) for key, digest in digests.items())


def _without_text(message: Message, call_id: str) -> Message:
    assert isinstance(message, AssistantMessage)
    calls = [
        replace(call, arguments={"action": "save", "text": _WITHDRAWN})
        if call.id == call_id
        else call
        for call in message.tool_calls
    ]
    return replace(message, tool_calls=calls)
