"""The `Agent`: it holds the parts together. `core.context.Agent` documents its methods."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Self

from letscode.agent.alarm import Alarm
from letscode.agent.command_syntax import split_command
from letscode.agent.context import PluginContext, ToolContext
from letscode.agent.conversation import Conversation
from letscode.agent.effects import KnownEffects
from letscode.agent.env_views import is_local
from letscode.agent.environment import env_for_child, project_root_in, supplied_env
from letscode.agent.events import EventSink
from letscode.agent.host import PLUGIN_FAILURES, strict
from letscode.agent.masker import Masker
from letscode.agent.models import ModelChoice
from letscode.agent.parts import Parts
from letscode.agent.requests import build_request
from letscode.agent.runner import Runner
from letscode.agent.setup import Setup
from letscode.agent.unattended import UnattendedUI
from letscode.core.context import Agent, Context, EndReason, Listener, PluginInfo, RunResult
from letscode.core.effects import Effects
from letscode.core.env import ExecutionEnv
from letscode.core.errors import LetscodeError, ProviderError, describe_error
from letscode.core.events import ErrorEvent, Event, Retry, SessionChange, StreamEvent
from letscode.core.masks import Masks
from letscode.core.message_checks import check_inside
from letscode.core.messages import (
    AssistantMessage,
    Message,
    Part,
    Text,
    ToolCall,
    Usage,
    UserMessage,
)
from letscode.core.model import DEFAULT_WINDOW, Model, ProviderFactory, Report, Request
from letscode.core.records import PermissionMode
from letscode.core.registry import CommandRegistry, Registry, SkillRegistry, ToolRegistry
from letscode.core.tools import Block, Tool
from letscode.core.ui import UI
from letscode.session.store import SessionStore
from letscode.workspace.local import LocalEnv

_ELSEWHERE = (
    "The tools work on another machine. Instruction files are read, and shell hooks are run, on "
    "this one."
)


class LocalAgent:
    """The one implementation of `Agent`. One that was made by `spawn` has a `parent`."""

    def __init__(self, setup: Setup, ui: UI | None = None, parent: Self | None = None) -> None:
        self._setup, self._parent = setup, parent
        self.host, self.warnings, self.settings = setup.host, setup.warnings, setup.settings
        self.ui: UI = ui or UnattendedUI()
        saving = not self.settings.flags.get("no_session")
        self.masks: Masks = parent.masks if parent else Masks()
        self._masker = Masker(self.masks)
        self.env: ExecutionEnv = LocalEnv(self.settings.cwd, keeps_logs=saving, masks=self.masks)
        self.thinking = self.settings.thinking
        self.usage = Usage()
        self.permission_mode: PermissionMode | None = None
        self.labels: dict[str, str] = {}
        self.one_shot = False
        self.tools, self.commands, self.skills = ToolRegistry(), CommandRegistry(), SkillRegistry()
        self.providers: Registry[ProviderFactory] = Registry()
        self.steering: list[Message] = []
        self.follow_ups: list[Message] = []
        self.retry_at = 0.0
        self.models = ModelChoice(self, self.host, self.warnings.add)
        self._runner: Runner | None = None
        self._contexts: dict[str, Context] = {}
        self.host.context_for = self.context_for
        self._started = self._closed = False
        self.session = Conversation(
            SessionStore(self.settings.cwd, self.settings.project_root),
            saving=saving,
            mask=self._masker.message,
            warn=self.warnings.add,
            leaving=self._end_session,
            changed=self._session_changed,
        )
        self._parts = Parts(
            agent=self,
            host=self.host,
            events=EventSink(self.host, self.session, self.warnings.add),
            effects=KnownEffects(self.tools),
            session=self.session,
            models=self.models,
            masker=self._masker,
            alarm=Alarm(lambda text: self.ui.notify(text)),
            send=self._send,
            warn_once=self.warnings.add,
        )
        flags = self.settings.flags
        if "session" in flags or (flags.get("continue_session") and saving):
            self.session.open(flags.get("session"))

    @property
    def model(self) -> Model | None:
        return self.models.current

    @property
    def window(self) -> int:
        configured = self.settings.context_window or DEFAULT_WINDOW
        return self.model.context_window if self.model else configured

    @property
    def local(self) -> bool:
        return is_local(self.env)

    @property
    def busy(self) -> bool:
        return self._runner is not None

    @property
    def plugins(self) -> list[PluginInfo]:
        return list(self.host.plugins.values())

    def context_for(self, plugin: str) -> Context:
        if plugin not in self._contexts:
            self._contexts[plugin] = PluginContext(self._parts, plugin)
        return self._contexts[plugin]

    # Life cycle

    async def start(self) -> None:
        if not self._started:
            self._started = True
            self.warnings.release(lambda text: self.ui.notify(text, "warning"))
            try:
                await self._choose_env()
            except BaseException:
                self._started = False
                raise
            await self._register()
            await self.host.all("session_start")

    async def _choose_env(self) -> None:
        if supplied := await supplied_env(self.host):
            self.env, self.settings.project_root = supplied
        elif not self.local and not self._parent:  # A program has set `env` itself.
            self.settings.project_root = await project_root_in(self.env)
        if not self.local and not self._parent:
            self.warnings.add(_ELSEWHERE)

    async def _register(self) -> None:
        for kind in ("providers", "skills", "tools", "commands"):
            registry = getattr(self, kind)
            for name in [name for name in registry if registry.owner(name)]:
                registry.remove(name)
            hook = f"register_{kind}"
            for impl in self.host.implementations(hook):
                ctx = ToolContext(self._parts, impl.plugin_name) if kind == "tools" else None
                await self.host.contained(impl, hook, {"registry": registry, "ctx": ctx})

    async def reload(self) -> None:
        self.warnings.forget()
        before = self.settings
        endings = self.host.implementations("session_end")
        new_plugins = self._setup.reload()
        for impl in endings:  # Code that was replaced must let go of what it holds.
            if impl.plugin_name in new_plugins:
                await self.host.contained(impl, "session_end", {"reason": "switch"})
        self.settings = after = self._setup.settings
        if after.thinking != before.thinking:
            self.thinking = after.thinking
        await self._register()
        for impl in self.host.implementations("session_start"):
            if impl.plugin_name in new_plugins:
                await self.host.contained(impl, "session_start", {})
        endpoint = ("base_url", "api_key_env", "context_window")
        endpoint_changed = any(getattr(before, key) != getattr(after, key) for key in endpoint)
        await self.models.reconsider(force=endpoint_changed)

    async def close(self, reason: EndReason = "done") -> None:
        if self._closed:
            return
        self._closed = True
        async with contextlib.AsyncExitStack() as closing:
            closing.callback(self.session.close)
            closing.push_async_callback(self.models.aclose)
            closing.push_async_callback(self.env.aclose)
            if runner := self._runner:
                self.abort()
                await runner.finished.wait()
            if self._started:
                await self._end_session(reason)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()

    async def _end_session(self, reason: EndReason) -> None:
        await self.host.all("session_end", reason=reason)

    async def _session_changed(self, change: SessionChange) -> None:
        self._parts.alarm.silence()
        await self.models.reconsider()
        await self._parts.events.emit(change)
        if change.reason != "move":
            await self.host.all("session_start")

    async def spawn(
        self, *, builtins: Sequence[str], plugins: Sequence[object] = (), model: str | None = None
    ) -> Agent:
        child = type(self)(Setup.narrowed(self.settings, builtins, plugins), self.ui, self)
        chosen = await (self.models.resolve(model) if model else self.ensure_model())
        if self.model and self.model.base_url == chosen.base_url:
            chosen.facts._has_answered |= self.model.facts._has_answered
        child.models.current, child.thinking = chosen, self.thinking
        child.env, child.permission_mode = env_for_child(self.env), self.permission_mode
        child.one_shot = True
        for name, factory in self.providers.items():
            child.providers.add(name, factory)
        return child

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        return self._parts.events.subscribe(listener)

    # Runs

    def is_command(self, line: str) -> bool:
        return split_command(line, self.commands) is not None

    def runs_beside(self, line: str) -> bool:
        if not (found := split_command(line, self.commands)):
            return False
        name, args = found
        command = self.commands.get(name)
        if command is None:
            return True
        if not callable(command.while_running):
            return command.while_running
        with contextlib.suppress(*PLUGIN_FAILURES):
            return command.while_running(args)
        return False

    def completions(self, command: str) -> list[str]:
        found = self.commands.get(command)
        if not (found and found.complete):
            return []
        try:
            return list(map(str, found.complete(self.context_for(self.commands.owner(command)))))
        except PLUGIN_FAILURES as error:
            if strict():
                raise
            self.warnings.add(f"Could not complete /{command}: {describe_error(error)}")
            return []

    async def submit(self, line: str, attachments: Sequence[Part] = ()) -> RunResult:
        await self.start()
        found = split_command(line, self.commands)
        if found is None:
            return await self.prompt(line, attachments)
        beside = self.busy and self.runs_beside(line)
        runner = Runner(self._parts, attachments, beside=beside)
        if beside:
            return await runner.supervise(runner.command(*found))
        return await self._exclusively(runner, lambda: runner.command(*found))

    async def prompt(self, text: str, attachments: Sequence[Part] = ()) -> RunResult:
        await self.start()
        runner = Runner(self._parts, attachments)
        return await self._exclusively(runner, lambda: runner.prompt(text))

    async def _exclusively(self, runner: Runner, work: Callable[[], Awaitable[None]]) -> RunResult:
        if self.busy:
            error = "A run is in progress. Wait for it, or stop it first."
            runner.result.fail(error)
            await self._parts.events.emit(ErrorEvent(error, recoverable=True))
            return runner.result
        self._runner = runner
        try:
            return await runner.supervise(work())
        finally:
            self._runner = None
            runner.finished.set()
            self._parts.alarm.ring()

    async def stream(self, text: str) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = self.subscribe(events.put_nowait)
        run = asyncio.create_task(self.prompt(text))
        run.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await run
        finally:
            unsubscribe()
            run.cancel()
            await asyncio.wait([run])

    def steer(self, message: str | Message) -> None:
        self.steering.append(_as_message(message))

    def follow_up(self, message: str | Message) -> None:
        self.follow_ups.append(_as_message(message))

    def redirect(self, message: str | Message) -> bool:
        return self._runner is not None and self._runner.redirect(_as_message(message))

    def wake(self, text: str) -> None:
        self._parts.alarm.set(text)

    async def woken(self) -> None:
        await self._parts.alarm.wait()

    async def resume(self) -> RunResult:
        if self.busy or self._closed or not (text := self._parts.alarm.take()):
            return RunResult()
        runner = Runner(self._parts, ())
        return await self._exclusively(runner, lambda: runner.resume(text))

    def abort(self, error: str | None = None) -> None:
        if self._runner:
            self._runner.abort(error)

    def give_up(self, reason: str) -> None:
        if self._runner:
            self._runner.give_up(reason)

    # The model and the tools

    async def ensure_model(self) -> Model:
        await self.start()
        return await self.models.ensure()

    async def connect(self) -> None:
        with contextlib.suppress(*PLUGIN_FAILURES):
            if self.model and not self.busy:
                await self.models.connect(self.model)

    async def set_model(self, name: str) -> Model:
        return await self.models.choose(name)

    async def next_request(self) -> Request:
        return await build_request(self, self.host)

    async def _send(self, request: Request, emit: Report) -> AssistantMessage:
        async def report(event: StreamEvent | Retry) -> None:
            if isinstance(event, Retry):
                self._expect_retry(time.monotonic() + event.delay_seconds)
            await emit(event)

        if self.host.defect:
            raise LetscodeError(self.host.defect)
        try:
            reply = await self.models.send(self._masker.request(request), report)
        except ProviderError as error:
            await self._count(request.model, error.usage)
            raise
        finally:
            self._expect_retry(0)
        await self._count(request.model, reply.usage)
        return reply

    def _expect_retry(self, at: float) -> None:
        self.retry_at = at
        if self._parent:
            self._parent._expect_retry(at)

    async def _count(self, model: Model, usage: Usage | None) -> None:
        if usage:
            self.usage += usage
            await self.host.all("on_usage", model=model, usage=usage)
            if self._parent:
                await self._parent._count(model, usage)

    def active_tools(self) -> dict[str, Tool]:
        allowed = [] if self.settings.no_tools else self.settings.tools
        if allowed is not None:
            return {name: tool for name, tool in self.tools.items() if name in allowed}
        return {name: tool for name, tool in self.tools.items() if self._is_offered(tool)}

    def _is_offered(self, tool: Tool) -> bool:
        owner = self.tools.owner(tool.name)
        try:
            return tool.offered is None or tool.offered(self.context_for(owner))
        except PLUGIN_FAILURES as error:
            self.warnings.add(
                f"Plugin {owner} failed to offer {tool.name}: {describe_error(error)}"
            )
            return False

    def effects_of(self, call: ToolCall) -> Effects:
        return self._parts.effects.of(call)

    async def gate(
        self, call: ToolCall, tool: Tool, effects: Effects | None = None
    ) -> Block | None:
        if self.host.defect:
            return Block(f"Denied: {self.host.defect}")
        effects = effects or tool.effects_of(call.arguments)
        return await self.host.gate("before_tool_call", call=call, tool=tool, effects=effects)

    async def gate_access(self, call: ToolCall, effects: Effects) -> Block | None:
        return await self.host.gate("before_access", call=call, effects=effects)


def _as_message(message: str | Message) -> Message:
    if isinstance(message, str):
        return UserMessage([Text(message)])
    if not isinstance(message, Message):
        raise TypeError(f"{message!r:.40} is neither a string nor a message")
    check_inside(message)
    return message
