"""The session's entry for a commit."""

from letscode import Record


class Committed(Record):
    """`/commit` made the commit `head`, its id and subject. It has all the changes to `files`."""

    kind = "committed"
    head: str
    files: list[str]
