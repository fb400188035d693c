"""Reading the model's checklist, showing it, and keeping it in the model's view."""

import re
from collections.abc import Sequence

from letscode import (
    Checklist,
    ChecklistStep,
    Context,
    Message,
    Record,
    ToolError,
    one_line,
    pin_lines,
)

MAX_STEPS = 100
_SHOWN_STEPS = 8
_MARKS = {"completed": "[x]", "in_progress": "[>]", "pending": "[ ]"}
_BULLET = r"(?:[-*]|\d+[.)])(?=[\s\[])"
_STEP = re.compile(rf"\s*(?:{_BULLET})?\s*(?:\[\s*(.?)\s*\])?\s*(.*)", re.DOTALL)


class Reminder(Record):
    """The checklist as release 1.1 stored it after a compaction."""

    kind = "checklist"
    text: str


def parse(lines: list[str]) -> Checklist:
    if len(lines) > MAX_STEPS:
        raise ToolError(f"A checklist has at most {MAX_STEPS} steps. Join some of them.")
    steps = []
    for found in filter(None, map(_STEP.fullmatch, lines)):
        mark, text = (found[1] or "").lower(), one_line(found[2], 200)
        if text and mark in ("x", "✓", "✔"):
            steps.append(ChecklistStep(text, "completed"))
        elif text:
            steps.append(ChecklistStep(text, "in_progress" if mark else "pending"))
    return Checklist(steps)


def progress(checklist: Checklist) -> str:
    done = sum(step.status == "completed" for step in checklist.steps)
    return f"{done} of {len(checklist.steps)} steps done"


def show(checklist: Checklist, ctx: Context) -> None:
    """Pin an unfinished checklist. A long one is shown from just before its first open step."""
    first_open = _first_open(checklist)
    if first_open is None:
        pin_lines(ctx.ui, "checklist", [])
        return
    lines = _lines(checklist)
    if len(lines) > _SHOWN_STEPS:
        start = max(first_open - 1, 0)
        lines = [*lines[start : start + _SHOWN_STEPS - 1], f"({progress(checklist)})"]
    pin_lines(ctx.ui, "checklist", lines)


def show_latest(ctx: Context) -> None:
    show(Checklist.latest(ctx.session.messages), ctx)


def unfinished(messages: Sequence[Message]) -> str:
    """The latest checklist as the model wrote it, or "" if no step is open."""
    checklist = Checklist.latest(messages)
    return "\n".join(_lines(checklist)) if _first_open(checklist) is not None else ""


def _first_open(checklist: Checklist) -> int | None:
    steps = checklist.steps
    return next((n for n, step in enumerate(steps) if step.status != "completed"), None)


def _lines(checklist: Checklist) -> list[str]:
    return [f"{_MARKS[step.status]} {step.text}" for step in checklist.steps]
