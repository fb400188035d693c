"""The session entry that an undo leaves."""

from letscode import Record


class Undo(Record, omit_defaults=True):
    """An undo. `left` is the entry that /redo returns to.

    If the conversation stayed, `checkpoint` is the id of the run's entry and `files` what changed.
    """

    kind = "undo"
    left: str
    checkpoint: str = ""
    files: list[str] = []
