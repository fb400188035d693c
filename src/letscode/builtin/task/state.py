"""The `[task]` table, what an agent's helpers share, and the entry that a review leaves."""

import asyncio

import msgspec

from letscode import CustomMessage, Record
from letscode.util.tasks import Tasks


class Config(msgspec.Struct):
    """The `[task]` table. Without `enabled` or `mode`, a roomy window gets the tool."""

    enabled: bool | None = None
    mode: str = ""
    max_turns: int = 50
    helper_models: dict[str, str] = {}


class Helpers:
    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(4)
        self.prompt_id, self.cost_before = "", 0.0
        """What had been spent before the prompt whose `--max-cost` they share."""
        self.detached = Tasks()
        """The helpers that carry on after a remark."""
        self.reports: list[HelperReport] = []

    def take_reports(self) -> list[CustomMessage]:
        reports, self.reports = self.reports, []
        return [report.entry() for report in reports]


class HelperReport(Record):
    """A report that came after its call had ended. `task` is the helper's prompt in brief."""

    kind = "helper_report"
    task: str
    text: str


class Review(Record):
    kind = "review"
    subject: str
    text: str
