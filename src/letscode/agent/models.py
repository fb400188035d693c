"""Which model an agent uses, and the open connection to it."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from letscode.agent.host import PLUGIN_FAILURES, Host
from letscode.core.context import Agent
from letscode.core.destination import Destination, last_destination
from letscode.core.errors import LetscodeError, ProviderError, UsageError
from letscode.core.events import Retry
from letscode.core.messages import AssistantMessage, CustomMessage, UserMessage
from letscode.core.model import Model, Provider, Report, Request
from letscode.core.records import ModelChange
from letscode.llm.addresses import is_loopback, shown_url

FALLBACK_SECONDS = 300
_RETRY_SECONDS_BEFORE_FALLBACK = 15


@runtime_checkable
class _CanConnect(Protocol):
    """A provider that can open its connection ahead of a request."""

    async def connect(self, model: Model) -> None: ...


class _Outage:
    """The model that failed, and those on its list that have not been tried."""

    def __init__(self, model: Model) -> None:
        self.model, self.untried = model, list(model.defaults.fallbacks)
        self.since = time.monotonic()


class ModelChoice:
    """Chooses an agent's model, sends its requests, and turns to fallbacks in an outage."""

    def __init__(self, agent: Agent, host: Host, warn: Callable[[str], None]) -> None:
        self._agent, self._host, self._warn = agent, host, warn
        self.current: Model | None = None
        self._settings = agent.settings
        self._asked_for: str | None = None
        """The name from which `current` was resolved, which may be shorter than its own."""
        self._chosen: str | None = None
        """The model that the user switched to since launch."""
        self._outage: _Outage | None = None
        self._provider: tuple[Model, Provider] | None = None
        self._resolving = asyncio.Lock()

    @property
    def _users_model(self) -> Model | None:
        """The model that the user chose. It differs from `current` while a fallback stands in."""
        return self._outage.model if self._outage else self.current

    def _name_in_session(self) -> str | None:
        destination = last_destination(self._agent.session)
        return destination.model if destination else None

    def _wanted(self) -> str | None:
        """Name the model to use: a flag or variable wins, then the session, then the config."""
        settings = self._agent.settings
        if settings.sources.get("model") in ("flag", "environment"):
            return self._chosen or settings.model
        return self._name_in_session() or self._chosen or self._asked_for or settings.model

    async def ensure(self) -> Model:
        async with self._resolving:
            return self.current or await self._use(self._wanted())

    async def choose(self, name: str) -> Model:
        model = await self._use(name)
        self._asked_for = self._chosen = model.name
        self._record_choice()
        return model

    def before_prompt(self, prompt: UserMessage | CustomMessage) -> None:
        """Note where the prompt goes. After an outage, the user's own model gets another try."""
        if self._outage and time.monotonic() - self._outage.since >= FALLBACK_SECONDS:
            self.current, self._outage = self._outage.model, None
            self._agent.ui.notify(f"Going back to {self.current.name}.")
        self._record_choice()
        self._note_destination(prompt)

    async def reconsider(self, *, force: bool = False) -> None:
        """Switch models if a change of the session or the settings calls for it."""
        before, self._settings = self._settings, self._agent.settings
        if self.current is None:
            return
        name = self._wanted()
        if self._settings.model != before.model and not self._chosen:
            await self._follow_config(self._settings.model)
        elif self._settings.base_url != before.base_url:
            await self._follow_config(name)
        elif force or not self._already_uses(name):
            await self._switch_if_possible(name)

    async def send(self, request: Request, emit: Report) -> AssistantMessage:
        """Get one reply. In an outage, `request.model` becomes the user's next fallback.

        Each model on the list gets a short try. If all fail, the first that may recover is awaited.
        """
        from letscode.llm.failures import is_outage

        if self._outage and self.current and request.model is self._outage.model:
            request.model = self.current
        own, retry_for = self._users_model, self._agent.settings.retry_for
        if not (own and own.defaults.fallbacks and request.model is self.current):
            return await self._send(request, emit, retry_for)
        may_recover: Model | None = None
        while True:
            failed = request.model
            try:
                briefly = min(retry_for, _RETRY_SECONDS_BEFORE_FALLBACK)
                return await self._send(request, emit, briefly)
            except ProviderError as error:
                # A fallback is seldom used, so its key or its name may have gone stale unnoticed.
                if not (is_outage(error) or (self._outage and error.status in (401, 404))):
                    raise
                if error.retryable or 0 < (error.retry_after or 0) <= retry_for:
                    may_recover = may_recover or failed
                fallback = await self._fall_back(failed)
                if not (following := fallback or may_recover):
                    raise
                request.model = following
                await emit(Retry(1, 1, 0, str(error)))
            if not fallback:
                return await self._send(request, emit, retry_for)
            self._agent.ui.notify(
                f"{failed.name} is not answering, so its fallback {fallback.name} takes over.",
                "warning",
            )

    async def _send(self, request: Request, emit: Report, retry_for: float) -> AssistantMessage:
        from letscode.llm.client import send

        provider = await self.provider(request.model)
        return await send(provider, replace(request, retry_for=retry_for), emit)

    async def _fall_back(self, failed: Model) -> Model | None:
        if failed is not self.current:
            return None
        outage = self._outage or _Outage(failed)
        # A name with no provider belongs to that of the user's model, not of the last fallback.
        self.current, self._outage = outage.model, None
        while outage.untried:
            name = outage.untried.pop(0)
            try:
                self.current, self._outage = await self.resolve(name), outage
                return self.current
            except LetscodeError as error:
                self._warn(f"The fallback {name} cannot be used: {error}")
        return None

    def _record_choice(self) -> None:
        """Record a switch in the session, and again in each new session that follows it."""
        in_use = self._chosen == self._asked_for
        if self._chosen and in_use and self._chosen != self._name_in_session():
            entry = ModelChange(self._chosen).entry()
            self._note_destination(entry)
            self._agent.session.append(entry)

    def _note_destination(self, entry: UserMessage | CustomMessage) -> None:
        if (model := self._users_model) and (model.provider or model.base_url):
            url = shown_url(model.base_url)
            Destination(model.name, model.provider, model.api, url).note_on(entry)

    def _already_uses(self, name: str | None) -> bool:
        """Whether `name` is in use, at the session's address. Two servers may share a name."""
        model = self._users_model
        if model is None or name not in (self._asked_for, model.name):
            return False
        last = last_destination(self._agent.session)
        return not last or last.model != name or last.base_url in ("", shown_url(model.base_url))

    async def _follow_config(self, name: str | None) -> None:
        """Switch to the model of a config that was reloaded, which overrides the session's."""
        if name and self._name_in_session():
            self._agent.session.append(ModelChange(name).entry())
        await self._switch_if_possible(name)

    async def _switch_if_possible(self, name: str | None) -> None:
        try:
            await self._use(name)
        except LetscodeError as error:
            is_the_sessions = name == self._name_in_session()
            if self.current and (not is_the_sessions or self._may_take_over(self.current, name)):
                self._warn(f"Staying with {self.current.name}: {error}")
            else:
                self._warn(f"No model is in use until you choose one with /model. {error}")
                self.current = self._outage = None

    def _may_take_over(self, model: Model, name: str | None) -> bool:
        """Whether a conversation that was held with `name` may go to `model` unasked."""
        on_this_machine = not model.base_url or is_loopback(model.base_url)
        return on_this_machine or model.name == name

    async def _use(self, name: str | None) -> Model:
        model = self.current = await self.resolve(name)
        self._asked_for, self._outage = name, None
        return model

    async def resolve(self, name: str | None) -> Model:
        """Ask the plugins for the model that `name` means. None asks for a default."""
        host = self._host
        # Some plugins offer their model only when none is named. A session that began that way
        # has recorded the name, so such a plugin is asked again without it.
        may_be_a_default = (
            name and name == self._name_in_session() and not self._agent.settings.model
        )
        for impl in host.implementations("resolve_model", latest_first=True):
            try:
                if isinstance(model := await host.ask(impl, {"name": name}), Model):
                    return model
                if may_be_a_default:
                    model = await host.ask(impl, {"name": None})
                    if isinstance(model, Model) and model.name == name:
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

    async def connect(self, model: Model) -> None:
        """Open the connection to `model` ahead of a request, if its provider can."""
        if isinstance(provider := await self.provider(model), _CanConnect):
            await provider.connect(model)

    async def aclose(self) -> None:
        if self._provider:
            (_, provider), self._provider = self._provider, None
            await provider.aclose()
