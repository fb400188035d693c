"""Carrying out one reply's tool calls, so that each gets a result whatever happens."""

import asyncio
import itertools
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from letscode.agent.call_guard import CallGuard
from letscode.agent.context import ToolContext
from letscode.agent.host import PLUGIN_FAILURES, log, strict
from letscode.agent.interruptions import Interruptions
from letscode.agent.masker import unmasked
from letscode.agent.parts import Parts, RunningCall
from letscode.core.context import Context
from letscode.core.effects import Effects, apparent_subject
from letscode.core.env import move_to_background
from letscode.core.errors import LetscodeError, ToolError, advice_in, describe_error
from letscode.core.events import ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate
from letscode.core.message_checks import as_parts, check_inside
from letscode.core.messages import AssistantMessage, Text, ToolCall, ToolMessage
from letscode.core.records import Advice, Denial, ReplyMeta
from letscode.core.tools import Tool, ToolResult
from letscode.util.text import cut_middle

_KEPT_OUTPUT = 8_000
_GRACE_SECONDS = 0.5
_GRACE_STEPS = 10


class Call:
    """One call on its way: checked, gated, run, amended."""

    def __init__(
        self, parts: Parts, call: ToolCall, fault: str | None, interruptions: Interruptions
    ) -> None:
        self._parts, self._agent, self._interruptions = parts, parts.agent, interruptions
        self._as_made = self._call = call
        self._values: dict[str, str] = {}
        """The values behind the masks in its arguments, which only the tool is given."""
        self._tool: Tool | None = None
        self._effects = Effects(subject=apparent_subject(call.arguments))
        self._output = ""
        self._announced = self._ran = self._ended = False
        self.result: ToolMessage | None = None
        self.read_only = True
        try:
            self._check(fault)
        except PLUGIN_FAILURES as error:
            self._refuse(error)

    def _check(self, fault: str | None) -> None:
        tools, call = self._agent.active_tools(), self._call
        if fault:
            raise ToolError(fault)
        twin = self._agent.tools.twin_of(call.name)
        is_offered = call.name in tools or (twin and twin.name in tools)
        if not is_offered:
            raise ToolError(
                f"Unknown tool `{call.name}`.", advice=f"Available: {', '.join(tools) or 'none'}."
            )
        tool = self._agent.tools[call.name]
        self._call = ToolCall(call.id, call.name, tool.check(call.arguments))
        self.read_only = tool.access_of(self._call.arguments) == "read"
        self._tool = tool

    def _refuse(self, error: BaseException, **details: bool) -> None:
        self.result = self._failure(error, ran=False, **details)

    def _failure(self, error: BaseException, **details: bool) -> ToolMessage:
        advice = Advice(advice_in(error)).as_dict()
        return ToolMessage(self._call.id, [Text(describe_error(error))], True, details | advice)

    async def _work_out_effects(self) -> None:
        """Ask the tool once, and only now, since they may depend on the calls before this one."""
        try:
            if self._tool:
                self._effects = self._tool.effects_of(self._call.arguments)
                await self._turn_masks_back(self._tool)
        except PLUGIN_FAILURES as error:
            self._refuse(error)
        self._parts.effects.note(self._effects, self._as_made, self._call)

    async def _turn_masks_back(self, tool: Tool) -> None:
        given, effects = self._call.arguments, self._effects
        self._values = await self._parts.masker.values_for(given, tool, effects, self._agent.env)
        if self._values:
            self._effects = replace(effects, preview=tool.effects_of(self._arguments).preview)

    @property
    def _arguments(self) -> dict[str, Any]:
        given = self._call.arguments
        return unmasked(given, self._values) if self._values else given

    async def admit(self) -> None:
        """Announce the call, and put it to the gates."""
        await self._work_out_effects()
        self._announced = True
        call = self._call
        shown = self._parts.masker.data(call.arguments)  # A tool may have added to them.
        await self._parts.events.emit(ToolExecutionStart(call.id, call.name, shown))
        if self.result or not self._tool or self._interruptions.remark.is_set():
            return
        async with self._interruptions.until_remark():
            if block := await self._agent.gate(call, self._tool, self._effects):
                refusal = ToolError(block.reason, advice=block.advice)
                self._refuse(refusal, **Denial(denied=True).as_dict())

    async def run(self) -> None:
        """Run the tool unless the call was refused, and let the plugins amend the result."""
        if self._tool and not (self.result or self._interruptions.remark.is_set()):
            self._ran = True
            async with self._interruptions.until_remark(self._grace):
                self.result = await self._run_guarded(self._tool)
        self.result = self.result or self._cancellation()
        # Before a plugin can cut it, log it or hand it to a shell hook.
        self._parts.masker.message(self.result)
        self.result = await self._parts.host.chain(
            "after_tool_call", call=self._call, result=self.result, effects=self._effects
        )
        await self.end()

    async def _grace(self) -> None:
        """Give the tool a moment to return after a remark. Its command goes on as a job."""
        for _ in range(_GRACE_STEPS):  # The command may start at any time in that moment.
            await asyncio.sleep(_GRACE_SECONDS / _GRACE_STEPS)
            move_to_background(self._agent.env)

    async def _run_guarded(self, tool: Tool) -> ToolMessage:
        parts, tools = self._parts, self._agent.tools
        guard = CallGuard(self._agent, parts.host, self._call, self._effects, self._values)
        owner = tools.owner(tool.name) if tool.name in tools else ""  # It may have been removed.
        running = RunningCall(owner, guard, self._progress, self._interruptions.remark)
        parts.running_calls.append(running)
        try:
            result = await self._result_of(tool, ToolContext(parts, owner, running))
        finally:
            parts.running_calls.remove(running)
        if guard.refused:
            result.details = result.details | Denial(denied=True).as_dict()
        return result

    async def _result_of(self, tool: Tool, context: Context) -> ToolMessage:
        try:
            answer = await tool.run(self._arguments, context)
            if not isinstance(answer, ToolResult):
                answer = ToolResult(str(answer))
            content = as_parts(answer.content)
            result = ToolMessage(self._call.id, content, bool(answer.is_error), answer.details)
            check_inside(result)
        except PLUGIN_FAILURES as error:
            if strict() and not isinstance(error, LetscodeError | OSError):
                raise
            log.debug("tool %s failed", tool.name, exc_info=True)
            return self._failure(error)
        return result

    async def _progress(self, text: str) -> None:
        text = self._agent.masks.apply(text)
        self._output = (self._output + text)[-_KEPT_OUTPUT:]
        await self._parts.events.emit(ToolExecutionUpdate(self._call.id, text))

    def _cancellation(self) -> ToolMessage:
        text = "Cancelled while running." if self._ran else "Cancelled before it ran."
        if self._output:
            text += f" Its last output:\n{cut_middle(self._output, self._agent.window // 2)}"
        return ToolMessage(self._call.id, [Text(text)], True, {"ran": self._ran, "cancelled": True})

    async def end(self) -> ToolMessage:
        """Give the result, which says so if the call was cut short, and announce it once."""
        self.result = self.result or self._cancellation()
        if self._announced and not self._ended:
            self._ended = True
            self._parts.masker.message(self.result)
            await self._parts.events.emit(ToolExecutionEnd(self._call.id, self.result))
        return self.result


