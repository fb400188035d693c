"""Merging the user's config, the project's, the environment and the flags."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from letscode.config import trust
from letscode.config.file import (
    OPTION_TYPES,
    ConfigError,
    checked_option,
    line_of,
    read_config,
    user_config,
)
from letscode.config.restrictions import no_looser, restrictions_in
from letscode.core.errors import UsageError
from letscode.core.settings import Settings
from letscode.workspace.checkouts import here_or_in_main

_VARIABLES = {
    "model": "LETSCODE_MODEL",
    "base_url": "OPENAI_BASE_URL",
    "thinking": "LETSCODE_THINKING",
}
_TABLES_WITH_NO_MODEL = ("permissions", "sandbox", "checkpoints", "terminal", "plugins")


def load_settings(
    cwd: Path, project_root: Path, flags: dict[str, Any], warn: Callable[[str], None]
) -> Settings:
    settings = Settings(cwd=cwd, project_root=project_root, flags=flags)
    claims = trust.claims_of(project_root, cwd)
    settings.trusted = trust.decision(claims) is True
    settings.withheld = [] if settings.trusted else claims.names
    _read(settings, user_config(), warn, trusted=True)
    for path in trust.project_configs(project_root, cwd):
        _read(settings, here_or_in_main(path, project_root), warn, trusted=settings.trusted)
    for key, variable in _VARIABLES.items():
        if os.environ.get(variable) and key not in flags:
            _override(settings, key, os.environ[variable], "environment", variable)
    for key in flags.keys() & OPTION_TYPES.keys():
        _override(settings, key, flags[key], "flag", "--" + key.replace("_", "-"))
    _settle_adopted_trust(settings)
    return settings


def _read(settings: Settings, path: Path, warn: Callable[[str], None], *, trusted: bool) -> None:
    source = str(path)
    try:
        text, values = read_config(path)
    except ConfigError as error:
        warn(f"{error}. Using the defaults instead of this file.")
        settings.unreadable[source] = error.text
        return
    apply = _apply if trusted else _apply_untrusted
    for key, value in values.items():
        try:
            apply(settings, key, value, source)
        except ValueError as error:
            warn(f"{path}, line {line_of(key, text)}: ignoring {key}: {error}")
            _note_unreadable(settings, source, _meant_by(key))
        if key in _TABLES_WITH_NO_MODEL and isinstance(value, dict):
            for stray in value.keys() & {"model", "base_url"}:
                warn(f"{path}: {stray} is ignored in [{key}]. Move it above the first table.")
                _note_unreadable(settings, source, stray)


def _note_unreadable(settings: Settings, source: str, key: str) -> None:
    """Note that the file may have meant to set `key`, so that its default is not relied on."""
    settings.unreadable[source] = f"{settings.unreadable.get(source, '')} {key}"


def _meant_by(key: str) -> str:
    """Name the setting that a key which could not be used may stand for."""
    import difflib

    if re.search("provider|ur[il]|host|endpoint|server|base", key, re.IGNORECASE):
        return "base_url"
    known = [*OPTION_TYPES, "permissions", "sandbox", "checks", "memory"]
    return next(iter(difflib.get_close_matches(key.lower(), known, 1)), key)


def _apply_untrusted(settings: Settings, key: str, value: Any, source: str) -> None:
    if trust.is_guarded(key, value):
        if kept := restrictions_in(key, value):
            _apply(settings, key, no_looser(key, kept, settings), source)
    elif key == "model":
        settings.suggested_model = checked_option(key, value)
    else:
        _apply(settings, key, no_looser(key, value, settings), source)


def _settle_adopted_trust(settings: Settings) -> None:
    turned_off = settings.tables.get("other_agents", {}).get("enabled") is False
    if turned_off or settings.flags.get("no_other_agents"):
        return
    claims = trust.adopted_claims_of(settings.project_root, settings.cwd)
    settings.adopted_trusted = bool(claims.items) and trust.decision(claims) is True
    if not settings.adopted_trusted:
        settings.withheld = [*settings.withheld, *claims.names]


def _apply(settings: Settings, key: str, value: Any, source: str) -> None:
    if isinstance(value, dict) and key not in OPTION_TYPES:
        old = settings.tables.get(key, {})
        settings.tables[key] = _merged(old, value, adding=key == "hooks")
        if key == "hooks":
            settings.sources[key] = source
    else:
        setattr(settings, key, checked_option(key, value))
        settings.sources[key] = source


def _override(settings: Settings, key: str, value: Any, source: str, spelling: str) -> None:
    try:
        _apply(settings, key, value, source)
    except ValueError as error:
        raise UsageError(f"Invalid {spelling} {value!r}: {error}.") from None


def _merged(base: dict[str, Any], over: dict[str, Any], *, adding: bool = False) -> dict[str, Any]:
    """Merge two tables. A project may add to the user's hooks and deny rules, not replace them."""
    merged = dict(base)
    for key, value in over.items():
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict) and not adding:
            value = _merged(old, value)
        elif old and (adding or key == "deny"):
            value = _as_list(old) + _as_list(value)
        merged[key] = value
    return merged


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
