"""Fields of a server's JSON, any of which may be absent or of the wrong type."""

from typing import Any

Json = dict[str, Any]


def inside(table: Any, *path: str) -> Any:
    """A value from nested JSON; None if it is absent."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def count(table: Any, *path: str) -> int:
    """A number from nested JSON; zero if it is absent."""
    value = inside(table, *path)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def rows_in(table: Json, key: str) -> list[Json]:
    rows = table.get(key)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
