"""Follows a conversation's state, tells of it, and decides what a terminal's going means."""

import asyncio
import contextlib
import os
import shlex
import signal
import time
from collections.abc import Iterator, Sequence

from letscode.agent.agent import LocalAgent
from letscode.cli.background import alerts, relay
from letscode.cli.background.own_terminal import OwnTerminal
from letscode.cli.background.roster import Listing, State
from letscode.core.events import (
    AgentEnd,
    AgentStart,
    ErrorEvent,
    Event,
    MessageUpdate,
    Retry,
    SessionChange,
    TurnEnd,
)
from letscode.core.hookspecs import NotificationKind
from letscode.core.messages import Message, ToolMessage, UserMessage
from letscode.core.records import CommandDetails, Receipt
from letscode.core.ui import Level, offer_draft
from letscode.frontends.shared.commands import add_command
from letscode.frontends.shared.observer import Observed, Observer
from letscode.util.tasks import Tasks
from letscode.util.terminal import takes_styles
from letscode.util.text import command_line

STOPPED = "It was stopped."
_LONG_RUN_SECONDS = 10
_SETTLING_SECONDS = 0.5
_SECONDS_FOR_HOOKS = 10
_SECONDS_FOR_JOBS = 120  # The provider's cache still holds the conversation then.
_LENT = ""  # The question that stands for another program that has the terminal.
_NOTICE = (
    "[Nobody is at the terminal, so the session and its jobs end with your next answer. If the "
    "task needs the result of a job that is still running, wait for that job first, however long "
    "it takes. If not, as with a server, just say that you are done.]"
)


