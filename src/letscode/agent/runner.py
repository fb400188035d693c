"""One submitted line, from start to end: its task, its cancellation and its result."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence

from letscode.agent.command_syntax import unknown_command
from letscode.agent.host import PLUGIN_FAILURES, log, strict
from letscode.agent.interruptions import Interruptions
from letscode.agent.loop import Loop
from letscode.agent.parts import Parts
from letscode.core.commands import Prompt
from letscode.core.context import RunResult
from letscode.core.errors import LetscodeError, describe_error
from letscode.core.events import AgentEnd, AgentStart, ErrorEvent, MessageEnd, MessageStart
from letscode.core.messages import CustomMessage, Message, Part, Text, UserMessage
from letscode.core.records import PromptMeta, Wake
from letscode.core.schema import call_with

INTERRUPTED = 130

_LAST_CHANCE_SECONDS = 2.0


async def _wait_despite_cancelling(ending: asyncio.Future[None]) -> None:
    """Wait for `ending` even if cancelled, but then only briefly.

    A hang-up cancels twice, by its signal and by a dead screen, and the run must still be closed.
    """
    try:
        await asyncio.shield(ending)
    except asyncio.CancelledError:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(ending, _LAST_CHANCE_SECONDS)


class Runner:
    """Carries out one line. One that is `beside` a run must not start another."""

    def __init__(self, parts: Parts, attachments: Sequence[Part], *, beside: bool = False) -> None:
        self._parts, self._agent = parts, parts.agent
        self._attachments, self._beside = attachments, beside
        self._task: asyncio.Future[None] | None = None
        self._interruptions = Interruptions()
        self._looping = self._takes_remarks = False
        self.result = RunResult()
        self.finished = asyncio.Event()
        self._first_entry = len(parts.session.messages)
        self._usage_before = parts.agent.usage

    @property
    def _is_going(self) -> bool:
        return bool(self._task and not self._task.done() and not self._interruptions.stopping)

    def abort(self, error: str | None) -> None:
        # Only once: a second cancellation would interrupt the clean-up after the first.
        if self._task and self._is_going:
            self._interruptions.stopping, self._interruptions.failing = True, bool(error)
            if error:
                self.result.fail(error)
            self._task.cancel()

    def give_up(self, reason: str) -> None:
        self._interruptions.given_up = reason

    def redirect(self, message: Message) -> bool:
        if not (self._is_going and self._takes_remarks):
            return False
        self._agent.steering.append(message)
        self._interruptions.remark.set()
        return True

    async def supervise(self, work: Awaitable[None]) -> RunResult:
        """Do `work` in a task of its own, so that stopping it never cancels the caller."""
        self._task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([self._task])
        except asyncio.CancelledError:
            self.abort(None)
            await _wait_despite_cancelling(asyncio.ensure_future(self._finish(self._task)))
            raise
        await self._finish(self._task)
        return self.result

    async def _finish(self, task: asyncio.Future[None]) -> None:
        if not task.done():
            await asyncio.wait([task])
        parts, result = self._parts, self.result
        if task.cancelled():
            if not result.error:
                result.aborted = True
                result.fail("aborted", INTERRUPTED)
        elif error := task.exception():
            if strict() and not isinstance(error, LetscodeError | OSError):
                raise error
            log.debug("the run failed", exc_info=error)
            result.fail(describe_error(error), getattr(error, "exit_code", 1))
        if self._looping:
            for impl in parts.host.implementations("run_end"):  # Each sees what earlier ones added.
                await parts.host.contained(impl, "run_end", {"run": self._result_so_far()})
            if parts.host.defect and not result.error:
                result.fail(parts.host.defect)
            parts.session.sync()
            if result.error:
                parts.alarm.silence()
        if result.error and not result.aborted:
            await parts.events.emit(ErrorEvent(result.error, recoverable=True))
        if self._looping:
            await parts.events.emit(AgentEnd(self._result_so_far().messages, result.error))

    def _result_so_far(self) -> RunResult:
        self.result.messages = list(self._agent.session.messages[self._first_entry :])
        self.result.usage = self._agent.usage - self._usage_before
        return self.result

    async def command(self, name: str, args: str) -> None:
        agent = self._agent
        if name not in agent.commands:
            raise unknown_command(name, agent.commands)
        context = self._parts.host.context_for(agent.commands.owner(name))
        try:
            answer = await call_with(agent.commands[name].run, args=args, ctx=context)
        except PLUGIN_FAILURES as error:
            if strict() or isinstance(error, LetscodeError):
                raise
            raise LetscodeError(f"/{name} failed: {describe_error(error)}") from error
        if isinstance(answer, str):
            agent.ui.show(answer)
        elif isinstance(answer, Prompt):
            if self._beside:
                agent.follow_up(UserMessage([Text(answer.text), *answer.attachments]))
            else:
                self._attachments = [*answer.attachments, *self._attachments]
                await self.prompt(answer.text)

    async def prompt(self, text: str) -> None:
        parts, agent = self._parts, self._agent
        self._takes_remarks = True
        await agent.ensure_model()
        if unknown := [name for name in agent.settings.tools or () if name not in agent.tools]:
            known = ", ".join(agent.tools)
            parts.warn_once(f"No tool is named {', '.join(unknown)}. There are: {known}.")
        message = UserMessage([Text(text), *self._attachments])
        message = await parts.host.chain("user_input", message=message)
        parts.alarm.reset()
        await self._run(message, message)

    async def resume(self, text: str) -> None:
        """Carry on with the last prompt. Nobody typed `text`, so it is not saved as a new one."""
        self._takes_remarks = True
        await self._agent.ensure_model()
        said = (m for m in reversed(self._agent.session.messages) if isinstance(m, UserMessage))
        prompts = (message for message in said if not PromptMeta.of(message).continues)
        wake = Wake(text).entry()
        await self._run(wake, next(prompts, None) or wake)

    async def _run(self, message: UserMessage | CustomMessage, prompt: Message) -> None:
        """Save `message`, and run the loop on behalf of `prompt`."""
        parts, agent = self._parts, self._agent
        parts.models.before_prompt(message)
        self._first_entry, self._looping = len(agent.session.messages), True
        agent.session.append(message)
        for event in (AgentStart([prompt]), MessageStart(message), MessageEnd(message)):
            await parts.events.emit(event)
        await Loop(parts, self._interruptions).run(self._before_finish, self._is_taken_over)

    async def _before_finish(self) -> None:
        """Call the hook until something is steered in, which makes the answer no final one."""
        host = self._parts.host
        for impl in host.implementations("before_finish"):
            if not (self._agent.steering or self._interruptions.given_up):
                await host.contained(impl, "before_finish", {"run": self._result_so_far()})

    async def _is_taken_over(self, error: LetscodeError) -> bool:
        """Say whether a plugin keeps the run going, now that its model cannot."""
        host = self._parts.host
        for impl in host.implementations("model_failed"):
            arguments = {"error": error, "run": self._result_so_far()}
            if await host.contained(impl, "model_failed", arguments, bool):
                return bool(self._agent.follow_ups)
        return False
