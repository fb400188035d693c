"""Two tools for long jobs: a checklist that the model keeps, and a question for the user."""

from typing import Annotated, Any

from letscode import (
    ROOMY_WINDOW,
    UI,
    Advice,
    AgentStart,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    LLMMessage,
    Section,
    SessionChange,
    ToolRegistry,
    ToolResult,
    UsageError,
    choose_or_type,
    hookimpl,
)
from letscode.builtin.planning import checklists
from letscode.builtin.planning.plans import latest_plan
from letscode.core.records import ChecklistCleared

_ANSWERED = "The user answered: "
_UNANSWERED = "The user gave no answer. Choose what seems best, and say what you chose."


@hookimpl
def letscode_register_tools(registry: ToolRegistry) -> None:
    registry.add(checklist, access="own", effects=_next_step, offered=_affordable_or_in_use)
    registry.add(ask, access="own", offered=_answerable)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("checklist", _checklist_command, usage="[clear]", complete=lambda _: ["clear"])


def _checklist_command(args: str, ctx: Context) -> str:
    """Show the model's checklist, or clear it"""
    if args not in ("", "clear"):
        raise UsageError("Usage: /checklist [clear]")
    if not (steps := checklists.unfinished(ctx.session.messages)):
        return "There is no open checklist."
    if not args:
        return steps
    ctx.session.append(ChecklistCleared().entry())
    checklists.show_latest(ctx)
    return "Cleared the checklist."


def _affordable(ctx: Context) -> bool:
    return ctx.agent.window >= ROOMY_WINDOW


def _affordable_or_in_use(ctx: Context) -> bool:
    """A smaller model that takes over must be able to mark the open steps, as a goal demands."""
    return _affordable(ctx) or bool(checklists.unfinished(ctx.session.messages))


def _answerable(ctx: Context) -> bool:
    return _affordable(ctx) and ctx.ui.interactive


def _next_step(arguments: dict[str, Any]) -> Effects:
    steps = checklists.parse(arguments["steps"]).steps
    still_open = (step.text for step in steps if step.status != "completed")
    return Effects(subject=next(still_open, "finished"))


async def checklist(
    steps: Annotated[list[str], "Each starts with [x] done, [>] now or [ ]"], ctx: Context
) -> ToolResult:
    """Set your whole checklist for a long job."""
    parsed = checklists.parse(steps)
    checklists.show(parsed, ctx)
    return ToolResult(f"{checklists.progress(parsed)}.", details=parsed.as_dict())


async def ask(question: str, ctx: Context, choices: list[str] | None = None) -> ToolResult:
    """Ask the user what only they can decide."""
    answer = await (_choose(question, choices, ctx.ui) if choices else ctx.ui.ask(question))
    words = (answer or "").strip()
    frame = _ANSWERED if words else _UNANSWERED
    return ToolResult(frame + words, details=Advice([frame]).as_dict())


async def _choose(question: str, choices: list[str], ui: UI) -> str | None:
    options = {str(number): choice for number, choice in enumerate(choices, 1)}
    answer = await choose_or_type(ui, question, options)
    return options.get((answer or "").strip(), answer)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    checklists.show_latest(ctx)


@hookimpl
def letscode_on_event(event: SessionChange | AgentStart, ctx: Context) -> None:
    checklists.show_latest(ctx)


@hookimpl
def letscode_pinned(ctx: Context) -> list[Section]:
    messages = ctx.session.messages
    return [
        Section("The plan that you made in plan mode", latest_plan(messages)),
        Section("Your checklist so far", checklists.unfinished(messages)),
    ]


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if reminder := checklists.Reminder.of(message):
        return LLMMessage.user(f"[Your checklist so far:]\n{reminder.text}")
    if ChecklistCleared.of(message):
        return LLMMessage.user("[The user cleared your checklist. Its open steps are dropped.]")
    return None
