"""One agent's servers, and the way from its tool calls to their checks."""

import asyncio
import contextlib
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from letscode import Advice, Context, ToolCall, ToolError, ToolMessage, UsageError
from letscode_lsp.catalog import Config
from letscode_lsp.installed import Found, NotLocalError, missing_server, servers_for, wants_server

if TYPE_CHECKING:
    from letscode_lsp.checker import Checker
    from letscode_lsp.sources import Snapshot

_WAITS_AT_THE_END = 3


class GivenUpError(ToolError):
    """The file's servers have failed too often."""


class Hub:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.checkers: dict[tuple[str, Path, Path], Checker] = {}
        self._before_commands: dict[str, dict[Checker, Snapshot]] = {}

    @property
    def _wait(self) -> float:
        try:
            return self._ctx.settings.table("lsp", Config).wait
        except UsageError:
            return 0

    async def checker_for(self, path: Path) -> "Checker":
        """Find the checker of the best server that can run, or raise `ToolError` with why not."""
        refusals, failures = [], []
        for found in servers_for(path, self._ctx):
            if found.needs_trust:
                refusals.append(found.refusal)
            elif (checker := await self._checker(found, path)).server.given_up:
                failures.append(checker.server.failures[-1])
            else:
                return checker
        if failures:
            raise GivenUpError(" ".join([*failures, *refusals]))
        raise ToolError(refusals[0] if refusals else missing_server(path, self._ctx))

    async def before_write(self, path: Path) -> None:
        """Have the file's server remember it, or tell the user once why none does."""
        try:
            if wants_server(path, self._ctx.settings):
                (await self.checker_for(path)).note_file(path)
        except GivenUpError:
            pass  # The user has been told.
        except (ToolError, UsageError) as error:
            self._ctx.warn_once(str(error))

    async def before_command(self, call: ToolCall) -> None:
        """Take a snapshot for each live server.

        What a command changes can only be told by looking before and after.
        """
        snapshots = self._before_commands[call.id] = {}
        for checker in list(self.checkers.values()):
            if checker.server.running or checker.server.starting:
                with contextlib.suppress(ToolError):
                    snapshots[checker] = await checker.server.snapshot()

    def reports_errors(self, path: Path) -> bool:
        return any(checker.will_report(path) for checker in self.checkers.values())

    async def after_call(self, call: ToolCall, result: ToolMessage) -> ToolMessage | None:
        for checker, before in self._before_commands.pop(call.id, {}).items():
            with contextlib.suppress(ToolError):
                checker.note_command(before, await checker.server.snapshot())
        reports = await asyncio.gather(*(c.report(self._wait) for c in self.checkers.values()))
        notes = [report for report in reports if report]
        return Advice(notes).added_to(result) if notes else None

    async def last_errors(self) -> str:
        """Wait for the errors that are still unreported.

        The model has finished, so there will be no later result to carry them.
        """
        self._before_commands.clear()
        seconds = self._wait * _WAITS_AT_THE_END
        reports = await asyncio.gather(*(c.last_report(seconds) for c in self.checkers.values()))
        return "\n".join(filter(None, reports))

    def forget_changes(self) -> None:
        for checker in self.checkers.values():
            checker.forget()

    async def end_servers(self) -> None:
        self.forget_changes()
        checkers, self.checkers = self.checkers, {}
        await asyncio.gather(*(checker.server.end() for checker in checkers.values()))

    async def end_unwanted_servers(self) -> None:
        """End the servers that the settings no longer allow.

        New settings may have switched one off, changed it, or taken the trust that it needs.
        """
        for key, checker in list(self.checkers.items()):
            if not self._is_wanted(checker):
                del self.checkers[key]
                checker.forget()
                await checker.server.end()

    def _is_wanted(self, checker: "Checker") -> bool:
        try:
            return checker.server.found in servers_for(checker.first_file, self._ctx)
        except (UsageError, NotLocalError):
            return False

    async def _checker(self, found: Found, path: Path) -> "Checker":
        # pygls takes a good part of a second to import, in which the screen must not freeze.
        await asyncio.to_thread(importlib.import_module, "letscode_lsp.checker")
        from letscode_lsp.checker import Checker

        key = found.key
        if key not in self.checkers:
            self.checkers[key] = Checker(found, path, self._ctx)
        self.checkers[key].server.found = found
        return self.checkers[key]
