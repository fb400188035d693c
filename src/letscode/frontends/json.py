"""`--mode json`: one run as a stream of events, ending with the answer, usage and receipt."""

import asyncio
from collections.abc import Iterator, Sequence

from letscode.core.context import Agent, RunResult
from letscode.core.errors import UsageError
from letscode.core.events import Event, SessionChange
from letscode.core.messages import AssistantMessage, Part, ToolCall, ToolMessage
from letscode.core.records import Denial, Goal, Receipt
from letscode.frontends.rpc.ui import HostUI
from letscode.frontends.shared.stdio import JsonLinesOutput


class JsonFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        if message is None:
            raise UsageError("--mode json needs a message, as arguments or on stdin.")
        output = JsonLinesOutput(on_broken=agent.abort)

        async def forward(event: Event) -> None:
            if not isinstance(event, SessionChange):
                output.send(event)
                await output.drain()

        agent.ui = ui = HostUI(output, enabled=True)
        ui.hang_up()
        agent.one_shot = True
        agent.subscribe(forward)
        run = asyncio.create_task(agent.submit(message, attachments))
        try:
            await asyncio.wait([run])
        finally:
            if not run.done():
                output.stop_holding_up()
                agent.abort()
            result = await run
            ui.enabled = False  # The result is the last line, whatever plugins say on closing.
            output.send(_result_line(result, agent))
            await output.finish()
        return 1 if output.broken else result.exit_code


def _result_line(result: RunResult, agent: Agent) -> dict[str, object]:
    return {
        "type": "result",
        "text": result.text,
        "usage": agent.usage,
        "receipt": Receipt.latest(result.messages),
        "goal": Goal.latest(result.messages) or Goal.in_force(agent.session.messages),
        "denied": list(_denied_calls(result)),
        "error": result.error,
        "exit_code": result.exit_code,
        "session_id": agent.session.id if agent.session.path else None,
    }


def _denied_calls(result: RunResult) -> Iterator[dict[str, object]]:
    calls: dict[str, ToolCall] = {}
    for message in result.messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and (denial := Denial.of(message)) and denial.denied:
            call = calls[message.tool_call_id]
            yield {"tool": call.name, "arguments": call.arguments, "reason": message.text}
