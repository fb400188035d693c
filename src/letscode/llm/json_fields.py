"""Fields of a server's JSON, any of which may be absent or of the wrong type."""

from typing import Any

Json = dict[str, Any]


def value_at(table: Any, *path: str) -> Any:
    """Return a value from nested JSON, or None if it is absent."""
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def count_at(table: Any, *path: str) -> int:
    """Return a number from nested JSON, or zero if it is absent."""
    value = value_at(table, *path)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def rows_in(table: Json, key: str) -> list[Json]:
    rows = table.get(key)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
