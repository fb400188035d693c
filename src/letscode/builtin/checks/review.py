"""The review of one run, from its first call that may change files to its receipt."""

from pathlib import Path

from msgspec.structs import replace

from letscode import (
    ChangedFile,
    Checkpoint,
    Context,
    Effects,
    FileChanges,
    LetscodeError,
    Receipt,
    RunResult,
    ToolCall,
    ToolMessage,
    UsageError,
    Verdict,
    command_line,
    one_line,
    shown_path,
)
from letscode.builtin.checks.activity import Activity
from letscode.builtin.checks.attempts import Failure
from letscode.builtin.checks.check import Check
from letscode.builtin.checks.command_log import CommandLog
from letscode.builtin.checks.config import config_of, skipped_check, unreadable_check
from letscode.builtin.checks.guarded_files import Fingerprint, differs, fingerprints
from letscode.builtin.checks.receipt import is_alarming, receipt_text
from letscode.util.text import some_of

WEAKENED_EXIT_CODE = 3


class Review:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._guarded: dict[Path, Fingerprint] | None = None
        self._written: dict[Path, None] = {}
        self._writing: dict[str, list[Path]] = {}
        self._commands = CommandLog()
        self._ran_other_tools = self._was_due = False
        self._check = Check(config_of(ctx), ctx)
        self.activity = Activity(self._check.command)

    async def begin_attempts(self) -> None:
        await self._check.attempts.take_model()

    def before_call(self, effects: Effects) -> None:
        self._check.last = None
        self._commands.before_call(effects)
        if effects.command is not None or not effects.writes:
            self._ran_other_tools = True
            self._watch(confined=effects.command is not None and not effects.unsandboxed)

    def before_write(self, call: ToolCall, path: Path) -> None:
        self._check.last = None
        self._writing.setdefault(call.id, []).append(path)

    def _watch(self, *, confined: bool) -> None:
        """A watched command asks before such a change, so any other is somebody else's."""
        if self._guarded is None and not self._ctx.env.watches(confined):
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

    async def check(self, run: RunResult, *, due: bool, demanded: bool) -> None:
        """Run the check if the run changed files or it is `due`, and send a failure to the model.

        Where nothing changed and a pass was not `demanded`, just the user is told. They may have
        asked only a question, or have stopped the work on purpose.
        """
        ctx, check = self._ctx, self._check
        is_at_work = demanded or check.has_failed or self._may_have_changed_files(run)
        if ctx.agent.follow_ups:
            return  # Another plugin has sent the model back to work.
        self._was_due = due
        if not check.command or not (is_at_work or due):
            return
        self._watch(confined=True)
        await check.run(
            run, self._changes(run), failed_at_first=self.activity.check_failed_at_first
        )
        if is_at_work and check.send_back():
            return
        check.record()
        if is_at_work and (last := check.last) and check.verdict in ("failed", "weakened"):
            await self._start_afresh(run, Failure(check.verdict, last.output))

    async def after_model_failed(self, run: RunResult, error: LetscodeError) -> bool:
        """Count the attempt as failed, and say whether another has begun."""
        return await self._start_afresh(run, Failure("failed", error=error))

    async def _start_afresh(self, run: RunResult, failure: Failure) -> bool:
        changed = [file.path for file in self._changes(run).files]
        if not await self._check.attempts.start_afresh(run, changed, failure):
            return False
        self._check.restart()
        self._written.clear()
        return True

    def close(self, run: RunResult) -> None:
        ctx, check = self._ctx, self._check
        changes, verdict, warnings = self._changes(run), self._verdict(run), self._warnings()
        has_changed = self._may_have_changed_files(run)
        was_checked = check.last or check.has_failed or (check.command and self._was_due)
        has_news = changes.lost or changes.git or warnings or was_checked
        skipped = skipped_check(ctx) if has_changed or self._was_due else None
        if not (has_changed or has_news or skipped or check.refused or verdict == "refused"):
            return
        unreadable = unreadable_check(ctx)
        warnings += filter(None, (skipped, unreadable))
        if not self._sees_commands(run) and self._ran_other_tools:
            warnings.append("Files that commands changed are not listed: there is no checkpoint.")
        receipt = Receipt(
            changes.files,
            changes.file_count,
            self._commands.lines(run, ctx),
            check.result() if check.command else None,
            warnings,
            uncertain=changes.uncertain,
            lost=changes.lost,
            git=changes.git,
            verdict=verdict,
            proof=check.proof,
            attempts=check.attempts.listed(verdict),
        )
        ctx.session.append(receipt.entry())
        shown = replace(receipt, commands=self._commands.lines(run, ctx, looks=False))
        ctx.ui.notify(receipt_text(shown), "warning" if is_alarming(receipt) else "info")
        if ctx.agent.one_shot and not (run.error or run.aborted):
            self._fail_if_unmet(run, receipt, skipped or (None if check.command else unreadable))

    def _verdict(self, run: RunResult) -> Verdict:
        agent, has_changed = self._ctx.agent, self._may_have_changed_files(run)
        # A person who says no to a call knows of it, and plan mode is there to refuse changes.
        is_unattended_work = agent.one_shot and agent.permission_mode != "plan"
        if is_unattended_work and self.activity.all_refused and not self._changes(run).file_count:
            return "refused"
        if self._check.command:
            return self._check.verdict
        return (
            "untested" if has_changed and not self.activity.ran_after_last_change else "unchecked"
        )

    def _fail_if_unmet(self, run: RunResult, receipt: Receipt, misconfigured: str | None) -> None:
        if receipt.verdict == "refused":
            run.fail("Nothing was done: every change or command was refused.")
        elif receipt.verdict == "failed":
            run.fail(f"The check still fails: {command_line(self._check.command, 200)}")
        elif receipt.verdict == "weakened" and receipt.proof:
            run.fail(
                "The check passes only with the changes to "
                f"{some_of(receipt.proof.changed_tests)}. "
                "If the job is meant to change them, add --allow-test-changes.",
                WEAKENED_EXIT_CODE,
            )
        elif receipt.proof and receipt.proof.in_doubt:
            run.fail(
                f"The job changed {some_of(receipt.proof.changed_tests)}, and the check could not "
                "be tried without that. If the changes are meant, add --allow-test-changes.",
                WEAKENED_EXIT_CODE,
            )
        elif self._check.refused:
            run.fail("The check was not run: with no sandbox, it needs an approval.")
        elif receipt.verdict == "not run" and self._was_due:
            run.fail("The check was not completed.")
        elif misconfigured:
            run.fail(misconfigured, UsageError.exit_code)

    def _warnings(self) -> list[str]:
        if (before := self._guarded) is None:
            return []
        after = fingerprints(self._ctx.settings.config_root)
        changed = sorted(p for p in before | after if differs(before.get(p), after.get(p)))
        names = some_of([self._label(path) for path in changed])
        warning = f"A command changed git hooks, git config or an agent's settings: {names}"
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
