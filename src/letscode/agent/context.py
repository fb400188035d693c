"""The `Context` that a plugin gets from an agent: one for hooks and commands, one for tools."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from letscode.agent.call_guard import CallGuard, GuardedEnv
from letscode.agent.env_views import EnvView
from letscode.agent.parts import Parts, RunningCall
from letscode.core.context import Agent, Session
from letscode.core.effects import Effects
from letscode.core.env import Workspace
from letscode.core.events import Retry
from letscode.core.messages import LLMMessage
from letscode.core.model import Request, Section
from letscode.core.registry import CommandRegistry, ToolRegistry
from letscode.core.settings import Settings
from letscode.core.ui import UI

T = TypeVar("T")


class PluginContext:
    """The context of hooks and commands. They act for the user, so nothing is judged."""

    def __init__(self, parts: Parts, plugin: str) -> None:
        self._parts, self._agent, self._plugin = parts, parts.agent, plugin

    @property
    def agent(self) -> Agent:
        return self._agent

    @property
    def session(self) -> Session:
        return self._agent.session

    @property
    def env(self) -> Workspace:
        return EnvView(self._agent.env)

    @property
    def ui(self) -> UI:
        return self._agent.ui

    @property
    def settings(self) -> Settings:
        return self._agent.settings

    @property
    def cwd(self) -> Path:
        return self._agent.env.cwd

    @property
    def config(self) -> Mapping[str, Any]:
        # A plugin that shares its name with another is listed as "NAME (ORIGIN)".
        listed = self._parts.host.plugins.get(self._plugin)
        name = self._plugin.removesuffix(f" ({listed.origin})") if listed else self._plugin
        return self._agent.settings.tables.get(name, {})

    @property
    def tools(self) -> ToolRegistry:
        return self._parts.host.view_for(self._plugin, self._agent.tools)

    @property
    def commands(self) -> CommandRegistry:
        return self._parts.host.view_for(self._plugin, self._agent.commands)

    @property
    def effects(self) -> Effects:
        return Effects()

    def state(self, factory: Callable[[], T]) -> T:
        states: dict[object, T] = self._parts.states
        if factory not in states:
            states[factory] = factory()
        return states[factory]

    def warn_once(self, text: str) -> None:
        self._parts.warn_once(text)

    async def progress(self, text: str) -> None:
        """Do nothing, since there is no call whose progress it could be."""

    async def redirected(self) -> None:
        """Wait for ever, since there is no call that a remark could cut short."""
        await asyncio.Event().wait()

    async def authorize(self, effects: Effects) -> None:
        """Do nothing, since there is no call to judge."""

    async def complete(
        self,
        prompt: str,
        *,
        system: str = "",
        after: Request | None = None,
        max_tokens: int | None = None,
    ) -> str:
        async def show_retries(event: object) -> None:
            if isinstance(event, Retry):
                self.ui.notify(f"{event.reason} Trying again in {event.delay_seconds:.0f} s.")

        model = await self._agent.ensure_model()
        base = after or Request(model=model, timeout=self.settings.timeout)
        request = replace(
            base,
            model=model,
            sections=[Section("base prompt", system)] if system else base.sections,
            messages=[*base.messages, LLMMessage.user(prompt)],
            tool_choice="none",
            max_tokens=max_tokens,
        )
        return (await self._parts.send(request, show_retries)).text

    async def fire(self, hook: str, **arguments: Any) -> list[Any]:
        if hook == "on_event":
            await self._parts.events.tell_plugins(arguments["event"])
            return []
        return await self._parts.host.fire(hook, arguments)


class ToolContext(PluginContext):
    """The context of a tool, whose environment is guarded while `call` runs.

    `register_tools` gets one with no `call`, because a tool may keep that hook's context in place
    of taking its own. It stands for whichever call of the plugin's tools is running.
    """

    def __init__(self, parts: Parts, plugin: str, call: RunningCall | None = None) -> None:
        super().__init__(parts, plugin)
        self._call = call

    def _running(self) -> RunningCall | None:
        running = self._parts.running_calls
        if self._call in running:
            return self._call
        return next((call for call in running if call.plugin == self._plugin), None)

    def _guard(self) -> CallGuard | None:
        call = self._running()
        return call.guard if call else None

    @property
    def env(self) -> Workspace:
        return GuardedEnv(self._agent.env, self._guard)

    @property
    def effects(self) -> Effects:
        guard = self._guard()
        return guard.declared if guard else Effects()

    async def progress(self, text: str) -> None:
        if call := self._running():
            await call.progress(text)

    async def redirected(self) -> None:
        call = self._running()
        await (call.remark.wait() if call else super().redirected())

    async def authorize(self, effects: Effects) -> None:
        if guard := self._guard():
            await guard.authorize(effects)
