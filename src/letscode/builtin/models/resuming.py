"""A saved conversation goes on where it was held, or nowhere."""

from letscode import Context, UsageError
from letscode.builtin.models.state import ModelsState
from letscode.core.destination import Destination, last_destination
from letscode.llm.addresses import clean_url, shown
from letscode.llm.directory import Directory
from letscode.llm.presets import FORMATS, PRESETS, Service


async def route_back(name: str, directory: Directory, ctx: Context) -> tuple[Service, str] | None:
    """The service and the model's id, if the session has the say on where `name` leads."""
    went, settings, custom = last_destination(ctx.session), ctx.settings, directory.custom
    given_anew = settings.sources.get("model") in ("flag", "environment")
    if went is None or (given_anew and name == settings.model):
        return None
    if went.model != name:
        return _beside_recalled(name, directory, ctx)
    if not went.base_url:
        if custom or name == settings.model or _names_its_provider(name, directory):
            return None
        raise _not_set_up(went)

    await directory.place_given_key()
    model_id = name.removeprefix(f"{went.provider}/") if went.provider else name
    service = await _service_today(went.provider, directory)
    if custom and shown(custom.base_url) == went.base_url:
        return (service.at(custom.base_url) if service else custom), model_id
    # The variable may have been set all along, beside a provider that was chosen by name.
    source = settings.sources.get("base_url")
    if source == "flag" or (source == "environment" and not went.provider):
        return await directory.route(settings.model or ("" if went.provider else name))
    if service and _is_the_same(service, went):
        if ctx.agent.model is None and directory.give_key_to(service):
            ctx.state(ModelsState).given_key_url = service.base_url
        return service, model_id
    recalled = ctx.state(ModelsState).recalled = _recalled(went, ctx)
    return recalled, model_id


def _beside_recalled(name: str, directory: Directory, ctx: Context) -> tuple[Service, str] | None:
    """`/model NAME` stays at a recalled server too, unless the name says whose it is."""
    recalled, current = ctx.state(ModelsState).recalled, ctx.agent.model
    if not recalled or not current or current.base_url != recalled.base_url:
        return None
    return None if _names_its_provider(name, directory) else (recalled, name)


def _names_its_provider(name: str, directory: Directory) -> bool:
    return name.partition("/")[0] in (*directory.services, *FORMATS)


async def _service_today(provider: str, directory: Directory) -> Service | None:
    if provider in ("chat", "responses"):
        found = await directory.route(f"{provider}/")
        return found[0] if found else None
    return directory.services.get(provider)


def _is_the_same(service: Service, went: Destination) -> bool:
    """A provider that the user has moved is still that provider. A gateway's vendor is not."""
    at_a_preset = any(service.base_url == preset.base_url for preset in PRESETS.values())
    return shown(service.base_url) == went.base_url or not at_a_preset


def _recalled(went: Destination, ctx: Context) -> Service:
    """A server that only the session names. No variable's key is sent on a file's word."""
    if went.api not in FORMATS:
        raise _not_set_up(went)
    url = clean_url(went.base_url)
    ctx.ui.notify(f"Going on with {went.model} at {url}. If it needs a key, pass --base-url too.")
    return Service(name=went.provider, title=url, base_url=url, api=went.api, recalled=True)


def _not_set_up(went: Destination) -> UsageError:
    return UsageError(
        f"This conversation was held with {went.model}, whose server is not set up now. "
        "Give its URL with --base-url, or name another model with --model PROVIDER/MODEL."
    )
