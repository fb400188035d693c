"""What a project's settings need no trust for: whatever only takes power away."""

from typing import Any

from letscode.config.file import checked_option
from letscode.core.settings import Settings

_STRICTEST_FIRST = ("off", "plan", "ask")
_SWITCHES = ("no_tools", "no_context_files")


def restrictions_in(name: str, table: Any) -> dict[str, Any]:
    """Pick what only restricts from a table that otherwise needs trust."""
    if not isinstance(table, dict):
        return {}
    kept = {}
    if name == "permissions" and "deny" in table:
        kept["deny"] = table["deny"]
    if name == "permissions" and "mode" in table and _mode_in(table) not in ("auto", "yolo"):
        # A misspelt mode may have been meant as a strict one.
        kept["mode"] = table["mode"] if _mode_in(table) in ("plan", "ask") else "ask"
    if name == "sandbox" and table.get("network") is False:
        kept["network"] = False
    return kept


def no_looser(key: str, value: Any, settings: Settings) -> Any:
    """Change an untrusted value so that it lifts no limit that `settings` already has."""
    if key in _SWITCHES:
        return getattr(settings, key) or value
    if key == "tools" and settings.tools is not None:
        return [name for name in checked_option(key, value) if name in settings.tools]
    if isinstance(value, dict) and _looseness(value) > _looseness(settings.tables.get(key, {})):
        return {name: item for name, item in value.items() if name != "mode"}
    return value


def _looseness(table: dict[str, Any]) -> int:
    mode = _mode_in(table)
    return _STRICTEST_FIRST.index(mode) if mode in _STRICTEST_FIRST else len(_STRICTEST_FIRST)


def _mode_in(table: dict[str, Any]) -> str:
    return str(table.get("mode")).strip().lower()