async def run_calls(
    parts: Parts, reply: AssistantMessage, interruptions: Interruptions
) -> list[ToolMessage]:
    """Save `reply`, run its calls, and save their results in the order of the calls.

    After a remark, no further call is started.
    """
    faults = ReplyMeta.of(reply).invalid_calls
    calls = [Call(parts, call, faults.get(call.id), interruptions) for call in reply.tool_calls]
    results: list[ToolMessage] = []

    async def save(call: Call) -> None:
        results.append(await call.end())
        await parts.events.record(results[-1])

    try:
        # Announced here, where a cancellation is sure to leave each stored call with a result.
        await parts.events.record(reply, started=True)
        for group in _groups(calls):
            if interruptions.remark.is_set():
                break
            for call in group:
                await interruptions.heed_stop()
                await call.admit()
            await interruptions.heed_stop()
            await _together(group)
            for call in group:
                await save(call)
    finally:
        for call in calls[len(results) :]:
            await save(call)
    return results


def _groups(calls: list[Call]) -> Iterator[list[Call]]:
    """Group the calls that run together, which are neighbouring reads. Any other runs alone."""
    for read_only, neighbours in itertools.groupby(calls, lambda call: call.read_only):
        if read_only:
            yield list(neighbours)
        else:
            yield from ([call] for call in neighbours)


async def _together(calls: list[Call]) -> None:
    if len(calls) == 1:  # A task group would wrap what it raises.
        await calls[0].run()
    else:
        async with asyncio.TaskGroup() as group:
            for call in calls:
                group.create_task(call.run())
