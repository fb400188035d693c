"""TypeScript's own server, which up to version 6 has a protocol of its own, spoken to as LSP."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from letscode import ChildProcess, one_line
from letscode_lsp.connection import Connection, RefusedError, UnsupportedError
from letscode_lsp.protocol import CHANGED, ERROR, IMPORTERS, WARNING, Json, path_of

_FUNCTIONS = ("function", "local function", "method", "constructor", "getter", "setter")
_FUNCTION, _VARIABLE = 12, 13
_CONFIGS = ("tsconfig.json", "jsconfig.json")


class TsServerConnection(Connection):
    def __init__(self, name: str, child: ChildProcess) -> None:
        super().__init__(name, child)
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self._open: set[str] = set()
        self._unsent: dict[str, str | None] = {}
        """The text that a file is to be opened with, or None if it is to be closed."""
        self._changed_on_disk: set[str] = set()
        self._files_came_or_went = False

    def on(self, method: str, handler: Callable[[Any], object]) -> None:
        """Do nothing, since tsserver asks nothing and publishes nothing."""

    def notify(self, method: str, params: Json) -> None:
        """Keep the news until the next request, since each message makes it update the project."""
        if method == "textDocument/didOpen":
            self._unsent[_file(params)] = params["textDocument"]["text"]
        elif method == "textDocument/didChange":
            self._unsent[_file(params)] = params["contentChanges"][0]["text"]
        elif method == "textDocument/didClose":
            self._unsent[_file(params)] = None
        elif method == "workspace/didChangeWatchedFiles":
            for change in params["changes"]:
                self._changed_on_disk.add(str(path_of(change["uri"])))
                self._files_came_or_went |= change["type"] != CHANGED

    async def _answer(self, method: str, params: Json) -> Any:
        translations: dict[str, Callable[[Json], Awaitable[Any]]] = {
            "initialize": self._initialize,
            "textDocument/diagnostic": self._diagnostics,
            "textDocument/definition": self._definitions,
            "textDocument/references": self._references,
            "textDocument/hover": self._hover,
            "textDocument/documentSymbol": self._symbols,
            "textDocument/rename": self._rename,
            f"textDocument/{IMPORTERS}": self._importers,
        }
        if method not in translations:
            raise UnsupportedError(f"{self._name} does not offer {method}.")
        self._send_news()
        return await translations[method](params)

    def _send_news(self) -> None:
        """Send the open files, and what its own watchers would tell it too late."""
        unsent, self._unsent = self._unsent, {}
        texts = {file: text for file, text in unsent.items() if text is not None}
        closed = [file for file in unsent if file in self._open and file not in texts]
        self._open = self._open.difference(closed).union(texts)
        if self._files_came_or_went:
            self._files_came_or_went = False
            self._send("reloadProjects", {})
        if unsent:
            opened = [{"file": file, "fileContent": text} for file, text in texts.items()]
            self._send("updateOpen", {"openFiles": opened, "closedFiles": closed})
        for file in self._changed_on_disk - self._open:
            self._send("reload", {"file": file, "tmpfile": file})
        self._changed_on_disk &= self._open

    async def _initialize(self, params: Json) -> Json:
        # Without this, renaming `a` in `{ a }` would rename the property too.
        preferences = {"providePrefixAndSuffixTextForRename": True}
        await self._ask("configure", {"preferences": preferences})
        return {"capabilities": {"experimental": {IMPORTERS: True}}}

    async def _diagnostics(self, params: Json) -> Json:
        file = {"file": _file(params)}
        syntax = await self._ask("syntacticDiagnosticsSync", file) or []
        types = await self._ask("semanticDiagnosticsSync", file) or []
        # tsc does not check such a file, and the options that tsserver guesses are not its own.
        left_out = bool(types) and await self._is_left_out(file["file"])
        graded = ((syntax, ERROR), (types, WARNING if left_out else ERROR))
        items = [
            {"range": _range(found), "message": found["text"], "severity": severity}
            for listed, severity in graded
            for found in listed
            if found["category"] == "error"
        ]
        return {"items": items}

    async def _is_left_out(self, file: str) -> bool:
        """Whether a config stands above the file, and none includes it."""
        project = await self._ask("projectInfo", {"file": file, "needFileNameList": False})
        configs = (folder / name for folder in Path(file).parents for name in _CONFIGS)
        return not project["configFileName"].endswith(".json") and any(map(Path.exists, configs))

    async def _definitions(self, params: Json) -> list[Json]:
        return list(map(_location, await self._ask("definition", _place(params)) or []))

    async def _references(self, params: Json) -> list[Json]:
        answer = await self._ask("references", _place(params)) or {}
        return list(map(_location, answer.get("refs", [])))

    async def _importers(self, params: Json) -> list[Json]:
        answer = await self._ask("fileReferences", {"file": _file(params)}) or {}
        return list(map(_location, answer.get("refs", [])))

    async def _hover(self, params: Json) -> Json | None:
        found = await self._ask("quickinfo", _place(params))
        return {"contents": [found["displayString"], found["documentation"]]} if found else None

    async def _symbols(self, params: Json) -> list[Json]:
        return _children(await self._ask("navtree", {"file": _file(params)}) or {})

    async def _rename(self, params: Json) -> Json:
        answer = await self._ask("rename", _place(params)) or {}
        changes: dict[str, list[Json]] = {}
        for group in answer.get("locs", []):
            edits = changes.setdefault(Path(group["file"]).as_uri(), [])
            for span in group["locs"]:
                text = span.get("prefixText", "") + params["newName"] + span.get("suffixText", "")
                edits.append({"range": _range(span), "newText": text})
        return {"changes": changes}

    async def _ask(self, command: str, arguments: Json) -> Any:
        number = self._send(command, arguments)
        future = self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            answer = await self.unless_exited(future)
        finally:
            del self._answers[number]
        if not answer["success"] and answer.get("message") != "No content available.":
            raise RefusedError(f"{self._name} says: {one_line(answer.get('message', ''), 300)}")
        return answer.get("body")

    def _send(self, command: str, arguments: Json) -> int:
        number = next(self._numbers)
        request = {"seq": number, "type": "request", "command": command, "arguments": arguments}
        if self._takes_input:
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
        return number

    async def _read_messages(self) -> None:
        while True:
            header = await self._child.stdout.readuntil(b"\r\n\r\n")
            body = await self._child.stdout.readexactly(int(header.rpartition(b":")[2]))
            message = json.loads(body)
            if future := self._answers.get(message.get("request_seq")):
                with contextlib.suppress(asyncio.InvalidStateError):  # It has been given up.
                    future.set_result(message)


def _file(params: Json) -> str:
    return str(path_of(params["textDocument"]["uri"]))


def _place(params: Json) -> Json:
    at = params["position"]
    return {"file": _file(params), "line": at["line"] + 1, "offset": at["character"] + 1}


def _range(span: Json) -> Json:
    return {
        end: {"line": span[end]["line"] - 1, "character": span[end]["offset"] - 1}
        for end in ("start", "end")
    }


def _location(span: Json) -> Json:
    return {"uri": Path(span["file"]).as_uri(), "range": _range(span)}


def _children(item: Json) -> list[Json]:
    return [
        {
            "name": child["text"],
            "kind": _FUNCTION if child["kind"] in _FUNCTIONS else _VARIABLE,
            "range": _range(child["spans"][0] | {"end": child["spans"][-1]["end"]}),
            "selectionRange": _range(child.get("nameSpan") or child["spans"][0]),
            "children": _children(child),
        }
        for child in item.get("childItems", [])
        if child["kind"] != "alias"  # An import.
    ]
