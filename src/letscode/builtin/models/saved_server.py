"""Taking a saved conversation back to its own server, so that it never reaches another unasked."""

from letscode import Context, UsageError
from letscode.builtin.models.destination_checks import given_at_launch
from letscode.builtin.models.state import ModelsState
from letscode.core.destination import Destination, last_destination
from letscode.llm.addresses import clean_url, shown_url
from letscode.llm.models.directory import Directory
from letscode.llm.models.presets import FORMATS, OPENAI_FORMATS, PRESETS, Service


async def route_back(name: str, directory: Directory, ctx: Context) -> tuple[Service, str] | None:
    """Return the service and the model's id, if the session decides where `name` leads."""
    saved, settings, custom = last_destination(ctx.session), ctx.settings, directory.custom
    if saved is None or (given_at_launch("model", settings) and name == settings.model):
        return None
    if saved.model != name:
        return _stay_at_recalled(name, directory, ctx)
    if not saved.base_url:
        if custom or name == settings.model or _names_its_provider(name, directory):
            return None
        raise _not_set_up(saved)

    await directory.place_given_key()
    model_id = name.removeprefix(f"{saved.provider}/") if saved.provider else name
    service = await _service_today(saved.provider, directory)
    if custom and shown_url(custom.base_url) == saved.base_url:
        return (service.at(custom.base_url) if service else custom), model_id
    # The variable may have been set all along, beside a provider that was chosen by name.
    source = settings.sources.get("base_url")
    if source == "flag" or (source == "environment" and not saved.provider):
        return await directory.route(settings.model or ("" if saved.provider else name))
    if service and _is_the_same(service, saved):
        if ctx.agent.model is None and directory.keyring.give_flag_to(service):
            ctx.state(ModelsState).given_key_url = service.base_url
        return service, model_id
    recalled = ctx.state(ModelsState).recalled = _recalled(saved, ctx)
    return recalled, model_id


def _stay_at_recalled(name: str, directory: Directory, ctx: Context) -> tuple[Service, str] | None:
    """Keep `/model NAME` at the session's own server, unless the name says whose it is."""
    recalled, current = ctx.state(ModelsState).recalled, ctx.agent.model
    if not recalled or not current or current.base_url != recalled.base_url:
        return None
    return None if _names_its_provider(name, directory) else (recalled, name)


def _names_its_provider(name: str, directory: Directory) -> bool:
    return name.partition("/")[0] in (*directory.services, *FORMATS)


async def _service_today(provider: str, directory: Directory) -> Service | None:
    if provider in OPENAI_FORMATS:
        found = await directory.route(f"{provider}/")
        return found[0] if found else None
    return directory.services.get(provider)


def _is_the_same(service: Service, saved: Destination) -> bool:
    """Whether `service` is the one that the conversation was held with.

    A provider may have moved to a new address, but never from a gateway to the vendor itself.
    """
    at_a_preset = any(service.base_url == preset.base_url for preset in PRESETS.values())
    return shown_url(service.base_url) == saved.base_url or not at_a_preset


def _recalled(saved: Destination, ctx: Context) -> Service:
    """Make the service that only the session names. It gets no key from the environment."""
    if saved.api not in FORMATS:
        raise _not_set_up(saved)
    url = clean_url(saved.base_url)
    ctx.ui.notify(f"Going on with {saved.model} at {url}. If it needs a key, pass --base-url too.")
    return Service(name=saved.provider, title=url, base_url=url, api=saved.api, recalled=True)


def _not_set_up(saved: Destination) -> UsageError:
    return UsageError(
        f"This conversation was held with {saved.model}, whose server is not set up now. "
        "Give its URL with --base-url, or name another model with --model PROVIDER/MODEL."
    )