class Watch(Observer):
    """Keeps one conversation's listing, title and notifications true."""

    def __init__(
        self, agent: LocalAgent, conversation: Observed, listing: Listing, terminal: OwnTerminal
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.has_ended = False
        self._agent, self._conversation = agent, conversation
        self._listing, self._terminal = listing, terminal
        self._activity: str | None = "Starting"
        self._questions: list[str] = []
        self._running = self._over = False
        self._run_began: float | None = None
        self._jobs_of_last_run: set[int] = set()
        self._left_on_purpose: set[int] = set()
        self._given_notice: set[int] = set()
        self._error = listing.detail if listing.state == "failed" else ""
        self._earlier_cost = listing.cost_usd
        self._is_revived = listing.background and terminal.attached
        self._title = self._outage = ""
        self._hooks, self._ending = Tasks(), Tasks()
        self._unsubscribe = agent.subscribe(self._on_event)
        self._name_task(agent.session.messages)
        add_command(agent, "detach", self._detach)

    def doing(self, activity: str | None) -> None:
        self._over = activity == "Closing"
        self._activity = None if self._over else activity
        if self._is_revived and activity is None:
            self._is_revived = False
            self._explain_revival()
        self._update()

    @contextlib.contextmanager
    def asking(self, question: str) -> Iterator[None]:
        self._questions.append(question)
        self._update()
        if question and (self._running or not self._terminal.attached):
            self._notify("permission_prompt", f"An answer is needed: {question}")
        try:
            yield
        finally:
            self._questions.remove(question)
            self._update()

    async def end(self, error: str | None) -> None:
        self._unsubscribe()
        task = asyncio.current_task()
        cut_short = self._activity and task and task.cancelling()
        self._error = error or (STOPPED if cut_short else self._error)
        self._activity, self._running, self._over = None, False, True
        self._update()
        await self._wait_for_hooks()
        await self._hooks.end()
        self.has_ended = True

    async def _wait_for_hooks(self) -> None:
        if self._hooks:
            await asyncio.wait(self._hooks, timeout=_SECONDS_FOR_HOOKS)

    def hear(self, word: bytes) -> None:
        """Act on a relay's coming or going."""
        if word == relay.READY:
            self._attach()
        elif word == relay.DETACH and _LENT in self._questions:
            self._terminal.press(relay.DETACH_KEY)  # In nano, it is the key for replacing.
        elif word == relay.DETACH:
            self._detach()
        # Whoever kills the program that they started wants it ended, and not hidden.
        elif self._has_work() and (word == relay.HUNG_UP or self._listing.background):
            self._go_to_background()
        else:
            self._terminal.hang_up()

    def _attach(self) -> None:
        if self._agent.settings.flags.get("background"):
            self._agent.one_shot = False  # It now ends when the user leaves.
        self._given_notice.clear()
        self._terminal.write(relay.FRESH_START)
        self._title = ""
        self._update()
        self._conversation.on_attach()
        os.killpg(0, signal.SIGWINCH)  # An editor or a pager draws itself again.

    def _detach(self) -> None:
        """Leave the session to go on in the background (Ctrl+\\)"""
        in_use = _jobs_begun_in(self._agent.session.messages) if self._running else set()
        self._left_on_purpose = self._jobs() - in_use
        self._go_to_background()

    def _go_to_background(self) -> None:
        self._listing.background = True
        self._terminal.attached = False
        self._update()  # First, so that `letscode ps` is true as soon as the shell is back.
        self._terminal.let_go()

    def _has_work(self) -> bool:
        """Say whether a run or a command is going on, or a job that the last run left behind."""
        at_a_command = self._activity == "Working" and not self._questions
        return self._running or at_a_command or bool(self._jobs() & self._jobs_of_last_run)

    def _jobs(self) -> set[int]:
        return {job.id for job in self._agent.env.jobs()}

    def _on_event(self, event: Event) -> None:
        match event:
            case AgentStart(messages):
                self._running, self._error = True, ""
                self._run_began = self._run_began or time.monotonic()
                self._name_task(messages)
            case AgentEnd(messages, error):
                self._running, self._outage = False, ""
                self._error = self._error_of(error)
                self._jobs_of_last_run = _jobs_begun_in(messages)
            case ErrorEvent(error) if not self._terminal.attached:
                self._error = error
            case SessionChange(reason) if reason != "move":
                self._listing.task = ""
                self._name_task(self._agent.session.messages)
            case Retry(reason=reason):
                self._outage = f"Trying again: {reason}"
            case MessageUpdate() if self._outage:
                self._outage = ""
            case TurnEnd():  # The cost has grown.
                self._outage = ""
            case _:
                return
        self._update()

    def _error_of(self, error: str | None) -> str:
        if error == "aborted":
            return "" if self._terminal.attached else STOPPED
        return error or ""

    def _name_task(self, messages: Sequence[Message]) -> None:
        prompts = (message.typed for message in messages if isinstance(message, UserMessage))
        self._listing.task = self._listing.task or next(prompts, "")

    def _explain_revival(self) -> None:
        """Say how a session that is opened again had ended, as nobody was there to see it."""
        from letscode.builtin.checks.receipt import is_alarming, receipt_text

        messages = self._agent.session.messages
        prompts = (at for at, message in enumerate(messages) if isinstance(message, UserMessage))
        if receipt := Receipt.latest(messages[max(prompts, default=0) :]):
            level: Level = "warning" if is_alarming(receipt) else "info"
            self._agent.ui.notify(receipt_text(receipt), level)
        if self._error:
            self._agent.ui.notify(f"This session did not finish. {self._error}", "warning")
        if flags := self._listing.flags:
            is_unguarded = self._agent.permission_mode == "yolo"
            told = self._agent.masks.apply(f"It goes on with: {shlex.join(flags)}")
            self._agent.ui.notify(told, "warning" if is_unguarded else "info")
        if self._listing.task and not messages:
            offer_draft(self._agent.ui, self._listing.task)

    def _state(self) -> tuple[State, str]:
        if question := next(filter(None, self._questions), None):
            return "waiting", question
        if self._questions and not self._running:
            return "waiting", "Another program has the terminal."
        if self._running or self._activity:
            return "working", self._outage
        if not (self._terminal.attached or self._over) and (jobs := self._agent.env.jobs()):
            return "working", f"A job is running: {command_line(jobs[0].command, 200)}"
        return ("failed" if self._error else "done"), self._error

    def _update(self) -> None:
        listing, agent = self._listing, self._agent
        listing.state, detail = self._state()
        listing.task, listing.detail = agent.masks.apply(listing.task), agent.masks.apply(detail)
        listing.attached, listing.permissions = self._terminal.attached, agent.permission_mode
        if agent.session.messages:
            listing.session = agent.session.id
        if agent.usage.cost_usd is not None:
            listing.cost_usd = agent.usage.cost_usd + (self._earlier_cost or 0)
        if listing.task or listing.background:
            listing.save()
        self._show_title()
        if listing.state in ("done", "failed"):
            self._announce_end()
        self._ending.cancel()
        at_rest = not (self._running or self._activity or self._questions)
        if at_rest and listing.background and not (self._terminal.attached or self._over):
            self._ending.start(self._end_after_jobs())

    def _show_title(self) -> None:
        listing = self._listing
        subject = self._agent.session.name or listing.task
        text = (
            f"{listing.state} · {subject}"
            if subject
            else f"letscode · {self._agent.settings.cwd.name}"
        )
        if text != self._title:
            self._title = text
            self._signal(alerts.title(text))

    def _announce_end(self) -> None:
        began, self._run_began = self._run_began, None
        if began and (time.monotonic() - began > _LONG_RUN_SECONDS or not self._terminal.attached):
            self._notify("idle_prompt", f"{self._listing.state.title()}: {self._listing.task}")

    def _notify(self, kind: NotificationKind, message: str) -> None:
        message = self._agent.masks.apply(message)
        self._signal(alerts.notification(message))
        self._hooks.start(self._agent.host.all("notification", kind=kind, message=message))

    def _signal(self, sequence: str) -> None:
        if takes_styles() and self._terminal.attached:
            self._terminal.write(sequence.encode())

    async def _wait_for_jobs(self) -> None:
        """Wait a while, and then leave it to the model, which can tell a server from a suite."""
        deadline = time.monotonic() + _SECONDS_FOR_JOBS
        while (jobs := self._jobs()) & self._left_on_purpose or jobs - self._given_notice:
            if time.monotonic() > deadline and not jobs & self._left_on_purpose:
                self._given_notice = jobs
                self._agent.wake(_NOTICE)
            await asyncio.sleep(_SETTLING_SECONDS)

    async def _end_after_jobs(self) -> None:
        """End the session once no job is awaited, and none has woken the model."""
        await self._wait_for_jobs()
        await asyncio.sleep(_SETTLING_SECONDS)
        self._ending.clear()  # What follows reports a change, which must not cancel it.
        self._over = True
        self._update()
        await self._wait_for_hooks()
        if self._terminal.attached:
            self._over = False
        else:
            self._conversation.on_abandon()  # No last question may keep it alive.
            self._conversation.leave()


def _jobs_begun_in(messages: Sequence[Message]) -> set[int]:
    results = (CommandDetails.of(m) for m in messages if isinstance(m, ToolMessage))
    return {result.job for result in results if result and result.job}
