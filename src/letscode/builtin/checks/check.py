"""The project's check during one run: its repairs, its proof and its attempts."""

from msgspec.structs import replace

from letscode import (
    CHARS_PER_TOKEN,
    CheckFailure,
    CheckResult,
    Context,
    Effects,
    FileChanges,
    PromptMeta,
    Proof,
    Receipt,
    RunResult,
    ToolCall,
    UserMessage,
    Verdict,
    command_line,
    cut_middle,
    describe_error,
)
from letscode.builtin.checks.attempts import Attempts
from letscode.builtin.checks.config import Config
from letscode.core.records import CheckRun, Goal
from letscode.util.text import some_of
from letscode.workspace.sandbox.guarded_places import too_wide

MAX_RETURNS = 3
_MAX_OUTPUT_CHARS = 12_000


class Check:
    """Runs the check. `last` is how it went, for as long as nothing has been changed since."""

    def __init__(self, config: Config, ctx: Context) -> None:
        self._config, self._ctx, self.command = config, ctx, config.command
        self.attempts = Attempts(self.command, ctx)
        self.last: CheckRun | None = None
        self.refused = False
        self._proof: Proof | None = None
        self._outcome = ""
        self._returns = 0
        self._told_of_tests = False

    @property
    def has_failed(self) -> bool:
        return bool(self._returns or self._told_of_tests or self.attempts.failed)

    @property
    def verdict(self) -> Verdict:
        return (self.last and self.last.verdict) or "not run"

    @property
    def proof(self) -> Proof | None:
        return self._proof if self.last else None

    def result(self) -> CheckResult:
        if (last := self.last) is None:
            return CheckResult(self.command, "not run")
        return CheckResult(
            self.command, "failed" if last.exit_code != 0 else "passed", last.exit_code
        )

    @property
    def _room(self) -> int:
        return min(_MAX_OUTPUT_CHARS, self._ctx.agent.window * CHARS_PER_TOKEN // 10)

    async def run(self, run: RunResult, changes: FileChanges, *, failed_at_first: bool) -> None:
        """Run the check, and its proof if it passes. A pass stands until something is changed."""
        ctx = self._ctx
        if self.last and self.last.exit_code == 0:
            return
        ctx.ui.notify(f"Checking: {command_line(self.command, 200)}")
        self.last = self._proof = None
        self.refused = not await self._may_run()
        if self.refused:
            return
        checked = await self._run_command()
        if checked.exit_code == 0 and self._config.proof:
            from letscode.builtin.checks.proof.trials import Trials

            start = _start_of_job(ctx) or run.messages[0].id
            failed_before = failed_at_first and start == run.messages[0].id
            finding = await Trials(self._config, ctx).judge(
                start, changes, failed_before=failed_before
            )
            output = cut_middle(finding.output, self._room) or checked.output
            checked = replace(checked, verdict=finding.verdict, output=output)
            self._proof = finding.proof
        self.last = checked

    async def _may_run(self) -> bool:
        """Have the check judged as a command if no sandbox protects. It runs the model's code."""
        ctx = self._ctx
        if not (ctx.env.sandbox and (too_wide(ctx.settings) or ctx.env.sandbox_problem())):
            return True
        no_call = ToolCall("", "check", {"command": self.command})
        return await ctx.agent.gate_access(no_call, Effects(command=self.command)) is None

    async def _run_command(self) -> CheckRun:
        timeout = self._config.timeout
        try:
            result = await self._ctx.env.run(self.command, timeout=timeout, max_chars=self._room)
            exit_code, output = result.exit_code, result.output
            self._outcome = f"failed with exit code {exit_code}"
            if result.timed_out:
                exit_code, self._outcome = None, f"was stopped after {timeout:g} seconds"
        except OSError as error:
            exit_code, output, self._outcome = None, describe_error(error), "could not start"
        return CheckRun(self.command, exit_code, output, "passed" if exit_code == 0 else "failed")

    def send_back(self) -> bool:
        """Send a failure to the model, if it has a chance left to mend it."""
        ctx, last = self._ctx, self.last
        if last and last.verdict == "failed" and self._returns < MAX_RETURNS:
            self._returns += 1
            outcome, chance = self._outcome, f" ({self._returns} of {MAX_RETURNS})"
        elif last and last.verdict == "weakened" and self._proof and not self._told_of_tests:
            self._told_of_tests = True
            outcome, chance = (
                f"passes only with the changes to {some_of(self._proof.changed_tests)}",
                "",
            )
        else:
            return False
        ctx.ui.notify(f"The check {outcome}; back to the model{chance}.", "warning")
        ctx.agent.follow_up(
            CheckFailure(self.command, last.exit_code, last.output, outcome).entry()
        )
        return True

    def record(self) -> None:
        """Save the check as it stands, and show a failure."""
        ctx, last = self._ctx, self.last or CheckRun(self.command, None, "", "not run")
        ctx.session.append(last.entry())
        if last.verdict == "failed":
            ctx.ui.notify(f"The check {self._outcome}:\n{last.output}".rstrip(), "warning")

    def restart(self) -> None:
        """Give a new attempt all of its chances."""
        self.last, self._returns, self._told_of_tests = None, 0, False


def _start_of_job(ctx: Context) -> str | None:
    """Find the prompt from which changes to the tests count.

    A job reaches back over the runs that were stopped before their check. In a script it also
    reaches over those that did not pass, or a second try would accept what the first weakened.
    """
    if goal := Goal.in_force(ctx.session.messages):
        return goal.prompt
    unsettled = ("not run", "failed", "weakened") if ctx.agent.one_shot else ("not run",)
    start, reaches_back = None, True
    for message in reversed(ctx.session.messages):
        if (receipt := Receipt.of(message)) and not reaches_back:
            in_doubt = ctx.agent.one_shot and receipt.proof and receipt.proof.in_doubt
            if receipt.verdict not in unsettled and not in_doubt:
                break
            reaches_back = True
        elif isinstance(message, UserMessage) and not PromptMeta.of(message).continues:
            start, reaches_back = message.id if reaches_back else start, False
    return start
