"""Replaying a saved conversation's model replies against today's tools and plugins."""

import difflib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from letscode.agent.create import create_agent
from letscode.core.context import Agent
from letscode.core.errors import LetscodeError
from letscode.core.events import Event, ToolExecutionEnd
from letscode.core.messages import (
    AssistantMessage,
    Message,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from letscode.core.records import ReplyMeta
from letscode.core.ui import UI
from letscode.session.format import read
from letscode.testing.model import ScriptedModel
from letscode.testing.ui import RecordingUI
from letscode.util.json_text import from_json, to_json


class Difference(Struct, frozen=True):
    """The first tool result that is not what the session recorded."""

    tool: str
    arguments: dict[str, Any]
    recorded: str
    now: str

    def __str__(self) -> str:
        lines = difflib.unified_diff(
            self.recorded.split("\n"), self.now.split("\n"), "recorded", "now", lineterm=""
        )
        return "\n".join([f"{self.tool} {self.arguments} gave another result:", *lines])


async def replay(
    session: Path | str,
    *,
    files: Path | str | None = None,
    recorded_in: Path | str | None = None,
    plugins: Sequence[object] = (),
    ui: UI | None = None,
    normalize: Callable[[str], str] = str,
    **flags: Any,
) -> Difference | None:
    """Run the session's current branch again in a scratch folder; None means nothing differs.

    `files` is a folder to start from. `recorded_in` is where the session ran, if its calls hold
    absolute paths. `normalize` can blank out times and the like on both sides.
    """
    parsed = read(Path(session))
    if parsed.damaged or not parsed.tree.messages:
        raise LetscodeError(f"{session} is not a whole session file, so it cannot be replayed.")
    with tempfile.TemporaryDirectory(prefix="letscode-replay-") as scratch:
        folder = Path(scratch).resolve() / "project"
        if files:
            shutil.copytree(files, folder, symlinks=True)
        folder.mkdir(exist_ok=True)

        def moved(text: str) -> str:
            return text.replace(str(recorded_in), str(folder)) if recorded_in else text

        model = ScriptedModel()
        everything = [*plugins, model]
        ui = ui or RecordingUI(interactive=False)
        async with create_agent(
            folder, ui=ui, plugins=everything, installed=False, no_session=True, **flags
        ) as agent:
            comparison = _Comparison(agent, parsed.tree.messages, moved, normalize)
            agent.subscribe(comparison.observe)
            for prompt, replies in _runs(parsed.tree.messages):
                model.replies = [comparison.rehearse(reply) for reply in replies]
                result = await agent.prompt("", prompt.content)
                if comparison.difference:
                    return comparison.difference
                if result.error or model.replies:
                    reason = result.error or "the run ended before its last recorded reply"
                    raise LetscodeError(f"The replay stopped at {prompt.typed!r}: {reason}")
    return None


def _runs(messages: list[Message]) -> list[tuple[UserMessage, list[AssistantMessage]]]:
    runs: list[tuple[UserMessage, list[AssistantMessage]]] = []
    ended = True
    for message in messages:
        if isinstance(message, UserMessage):
            runs.append((message, []))
            ended = False
        elif isinstance(message, AssistantMessage) and (message.tool_calls or not ended):
            if ended:  # A plugin prompted this reply, and may not be here now.
                runs.append((UserMessage([Text("Go on.")]), []))
            runs[-1][1].append(message)
            ended = not message.tool_calls
    return runs


class _Comparison:
    def __init__(
        self,
        agent: Agent,
        messages: list[Message],
        moved: Callable[[str], str],
        normalize: Callable[[str], str],
    ) -> None:
        self._agent, self._moved, self._normalize = agent, moved, normalize
        self._expected: dict[str, tuple[ToolCall, ToolMessage]] = {}
        self._results: dict[tuple[str, str], ToolMessage] = {}
        self.difference: Difference | None = None
        asker = ""
        for message in messages:
            if isinstance(message, AssistantMessage):
                asker = message.id
            elif isinstance(message, ToolMessage):
                self._results[asker, message.tool_call_id] = message

    def rehearse(self, reply: AssistantMessage) -> AssistantMessage:
        """Prepare a reply to be played. Calls that never finished are left out."""
        calls = []
        for made in reply.tool_calls:
            result = self._results.get((reply.id, made.id))
            if result and not result.details.get("cancelled"):
                arguments = from_json(self._moved(to_json(made.arguments).decode()))
                calls.append(
                    replace(made, id=f"{made.id}_{len(self._expected)}", arguments=arguments)
                )
                self._expected[calls[-1].id] = calls[-1], result
        faults = ReplyMeta.of(reply).invalid_calls
        invalid = {c.id: faults[old] for c in calls if (old := c.id.rpartition("_")[0]) in faults}
        content = reply.content or ([] if calls else [Text("(no answer)")])
        return AssistantMessage(content, calls, meta={"invalid_calls": invalid})

    def observe(self, event: Event) -> None:
        if isinstance(event, ToolExecutionEnd) and not self.difference:
            made, result = self._expected[event.tool_call_id]
            recorded, now = self._moved(_shown(result)), _shown(event.result)
            if self._normalize(recorded) != self._normalize(now):
                self.difference = Difference(made.name, made.arguments, recorded, now)
                self._agent.abort()


def _shown(result: ToolMessage) -> str:
    return f"[error] {result.text}" if result.is_error else result.text
