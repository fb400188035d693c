"""The places, besides git's own folder, whose files run outside the sandbox or loosen it."""

from collections.abc import Iterable
from pathlib import Path

from letscode.core.settings import Settings
from letscode.util.files import holds_home, user_folder
from letscode.workspace.git_hooks import moved_hooks, users_git_configs


def agents_folders() -> tuple[Path, Path]:
    return user_folder(), Path.home() / ".claude"


def too_wide(settings: Settings) -> list[Path]:
    """List the project's folders that take in the whole home, which a sandbox then cannot guard."""
    return list(filter(holds_home, (settings.project_root, *settings.added_folders)))


def guarded_places(roots: Iterable[Path]) -> list[Path]:
    """List the user's, and those of the projects at `roots`, whether they exist or not."""
    places = [*agents_folders(), *users_git_configs()]
    for root in dict.fromkeys(roots):
        places += (root / ".letscode", root / ".claude", *moved_hooks(root))
    return places
