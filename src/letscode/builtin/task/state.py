"""The `[task]` table, what an agent's helpers share, and the entry that a review leaves."""

import asyncio

import msgspec

from letscode import Record


class Config(msgspec.Struct):
    """Without `enabled` or `mode`, the tool is offered where the window affords it."""

    enabled: bool | None = None
    mode: str = ""
    max_turns: int = 50
    helper_models: dict[str, str] = {}


class Helpers:
    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(4)
        self.cost_before = 0.0


class Review(Record):
    kind = "review"
    subject: str
    text: str
