"""The sessions as rows of text."""

import time
from pathlib import Path

from letscode.cli.background.roster import Listing
from letscode.util.text import dollars, from_home, one_line

_HEADINGS = ("ID", "STATE", "AGE", "COST", "FOLDER", "TASK")
_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60))
_LEAST_TASK_WIDTH = 20


def table(listings: list[Listing], width: int) -> list[str]:
    """Make the heading and an item for each session, which has a second line for any detail."""
    rows = [_HEADINGS, *map(_cells, listings)]
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(len(_HEADINGS) - 1)]
    room = max(width - sum(widths), _LEAST_TASK_WIDTH)
    items = ["".join(map(str.ljust, row, widths)) + one_line(row[-1], room) for row in rows]
    for number, listing in enumerate(listings, 1):
        if listing.detail:
            items[number] += "\n" + " " * widths[0] + one_line(listing.detail, width - widths[0])
    return items


def _cells(listing: Listing) -> tuple[str, ...]:
    cost = "-" if listing.cost_usd is None else dollars(listing.cost_usd)
    folder = from_home(Path(listing.origin))
    folder = folder if len(folder) <= 28 else f"…{folder[-27:]}"
    state = "idle" if listing.state == "done" and listing.attached else listing.state
    return listing.id, state, _age(listing), cost, one_line(folder, 28), listing.task


def _age(listing: Listing) -> str:
    seconds = max(int(time.time() - listing.started), 0)
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= size), ("s", 1))
    return f"{seconds // size}{unit}"
