"""One running server: its start, what it is shown of the project, and its errors."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from letscode_lsp.catalog import language_id
from letscode_lsp.connection import Connection, RefusedError, UnsupportedError
from letscode_lsp.installed import Found
from letscode_lsp.protocol import (
    CHANGED,
    CREATED,
    DELETED,
    IMPORTERS,
    Diagnostic,
    DiagnosticReport,
    Json,
    Location,
    Position,
    Published,
    path_of,
)
from letscode_lsp.sources import Snapshot, Texts

Errors = dict[Path, list[Diagnostic]]

_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": True},
        "publishDiagnostics": {"versionSupport": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "hover": {"contentFormat": ["plaintext", "markdown"]},
    },
    "experimental": {"serverStatusNotification": True},
}
_NEED_NO_ANSWER = (
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
)
_LOADING = "loading"
_SETTLE_SECONDS = 0.2
_SILENCE_SECONDS = 10


class Client:
    def __init__(
        self, found: Found, connection: Connection, snapshot: Snapshot, settings: Json
    ) -> None:
        self._found, self._settings = found, settings
        self.connection, self.snapshot = connection, snapshot
        self._shown: Texts = {}
        self._versions: dict[Path, int] = {}
        self._next_version = itertools.count(1)
        self._published: Errors = {}
        self._busy_with: set[object] = set()
        self._news = asyncio.Event()
        self._knows_importers = False
        self._product = ""
        self._pulls = True

    @property
    def was_silent(self) -> bool:
        """Whether the server said nothing of any file when it was last asked for errors."""
        return not (self._pulls or self._published)

    async def initialize(self) -> None:
        connection, root = self.connection, self._found.root
        folders = [{"uri": root.as_uri(), "name": root.name}]
        for method in _NEED_NO_ANSWER:
            connection.on(method, lambda params: None)
        connection.on("workspace/workspaceFolders", lambda params: folders)
        connection.on("workspace/configuration", self._configuration)
        connection.on("textDocument/publishDiagnostics", self._on_published)
        connection.on("$/progress", self._on_progress)
        connection.on("experimental/serverStatus", self._on_status)
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "letscode"},
            "rootUri": root.as_uri(),
            "workspaceFolders": folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._found.spec.options,
        }
        answer = await connection.request("initialize", params, Json) or {}
        offered = answer.get("capabilities", {}).get("experimental")
        self._knows_importers = isinstance(offered, dict) and IMPORTERS in offered
        self._product = (answer.get("serverInfo") or {}).get("name", "")
        if self._product == "rust-analyzer":
            self._busy_with.add(_LOADING)  # Until it has loaded, its answers are empty.
        connection.notify("initialized", {})
        if self._settings:
            connection.notify("workspace/didChangeConfiguration", {"settings": self._settings})
        while _LOADING in self._busy_with:
            await self._hear(None)

    def catch_up(self, now: Snapshot) -> None:
        """Tell the server of every file that has changed since it was last told."""
        before, self.snapshot = self.snapshot, now
        changed = now.changed_since(before)
        kinds = dict.fromkeys(changed, CHANGED)
        kinds |= {path: CREATED for path in changed if path not in before.texts}
        kinds |= {path: DELETED for path in changed if path not in now.texts}
        self._close([path for path in changed if path in self._shown and path not in now.texts])
        if changed:
            changes = [{"uri": path.as_uri(), "type": kind} for path, kind in kinds.items()]
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def show(self, texts: Texts) -> None:
        """Make these the open files. The server takes their text from here, not from the disk."""
        self._close([path for path in self._shown if path not in texts])
        for path, text in texts.items():
            if self._shown.get(path) != text:
                self._send(path, text)

    async def indexed(self) -> None:
        """Wait until the server has parsed the open files.

        clangd answers at once, from those of the open files that it has parsed so far.
        """
        if self._product == "clangd":
            await self.errors(self._shown)

    async def ask(
        self, what: str, path: Path, shape: Any, position: Position | None = None, **more: Any
    ) -> Any:
        params = {"textDocument": {"uri": path.as_uri()}, **more}
        if position:
            params["position"] = msgspec.to_builtins(position)
        return await self.connection.request(f"textDocument/{what}", params, shape)

    async def importers(self, path: Path) -> list[Path]:
        """List the source files that import a file, if the server can tell."""
        found: list[Location] = []
        if self._knows_importers:
            with contextlib.suppress(RefusedError):
                found = await self.ask(IMPORTERS, path, list[Location])
        return [file for each in found if (file := path_of(each.uri)) in self.snapshot.texts]

    async def errors(self, paths: Iterable[Path]) -> Errors:
        """Get the errors of open files. One that the server refuses to check is left out."""
        found = await self.problems(paths)
        return {path: [d for d in listed if d.is_error] for path, listed in found.items()}

    async def problems(self, paths: Iterable[Path]) -> Errors:
        """Get the errors and the warnings of open files."""
        paths = list(paths)
        found = None
        if self._pulls:
            try:
                found = await self._pull_each(paths)
            except UnsupportedError:
                self._pulls = False
        if found is None:
            published = await self._wait_for_published(paths)
            found = {path: published.get(path, []) for path in paths}
        return {path: [d for d in listed if d.is_problem] for path, listed in found.items()}

    def _send(self, path: Path, text: str) -> None:
        self._versions[path] = next(self._next_version)
        document = {"uri": path.as_uri(), "version": self._versions[path]}
        if path in self._shown:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.connection.notify("textDocument/didChange", change)
        else:
            document |= {"languageId": language_id(self._found.spec, path.suffix), "text": text}
            self.connection.notify("textDocument/didOpen", {"textDocument": document})
        self._shown[path] = text

    def _close(self, paths: list[Path]) -> None:
        for path in paths:
            del self._shown[path], self._versions[path]
            document = {"uri": path.as_uri()}
            self.connection.notify("textDocument/didClose", {"textDocument": document})

    async def _pull_each(self, paths: list[Path]) -> Errors:
        found: Errors = {}
        for path in paths:
            try:
                found[path] = await self._pull(path)
            except RefusedError as refusal:
                if isinstance(refusal, UnsupportedError) or (path == paths[-1] and not found):
                    raise
        return found

    async def _pull(self, path: Path) -> list[Diagnostic]:
        report: DiagnosticReport | None = await self.ask("diagnostic", path, DiagnosticReport)
        return (report.items if report else None) or []

    async def _wait_for_published(self, paths: list[Path]) -> Errors:
        """Reopen the files, and collect the errors that the server publishes.

        Opening a file afresh is the one thing that makes any server speak of it again.
        """
        texts = dict(self._shown)
        self._close(list(texts))
        with contextlib.suppress(RefusedError):
            # Closing publishes empty lists. They have all come by the time that this is refused.
            await self.connection.request("$/letscode/ping", {})
        self._published.clear()
        self.show(texts)
        while True:
            complete = all(path in self._published for path in paths)
            heard = await self._hear(_SETTLE_SECONDS if complete else _SILENCE_SECONDS)
            # Some servers say nothing of a file that has no errors.
            if not heard and (complete or not self._busy_with):
                return self._published

    async def _hear(self, seconds: float | None) -> bool:
        """Wait `seconds` for the server to publish errors or end some work. Say if it did."""
        self._news.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self.connection.unless_exited(asyncio.create_task(self._news.wait()))
        return False

    def _on_published(self, params: Json) -> None:
        published = msgspec.convert(params, Published)
        path = path_of(published.uri)
        if path in self._versions and published.version in (None, self._versions[path]):
            self._published[path] = published.diagnostics or []
            self._news.set()

    def _on_progress(self, params: Json) -> None:
        if params["value"]["kind"] == "begin":
            self._busy_with.add(params["token"])
        elif params["value"]["kind"] == "end":
            self._busy_with.discard(params["token"])
            self._news.set()

    def _on_status(self, params: Json) -> None:
        if params["quiescent"]:
            self._busy_with.discard(_LOADING)
            self._news.set()

    def _configuration(self, params: Json) -> list[Any]:
        values = []
        for item in params["items"]:
            value: Any = self._settings
            for key in filter(None, (item.get("section") or "").split(".")):
                value = value.get(key) if isinstance(value, dict) else None
            values.append(value)
        return values
