"""Check a run's work, and end the run with a receipt that the model had no hand in."""

from pathlib import Path
from typing import TYPE_CHECKING

from letscode import (
    AgentStart,
    CheckFailure,
    CliRegistry,
    Context,
    CustomMessage,
    Denial,
    Effects,
    LetscodeError,
    LLMMessage,
    Receipt,
    RunResult,
    Section,
    Tool,
    ToolCall,
    ToolMessage,
    UsageError,
    hookimpl,
)
from letscode.core.records import Goal

if TYPE_CHECKING:
    from letscode.builtin.checks.review import Review
    from letscode.builtin.checks.syntax_watch import SyntaxWatch


class _Current:
    """The run's review. `unusable` says why `--attempts` cannot be used as it was given."""

    review: "Review | None" = None
    unusable = ""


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
    registry.flag("--check", "A command that must pass before the work counts as done.", type=str)
    registry.flag("--allow-test-changes", "Accept a check that passes only with changed tests.")
    about = "Try until the check passes: this many times, or with each of these models."
    registry.flag("--attempts", about, type=str)


@hookimpl
async def letscode_session_start(ctx: Context) -> None:
    if ctx.settings.flags.get("attempts") is not None:
        from letscode.builtin.checks.attempts import try_models

        try:
            await try_models(ctx)
        except UsageError as error:
            if ctx.agent.model is None:  # The run may end for want of a model, before it begins.
                ctx.warn_once(str(error))
            ctx.state(_Current).unusable = str(error)


@hookimpl
async def letscode_on_event(event: AgentStart, ctx: Context) -> None:
    if ctx.settings.flags.get("attempts") is not None and not _misuse(ctx):
        await _review(ctx).begin_attempts()


@hookimpl
def letscode_prompt_sections(ctx: Context) -> list[Section] | None:
    if not (ctx.settings.flags.get("check") or ctx.config):
        return None
    from letscode.builtin.checks.config import config_of

    command = config_of(ctx).command
    text = f"The project's check is `{command}`. It runs when you finish a change, and must pass."
    return [Section("check", text)] if command else None


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    if problem := _misuse(ctx):
        ctx.agent.abort(problem)


@hookimpl
def letscode_before_tool_call(call: ToolCall, tool: Tool, effects: Effects, ctx: Context) -> None:
    if _may_change(call, tool, effects):
        _review(ctx).before_call(effects)


def _may_change(call: ToolCall, tool: Tool, effects: Effects) -> bool:
    return bool(effects.writes) or tool.access_of(call.arguments) in ("write", "external")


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
    tool = ctx.agent.tools.get(call.name)
    may_change = tool is not None and _may_change(call, tool, effects)
    review = _review(ctx) if may_change and Denial.of(result) else ctx.state(_Current).review
    if review is None:
        return None
    review.activity.after_call(effects, result, may_change=may_change)
    review.after_call(call, result, effects)
    return await _syntax(ctx).after_call(call, result, effects, ctx)


@hookimpl
async def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    agent, flags = ctx.agent, ctx.settings.flags
    can_work = agent.permission_mode != "plan"
    has_goal = Goal.in_force(ctx.session.messages) is not None
    is_asked_for = agent.one_shot and bool(flags.get("check") or flags.get("attempts"))
    due = is_asked_for or (can_work and (has_goal or agent.one_shot or _check_is_overdue(ctx)))
    may_have_check = flags.get("check") or ctx.config or ctx.settings.withheld
    if (due and may_have_check) or ctx.state(_Current).review:
        await _review(ctx).check(run, due=due, demanded=can_work and (has_goal or is_asked_for))


@hookimpl
async def letscode_model_failed(error: LetscodeError, run: RunResult, ctx: Context) -> bool:
    if ctx.settings.flags.get("attempts") is None or _misuse(ctx):
        return False
    return await _review(ctx).after_model_failed(run, error)


def _check_is_overdue(ctx: Context) -> bool:
    """Say whether a run changed files and was stopped before its check, as when a user types."""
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
    if failure.exit_code == 0:
        return LLMMessage.user(
            f"The project's check, `{failure.command}`, {failure.outcome}. With those files as "
            "they were, it fails on your code, as shown below. Put them back and fix the code. "
            "Keep the changes only if the task calls for them, and say why: the user is told.\n\n"
            f"<output>\n{failure.output}\n</output>"
        )
    return LLMMessage.user(
        f"The project's check, `{failure.command}`, {failure.outcome}. "
        f"Fix the cause, or say why you cannot. It runs again when you finish.\n\n"
        f"<output>\n{failure.output}\n</output>"
    )


def _misuse(ctx: Context) -> str | None:
    if ctx.agent.one_shot and ctx.config:
        from letscode.builtin.checks.config import table_fault

        if fault := table_fault(ctx):
            return fault
    flags = ctx.settings.flags
    if flags.get("attempts") is not None and not flags.get("check", ctx.config.get("command")):
        return "--attempts needs a check to judge them by. Add --check COMMAND."
    return ctx.state(_Current).unusable or None
