"""Child agents with a fresh context: the `task` tool, and `/review`."""

import asyncio
from typing import Annotated, Any

from letscode import (
    ROOMY_WINDOW,
    Access,
    AgentStart,
    CommandRegistry,
    Context,
    CustomMessage,
    Effects,
    LLMMessage,
    ToolRegistry,
    hookimpl,
)
from letscode.builtin.task.state import Config, HelperReport, Helpers, Review


@hookimpl
def letscode_on_event(event: AgentStart, ctx: Context) -> None:
    helpers = ctx.state(Helpers)
    if helpers.prompt_id != event.messages[0].id:
        helpers.prompt_id = event.messages[0].id
        helpers.cost_before = ctx.agent.usage.cost_usd or 0.0


@hookimpl
async def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    config = ctx.settings.table("task", Config)
    wanted = config.enabled or config.mode == "on"
    if not wanted and (config.enabled is False or config.mode == "off"):
        return
    offered = None if wanted else _affordable
    if profiles := [helper for found in await ctx.fire("adopted") for helper in found.helpers]:
        from letscode.builtin.task.named_helpers import NamedHelpers

        named = NamedHelpers(profiles, opening=task.__doc__ or "")
        registry.add(
            named.task,
            description=named.description,
            access=named.access,
            effects=_effects,
            offered=offered,
        )
    else:
        registry.add(task, access=_access, effects=_effects, offered=offered)


def _affordable(ctx: Context) -> bool:
    return ctx.agent.window >= ROOMY_WINDOW


def _access(arguments: dict[str, Any]) -> Access:
    """Make a helper that writes run alone. Each of its changes is judged when it is made."""
    return "own" if arguments.get("write") else "read"


def _effects(arguments: dict[str, Any]) -> Effects:
    """Declare only a subject, since the helper's calls declare their own effects."""
    return Effects(subject=arguments["prompt"])


async def task(
    prompt: str, ctx: Context, write: Annotated[bool, "May change files"] = False
) -> str:
    """Have a helper, which sees only prompt, do a wide search or a side job and report."""
    from letscode.builtin.task.delegation import delegate

    return await delegate(prompt, ctx, write=write)


@hookimpl
def letscode_before_request(ctx: Context) -> None:
    for report in ctx.state(Helpers).take_reports():
        ctx.session.append(report)


@hookimpl
async def letscode_before_finish(ctx: Context) -> None:
    """Keep the run going until each helper has reported, so that its work is part of the run."""
    helpers = ctx.state(Helpers)
    if helpers.detached and not helpers.reports:
        ctx.ui.notify("Waiting for a helper's report…")
        await asyncio.wait(helpers.detached, return_when=asyncio.FIRST_COMPLETED)
    for report in helpers.take_reports():
        ctx.agent.steer(report)


@hookimpl
async def letscode_model_failed(ctx: Context) -> None:
    await letscode_run_end(ctx)


@hookimpl
async def letscode_run_end(ctx: Context) -> None:
    helpers = ctx.state(Helpers)
    await helpers.detached.end()
    for report in helpers.take_reports():
        ctx.session.append(report)


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("review", review_command, usage="[BASE] [WISHES]")


async def review_command(args: str, ctx: Context) -> None:
    """Have a fresh, read-only helper review the changes"""
    from letscode.builtin.task.review import review_changes

    await review_changes(args.strip(), ctx)


@hookimpl
def letscode_render_custom_message(message: CustomMessage) -> LLMMessage | None:
    if report := HelperReport.of(message):
        return LLMMessage.user(f"[The report of the helper for: {report.task}]\n{report.text}")
    if found := Review.of(message):
        return LLMMessage.user(f"[I had {found.subject} reviewed. The findings:]\n{found.text}")
    return None
