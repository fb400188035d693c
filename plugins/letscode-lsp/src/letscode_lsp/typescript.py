"""Finding the TypeScript that a file is compiled with. Other versions report other errors."""

import contextlib
from pathlib import Path
from typing import Any

from letscode import from_json, read_unicode

_PACKAGES = ("node_modules/typescript", ".yarn/sdks/typescript")
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_FIRST_WITH_LSP = 7


def own_package(folders: list[Path]) -> Path | None:
    """Find the project's own copy in the first of these folders that has one, as Node does."""
    packages = (folder / name for folder in folders for name in _PACKAGES)
    return next((each.resolve() for each in packages if (each / "package.json").is_file()), None)


def is_declared(folders: list[Path]) -> bool:
    """Whether the package.json of one of these folders asks for TypeScript."""
    manifests = [_manifest(folder) for folder in folders]
    lists = (each.get(key) for each in manifests for key in ("dependencies", "devDependencies"))
    return any(isinstance(listed, dict) and "typescript" in listed for listed in lists)


def install_command(folders: list[Path]) -> str:
    """Return the command that installs the project's packages."""
    if any((folder / ".pnp.cjs").exists() for folder in folders):
        return "yarn dlx @yarnpkg/sdks base"  # Plug'n'Play keeps its packages in archives.
    used = (tool for f in folders for name, tool in _LOCK_FILES.items() if (f / name).exists())
    return f"{next(used, 'npm')} install"


def speaks_lsp(tsc: Path) -> bool:
    """Whether `tsc` is new enough to be a language server. Asking it would run it."""
    packages = (tsc.resolve().parent.parent, tsc.parent.parent / "typescript")  # npm's; pnpm's
    for package in packages:
        major = str(_manifest(package).get("version")).partition(".")[0]
        if major.isdecimal():
            return int(major) >= _FIRST_WITH_LSP
    return False


def _manifest(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(from_json(read_unicode(folder / "package.json")))
    return {}
