"""The session's entry for a commit."""

from letscode import Record


class Committed(Record):
    """`/commit` made the commit `head`, its id and subject."""

    kind = "committed"
    head: str
