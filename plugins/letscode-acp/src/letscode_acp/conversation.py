"""One of the editor's sessions, and the agent behind it."""

import asyncio
from collections.abc import Sequence
from typing import Any

import acp
from acp import RequestError, schema

from letscode import (
    Agent,
    AssistantMessage,
    Event,
    MessageEnd,
    MessageUpdate,
    Part,
    RunResult,
    SessionChange,
    move_to_background,
    one_line,
)
from letscode_acp.incoming import refusal
from letscode_acp.outbox import Outbox
from letscode_acp.transcript import Transcript
from letscode_acp.ui import EditorUI, quiet

_MODES = {
    "auto": "Edit the project and run sandboxed commands without asking",
    "ask": "Ask before every change and command",
    "plan": "Change nothing",
    "yolo": "No questions and no sandbox",
}


class Conversation:
    def __init__(self, agent: Agent, session_id: str, client: acp.Client) -> None:
        self.agent, self.id = agent, session_id
        self.outbox = Outbox(client, session_id)
        self._transcript = Transcript(agent, self.outbox)
        self._ui = agent.ui = EditorUI(self.outbox, self._transcript)
        self._told_mode: str | None = None
        self._told_commands: list[tuple[str, str, str]] = []
        self._cancelled = False
        self._turn = asyncio.Lock()
        self._next_look: asyncio.TimerHandle | None = None
        agent.subscribe(self._on_event)

    async def start(self, *, replay: bool) -> None:
        await self.agent.start()  # First, since only its tool can say what a saved call did.
        if replay:
            self._transcript.replay(self.agent.session.messages)
        self._told_mode = self._mode
        self._keep_looking()

    async def close(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        self._ui.interactive = False
        self.cancel()
        self.outbox.close()
        await self.agent.close()

    def cancel(self) -> None:
        self._cancelled = True
        self.agent.abort()

    def modes(self) -> schema.SessionModeState | None:
        if self._mode not in _MODES:
            return None
        modes = [
            schema.SessionMode(id=mode, name=mode.capitalize(), description=description)
            for mode, description in _MODES.items()
        ]
        return schema.SessionModeState(current_mode_id=self._mode, available_modes=modes)

    async def set_mode(self, mode: str) -> None:
        if mode not in _MODES:
            raise refusal(f"{mode!r} is not a mode. The modes are {', '.join(_MODES)}.")
        quiet.set(True)
        result = await self.agent.submit(f"/permissions {mode}")
        self._tell_changes()
        if self._mode != mode:
            raise RequestError(-32603, result.error or f"The mode stays {self._mode}.")

    async def submit(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        """During a run, a line that cannot run beside it stops the model and takes its place."""
        if self._turn.locked() and self.agent.runs_beside(line):
            return await self._carry_out(line, attachments)
        if self._turn.locked():
            move_to_background(self.agent.env)
            self.cancel()
        async with self._turn:
            self._ui.interactive, self._cancelled = True, False
            try:
                return await self._carry_out(line, attachments)
            finally:
                self._ui.interactive = False

    async def _carry_out(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        result = await self.agent.submit(line, attachments)
        self._tell_changes()
        await self.outbox.flush()
        return "cancelled" if self._cancelled else _stop_reason(result)

    @property
    def _mode(self) -> str | None:
        return self.agent.labels.get("permissions")

    async def _on_event(self, event: Event) -> None:
        self._transcript.show(event)
        if isinstance(event, MessageEnd) and isinstance(event.message, AssistantMessage):
            self._tell_usage(event.message)
        if isinstance(event, SessionChange) and self.agent.session.id != self.id:
            self._ui.notify(
                f"This thread is now saved as the session {self.agent.session.id}. "
                "Open that one to come back to it."
            )
        if not isinstance(event, MessageUpdate):
            self._tell_changes()
        await self.outbox.flush()

    def _keep_looking(self) -> None:
        """No event tells of a command that comes late, such as an MCP server's prompt."""
        self._tell_changes()
        self._next_look = asyncio.get_running_loop().call_later(1, self._keep_looking)

    def _tell_changes(self) -> None:
        if self._mode and self._mode != self._told_mode:
            self._told_mode = self._mode
            self.outbox.post(schema.CurrentModeUpdate(current_mode_id=self._mode))
        commands = [
            (c.name, c.help, c.usage) for c in self.agent.commands.values() if c.name != "!"
        ]
        if commands != self._told_commands:
            self._told_commands = commands
            available = [_command(*command) for command in commands]
            self.outbox.post(schema.AvailableCommandsUpdate(available_commands=available))

    def _tell_usage(self, message: AssistantMessage) -> None:
        if message.usage and (used := message.usage.input_tokens + message.usage.output_tokens) > 0:
            spent = self.agent.usage.cost_usd
            cost = None if spent is None else schema.Cost(amount=spent, currency="USD")
            self.outbox.post(schema.UsageUpdate(used=used, size=self.agent.window, cost=cost))


def _command(name: str, summary: str, usage: str) -> schema.AvailableCommand:
    hint: Any = {"hint": usage} if usage else None
    return schema.AvailableCommand(name=name, description=one_line(summary, 200), input=hint)


def _stop_reason(result: RunResult) -> schema.StopReason:
    if result.aborted and result.error in (None, "aborted"):
        return "cancelled"
    replies = [message for message in result.messages if isinstance(message, AssistantMessage)]
    if replies and replies[-1].stop_reason == "max_tokens" and not replies[-1].tool_calls:
        return "max_tokens"
    if result.error:
        raise RequestError(-32603, result.error)
    return "end_turn"
