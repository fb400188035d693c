"""The review of one run that may change files, from its first such call to its receipt."""

from pathlib import Path
from typing import Annotated

import msgspec

from letscode import (
    CHARS_PER_TOKEN,
    ChangedFile,
    CheckFailure,
    Checkpoint,
    CheckResult,
    Context,
    CustomMessage,
    Effects,
    FileChanges,
    Receipt,
    RunResult,
    ToolCall,
    ToolMessage,
    UsageError,
    command_line,
    describe_error,
    one_line,
    shown_path,
)
from letscode.builtin.checks.attempts import Attempts
from letscode.builtin.checks.command_log import CommandLog
from letscode.builtin.checks.guarded_files import fingerprints
from letscode.builtin.checks.receipt import receipt_text

MAX_RETURNS = 3
_MAX_OUTPUT_CHARS = 12_000


class Config(msgspec.Struct):
    """The `[checks]` table."""

    command: str = ""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 600


class Review:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._guarded: dict[Path, object] | None = None
        self._written: dict[Path, None] = {}
        self._writing: dict[str, list[Path]] = {}
        self._commands = CommandLog()
        self._ran_other_tools = False
        self._returns = 0
        self._refused = False
        self._check: CheckResult | None = None
        self._config = Config()
        self._broken_config = ""
        try:
            self._config = ctx.settings.table("checks", Config)
        except UsageError as error:
            self._broken_config = str(error)
        for path in ctx.settings.unreadable_about("checks"):
            self._broken_config = f"[checks] is ignored, since {path} cannot be read. Mend it."
        if (flag := ctx.settings.flags.get("check")) is not None:
            self._config.command = flag
        limit = ctx.settings.flags.get("attempts") or 1
        self._attempts = Attempts(limit, self._config.command.strip(), ctx)

    def before_call(self, effects: Effects) -> None:
        self._check = None
        self._commands.before_call(effects)
        if effects.command is not None or not effects.writes:
            self._ran_other_tools = True
            self._watch()

    def before_write(self, call: ToolCall, path: Path) -> None:
        self._check = None
        self._writing.setdefault(call.id, []).append(path)

    def _watch(self) -> None:
        if self._guarded is None:
            self._guarded = fingerprints(self._ctx.settings.config_root)

    def after_call(self, call: ToolCall, result: ToolMessage, effects: Effects) -> None:
        written = self._writing.pop(call.id, [])
        self._commands.after_call(effects, result)
        if result.is_error or not result.ran:
            return
        for path in dict.fromkeys([*map(self._ctx.env.resolve, effects.writes), *written]):
            self._written[path] = None
            if self._guarded is not None:
                # The permission gate has seen this write; the warning is for what slips past it.
                self._guarded |= fingerprints(self._ctx.settings.config_root, only=path)

    async def check(self, run: RunResult, *, overdue: bool) -> None:
        """Run the check, and send a failure back to the model.

        If only an earlier run's changes are `overdue` for it, just the user is told, who may have
        stopped that work on purpose.
        """
        ctx, command = self._ctx, self._config.command.strip()
        has_failed = self._returns or self._attempts.failed
        is_at_work = has_failed or self._may_have_changed_files(run)
        if not command or not (is_at_work or overdue):
            return
        if ctx.agent.follow_ups:
            return  # Another plugin has sent the model back to work.
        if self._check and self._check.status == "passed":
            return  # Nothing has been changed since.
        ctx.ui.notify(f"Checking: {command_line(command, 200)}")
        self._refused = not await self._may_run(command)
        if self._refused:
            return
        self._watch()
        room = min(_MAX_OUTPUT_CHARS, ctx.agent.window * CHARS_PER_TOKEN // 10)
        try:
            result = await ctx.env.run(command, timeout=self._config.timeout, max_chars=room)
            exit_code, output = result.exit_code, result.output
            outcome = f"failed with exit code {exit_code}"
            if result.timed_out:
                exit_code, outcome = None, f"was stopped after {self._config.timeout:g} seconds"
        except OSError as error:
            exit_code, output, outcome = None, describe_error(error), "could not start"
        self._check = CheckResult(command, "passed" if exit_code == 0 else "failed", exit_code)
        if exit_code != 0 and is_at_work and self._returns < MAX_RETURNS:
            self._returns += 1
            ctx.ui.notify(
                f"The check {outcome}; back to the model ({self._returns} of {MAX_RETURNS}).",
                "warning",
            )
            ctx.agent.follow_up(CheckFailure(command, exit_code, output, outcome).entry())
            return
        payload = {"command": command, "exit_code": exit_code, "output": output}
        ctx.session.append(CustomMessage(kind="check", payload=payload))
        if exit_code != 0:
            ctx.ui.notify(f"The check {outcome}:\n{output}".rstrip(), "warning")
            changed = [file.path for file in self._changes(run).files]
            if is_at_work and await self._attempts.start_afresh(run, changed, output):
                self._returns, self._check = 0, None
                self._written.clear()

    async def _may_run(self, command: str) -> bool:
        """The check runs the model's code, so with no sandbox it is judged as a command is."""
        ctx = self._ctx
        holds_home = ctx.agent.local and Path.home().is_relative_to(ctx.settings.project_root)
        if not (ctx.env.sandbox and (holds_home or ctx.env.sandbox_problem())):
            return True
        no_call = ToolCall("", "check", {"command": command})
        return await ctx.agent.gate_access(no_call, Effects(command=command)) is None

    def close(self, run: RunResult) -> None:
        ctx, command = self._ctx, self._config.command.strip()
        changes = self._changes(run)
        warnings = self._warnings()
        news = changes.lost or changes.git or warnings or self._check
        if not (news or self._may_have_changed_files(run)):
            return
        check = self._check or (CheckResult(command, "not run") if command else None)
        if self._broken_config:
            warnings.append(self._broken_config)
        if not self._sees_commands(run) and self._ran_other_tools:
            warnings.append("Files that commands changed are not listed: there is no checkpoint.")
        receipt = Receipt(
            changes.files,
            changes.file_count,
            self._commands.lines(run, ctx),
            check,
            warnings,
            uncertain=changes.uncertain,
            lost=changes.lost,
            git=changes.git,
        )
        ctx.session.append(receipt.entry())
        failed = check is not None and check.status == "failed"
        ctx.ui.notify(
            receipt_text(receipt), "warning" if failed or warnings or changes.lost else "info"
        )
        if ctx.agent.one_shot and not (run.error or run.aborted):
            if failed:
                run.fail(f"The check still fails: {command_line(command, 200)}")
            elif self._refused:
                run.fail("The check was not run: with no sandbox, it needs an approval.")
            elif self._broken_config and not command:
                run.fail(self._broken_config, UsageError.exit_code)

    def _warnings(self) -> list[str]:
        if (before := self._guarded) is None:
            return []
        after = fingerprints(self._ctx.settings.config_root)
        changed = sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p))
        names = ", ".join(self._label(path) for path in changed[:10])
        more = f" and {len(changed) - 10:,} more" if len(changed) > 10 else ""
        warning = f"A command changed git hooks, git config or .letscode/: {names}{more}"
        return [warning] if changed else []

    def _label(self, path: Path) -> str:
        return one_line(shown_path(path, self._ctx.settings.project_root.resolve()), 500)

    def _may_have_changed_files(self, run: RunResult) -> bool:
        changes = self._changes(run)
        unseen = self._ran_other_tools and not self._sees_commands(run)
        return bool(changes.file_count or changes.uncertain or unseen)

    def _sees_commands(self, run: RunResult) -> bool:
        return (Checkpoint.latest(run.messages) or Checkpoint()).whole_project

    def _changes(self, run: RunResult) -> FileChanges:
        """Give what the checkpoint found; without one, what tools wrote."""
        files = [ChangedFile(self._label(path), "written") for path in self._written]
        return FileChanges.latest(run.messages) or FileChanges(files=files, file_count=len(files))
