"""The changes whose errors the model has not been told yet, for one server."""

import asyncio
from pathlib import Path

from letscode import Context, ToolError, one_line, shown_path
from letscode_lsp.installed import Found
from letscode_lsp.new_errors import Change, NewError, new_errors
from letscode_lsp.results import WITHHELD, fitted, may_show
from letscode_lsp.server import Server
from letscode_lsp.sources import Snapshot, Texts, read_source

_BEHIND_SECONDS = 1
_MAX_FILES_OF_A_COMMAND = 50
_REPORT_CHARS, _MESSAGE_CHARS = 3_000, 300


class Checker:
    """Keeps a change until its errors have been reported.

    If its files change again, the check starts anew, so that a late report never holds an error
    that has been mended or undone meanwhile.
    """

    def __init__(self, found: Found, first_file: Path, ctx: Context) -> None:
        self.first_file = first_file
        self.server, self._ctx = Server(found, ctx), ctx
        self.renamed: dict[str, str] = {}
        self._originals: dict[Path, str | None] = {}
        self._check: tuple[Change, asyncio.Task[list[NewError]]] | None = None
        self._just_changed = self._changed_in_this_run = self._behind = False

    def note_file(self, path: Path) -> None:
        """Remember the text of a file that is about to be written."""
        original = read_source(path)
        if original is not None or not path.exists():
            self._note(path, original)

    def note_command(self, before: Snapshot, after: Snapshot) -> None:
        changed = after.changed_since(before)
        if len(changed) > _MAX_FILES_OF_A_COMMAND:
            return  # A checkout or a formatter, whose errors are not the model's.
        for path in changed:
            moved_here = path not in before.texts and after.texts[path] in before.texts.values()
            if not moved_here:  # Such a file brings its old errors along.
                self._note(path, before.texts.get(path))

    def will_report(self, path: Path) -> bool:
        """Whether the next result is likely to hold this file's errors."""
        if self.server.name == "ty":
            return False  # It passes over files that the project excludes, and does not say so.
        return path in self._originals and self.server.running and not self._behind

    def forget(self) -> None:
        self._cancel()
        self._originals, self.renamed = {}, {}

    async def report(self, seconds: float) -> str:
        """Word the new errors for a tool's result. Only a call that changed something waits."""
        just_changed, self._just_changed = self._just_changed, False
        if self._behind:
            seconds = min(seconds, _BEHIND_SECONDS)
        try:
            errors = await self._errors(seconds if just_changed else 0)
        except ToolError as error:
            return f"[Not checked for errors. {error}]"
        if errors is None and just_changed:
            self._behind = True
            return f"[{self.server.name} is still checking. New errors come with a later result.]"
        return errors or ""

    async def last_report(self, seconds: float) -> str:
        """Word the new errors at the end of a run. It waits only if this run changed something."""
        waits, self._changed_in_this_run = self._changed_in_this_run, False
        try:
            errors = await self._errors(seconds if waits else 0)
            problem = f"{self.server.name} is still at work." if errors is None and waits else ""
        except ToolError as error:
            errors, problem = None, str(error)
        if problem:
            self._ctx.ui.notify(
                f"The last changes were not checked for errors. {problem}", "warning"
            )
        return errors or ""

    async def _errors(self, seconds: float) -> str | None:
        """Word the new errors, or return None if the check takes longer than `seconds`."""
        task = self._current_check()
        if task is None:
            return ""
        if seconds:
            await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            return None
        self.forget()
        self._behind = False
        return await self._described(task.result())

    def _note(self, path: Path, original: str | None) -> None:
        self._originals.setdefault(path, original)
        self._just_changed = self._changed_in_this_run = True

    def _current_check(self) -> asyncio.Task[list[NewError]] | None:
        before: Texts = {}
        after: Texts = {}
        for path, original in self._originals.items():
            text = read_source(path)
            unreadable = text is None and path.exists()
            if text != original and not unreadable:
                if original is not None:
                    before[path] = original
                if text is not None:
                    after[path] = text
        if not before and not after:
            self.forget()
            return None
        change = Change(before, after, dict(self.renamed))
        if self._check is None or self._check[0] != change:
            self._cancel()
            self._check = change, asyncio.create_task(self._run(change))
        return self._check[1]

    async def _run(self, change: Change) -> list[NewError]:
        async with self.server.turn() as client:
            return await new_errors(client, change)

    def _cancel(self) -> None:
        if self._check:
            _, task = self._check
            if task.done() and not task.cancelled():
                task.exception()  # Asyncio prints an exception that nobody has fetched.
            task.cancel()
        self._check = None

    async def _described(self, errors: list[NewError]) -> str:
        if not errors:
            return ""
        paths = {error.path for error in errors}
        shown = {path for path in paths if await may_show(path, self._ctx)}
        lines = [
            f"{shown_path(error.path, self._ctx.cwd)}:{error.line}: "
            + (one_line(error.message, _MESSAGE_CHARS) if error.path in shown else WITHHELD)
            for error in errors
        ]
        listed = fitted(lines, self._ctx, _REPORT_CHARS)
        return f"New errors, found by {self.server.name}:\n{listed}"
