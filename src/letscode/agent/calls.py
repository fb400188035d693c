"""Carrying out one reply's tool calls, so that each gets a result whatever happens."""

import asyncio
import functools
import itertools
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

from letscode.agent.guarding import CallGuard, guarded_by
from letscode.agent.host import PLUGIN_FAILURES, Host, log, strict
from letscode.core.context import Context
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import LetscodeError, ToolError, describe_error
from letscode.core.events import Event, ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from letscode.core.message_checks import as_parts, check_inside
from letscode.core.messages import AssistantMessage, Message, Text, ToolCall, ToolMessage
from letscode.core.records import Denial, ReplyMeta
from letscode.core.registry import ToolRegistry
from letscode.core.tools import Block, Tool, ToolResult
from letscode.util.text import cut_middle

_KEPT_OUTPUT = 8_000
running_call: ContextVar["Call | None"] = ContextVar("running_call", default=None)


class CallServices(Protocol):
    """All that a call needs of an agent."""

    host: Host
    env: ExecutionEnv
    tools: ToolRegistry

    @property
    def window(self) -> int: ...

    def active_tools(self) -> dict[str, Tool]: ...

    def context_for(self, plugin: str) -> Context: ...

    async def gate(self, call: ToolCall, tool: Tool) -> Block | None: ...

    async def gate_access(self, call: ToolCall, effects: Effects) -> Block | None: ...

    async def emit(self, event: Event) -> None: ...

    async def record(self, message: Message, *, started: bool = False) -> None: ...

    async def heed_abort(self) -> None: ...


class Call:
    """One call on its way: checked, gated, run, amended."""

    def __init__(self, agent: CallServices, call: ToolCall, fault: str | None) -> None:
        self._agent, self.call = agent, call
        self._tool: Tool | None = None
        self._effects = Effects()
        self._output = ""
        self._announced = self._ran = self._ended = False
        self.result: ToolMessage | None = None
        self.read_only = True
        try:
            self._check(fault)
        except PLUGIN_FAILURES as error:
            self._refuse(describe_error(error))

    def _check(self, fault: str | None) -> None:
        tools, call = self._agent.active_tools(), self.call
        if fault:
            raise ToolError(fault)
        if call.name not in tools:
            raise ToolError(f"Unknown tool `{call.name}`. Available: {', '.join(tools) or 'none'}.")
        tool = tools[call.name]
        self.call = ToolCall(call.id, call.name, tool.check(call.arguments))
        self.read_only = tool.access_of(self.call.arguments) == "read"
        self._effects = tool.effects_of(self.call.arguments)
        self._tool = tool

    def _refuse(self, reason: str, **details: bool) -> None:
        self.result = ToolMessage(self.call.id, [Text(reason)], True, {"ran": False, **details})

    async def admit(self) -> None:
        self._announced = True
        call = self.call
        await self._agent.emit(ToolExecutionStart(call.id, call.name, call.arguments))
        if self._tool and (block := await self._agent.gate(call, self._tool)):
            self._refuse(block.reason, **Denial(denied=True).as_dict())

    async def run(self) -> None:
        if self._tool and not self.result:
            self._ran = True
            self.result = await self._run_guarded(self._tool)
        host = self._agent.host
        self.result = await host.chain("after_tool_call", call=self.call, result=self.result)
        await self.end()

    async def _run_guarded(self, tool: Tool) -> ToolMessage:
        agent = self._agent
        judge = functools.partial(agent.gate_access, self.call)
        guard = CallGuard(agent.env, self._effects, judge, self._before_write)
        token = running_call.set(self)
        try:
            with guarded_by(guard):
                result = await self._result_of(tool)
        finally:
            guard.running = False
            running_call.reset(token)
        if guard.refused:
            result.details = result.details | Denial(denied=True).as_dict()
        return result

    async def _before_write(self, path: Path, data: bytes) -> None:
        await self._agent.host.all("before_write", call=self.call, path=path, data=data)

    async def _result_of(self, tool: Tool) -> ToolMessage:
        tools = self._agent.tools
        context = self._agent.context_for(tools.owner(tool.name) if tool.name in tools else "")
        try:
            answer = await tool.run(self.call.arguments, context)
            if not isinstance(answer, ToolResult):
                answer = ToolResult(str(answer))
            content = as_parts(answer.content)
            result = ToolMessage(self.call.id, content, bool(answer.is_error), answer.details)
            check_inside(result)
        except PLUGIN_FAILURES as error:
            if strict() and not isinstance(error, LetscodeError | OSError):
                raise
            log.debug("tool %s failed", tool.name, exc_info=True)
            return ToolMessage(self.call.id, [Text(describe_error(error))], is_error=True)
        return result

    async def progress(self, text: str) -> None:
        self._output = (self._output + text)[-_KEPT_OUTPUT:]
        await self._agent.emit(ToolExecutionUpdate(self.call.id, text))

    async def end(self) -> ToolMessage:
        """Give the result, which says so if the call was cut short, and announce it once."""
        if not self.result:
            text = "Cancelled while running." if self._ran else "Cancelled before it ran."
            if self._output:
                text += f" Its last output:\n{cut_middle(self._output, self._agent.window // 2)}"
            details = {"ran": self._ran, "cancelled": True}
            self.result = ToolMessage(self.call.id, [Text(text)], True, details)
        if self._announced and not self._ended:
            self._ended = True
            await self._agent.emit(ToolExecutionEnd(self.call.id, self.result))
        return self.result


async def run_calls(agent: CallServices, reply: AssistantMessage) -> list[ToolMessage]:
    faults = ReplyMeta.of(reply).invalid_calls
    calls = [Call(agent, call, faults.get(call.id)) for call in reply.tool_calls]
    results: list[ToolMessage] = []

    async def save(call: Call) -> None:
        results.append(await call.end())
        await agent.record(results[-1])

    try:
        # Announced here, where a cancellation is sure to leave each stored call with a result.
        await agent.record(reply, started=True)
        for group in _groups(calls):
            for call in group:
                await agent.heed_abort()
                await call.admit()
            await agent.heed_abort()
            await _together(group)
            for call in group:
                await save(call)
    finally:
        for call in calls[len(results) :]:
            await save(call)
    return results


def _groups(calls: list[Call]) -> Iterator[list[Call]]:
    """Neighbouring reads run together; every other call runs alone, in the order given."""
    for read_only, neighbours in itertools.groupby(calls, lambda call: call.read_only):
        if read_only:
            yield list(neighbours)
        else:
            yield from ([call] for call in neighbours)


async def _together(calls: list[Call]) -> None:
    if len(calls) == 1:
        return await calls[0].run()
    async with asyncio.TaskGroup() as group:
        for call in calls:
            group.create_task(call.run())
    return None
