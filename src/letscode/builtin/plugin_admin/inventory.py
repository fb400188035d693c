"""The packages that were chosen for an environment, read from their own metadata."""

import importlib.metadata
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from letscode import from_json

_IN_EVERY_ENVIRONMENT = {"pip", "setuptools", "wheel"}


class Package(NamedTuple):
    name: str
    origin: dict[str, Any]
    """Where it came from (PEP 610). It is empty if the package was installed by name."""

    @property
    def editable(self) -> bool:
        return bool(self.origin.get("dir_info", {}).get("editable"))

    @property
    def path(self) -> Path | None:
        """The folder or archive on this machine that it came from."""
        url = self.origin.get("url", "")
        if not url.startswith("file:") or "vcs_info" in self.origin:
            return None
        inside = self.origin.get("subdirectory", "") if "dir_info" in self.origin else ""
        return local_path(url) / inside


def chosen_packages(folder: Path) -> list[Package]:
    """List the packages in `folder` that installing the others by name would not bring back."""
    installed = list(importlib.metadata.distributions(path=[str(folder)]))
    requirements = (line for found in installed for line in found.requires or ())
    needed = {plain_name(line) for line in requirements if not re.search(r"\bextra *==", line)}
    packages = [
        Package(plain_name(found.name), from_json(found.read_text("direct_url.json") or "{}"))
        for found in installed
    ]
    implied = needed | _IN_EVERY_ENVIRONMENT
    return [package for package in packages if package.origin or package.name not in implied]


def names_in(folder: Path) -> set[str]:
    return {plain_name(each.name) for each in importlib.metadata.distributions(path=[str(folder)])}


def plain_name(requirement: str) -> str:
    """Return the name that a requirement starts with, in the one spelling that installers use."""
    name = re.split(r"[^\w.-]", requirement, maxsplit=1)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def pinned_url(origin: dict[str, Any]) -> str:
    """Give the address from which an installer gets the same archive or commit again."""
    url: str = origin["url"]
    if repository := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # Older pips insist on a host here.
        return f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return url


def local_path(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))
