"""A session's tree as rows. Only a fork indents, so a long conversation stays flat."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from letscode.core.context import Session
from letscode.core.messages import Message

_MAX_INDENT = 30


class TreeRow(Struct, frozen=True):
    """One numbered entry. `parent` is the number of the entry above it, or 0 at the root.

    `lead` is the lines that lead to it, and `below` those that continue under it.
    """

    number: int
    parent: int
    message: Message
    lead: str
    below: str


def tree_rows(session: Session) -> Iterator[TreeRow]:
    """Lay out the entries that `/tree` numbers, depth first."""
    messages = session.numbered()
    numbers = {message.id: number for number, message in enumerate(messages, 1)}
    children: dict[int, list[int]] = defaultdict(list)
    for entry_id, entry in session.entries.items():
        parent = numbers.get(entry.parent_id or "", 0)
        if entry_id in numbers:
            children[parent].append(numbers[entry_id])
        else:  # What follows an unnumbered entry hangs from the numbered one above that.
            numbers[entry_id] = parent

    def under(parent: int, margin: str) -> list[TreeRow]:
        forked = len(children[parent]) > 1
        if forked and len(margin) >= _MAX_INDENT:
            margin = "…  " + margin[6:]
        rows = []
        for number in children[parent]:
            lead = below = ""
            if forked:
                lead, below = ("└─ ", "   ") if number == children[parent][-1] else ("├─ ", "│  ")
            rows.append(
                TreeRow(number, parent, messages[number - 1], margin + lead, margin + below)
            )
        return rows

    waiting = under(0, "")[::-1]
    while waiting:
        row = waiting.pop()
        yield row
        waiting += reversed(under(row.number, row.below))
