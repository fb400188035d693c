"""uv's record of a tool's packages. `uv tool upgrade` removes whatever it does not list.

uv has no command that adds to it, short of installing the tool anew.
"""

import sys
import sysconfig
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import tomlkit

from letscode.builtin.plugin_admin.inventory import Package, chosen_packages, names_in
from letscode.util.files import write_atomically


def update_receipt(*, drop_pins: bool = False) -> None:
    """Make the receipt list the packages that are installed now, if letscode is a uv tool."""
    path = Path(sys.prefix, "uv-receipt.toml")
    if not path.exists():
        return
    receipt = tomllib.loads(path.read_text("utf-8"))
    folder = Path(sysconfig.get_path("purelib"))
    installed = names_in(folder)
    listed = {e["name"]: e for e in receipt["tool"]["requirements"] if e["name"] in installed}
    chosen = chosen_packages(folder)
    core = next((package.origin for package in chosen if package.name == "letscode"), {})
    for package in chosen:
        entry = listed.setdefault(package.name, {"name": package.name})
        if package.origin:
            kept = {key: entry[key] for key in ("name", "extras") if key in entry}
            listed[package.name] = kept | _source(package, core)
    receipt["tool"]["requirements"] = list(listed.values())
    if drop_pins:
        receipt["tool"].pop("constraints", None)
    write_atomically(path, tomlkit.dumps(receipt).encode())


def _source(package: Package, core: dict[str, Any]) -> dict[str, Any]:
    origin = package.origin
    if package.path and "dir_info" in origin:
        return {"editable" if package.editable else "directory": str(package.path)}
    inside = {"subdirectory": origin["subdirectory"]} if "subdirectory" in origin else {}
    if repository := origin.get("vcs_info"):
        # Ours are installed at the core's commit, and must move on when it does.
        if origin["url"] == core.get("url"):
            repository = core.get("vcs_info", repository)
        wanted = repository.get("requested_revision")
        query = urlencode(inside | ({"rev": wanted} if wanted else {}))
        return {"git": f"{origin['url']}?{query}".removesuffix("?")}
    return {"path": str(package.path)} if package.path else {"url": origin["url"], **inside}
