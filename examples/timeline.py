"""A frontend: one timed line for each step of a run, which suits the log of a CI job.

    $ letscode --plugin timeline.py --frontend timeline "fix the failing test"
    0:02 start  bash {"command": "pytest -q"}
    0:09 done   bash
    0:14 model  The test expected the old date format.
    0:14 end    exit code 0

A frontend turns the agent's events into output, and gives it a `UI` for plugins to speak through.
"""

import json
import time
from collections.abc import Sequence

from letscode import (
    UI,
    Agent,
    AssistantMessage,
    ErrorEvent,
    Event,
    Format,
    FrontendFactory,
    MessageEnd,
    Part,
    Registry,
    ToolExecutionEnd,
    ToolExecutionStart,
    UsageError,
    hookimpl,
    one_line,
    printable,
)


@hookimpl
def letscode_register_frontends(registry: Registry[FrontendFactory]) -> None:
    """Add the frontend, for `--frontend timeline` to choose."""
    registry.add("timeline", Timeline)


class Timeline:
    """Runs one prompt, and logs its steps."""

    def __init__(self) -> None:
        self.log = Log()
        self.tool_names: dict[str, str] = {}

    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        """Serve one prompt or command, and return the exit code. The caller closes the agent."""
        if not message:
            raise UsageError('Give a prompt: letscode --frontend timeline "fix the failing test"')
        agent.ui = self.log
        agent.subscribe(self.on_event)
        await agent.start()
        result = await agent.submit(message, attachments)
        self.log.write("end", f"exit code {result.exit_code}")
        return result.exit_code

    def on_event(self, event: Event) -> None:
        """Log the events that mark a step, and pass over the rest."""
        match event:
            case ToolExecutionStart(call_id, name, arguments):
                self.tool_names[call_id] = name
                shown = one_line(json.dumps(arguments, ensure_ascii=False), 120)
                self.log.write("start", f"{name} {shown}")
            case ToolExecutionEnd(call_id, result) if result.is_error:
                name = self.tool_names.pop(call_id, "")
                self.log.write("failed", f"{name}: {one_line(result.text, 200)}")
            case ToolExecutionEnd(call_id):
                self.log.write("done", self.tool_names.pop(call_id, ""))
            case MessageEnd(AssistantMessage() as reply):
                self.log.write("model", reply.text)
            case ErrorEvent(error):
                self.log.write("error", error)


class Log(UI):
    """Prints what plugins say. It overrides no question, so each gets a no."""

    interactive = False

    def __init__(self) -> None:
        self.started = time.monotonic()

    def write(self, label: str, text: str) -> None:
        """Print each line after the time. `printable` removes what would drive a terminal."""
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        for line in printable(text).splitlines():
            print(f"{minutes}:{seconds:02} {label:6} {line}", flush=True)

    def notify(self, text: str, level: str = "info") -> None:
        self.write(level, text)

    def show(self, text: str, format: Format = "text") -> None:
        self.write("shown", text)
