"""One of the editor's sessions, and the agent behind it."""

import asyncio
from collections.abc import Sequence
from typing import Any

import acp
from acp import schema

from letscode import (
    Agent,
    AssistantMessage,
    Checklist,
    Event,
    MessageEnd,
    MessageUpdate,
    Part,
    PermissionMode,
    Receipt,
    RunResult,
    SessionChange,
    Text,
    UserMessage,
    move_to_background,
    one_line,
)
from letscode_acp import options
from letscode_acp.errors import failure, needs_sign_in, refusal
from letscode_acp.outbox import Outbox
from letscode_acp.transcript import Transcript
from letscode_acp.ui import EditorUI, quiet

_MODEL_LIST_SECONDS = 2


class Conversation:
    def __init__(
        self, agent: Agent, session_id: str, client: acp.Client, *, has_forms: bool
    ) -> None:
        self.agent, self.id = agent, session_id
        self.outbox = Outbox(client, session_id)
        self._transcript = Transcript(agent, self.outbox)
        self._ui = agent.ui = EditorUI(self.outbox, self._transcript, has_forms=has_forms)
        self._models: list[str] = []
        self._listing: asyncio.Task[None] | None = None
        self._told_mode: PermissionMode | None = None
        self._told_options: object = None
        self._told_commands: list[tuple[str, str, str]] = []
        self._cancelled = False
        self._lacked_model = False
        self._turn = asyncio.Lock()
        self.receipt: Receipt | None = None
        """The newest one that a prompt has ended with."""
        self._run: asyncio.Task[schema.StopReason] | None = None
        self._beside: set[asyncio.Task[schema.StopReason]] = set()
        self._waking: asyncio.Task[None] | None = None
        self._next_look: asyncio.TimerHandle | None = None
        agent.subscribe(self._on_event)

    async def start(self, *, replay: bool) -> None:
        await self.agent.start()  # First, since only its tool can say what a saved call did.
        if replay:
            self._transcript.replay(self.agent.session.messages)
        self._listing = asyncio.create_task(self._list_models())
        await asyncio.wait([self._listing], timeout=_MODEL_LIST_SECONDS)
        self._told_mode, self._told_options = self.agent.permission_mode, self._option_values()
        self._keep_looking()
        self._waking = asyncio.create_task(self._serve_wakings())

    async def close(self) -> None:
        if self._waking:
            self._waking.cancel()
        if self._next_look:
            self._next_look.cancel()
        self._ui.interactive = False
        self.cancel()
        self.outbox.close()
        if self._listing:
            self._listing.cancel()
            await asyncio.wait([self._listing])
        await self.agent.close()

    def cancel(self) -> None:
        self._stop_the_run()
        for command in self._beside:
            command.cancel()

    def _stop_the_run(self) -> None:
        self._cancelled = True
        self._ui.wants_a_message.clear()
        self.agent.abort()

    def pickers(self) -> list[Any]:
        return options.pickers(self.agent, self._models)

    async def set_option(self, option: str, value: str) -> None:
        command = options.command_to_set(option, value)
        quiet.set(True)
        result = await self.agent.submit(command)
        self._tell_changes()
        if result.error:
            raise refusal(result.error)
        if option == "mode" and self.agent.permission_mode != value:
            raise failure(f"The mode stays {self.agent.permission_mode}.")

    async def submit(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        """Carry out a line. A message joins a run, and a command goes beside it or stops it."""
        is_plain_text = not (attachments or self.agent.is_command(line))
        if self._run and self._ui.wants_a_message.is_set() and is_plain_text:
            self._ui.reply(line)
            return await self._until_it_rests(self._run)
        if self._turn.locked() and self.agent.runs_beside(line):
            return await self._beside_the_run(line, attachments)
        remark = UserMessage([Text(line), *attachments])
        if self._run and not self.agent.is_command(line) and self.agent.redirect(remark):
            self._ui.interactive = True
            return await self._until_it_rests(self._run)
        if self._turn.locked():
            move_to_background(self.agent.env)
            self._stop_the_run()
        self._run = asyncio.create_task(self._take_turn(line, attachments))
        return await self._until_it_rests(self._run)

    async def _beside_the_run(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        """Carry out a command in a task that `cancel` can reach, as `agent.abort` does not."""
        command = asyncio.create_task(self._carry_out(line, attachments))
        self._beside.add(command)
        try:
            await asyncio.wait([command])
        finally:
            self._beside.discard(command)
            command.cancel()
        return "cancelled" if command.cancelled() else command.result()

    async def _until_it_rests(self, run: "asyncio.Task[schema.StopReason]") -> schema.StopReason:
        """Wait until the run ends or asks. A question ends the turn, so the person can type."""
        asking = asyncio.create_task(self._ui.wants_a_message.wait())
        try:
            await asyncio.wait([run, asking], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            run.cancel()
            raise
        finally:
            asking.cancel()
        await self.outbox.flush()
        return run.result() if run.done() else "end_turn"

    async def _take_turn(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        async with self._turn:
            self._ui.interactive, self._cancelled = True, False
            try:
                if self._lacked_model:  # One may have been set up in a terminal since.
                    self._lacked_model = False
                    await self.agent.reload()
                return await self._carry_out(line, attachments)
            finally:
                self._ui.interactive = False

    async def _serve_wakings(self) -> None:
        while True:
            await self.agent.woken()
            while self._run and not self._run.done():
                await asyncio.wait([self._run])
            self._run = asyncio.create_task(self._resume())

    async def _resume(self) -> schema.StopReason:
        """Carry out a run that a plugin asked for. Outside a turn, nobody can be asked anything."""
        async with self._turn:
            self._cancelled = False
            try:
                result = await self.agent.resume()
            finally:
                self._ui.interactive = False
            if result.error and not result.aborted:
                self._ui.notify(result.error, "error")
            await self.outbox.flush()
            return "cancelled" if result.aborted else "end_turn"

    async def _carry_out(self, line: str, attachments: Sequence[Part]) -> schema.StopReason:
        result = await self.agent.submit(line, attachments)
        self.receipt = Receipt.latest(result.messages) or self.receipt
        self._transcript.show_plan(Checklist.latest(self.agent.session.messages))
        self._tell_changes()
        await self.outbox.flush()
        if self._cancelled:
            return "cancelled"
        if result.error and not (self.agent.model or self.agent.is_command(line)):
            self._lacked_model = True
            raise needs_sign_in(result.error)
        return _stop_reason(result)

    async def _list_models(self) -> None:
        self._models = await options.reachable_models(self.agent)

    def _option_values(self) -> object:
        """Return what the pickers show, in a form cheap enough to compare after every event."""
        agent = self.agent
        return agent.permission_mode, agent.model and agent.model.name, agent.thinking, self._models

    async def _on_event(self, event: Event) -> None:
        self._transcript.show(event)
        if isinstance(event, MessageUpdate):
            return  # Its text joins what is waiting, so it need not wait for the editor.
        if isinstance(event, MessageEnd) and isinstance(event.message, AssistantMessage):
            self._tell_usage(event.message)
        if isinstance(event, SessionChange) and self.agent.session.id != self.id:
            self._ui.notify(
                f"This thread is now saved as the session {self.agent.session.id}. "
                "Open that one to come back to it."
            )
        self._tell_changes()
        await self.outbox.flush()

    def _keep_looking(self) -> None:
        """Tell of changes each second, since no event marks a late command, such as MCP's."""
        self._tell_changes()
        self._next_look = asyncio.get_running_loop().call_later(1, self._keep_looking)

    def _tell_changes(self) -> None:
        if (mode := self.agent.permission_mode) and mode != self._told_mode:
            self._told_mode = mode
            self.outbox.post(schema.CurrentModeUpdate(current_mode_id=mode))
        if (values := self._option_values()) != self._told_options:
            self._told_options = values
            self.outbox.post(schema.ConfigOptionUpdate(config_options=self.pickers()))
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
    if result.out_of_turns:
        return "max_turn_requests"
    replies = [message for message in result.messages if isinstance(message, AssistantMessage)]
    if replies and replies[-1].stop_reason == "max_tokens" and not replies[-1].tool_calls:
        return "max_tokens"
    if result.error:
        raise failure(result.error)
    return "end_turn"
