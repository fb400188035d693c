"""The folders that tools fill and can fill again, so that they hold none of the user's work."""

CACHE_FOLDERS = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})
GENERATED_FOLDERS = CACHE_FOLDERS | {"node_modules", ".venv", "venv"}
CACHE_SIGN = "CACHEDIR.TAG"
ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")
"""A folder that holds one of these signs says of itself that it is a cache or an environment."""


def in_generated_folder(path: str) -> bool:
    """Whether a relative path is such a folder, or lies in one."""
    return not GENERATED_FOLDERS.isdisjoint(path.split("/"))
