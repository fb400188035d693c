"""Running one child agent, which may do no more than its parent."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from letscode import (
    Adopted,
    Agent,
    Block,
    CommandDetails,
    Context,
    Effects,
    Event,
    HelperProfile,
    Retry,
    Sandbox,
    Section,
    Tool,
    ToolCall,
    ToolError,
    ToolExecutionEnd,
    ToolExecutionStart,
    ToolMessage,
    command_line,
    cut_middle,
    hookimpl,
    one_line,
)
from letscode.builtin.task.account import account_of
from letscode.builtin.task.state import Config, Helpers

# Without this plugin, helpers cannot nest. They need no guards, since the parent's are asked.
_CHILD_PLUGINS = ("base_prompt", "tools", "instructions", "compaction", "small_models", "guided")
_ALIASES = ("haiku", "sonnet", "opus")
_MAX_REPORT_CHARS = 30_000
_READ_ONLY = Block("You are read-only, and this call could change something.")


async def run_helper(
    prompt: str,
    ctx: Context,
    *,
    write: bool,
    report_step: Callable[[str], Awaitable[None]],
    profile: HelperProfile | None = None,
    on_stop: Callable[[str], None] | None = None,
) -> str:
    """Return the helper's report. `report_step` gets a line for each call that it makes.

    If it ends early, the error says what it did. If it is cancelled, `on_stop` is told that.
    """

    async def on_event(event: Event) -> None:
        if isinstance(event, ToolExecutionStart):
            call = ToolCall(event.tool_call_id, event.tool_name, event.arguments)
            step = f"{call.name} {child.effects_of(call).subject}"
            await report_step(command_line(step, 100) + "\n")
        elif isinstance(event, ToolExecutionEnd):
            ran = CommandDetails.of(event.result)
            if ran and ran.job and ran.exit_code is None:
                await report_step(f"It goes on as job {ran.job}.\n")
        elif isinstance(event, Retry) and event.delay_seconds:
            await report_step(f"{one_line(event.reason, 200)} (trying again)\n")

    async with ctx.state(Helpers).slots:
        model = await _model_of(profile, ctx) if profile else None
        rules = _ParentsRules(ctx, write, await _sections(ctx, profile, write=write))
        child = await ctx.agent.spawn(builtins=_CHILD_PLUGINS, plugins=[rules], model=model)
        child.subscribe(on_event)
        async with child:
            _limit_tools(child, profile, write=write)
            try:
                result = await child.prompt(prompt)
            except asyncio.CancelledError:
                if on_stop:
                    on_stop(_unfinished("it was stopped.", child, ctx))
                raise
            if result.error or not result.text.strip():
                raise ToolError(_unfinished(result.error or "it gave no report.", child, ctx))
    return _cut(result.text, ctx)


def _unfinished(why: str, child: Agent, ctx: Context) -> str:
    return _cut(f"The helper did not finish: {why}\n\n{account_of(child)}", ctx)


def _cut(report: str, ctx: Context) -> str:
    return cut_middle(report, min(ctx.agent.window, _MAX_REPORT_CHARS))


async def _sections(ctx: Context, profile: HelperProfile | None, *, write: bool) -> list[Section]:
    """What the parent's plugins want a helper to know, and then its role."""
    answers = await ctx.fire("helper_sections")
    role = "You are helping another agent. End with a short, complete report, with file paths."
    if not write:
        role += " You cannot change anything."
    if profile:
        role = f"{profile.prompt}\n\n{role}".strip()
    return [*(section for answer in answers for section in answer), Section("task", role)]


def _limit_tools(child: Agent, profile: HelperProfile | None, *, write: bool) -> None:
    listed = profile.tools if profile else None
    for name, tool in list(child.tools.items()):
        only_writes = tool.access == "write"
        if (only_writes and not write) or (listed is not None and name not in listed):
            child.tools.remove(name)
    if child.settings.tools:  # Otherwise it would warn of the names that only its parent has.
        child.settings.tools = [name for name in child.settings.tools if name in child.tools]


async def _model_of(profile: HelperProfile, ctx: Context) -> str | None:
    """Pick a profile's model from the provider in use. Only the user can name another's."""
    current = await ctx.agent.ensure_model()
    if named := ctx.settings.table("task", Config).helper_models.get(profile.model):
        return named
    is_alias = profile.model in _ALIASES
    if not profile.model or (is_alias and profile.model in current.id):
        return None
    claude_elsewhere = profile.model.startswith("claude") and "claude" not in current.id
    if is_alias or claude_elsewhere or ("/" in profile.model and not current.provider):
        ctx.warn_once(
            f"The helper {profile.name} asks for the model {profile.model}, and gets "
            f"{current.name}. Name one for it in [task] helper_models."
        )
        return None
    bare = profile.model.removeprefix(f"{current.provider}/")
    return f"{current.provider}/{bare}" if current.provider else bare


class _ParentsRules:
    """The plugin that holds a child to what its parent may do."""

    def __init__(self, parent: Context, write: bool, sections: list[Section]) -> None:
        self._parent, self._write, self._sections = parent, write, sections
        self._turns_left = parent.settings.table("task", Config).max_turns

    @hookimpl
    def letscode_prompt_sections(self) -> list[Section]:
        return self._sections

    @hookimpl
    async def letscode_adopted(self) -> Adopted | None:
        return next(iter(await self._parent.fire("adopted")), None)

    @hookimpl
    def letscode_before_request(self, ctx: Context) -> None:
        self._confine(ctx)  # What a command is said to do depends on its sandbox.
        self._turns_left -= 1
        limit = self._parent.settings.flags.get("max_cost")
        cost_before = self._parent.state(Helpers).cost_before
        spent = (self._parent.agent.usage.cost_usd or 0.0) - cost_before
        if self._turns_left < 0:
            ctx.agent.abort("it reached [task] max_turns.")
        elif limit is not None and spent >= limit:
            ctx.agent.abort("the run reached --max-cost.")

    @hookimpl
    async def letscode_before_tool_call(
        self, call: ToolCall, tool: Tool, effects: Effects, ctx: Context
    ) -> Block | None:
        self._confine(ctx)
        if not self._write and tool.access_of(call.arguments) not in ("read", "own"):
            return _READ_ONLY
        block = await self._parent.agent.gate(call, tool, effects)
        self._confine(ctx)  # The mode may have been switched while a question stood.
        return block

    @hookimpl
    async def letscode_before_access(self, call: ToolCall, effects: Effects) -> Block | None:
        if effects.writes and not self._write:
            return _READ_ONLY
        return await self._parent.agent.gate_access(call, effects)

    @hookimpl
    async def letscode_before_write(self, call: ToolCall, path: Path, data: bytes) -> None:
        await self._parent.fire("before_write", call=call, path=path, data=data)

    @hookimpl
    async def letscode_before_remove(self, call: ToolCall, path: Path) -> None:
        await self._parent.fire("before_remove", call=call, path=path)

    def _confine(self, child: Context) -> None:
        sandbox = self._parent.env.sandbox
        read_only = Sandbox((), sandbox.network, sandbox.limits) if sandbox else Sandbox(())
        child.env.sandbox = sandbox if self._write else read_only

    @hookimpl
    async def letscode_after_tool_call(
        self, call: ToolCall, result: ToolMessage, effects: Effects
    ) -> ToolMessage | None:
        """Give the result to the parent's plugins, which saw the call. The receipt needs it."""
        amended = await self._parent.fire(
            "after_tool_call", call=call, result=result, effects=effects
        )
        return amended[-1] if amended else None
