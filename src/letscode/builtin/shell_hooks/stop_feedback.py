"""What a `Stop` hook sent back to the model."""

from letscode import Record


class StopFeedback(Record):
    kind = "stop_hook"
    text: str
