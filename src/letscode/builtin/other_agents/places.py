"""Where Claude Code keeps what is not a project's."""

import os
import sys
from pathlib import Path

MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def user_folders() -> list[Path]:
    """List `$CLAUDE_CONFIG_DIR`, if it is set, and then `~/.claude`."""
    usual = Path.home().resolve() / ".claude"
    moved = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    first = Path(os.path.abspath(os.path.expanduser(moved))) if moved else usual
    return list(dict.fromkeys((first, usual)))


def managed_settings() -> list[Path]:
    """List the files that an administrator may have set up, the one that wins first."""
    parts = sorted(MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"), reverse=True)
    return [*parts, MANAGED_FOLDER / "managed-settings.json"]
