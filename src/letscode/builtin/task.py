"""The `task` tool: a child agent with a fresh context. Off until `[task] enabled = true`."""

import asyncio
import functools
from pathlib import Path
from typing import Annotated, Any

import msgspec

from letscode import (
    Access,
    AgentStart,
    Block,
    Context,
    Effects,
    Event,
    Sandbox,
    Section,
    Tool,
    ToolCall,
    ToolError,
    ToolExecutionStart,
    ToolMessage,
    ToolRegistry,
    command_line,
    cut_middle,
    hookimpl,
)

# Not this plugin, so children cannot nest; not the guards, since the parent's are asked.
_CHILD_PLUGINS = ("base_prompt", "tools", "instructions", "compaction", "small_models", "guided")
_MAX_REPORT_CHARS = 30_000
_READ_ONLY = Block("You are read-only, and this call could change something.")


class _Table(msgspec.Struct):
    enabled: bool = False
    mode: str = "off"
    max_turns: int = 50


class _Children:
    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(4)
        self.cost_before = 0.0


@hookimpl
def letscode_on_event(event: Event, ctx: Context) -> None:
    if isinstance(event, AgentStart):
        ctx.state(_Children).cost_before = ctx.agent.usage.cost_usd or 0.0


@hookimpl
def letscode_register_tools(registry: ToolRegistry, ctx: Context) -> None:
    table = ctx.settings.table("task", _Table)
    if table.enabled or table.mode == "on":
        registry.add(task, access=_access, effects=_effects)


def _access(arguments: dict[str, Any]) -> Access:
    return "write" if arguments.get("write") else "read"


def _effects(arguments: dict[str, Any]) -> Effects:
    """None of its own: each of the child's calls is judged and recorded as it comes."""
    return Effects(subject=arguments["prompt"])


async def task(
    prompt: Annotated[str, "The whole task: the helper sees nothing else"],
    ctx: Context,
    write: Annotated[bool, "Let it change files"] = False,
) -> str:
    """Hand a question to a helper with a fresh context and get its report. Good for wide
    searches; several run at once."""
    async with ctx.state(_Children).slots:
        child = await ctx.agent.spawn(builtins=_CHILD_PLUGINS, plugins=[_Leash(ctx, write)])
        child.subscribe(functools.partial(_report_step, ctx))
        async with child:
            if not write:
                for name in [name for name, tool in child.tools.items() if tool.access == "write"]:
                    child.tools.remove(name)
            result = await child.prompt(prompt)
    if result.error:
        raise ToolError(f"The helper did not finish: {result.error}\n{result.text}".strip())
    return cut_middle(result.text, min(ctx.agent.window, _MAX_REPORT_CHARS)) or "(no report)"


async def _report_step(ctx: Context, event: Event) -> None:
    if isinstance(event, ToolExecutionStart):
        call = ToolCall(event.tool_call_id, event.tool_name, event.arguments)
        step = f"{call.name} {ctx.agent.effects_of(call).subject}"
        await ctx.progress(command_line(step, 100) + "\n")


class _Leash:
    """The plugin that holds a child to what its parent may do."""

    def __init__(self, parent: Context, write: bool) -> None:
        self._parent, self._write = parent, write
        self._turns_left = parent.settings.table("task", _Table).max_turns

    @hookimpl
    def letscode_prompt_sections(self) -> list[Section]:
        role = "You are helping another agent. End with a short, complete report, with file paths."
        return [Section("task", role if self._write else f"{role} You cannot change anything.")]

    @hookimpl
    def letscode_before_request(self, ctx: Context) -> None:
        self._turns_left -= 1
        limit = self._parent.settings.flags.get("max_cost")
        spent = (self._parent.agent.usage.cost_usd or 0.0) - self._parent.state(
            _Children
        ).cost_before
        if self._turns_left < 0:
            ctx.agent.abort("it reached [task] max_turns.")
        elif limit is not None and spent >= limit:
            ctx.agent.abort("the run reached --max-cost.")

    @hookimpl
    async def letscode_before_tool_call(
        self, call: ToolCall, tool: Tool, ctx: Context
    ) -> Block | None:
        self._confine(ctx)
        if not self._write and tool.access_of(call.arguments) not in ("read", "own"):
            return _READ_ONLY
        block = await self._parent.agent.gate(call, tool)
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

    def _confine(self, child: Context) -> None:
        sandbox = self._parent.env.sandbox
        read_only = Sandbox((), sandbox.network if sandbox else True)
        child.env.sandbox = sandbox if self._write else read_only

    @hookimpl
    async def letscode_after_tool_call(
        self, call: ToolCall, result: ToolMessage
    ) -> ToolMessage | None:
        """Whoever saw the call at the parent's gate sees its result too, as the receipt must."""
        amended = await self._parent.fire("after_tool_call", call=call, result=result)
        return amended[-1] if amended else None
