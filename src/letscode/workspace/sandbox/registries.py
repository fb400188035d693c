"""The hosts that the user's package managers install from, as those programs themselves say."""

import asyncio
import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from letscode.util.certificates import authorities
from letscode.workspace.git import git_variables

_SECONDS = 10
_MAX_PAGE_BYTES = 1 << 20
_ADDRESS = r"(https?://[^\s'\"`<>(),|\\]+)"
_QUIETLY = {"COLUMNS": "1000", "NO_COLOR": "1", "COREPACK_ENABLE_NETWORK": "0"}

_Run = Callable[..., str]


def _pip(run: _Run) -> list[str]:
    for pip in (["pip"], ["pip3"], [sys.executable, "-I", "-m", "pip"]):
        if usage := run(*pip, "install", "--help"):
            lines = re.findall(r".*index-url.*", run(*pip, "config", "list"))
            default = re.findall(rf"\(default {_ADDRESS}", usage)
            return default + re.findall(_ADDRESS, "\n".join(lines))
    return []


def _uv(run: _Run) -> list[str]:
    settings = run("uv", "pip", "install", "--show-settings", "pip")
    chosen = re.findall(rf'given: Some\(\s*"{_ADDRESS}', settings)
    if "default: true" in settings:
        return chosen
    usage = run("uv", "pip", "install", "--help")
    return chosen + re.findall(rf"by default: <{_ADDRESS}", usage)


def _npm(run: _Run) -> list[str]:
    listing = run("npm", "config", "list", "--json") + run("pnpm", "config", "list", "--json")
    found = re.findall(rf'"(?:@[^"]+:)?registry": "{_ADDRESS}', listing)
    return found + re.findall(rf"(?m)^{_ADDRESS}", run("yarn", "config", "get", "registry"))


def _cargo(run: _Run) -> list[str]:
    config = run("cargo", "-Zunstable-options", "config", "get", RUSTC_BOOTSTRAP="1")
    chosen = re.findall(rf"sparse\+{_ADDRESS}", config)
    if "source.crates-io.replace-with" in config:
        return chosen
    # Cargo names its default only when it cannot get there. The command that waits for us holds
    # the lock on the real home.
    with tempfile.TemporaryDirectory() as home:
        nowhere = {"CARGO_HOME": home, "CARGO_HTTP_PROXY": "none://none", "CARGO_NET_RETRY": "0"}
        failure = run("cargo", "info", "cargo", **nowhere)
    return chosen + re.findall(rf"{_ADDRESS}/config\.json", failure)


def _go(run: _Run) -> list[str]:
    checksums = run("go", "env", "GOSUMDB", GOTOOLCHAIN="local").strip().partition("+")[0]
    proxies = re.findall(_ADDRESS, run("go", "env", "GOPROXY", GOTOOLCHAIN="local"))
    return proxies + ([f"https://{checksums}"] if "." in checksums else [])


def _conda(run: _Run) -> list[str]:
    listing = run("micromamba", "info") + run("conda", "info")
    return re.findall(rf"{_ADDRESS}/noarch", listing)


def _gem(run: _Run) -> list[str]:
    return re.findall(rf"(?m)^{_ADDRESS}", run("gem", "sources", "--list"))


class _Manager(NamedTuple):
    """`programs` are those likely to use it. `page` of an index has `links` to its files."""

    programs: str
    indexes: Callable[[_Run], list[str]]
    page: str = ""
    links: str = ""


_MANAGERS = (
    _Manager(r"uvx?", _uv, "pip/", rf'href="{_ADDRESS}'),
    _Manager(r"pip[\d.x]*|poetry|pdm", _pip, "pip/", rf'href="{_ADDRESS}'),
    _Manager(r"p?np[mx]|yarn|bun", _npm, "npm/latest", rf'"tarball": ?"{_ADDRESS}'),
    _Manager(r"cargo", _cargo, "config.json", rf'"dl": ?"{_ADDRESS}'),
    _Manager(r"go", _go),
    _Manager(r"conda|(micro)?mamba", _conda),
    _Manager(r"gem|bundle", _gem),
)


class Registries:
    """Asks each package manager once, when a command first wants another machine.

    They run outside the project and without its programs, so its config has no say.
    """

    def __init__(self, root: Path) -> None:
        self._variables = git_variables(root) | _QUIETLY | {"PWD": "/"}
        self._indexes: dict[_Manager, asyncio.Future[list[str]]] = {}
        self._files: dict[_Manager, asyncio.Future[list[str]]] = {}

    async def include(self, host: str, program: str) -> bool:
        """Say whether `host` is a registry or serves one's files. `program` is who wants it."""
        for manager in _MANAGERS:
            is_likely = re.search(rf"\b({manager.programs})\b", program)
            if is_likely and await self._serves(manager, host):
                return True
        return any(await asyncio.gather(*(self._serves(manager, host) for manager in _MANAGERS)))

    async def _serves(self, manager: _Manager, host: str) -> bool:
        loop = asyncio.get_running_loop()
        if manager not in self._indexes:
            self._indexes[manager] = loop.run_in_executor(None, manager.indexes, self._run)
        indexes = await asyncio.shield(self._indexes[manager])
        if host in map(_host, indexes):
            return True
        if manager not in self._files:
            self._files[manager] = loop.run_in_executor(None, _file_addresses, manager, indexes)
        return host in map(_host, await asyncio.shield(self._files[manager]))

    def _run(self, program: str, *arguments: str, **variables: str) -> str:
        """Give all that a program prints, or nothing if it is not installed."""
        if not (path := shutil.which(program, path=self._variables["PATH"])):
            return ""
        try:
            return subprocess.run(
                [path, *arguments],
                cwd="/",
                env=self._variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_SECONDS,
                errors="replace",
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            return ""


def _file_addresses(manager: _Manager, indexes: list[str]) -> list[str]:
    """Read a page of each index, to learn where it keeps its files."""
    import httpx2

    found: list[str] = []
    for index in dict.fromkeys(indexes if manager.page else ()):
        address, page = f"{index.rstrip('/')}/{manager.page}", bytearray()
        with (
            contextlib.suppress(httpx2.HTTPError, httpx2.InvalidURL, OSError, ImportError),
            httpx2.stream(
                "GET", address, verify=authorities(), timeout=_SECONDS, follow_redirects=True
            ) as response,
        ):
            for chunk in response.raise_for_status().iter_bytes():
                page += chunk
                if len(page) > _MAX_PAGE_BYTES:
                    break
        found += re.findall(manager.links, page.decode(errors="replace"))
    return found


def _host(address: str) -> str | None:
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None
