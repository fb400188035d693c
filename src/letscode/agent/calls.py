"""Carrying out one reply's tool calls, so that each gets a result whatever happens."""

import asyncio
import itertools
from contextvars import ContextVar
from typing import TYPE_CHECKING

from letscode.agent.host import PLUGIN_FAILURES, log, strict
from letscode.core.errors import LetscodeError, ToolError, describe_error
from letscode.core.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from letscode.core.messages import AssistantMessage, Part, Text, ToolCall, ToolMessage
from letscode.core.offers import Tool, ToolResult
from letscode.core.text import cut_middle

if TYPE_CHECKING:
    from letscode.agent.agent import LocalAgent

_KEPT_OUTPUT = 8_000
running_call: ContextVar["Call | None"] = ContextVar("running_call", default=None)


class Call:
    """One call on its way: checked, gated, run, amended."""

    def __init__(self, agent: "LocalAgent", call: ToolCall, fault: str | None) -> None:
        self._agent, self.call = agent, call
        self._tool: Tool | None = None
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
        self._tool = tool

    def _refuse(self, reason: str) -> None:
        self.result = ToolMessage(self.call.id, [Text(reason)], True, {"ran": False})

    async def admit(self) -> None:
        self._announced = True
        call = self.call
        await self._agent.emit(ToolExecutionStart(call.id, call.name, call.arguments))
        if self._tool and (block := await self._agent.gate(call, self._tool)):
            self._refuse(block.reason)

    async def run(self) -> None:
        if self._tool and not self.result:
            self._ran = True
            token = running_call.set(self)
            try:
                outcome = await self._outcome(self._tool)
            finally:
                running_call.reset(token)
            content = outcome.content
            parts: list[Part] = [Text(content)] if isinstance(content, str) else content
            self.result = ToolMessage(self.call.id, parts, outcome.is_error, outcome.details)
        self.result = await self._agent.host.chain(
            "after_tool_call", "result", ToolMessage, call=self.call, result=self.result
        )
        await self.end()

    async def _outcome(self, tool: Tool) -> ToolResult:
        tools = self._agent.tools
        context = self._agent.context_for(tools.owner(tool.name) if tool.name in tools else "")
        try:
            answer = await tool.run(self.call.arguments, context)
            return _storable(answer) if isinstance(answer, ToolResult) else ToolResult(str(answer))
        except PLUGIN_FAILURES as error:
            if strict() and not isinstance(error, LetscodeError | OSError):
                raise
            log.debug("tool %s failed", tool.name, exc_info=True)
            return ToolResult(describe_error(error), is_error=True)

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


def _storable(result: ToolResult) -> ToolResult:
    """A malformed result, once in the session, would break every later request."""
    parts = result.content
    if not isinstance(parts, str) and not (
        isinstance(parts, list) and all(isinstance(part, Part) for part in parts)
    ):
        raise TypeError("the tool's content is neither a string nor a list of Text and Image")
    if not isinstance(result.details, dict):
        raise TypeError("the tool's details are not a dict")
    return ToolResult(parts, bool(result.is_error), result.details)


async def run_calls(agent: "LocalAgent", reply: AssistantMessage) -> list[ToolMessage]:
    """Neighbouring reads run together; every other call runs alone, in the order given."""
    faults = reply.meta.get("invalid_calls", {})
    calls = [Call(agent, call, faults.get(call.id)) for call in reply.tool_calls]
    results: list[ToolMessage] = []

    async def save(call: Call) -> None:
        results.append(await call.end())
        await agent.record(results[-1])

    try:
        # Announced here, where a cancellation is sure to leave each stored call with a result.
        await agent.record(reply, started=True)
        for read_only, neighbours in itertools.groupby(calls, lambda call: call.read_only):
            for group in [list(neighbours)] if read_only else [[call] for call in neighbours]:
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


async def _together(calls: list[Call]) -> None:
    if len(calls) == 1:
        return await calls[0].run()
    async with asyncio.TaskGroup() as group:
        for call in calls:
            group.create_task(call.run())
    return None
