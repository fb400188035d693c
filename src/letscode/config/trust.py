"""Which of a project's settings need the user's trust, and whether they have it."""

import contextlib
import os
from pathlib import Path
from typing import Any

import msgspec

from letscode.config.file import ConfigError, read_config
from letscode.config.restrictions import restrictions_in
from letscode.util.files import (
    read_document,
    read_unicode,
    user_folder,
    write_atomically,
)
from letscode.util.json_text import from_commented_json, to_json
from letscode.util.stored import stored
from letscode.workspace.checkouts import answers_file, here_or_in_main

_GUARDED_TABLES = {
    *("providers", "permissions", "sandbox", "checks", "checkpoints", "plugins"),
    *("hooks", "other_agents", "helper_models", "worktree", "secrets"),
}
# In any table, a plugin's too, these keys name something to run or somewhere to send data.
_GUARDED_KEYS = {
    "base_url",
    "url",
    "api_key_env",
    "command",
    "server",
    "servers",
    "embedding_model",
}
_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


class Claims(msgspec.Struct):
    """What a project asks for: guarded values and the text of files, each under a name to show.

    `harmless` names those that only restrict, and so hold whatever the answer is.
    """

    folder: Path
    items: dict[str, Any]
    harmless: list[str] = []

    @property
    def names(self) -> list[str]:
        return [name for name in self.items if name not in self.harmless]

    @property
    def fingerprint(self) -> str:
        import hashlib

        return hashlib.sha256(msgspec.json.encode(self.items, order="sorted")).hexdigest()


def is_guarded(key: str, value: Any) -> bool:
    if key in _GUARDED_TABLES or key in _GUARDED_KEYS:
        return True
    if key == "model":
        return "/" in str(value)  # `provider/model` chooses an endpoint.
    if key == "mode":
        return value not in ("ask", "off")
    if isinstance(value, list):
        return any(is_guarded("", item) for item in value)
    return isinstance(value, dict) and any(is_guarded(*item) for item in value.items())


def project_configs(root: Path, cwd: Path) -> list[Path]:
    paths = dict.fromkeys(folder / ".letscode/config.toml" for folder in (root, cwd))
    return [path for path in paths if not _is_the_users(path.parent)]


def project_extensions(root: Path) -> list[Path]:
    folder = root / ".letscode"
    return [] if _is_the_users(folder) else extensions_in(folder)


def _is_the_users(folder: Path) -> bool:
    # Not `Path.resolve`, which raises on a loop of links.
    return os.path.realpath(folder) == os.path.realpath(user_folder())


def extensions_in(folder: Path) -> list[Path]:
    files = (folder / "extensions").glob("*.py")
    return sorted(file for file in files if not file.name.startswith(("_", ".")))


def claims_of(root: Path, cwd: Path) -> Claims:
    items: dict[str, Any] = {}
    harmless = []
    for path in project_configs(root, cwd):
        with contextlib.suppress(ConfigError):
            for key, value in read_config(here_or_in_main(path, root))[1].items():
                name = f"{key} in {path.relative_to(root)}"
                if is_guarded(key, value):
                    items[name] = value
                if restrictions_in(key, value) == value:
                    harmless.append(name)
    for path in (root / ".mcp.json", *project_extensions(root)):
        try:
            items[str(path.relative_to(root))] = read_document(path)
        except FileNotFoundError:
            pass
        except OSError as error:
            items[str(path.relative_to(root))] = error.strerror
    return Claims(root, items, harmless)


def adopted_claims_of(root: Path, cwd: Path) -> Claims:
    """Gather the claims in Claude Code's settings, which change often and get their own answer."""
    items: dict[str, Any] = {}
    folders = [folder for folder in dict.fromkeys((root, cwd)) if folder != Path.home().resolve()]
    for path in (folder / name for folder in folders for name in _CLAUDE_SETTINGS):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            values = from_commented_json(read_unicode(here_or_in_main(path, root)))
            guarded = {
                "hooks": values.get("hooks"),
                "allow rules": (values.get("permissions") or {}).get("allow"),
                "disableAllHooks": values.get("disableAllHooks"),
            }
            for what, value in guarded.items():
                if value:
                    items[f"{what} in {path.relative_to(root)}"] = value
    return Claims(root, items)


def decision(claims: Claims) -> bool | None:
    """Return the user's answer about exactly these claims, if there is one."""
    answers = _answers(claims)
    answer = answers.get(claims.fingerprint) if answers else None  # Most launches hash nothing.
    return answer if isinstance(answer, bool) else None


def decide(claims: Claims, trusted: bool) -> None:
    # Earlier answers stay, so that switching between two branches does not ask each time.
    answers = _answers(claims) | {claims.fingerprint: trusted}
    write_atomically(answers_file("trust", claims.folder), to_json(answers))


def forget(claims: Claims) -> None:
    """Forget every answer about this project, not only the one about these claims."""
    while os.path.exists(record := answers_file("trust", claims.folder)):
        record.unlink(missing_ok=True)


def _answers(claims: Claims) -> dict[str, Any]:
    return stored(answers_file("trust", claims.folder), dict[str, Any]) or {}
