"""One submitted line, from start to end: its task, its cancellation and its result."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence
from typing import Protocol

from letscode.agent.commands import unknown_command
from letscode.agent.context import ContextServices
from letscode.agent.conversation import Conversation
from letscode.agent.host import PLUGIN_FAILURES, log, strict
from letscode.agent.loop import LoopServices, run_turns
from letscode.agent.models import ModelChoice
from letscode.core.commands import Prompt
from letscode.core.context import Context, RunResult
from letscode.core.errors import LetscodeError, describe_error
from letscode.core.events import AgentEnd, AgentStart, ErrorEvent, MessageEnd, MessageStart
from letscode.core.messages import Part, Text, UserMessage
from letscode.core.schema import call_with

INTERRUPTED = 130

_LAST_CHANCE_SECONDS = 2.0


async def _see_through(ending: asyncio.Future[None]) -> None:
    """A hang-up cancels twice, by its signal and by a dead screen. The second only sets a limit."""
    try:
        await asyncio.shield(ending)
    except asyncio.CancelledError:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(ending, _LAST_CHANCE_SECONDS)


class RunServices(LoopServices, ContextServices, Protocol):
    models: ModelChoice
    runner: "Runner | None"

    @property
    def session(self) -> Conversation: ...

    def context_for(self, plugin: str) -> Context: ...


class Runner:
    def __init__(self, agent: RunServices, attachments: Sequence[Part]) -> None:
        self._agent, self._attachments = agent, attachments
        self._task: asyncio.Future[None] | None = None
        self._stopping = self._looping = False
        self.result = RunResult()
        self.finished = asyncio.Event()
        self._first_entry = len(agent.session.messages)
        self._usage_before = agent.usage

    def abort(self, error: str | None) -> None:
        # Only once: a second cancellation would interrupt the clean-up after the first.
        if self._task and not self._task.done() and not self._stopping:
            self._stopping = True
            if error:
                self.result.fail(error)
            self._task.cancel()

    async def heed_abort(self) -> None:
        """Stop here if asked to, even if a plugin or a library swallowed the cancellation."""
        if self._stopping:
            await asyncio.sleep(0)  # One that is still on its way must not land in the clean-up.
            raise asyncio.CancelledError

    async def supervise(self, work: Awaitable[None]) -> RunResult:
        """Do `work` in a task of its own, so that stopping it never cancels the caller."""
        self._task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([self._task])
        except asyncio.CancelledError:
            self.abort(None)
            await _see_through(asyncio.ensure_future(self._finish(self._task)))
            raise
        await self._finish(self._task)
        return self.result

    async def _finish(self, task: asyncio.Future[None]) -> None:
        if not task.done():
            await asyncio.wait([task])
        agent, result = self._agent, self.result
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
            await self._fire_with_result("run_end")
            agent.session.sync()
        if result.error and not result.aborted:
            await agent.emit(ErrorEvent(result.error, recoverable=True))
        if self._looping:
            await agent.emit(AgentEnd(self._result_so_far().messages, result.error))

    def _result_so_far(self) -> RunResult:
        self.result.messages = list(self._agent.session.messages[self._first_entry :])
        self.result.usage = self._agent.usage - self._usage_before
        return self.result

    async def _fire_with_result(self, hook: str) -> None:
        """Each plugin sees what the ones before it added to the run."""
        host = self._agent.host
        for impl in host.implementations(hook):
            await host.contained(impl, hook, {"run": self._result_so_far()})

    async def command(self, name: str, args: str) -> None:
        agent = self._agent
        if name not in agent.commands:
            raise unknown_command(name, agent.commands)
        context = agent.context_for(agent.commands.owner(name))
        try:
            answer = await call_with(agent.commands[name].run, args=args, ctx=context)
        except PLUGIN_FAILURES as error:
            if strict() or isinstance(error, LetscodeError):
                raise
            raise LetscodeError(f"/{name} failed: {describe_error(error)}") from error
        if isinstance(answer, str):
            agent.ui.show(answer)
        elif isinstance(answer, Prompt):
            if agent.runner is self:
                self._attachments = [*answer.attachments, *self._attachments]
                await self.prompt(answer.text)
            else:
                agent.follow_up(UserMessage([Text(answer.text), *answer.attachments]))

    async def prompt(self, text: str) -> None:
        agent = self._agent
        await agent.ensure_model()
        if unknown := [name for name in agent.settings.tools or () if name not in agent.tools]:
            known = ", ".join(agent.tools)
            agent.warnings.add(f"No tool is named {', '.join(unknown)}. There are: {known}.")
        message = UserMessage([Text(text), *self._attachments])
        message = await agent.host.chain("user_input", message=message)
        agent.models.before_prompt(message)
        self._first_entry, self._looping = len(agent.session.messages), True
        agent.session.append(message)
        for event in (AgentStart([message]), MessageStart(message), MessageEnd(message)):
            await agent.emit(event)
        await run_turns(agent, lambda: self._fire_with_result("before_finish"))
