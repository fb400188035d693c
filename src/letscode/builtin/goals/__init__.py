"""`/goal` and `--goal`: keep the model at a job until it is shown to be done."""

from typing import TYPE_CHECKING

from letscode import (
    AgentStart,
    CliRegistry,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    LLMMessage,
    Prompt,
    RunResult,
    Section,
    SessionChange,
    ToolMessage,
    UsageError,
    hookimpl,
    one_line,
)
from letscode.core.records import Goal

if TYPE_CHECKING:
    from letscode.builtin.goals.pursuit import Pursuit

_OFF = ("off", "clear", "stop", "cancel")


class _State:
    """The goal that is `wanted` for the next prompt, and the `pursuit` of the present run."""

    wanted: str | None = None
    took_flag = False
    pursuit: "Pursuit | None" = None


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    about = "Keep at this job until it is shown to be done."
    registry.flag("--goal", about, type=str, check=_refuse_blank, command="goal")


def _refuse_blank(text: str) -> None:
    if not text.strip():
        raise UsageError('--goal needs the job in words: --goal "make the tests pass"')


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("goal", _goal, usage="[TEXT | off]", while_running=lambda args: not args.strip())


def _goal(args: str, ctx: Context) -> Prompt | str:
    """Keep the model at a job until it is shown to be done."""
    state, text = ctx.state(_State), args.strip()
    goal = Goal.in_force(ctx.session.messages)
    if text and text.lower() not in _OFF:
        state.wanted, state.took_flag = text, True
        return Prompt(text)
    if goal is None:
        return "There is no goal. Set one with /goal TEXT."
    if not text:
        return f"The goal: {goal.text}\nAny message carries on with it, and /goal off drops it."
    ctx.session.append(Goal(goal.text, goal.prompt, "dropped").entry())
    _show_label(ctx)
    return "The goal is dropped."


@hookimpl
def letscode_on_event(event: AgentStart | SessionChange, ctx: Context) -> None:
    if isinstance(event, AgentStart):
        _begin(event.messages[0].id, ctx)
    else:
        _show_label(ctx)


def _begin(prompt_id: str, ctx: Context) -> None:
    state = ctx.state(_State)
    text = state.wanted or (None if state.took_flag else ctx.settings.flags.get("goal"))
    state.wanted, state.took_flag = None, True
    goal = Goal.in_force(ctx.session.messages)
    # The same goal again keeps its start, from which changes to the tests are counted.
    if text and not (goal and goal.text == text.strip()):
        goal = Goal(text.strip(), prompt_id)
    if goal:
        from letscode.builtin.goals.pursuit import Pursuit

        state.pursuit = Pursuit(goal, ctx)
        letscode_before_request(ctx)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    _show_label(ctx)
    if (goal := Goal.in_force(ctx.session.messages)) and not ctx.agent.one_shot:
        ctx.ui.notify(f"Your next message carries on with the goal: {one_line(goal.text, 200)}")


def _show_label(ctx: Context) -> None:
    if Goal.in_force(ctx.session.messages):
        ctx.agent.labels["goal"] = "goal set"
    else:
        ctx.agent.labels.pop("goal", None)


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    """Put the goal on the branch. A new attempt begins on one that lacks it."""
    pursuit = ctx.state(_State).pursuit
    if pursuit is None:
        return
    saved = Goal.in_force(ctx.session.messages)
    if saved is None or saved.prompt != pursuit.goal.prompt:
        ctx.session.append(pursuit.goal.entry())
        _show_label(ctx)


@hookimpl
def letscode_after_tool_call(result: ToolMessage, effects: Effects, ctx: Context) -> None:
    if pursuit := ctx.state(_State).pursuit:
        pursuit.after_call(result, effects)


@hookimpl
def letscode_before_finish(run: RunResult, ctx: Context) -> None:
    pursuit = ctx.state(_State).pursuit
    if pursuit and not ctx.agent.follow_ups and ctx.agent.permission_mode != "plan":
        pursuit.end_round(run)


@hookimpl
def letscode_run_end(run: RunResult, ctx: Context) -> None:
    state = ctx.state(_State)
    pursuit, state.pursuit = state.pursuit, None
    if pursuit:
        pursuit.close(run)
        _show_label(ctx)


def _rules(ctx: Context) -> str:
    has_checklist = "checklist" in ctx.agent.active_tools()
    return (
        "Keep at it until all of it is done. Nobody may be there to answer, so decide for "
        "yourself. Verify each part by running it."
    ) + (" Keep a checklist if it has several parts." if has_checklist else "")


@hookimpl
def letscode_pinned(ctx: Context) -> list[Section] | None:
    goal = Goal.in_force(ctx.session.messages)
    return [Section("Your goal", f"{goal.text}\n\n{_rules(ctx)}")] if goal else None


@hookimpl
def letscode_render_custom_message(message: CustomMessage, ctx: Context) -> LLMMessage | None:
    if message.kind == "goal_round":
        return LLMMessage.user(str(message.payload.get("request", "")))
    goal = Goal.of(message)
    if goal is None or goal.status == "met":
        return None
    if goal.status == "dropped":
        return LLMMessage.user("[The user has dropped the goal.]")
    prompt = ctx.session.entries.get(goal.prompt)
    if prompt and goal.text in getattr(prompt.message, "text", ""):
        return LLMMessage.user(f"[That request is your goal. {_rules(ctx)}]")
    return LLMMessage.user(f"[Your goal:]\n{goal.text}\n\n{_rules(ctx)}")
