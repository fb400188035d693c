"""Check a run's work, and end the run with a receipt that the model had no hand in."""

from pathlib import Path
from typing import TYPE_CHECKING

from letscode import (
    CheckFailure,
    CliRegistry,
    Context,
    CustomMessage,
    Effects,
    LLMMessage,
    Receipt,
    RunResult,
    Tool,
    ToolCall,
    ToolMessage,
    UsageError,
    hookimpl,
)

if TYPE_CHECKING:
    from letscode.builtin.checks.review import Review
    from letscode.builtin.checks.syntax_watch import SyntaxWatch


class _Current:
    review: "Review | None" = None


def _syntax(ctx: Context) -> "SyntaxWatch":
    from letscode.builtin.checks.syntax_watch import SyntaxWatch

    return ctx.state(SyntaxWatch)


def _review(ctx: Context) -> "Review":
    from letscode.builtin.checks.review import Review

    current = ctx.state(_Current)
    current.review = current.review or Review(ctx)
    return current.review


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.flag("--check", "A command that must pass after a run changes files.", type=str)
    registry.flag(
        "--attempts", "Try the job up to this many times, until the check passes.", type=int
    )


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    if problem := _misuse(ctx):
        ctx.agent.abort(problem)


@hookimpl
def letscode_before_tool_call(call: ToolCall, tool: Tool, effects: Effects, ctx: Context) -> None:
    if effects.writes or tool.access_of(call.arguments) in ("write", "external"):
        _review(ctx).before_call(effects)


@hookimpl
async def letscode_before_write(call: ToolCall, path: Path, ctx: Context) -> None:
    _review(ctx).before_write(call, path)
    await _syntax(ctx).before_write(call, path, ctx)


@hookimpl
def letscode_before_remove(call: ToolCall, path: Path, ctx: Context) -> None:
    _review(ctx).before_write(call, path)


@hookimpl
async def letscode_after_tool_call(
    call: ToolCall, result: ToolMessage, effects: Effects, ctx: Context
) -> ToolMessage | None:
    review = ctx.state(_Current).review
    if review is None:
        return None
    review.after_call(call, result, effects)
    return await _syntax(ctx).after_call(call, result, effects, ctx)


@hookimpl
async def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    overdue = _check_is_overdue(ctx)
    if overdue or ctx.state(_Current).review:
        await _review(ctx).check(run, overdue=overdue)


def _check_is_overdue(ctx: Context) -> bool:
    """Say whether a run changed files and was stopped before its check, as when a user types."""
    if ctx.agent.one_shot or ctx.agent.permission_mode == "plan":
        return False
    receipt = Receipt.latest(ctx.session.messages)
    not_run = receipt and receipt.check and receipt.check.status == "not run"
    return bool(not_run and not ctx.env.jobs())  # A job may be these very tests, still running.


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    state = ctx.state(_Current)
    review, state.review = state.review, None
    if review:
        review.close(run)
    if problem := _misuse(ctx):
        run.fail(problem, UsageError.exit_code)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if message.kind == "failed_attempts":
        from letscode.builtin.checks.attempts import FailedAttempts

        note = FailedAttempts.of(message)
        return LLMMessage.user(note.text()) if note else None
    if (failure := CheckFailure.of(message)) is None:
        return None
    return LLMMessage.user(
        f"The project's check, `{failure.command}`, {failure.outcome}. "
        f"Fix the cause, or say why you cannot. It runs again when you finish.\n\n"
        f"<output>\n{failure.output}\n</output>"
    )


def _misuse(ctx: Context) -> str | None:
    if (attempts := ctx.settings.flags.get("attempts")) is None:
        return None
    if attempts < 1:
        return f"--attempts must be 1 or more, not {attempts}."
    if not ctx.settings.flags.get("check", ctx.config.get("command")):
        return "--attempts needs a check to judge them by. Add --check COMMAND."
    return None
