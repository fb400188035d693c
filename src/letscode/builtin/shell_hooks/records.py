"""What hooks tell the model in entries of their own."""

from letscode import Record


class StopFeedback(Record):
    """What a `Stop` hook sent back to the model."""

    kind = "stop_hook"
    text: str


class HookContext(Record):
    """What the `SessionStart` hooks printed after a compaction."""

    kind = "hook_context"
    text: str
