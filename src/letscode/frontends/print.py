"""`-p`: the final answer on stdout, and everything else on stderr."""

from collections.abc import Sequence

from letscode.agent.unattended import UnattendedUI
from letscode.core.context import Agent, RunResult
from letscode.core.errors import UsageError
from letscode.core.events import ErrorEvent, Event, Retry, ToolExecutionStart
from letscode.core.messages import AssistantMessage, Part, ToolCall
from letscode.util.text import command_line, one_line


class PrintFrontend(UnattendedUI):
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        if message is None:
            raise UsageError('-p needs a message: letscode -p "prompt", or pipe one in.')
        agent.ui = self
        agent.subscribe(lambda event: self._report(event, agent))
        result = await agent.submit(message, attachments)
        if result.text:
            (self.show if _answered(result) else self.notify)(result.text)
        return result.exit_code

    def _report(self, event: Event, agent: Agent) -> None:
        match event:
            case ToolExecutionStart(call_id, name, arguments):
                subject = agent.effects_of(ToolCall(call_id, name, arguments)).subject
                self.notify(command_line(f"· {name} {subject}", 120))
            case Retry(attempt=attempt, total_attempts=total, delay_seconds=delay):
                wait = f"attempt {attempt} of {total} in {delay:.1f} s"
                self.notify(f"{one_line(event.reason, 300)} ({wait})", "warning")
            case ErrorEvent(error=error):
                self.notify(error, "error")


def _answered(result: RunResult) -> bool:
    """Say whether the model got to the end of an answer, even if the run then failed its check."""
    last = next(m for m in reversed(result.messages) if isinstance(m, AssistantMessage))
    return last.stop_reason != "error" and not last.tool_calls
