"""The totals as tables with bars, and as JSON."""

import json
import shutil
from pathlib import Path
from typing import Any

import msgspec
from wcwidth import wcswidth

from letscode import one_line, plural
from letscode.builtin.stats.totals import Total, Totals
from letscode.util.text import dollars, from_home, short_count

_HEADINGS = ("Requests", "Input", "Cached", "Output", "Cost")
_FIGURE_WIDTHS = (9, 8, 7, 8, 10)
_NAME_WIDTHS = range(10, 51)
_BAR_WIDTHS = range(8, 31)
_EIGHTHS = " ▏▎▍▌▋▊▉"


def as_json(totals: Totals) -> str:
    groups = {
        f"by_{kind}": [{kind: name} | _fields(total) for name, total in _rows(totals, kind)]
        for kind in totals.by
    }
    return json.dumps({"total": _fields(totals.overall)} | groups, indent=2)


def _fields(total: Total) -> dict[str, Any]:
    usage = total.usage
    return {
        "requests": total.requests,
        **msgspec.structs.asdict(usage),
        "cost_usd": None if usage.cost_usd is None else round(usage.cost_usd, 6),
        "unpriced_requests": total.unpriced,
        "cache_hit_rate": round(_hit_rate(total), 4),
    }


def as_tables(totals: Totals) -> str:
    overall = totals.overall
    if not overall.requests:
        return "No stored session has a request to count."
    tables = {
        kind.capitalize(): [(_shown(name), total) for name, total in _rows(totals, kind)]
        for kind in totals.by
    }
    room = shutil.get_terminal_size().columns - sum(_FIGURE_WIDTHS) - 3
    longest = max(wcswidth(name) for rows in tables.values() for name, _ in rows)
    name_width = _within(_NAME_WIDTHS, min(longest, room - _BAR_WIDTHS[0]))
    bar_width = _within(_BAR_WIDTHS, room - name_width)
    lines = []
    for heading, rows in tables.items():
        lines.append(_line(heading, name_width, _HEADINGS))
        largest = max(_size(total, overall) for _, total in rows)
        for name, total in rows:
            bar = _bar(_size(total, overall) / largest * bar_width if largest else 0)
            lines.append(f"{_line(name, name_width, _figures(total))}  {bar}".rstrip())
        lines.append("")
    lines.append(_line("Total", name_width, _figures(overall)))
    lines.append(f"The bars show {'cost' if overall.usage.cost_usd else 'tokens'}.")
    if overall.unpriced:
        lines[-1] += (
            f" The cost leaves out {plural(overall.unpriced, 'request')} with no known price."
        )
    return "\n".join(lines)


def _rows(totals: Totals, kind: str) -> list[tuple[str, Total]]:
    """List days in order, and projects and models from the dearest down."""
    rows = sorted(totals.by[kind].items())
    if kind != "day":
        rows.sort(key=lambda row: (row[1].usage.cost_usd or 0, _tokens(row[1])), reverse=True)
    return rows


def _size(total: Total, overall: Total) -> float:
    return max(total.usage.cost_usd or 0 if overall.usage.cost_usd else _tokens(total), 0)


def _tokens(total: Total) -> int:
    return total.usage.input_tokens + total.usage.output_tokens


def _hit_rate(total: Total) -> float:
    return total.usage.cache_read_tokens / (total.usage.input_tokens or 1)


def _figures(total: Total) -> tuple[str, ...]:
    usage = total.usage
    return (
        f"{total.requests:,}",
        short_count(usage.input_tokens),
        f"{_hit_rate(total):.0%}",
        short_count(usage.output_tokens),
        "unknown" if usage.cost_usd is None else dollars(usage.cost_usd),
    )


def _shown(name: str) -> str:
    return one_line(from_home(Path(name)) if name.startswith("/") else name, 500)


def _line(name: str, width: int, figures: tuple[str, ...]) -> str:
    while wcswidth(name) > width:  # The end of a path or of a model's name tells the most.
        name = "…" + name[2:]
    columns = (f" {text}".rjust(room) for text, room in zip(figures, _FIGURE_WIDTHS, strict=True))
    return name + " " * (width - wcswidth(name)) + "".join(columns)


def _bar(cells: float) -> str:
    whole, eighths = divmod(max(round(cells * 8), cells > 0), 8)
    return "█" * whole + _EIGHTHS[eighths]


def _within(widths: range, width: int) -> int:
    return max(widths[0], min(width, widths[-1]))
