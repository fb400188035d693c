"""From the numbers that `/tree` shows to places in the session."""

import re

from letscode import CustomMessage, Message, Session, ToolMessage, UsageError


def entry_at(word: str, session: Session) -> str | None:
    """Find the id from which to go on after entry `word` and its tool results. 0 gives None."""
    numbered = session.numbered()
    number = int(word) if re.fullmatch(r"[0-9]{1,9}", word) else -1
    if not 0 <= number <= len(numbered):
        raise UsageError(
            f"There is no entry {word!r}. Give a number from 0 (the start) to {len(numbered)}; "
            "/tree shows them."
        )
    if number == 0:
        return None
    first_child: dict[str | None, Message] = {}
    for entry in session.entries.values():
        first_child.setdefault(entry.parent_id, entry.message)
    last_result = last = numbered[number - 1].id
    while isinstance(child := first_child.get(last), ToolMessage | CustomMessage):
        last = child.id
        if isinstance(child, ToolMessage):
            last_result = last
    # At the tip of a branch, a compaction or a `!command` that followed the entry belongs to it.
    is_tip = child is None
    return last if is_tip else last_result


def span_of(args: str, session: Session) -> range | None:
    """Return the numbers that `all` or `A-B` asks for, or None for the overview."""
    if not args:
        return None
    count = len(session.numbered())
    if args == "all":
        return range(1, count + 1)
    ends = re.fullmatch(r"([0-9]{1,9}) *- *([0-9]{1,9})", args)
    if not ends or int(ends[1]) > min(int(ends[2]), count):
        raise UsageError(f"Give a range within 1-{count}, the lower number first.")
    return range(int(ends[1]), int(ends[2]) + 1)
