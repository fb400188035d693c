"""Which model an agent uses, and the open connection to it."""

import asyncio
from collections.abc import Callable

from letscode.agent.host import PLUGIN_FAILURES, Host
from letscode.core.context import Agent, Session
from letscode.core.errors import LetscodeError, UsageError
from letscode.core.model import Model, Provider
from letscode.core.records import ModelChange


def recorded_model(session: Session) -> str | None:
    """The last switch on any branch: going back in a conversation does not undo it."""
    change = ModelChange.latest([entry.message for entry in session.entries.values()])
    return change.model if change and change.model else None


class ModelChoice:
    def __init__(self, agent: Agent, host: Host, warn: Callable[[str], None]) -> None:
        self._agent, self._host, self._warn = agent, host, warn
        self.current: Model | None = None
        self._asked_for: str | None = None
        self._chosen: str | None = None
        self._provider: tuple[Model, Provider] | None = None
        self._resolving = asyncio.Lock()

    def _wanted(self) -> str | None:
        settings = self._agent.settings
        if settings.sources.get("model") in ("flag", "environment"):
            return self._chosen or settings.model
        return recorded_model(self._agent.session) or self._chosen or settings.model

    async def ensure(self) -> Model:
        async with self._resolving:
            if self.current is None:
                self._asked_for = self._wanted()
                self.current = await self._resolve(self._asked_for)
            return self.current

    async def choose(self, name: str) -> Model:
        self.current = await self._resolve(name)
        self._asked_for = self._chosen = self.current.name
        self.note_choice()
        return self.current

    def note_choice(self) -> None:
        """Record a switch in the session, and again in each new session that follows it."""
        session = self._agent.session
        in_use = self._chosen == self._asked_for
        if self._chosen and in_use and self._chosen != recorded_model(session):
            session.append(ModelChange(self._chosen).entry())

    async def reconsider(self, *, force: bool = False) -> None:
        """After the session or the settings changed."""
        if self.current and (force or self._wanted() != self._asked_for):
            try:
                name = self._wanted()
                self.current, self._asked_for = await self._resolve(name), name
            except LetscodeError as error:
                self._warn(f"Staying with {self.current.name}: {error}")

    async def _resolve(self, name: str | None) -> Model:
        host = self._host
        for impl in host.implementations("resolve_model", latest_first=True):
            try:
                if isinstance(model := await host.ask(impl, {"name": name}), Model):
                    return model
            except LetscodeError:
                raise
            except PLUGIN_FAILURES as error:
                host.failed(impl, "resolve_model", error)
        raise UsageError("No plugin provides a model. Is `models` under [plugins] disable?")

    async def provider(self, model: Model) -> Provider:
        if self._provider is None or self._provider[0] is not model:
            if model.api not in self._agent.providers:
                raise UsageError(f"No plugin provides the API {model.api!r} of {model.name}.")
            await self.aclose()
            self._provider = model, self._agent.providers[model.api](model)
        return self._provider[1]

    async def aclose(self) -> None:
        if self._provider:
            (_, provider), self._provider = self._provider, None
            await provider.aclose()
