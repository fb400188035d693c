"""Finding this project's own packages beside the place that letscode was installed from.

They are never looked up on an index, where anyone could register their names.
"""

import importlib.metadata
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from letscode import LetscodeError, UsageError, __version__, from_json
from letscode.builtin.plugin_admin.inventory import local_path, pinned_url, plain_name

OUR_PLUGINS = ("acp", "harbor", "local", "lsp", "mcp", "memory", "textual")
_REQUIREMENT = re.compile(r"([\w.-]+) *(\[[\w ,.-]*\])? *([(<>=!~;].*)?")


class OurPackage(NamedTuple):
    name: str
    extras: str
    """With its brackets, or empty."""


def our_package(spec: str) -> OurPackage | None:
    """Return the package of ours that `memory`, `letscode_memory[semantic]` or the like names."""
    found = _REQUIREMENT.fullmatch(spec.strip())
    if not found:
        return None
    name, extras, version = found.groups("")
    short = plain_name(name).removeprefix("letscode-")
    if short not in OUR_PLUGINS:
        return None
    if version:
        raise UsageError(f"{name} comes from where letscode came from. Leave out {version!r}.")
    return OurPackage(f"letscode-{short}", extras.replace(" ", ""))


def installer_words(package: OurPackage, *, editable: bool) -> list[str]:
    """Return what to give an installer for the package."""
    origin = _recorded_origin()
    if "dir_info" in origin:
        folder = local_path(origin["url"]) / origin.get("subdirectory", "") / "plugins"
        if not (folder / package.name).is_dir():
            raise _missing(package, f"letscode was installed from {folder.parent}")
        # Beside an editable core, so that a `git pull` changes both.
        follows_checkout = editable or origin["dir_info"].get("editable")
        return [*(["-e"] if follows_checkout else []), f"{folder / package.name}{package.extras}"]
    if editable:
        raise UsageError(f"-e needs a folder, such as plugins/{package.name} in a checkout.")
    return [f"{package.name}{package.extras} @ {_address(package, origin)}"]


def _recorded_origin() -> dict[str, Any]:
    """Read where letscode came from (PEP 610). It is empty if letscode was installed by name."""
    try:
        text = importlib.metadata.distribution("letscode").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        text = None
    return dict(from_json(text or "{}"))


def _address(package: OurPackage, origin: dict[str, Any]) -> str:
    url: str = origin.get("url", "")
    inside = Path(origin.get("subdirectory", ""), "plugins", package.name)
    if not url:
        return _wheel_in(list(_searched_folders()), package)
    if not urlsplit(url).path.endswith(".whl"):  # The repository, or an archive of it.
        return f"{pinned_url(origin)}#subdirectory={inside}"
    if url.startswith("file:"):
        return _wheel_in([local_path(url).parent], package)
    return f"{url.partition('?')[0].rpartition('/')[0]}/{_wheel_name(package, __version__)}"


def _wheel_in(folders: list[Path], package: OurPackage) -> str:
    """Find the wheel of letscode's own version, or else the one that was made last."""
    for version in (__version__, "*"):
        pattern = _wheel_name(package, version)
        if wheels := [wheel for folder in folders for wheel in folder.glob(pattern)]:
            return max(wheels, key=os.path.getmtime).absolute().as_uri()
    if folders:
        raise _missing(package, f"letscode was installed from {folders[0]}")
    raise _missing(package, "The installer did not record where letscode came from")


def _wheel_name(package: OurPackage, version: str) -> str:
    return f"{package.name.replace('-', '_')}-{version}-py3-none-any.whl"


def _searched_folders() -> Iterator[Path]:
    """Find the `--find-links` folders that hold letscode. uv and pipx keep them; pip does not."""
    links = os.environ.get("PIP_FIND_LINKS", "").split()
    links += os.environ.get("UV_FIND_LINKS", "").split(",")
    if (receipt := Path(sys.prefix, "uv-receipt.toml")).exists():
        options = tomllib.loads(receipt.read_text())["tool"].get("options", {})
        links += options.get("find-links", [])
    if (metadata := Path(sys.prefix, "pipx_metadata.json")).exists():
        words = from_json(metadata.read_text())["main_package"]["pip_args"]
        links += [word.removeprefix("--find-links=") for word in words]
    folders = (local_path(link) if link.startswith("file:") else Path(link) for link in links)
    return (each for each in folders if each.is_absolute() and any(each.glob("letscode-*.whl")))


def _missing(package: OurPackage, origin: str) -> LetscodeError:
    return LetscodeError(
        f"{origin}, and {package.name} was not found. It is never taken from an index. Give the "
        f"path of its wheel, or of plugins/{package.name} in a checkout."
    )
