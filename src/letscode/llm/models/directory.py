"""From a model's name to its server."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from msgspec.structs import replace

from letscode.core.errors import ProviderError, UsageError
from letscode.core.model import Model, ModelFacts, RequestDefaults
from letscode.core.settings import Settings
from letscode.llm.addresses import clean_url, root_of, shown_url
from letscode.llm.models.anthropic_headers import anthropic_headers
from letscode.llm.models.catalog import Catalog, expanded
from letscode.llm.models.facts import Facts, remember, remembered
from letscode.llm.models.keys import FROM_COMMAND, Keyring, renew_key
from letscode.llm.models.presets import OPENAI_FORMATS, PRESETS, Service

Listing = dict[str, Facts]
# vLLM's port is that of too many other programs to be tried unasked.
_LOOKED_FOR = ("ollama", "llamacpp", "lmstudio")


class Directory:
    """The services that the presets, the catalog and the settings name.

    `custom` is the one at `base_url`, and has no name unless that URL is a known service's.
    """

    def __init__(
        self, settings: Settings, warn: Callable[[str], None], launch_url: str | None = None
    ) -> None:
        self._settings = settings
        self.catalog = Catalog(warn)
        self.services = {
            name: _at_address_from_variable(service)
            for name, service in self.catalog.services.items()
        }
        self.custom = self.service_at(clean_url(settings.base_url)) if settings.base_url else None
        if beside_the_key := os.environ.get("OPENAI_BASE_URL", "").strip():
            # Then OPENAI_API_KEY is that server's key, which OpenAI must not be sent.
            self.services["openai"] = self.services["openai"].at(clean_url(beside_the_key))
        self.keyring = Keyring(settings, self.services, self.custom, launch_url)

    async def route(self, name: str | None) -> tuple[Service, str] | None:
        """Find the service and the model's id there, which is empty if the name leaves it open."""
        await self.place_given_key()
        return await self._route(name or "")

    async def place_given_key(self) -> None:
        """Assign `--api-key` to the server of the model that letscode was started with."""
        given = self._settings.flags.get("api_key") or self._settings.api_key_env
        if given and self.keyring.launch_url is None:
            self.keyring.launch_url = ""  # No server gets the key while the name is looked up.
            found = await self._route(self._settings.model or "")
            self.keyring.launch_url = found[0].base_url if found else ""

    def model(self, service: Service, model_id: str = "") -> Model:
        """Make the model, with its key. One that a command prints is left to `renew_key`."""
        key, source = self.keyring.key_for(service)
        return Model(
            id=model_id,
            provider=service.name,
            api=service.api,
            base_url=service.base_url,
            api_key=key,
            facts=ModelFacts(key_source=source),
            defaults=self._defaults(service, model_id, source),
        )

    def _defaults(self, service: Service, model_id: str, key_source: str) -> RequestDefaults:
        defaults = service.defaults
        if service.recalled:
            return defaults
        entry = self.catalog.entry(service.name, model_id)
        if entry.provider in ("", service.name):  # Its headers are for no other server.
            defaults = entry.over(defaults)
        is_anthropic = service.name == "anthropic" and not self.keyring.is_moved(service)
        custom = anthropic_headers(service.base_url, key_source) if is_anthropic else {}
        bearer = "Authorization" if key_source == "ANTHROPIC_AUTH_TOKEN" else ""
        return replace(
            defaults,
            headers=custom | expanded(defaults.headers),
            key_header=defaults.key_header or bearer,
            key_command=defaults.key_command if key_source == FROM_COMMAND else "",
        )

    def with_keys(self) -> list[Service]:
        """List the hosted services and those of the catalog that have a key."""
        keyring = self.keyring
        hosted = (s for s in self.services.values() if s.default_model or s.name not in PRESETS)
        keys = {s: keyring.key_for(s).value for s in hosted if keyring.has_key(s)}
        # A key that may be meant for `base_url` is not tried on anyone else.
        taken = (keyring.key_for(self.custom).value, keyring.stray_key()) if self.custom else ()
        return [service for service, key in keys.items() if not key or key not in taken]

    async def listing(self, service: Service, seconds: float = 4) -> Listing:
        from letscode.llm.models.server import Server

        try:
            model = self.model(service)
        except UsageError as error:
            raise ProviderError(str(error)) from None
        await renew_key(model)
        async with Server(model, seconds) as server:
            return await server.models()

    async def listings(
        self, services: Iterable[Service], seconds: float = 4
    ) -> dict[Service, Listing | ProviderError]:
        async def one(service: Service) -> tuple[Service, Listing | ProviderError]:
            try:
                return service, await self.listing(service, seconds)
            except ProviderError as error:
                return service, error

        return dict(await asyncio.gather(*map(one, services)))

    async def running_nearby(self) -> dict[Service, Listing]:
        """List the models of the servers that answer at their usual ports on this machine."""
        if os.environ.get("LETSCODE_NO_DISCOVERY"):
            return {}
        found = await self.listings((self.services[name] for name in _LOOKED_FOR), seconds=2)
        return {service: ids for service, ids in found.items() if isinstance(ids, dict) and ids}

    async def _route(self, name: str) -> tuple[Service, str] | None:
        prefix, slash, rest = name.partition("/")
        if slash and prefix in OPENAI_FORMATS:
            plain = self.custom or self.services["openai"]
            return replace(plain, name=prefix, api=prefix), rest
        if name in self.services:
            prefix, slash = name, "/"
        named = self.services.get(prefix) if slash else None
        entry = next((e for e in self.catalog.models if e.id == name and e.provider), None)
        listed = self.services.get(entry.provider) if entry else None
        if self.custom:
            return await self._route_with_base_url(self.custom, name, named, listed)
        if listed:
            return listed, name
        return (named, rest) if named else await self._route_bare(name)

    async def _route_with_base_url(
        self, custom: Service, name: str, named: Service | None, listed: Service | None
    ) -> tuple[Service, str]:
        """Route a name when `base_url` is set.

        "openai/gpt-oss" may then be a provider and a model, or that server's id.
        `named` is the provider before the slash, and `listed` the one that the catalog gives.
        """
        settings, rest = self._settings, name.partition("/")[2]
        source = settings.sources.get("base_url")
        if listed and not (name == settings.model and source in ("flag", "environment")):
            return listed, name
        if named is None:
            return custom, name
        if named.name == custom.name:
            return custom, rest
        paired = self._is_paired_with_base_url(named, name)
        if paired and custom.name:  # A known service, which has models of other makers.
            return custom, name
        there = named.at(custom.base_url) if paired else custom
        if rest and await self._lists(there, name):
            return custom, name
        if paired:
            return there, rest
        flag = settings.flags.get("api_key", "")
        has_key = self.keyring.has_key(named) or named.has_prefix_of(flag)
        cannot_be_meant = name == settings.model and named.needs_key and not has_key
        return (custom, name) if cannot_be_meant else (named, rest)

    def _is_paired_with_base_url(self, provider: Service, name: str) -> bool:
        """Whether the user gave `base_url` as the address of this provider."""
        settings = self._settings
        source = settings.sources.get("base_url")
        if source == "environment":  # OPENAI_BASE_URL
            return provider.name == "openai"
        given_together = source in ("flag", settings.sources.get("model"))
        return given_together and (settings.model or name).partition("/")[0] == provider.name

    async def _route_bare(self, name: str) -> tuple[Service, str] | None:
        """Route a name with no provider: by the given key, the name's maker, or who has it."""
        services, settings = self.services.values(), self._settings
        given = settings.flags.get("api_key") or os.environ.get(settings.api_key_env or "", "")
        if given and name == (settings.model or ""):
            by_key = (s for s in services if s.has_prefix_of(given))
            by_name = (s for s in services if name.startswith(s.families))
            owner = next(by_key, None) or next(by_name, None)
            return (owner, name) if owner else None
        with_keys = self.with_keys()
        # A colon marks a tag of Ollama's, as in deepseek-r1:8b.
        maker = next((s for s in services if name.startswith(s.families) and ":" not in name), None)
        if maker in with_keys or (with_keys and not name):
            return maker or with_keys[0], name
        for service, ids in (await self.running_nearby()).items():
            if not name or name in ids or f"{name}:latest" in ids:
                return service, name
        if maker:
            return maker, name
        # A misspelt name, or one whose server is down, must not go to whoever has a key.
        for service in with_keys:
            if await self._lists(service, name):
                return service, name
        return None

    async def _lists(self, service: Service, model_id: str) -> bool:
        model = self.model(self.custom or service, model_id)
        if remembered(model):
            return True
        with contextlib.suppress(ProviderError):
            if facts := (await self.listing(service)).get(model_id):
                remember(model, facts)
                return True
        return False

    def service_at(self, url: str) -> Service:
        """Return the known service at this address, or else one with no name."""
        for service in self.services.values():
            # A port on this machine says little about who listens there.
            distinct = service.needs_key or service != PRESETS.get(service.name)
            if distinct and root_of(service.base_url) == root_of(url):
                return service
        if urlsplit(url).port == 11434:
            return self.services["ollama"].at(url)
        return Service(name="", title=shown_url(url), base_url=url)


def _at_address_from_variable(service: Service) -> Service:
    """Move the service to the address that its variable gives, such as OLLAMA_HOST."""
    url = os.environ.get(service.url_variable, "").strip() if service.url_variable else ""
    if url and service.api == "ollama" and "://" not in url:  # A bare host, or a bare port.
        url = f"127.0.0.1{url}" if url.startswith(":") else url
        url = f"http://{url}" if url.rpartition(":")[2].isdigit() else f"http://{url}:11434"
    try:
        return service.at(clean_url(url)) if url else service
    except UsageError as error:
        raise UsageError(f"{service.url_variable}: {error}") from None
