"""Turning a name, or the lack of one, into a model."""

import asyncio
import contextlib
import os

from msgspec.structs import replace

from letscode import Context, Model, ProviderError, UsageError, user_folder
from letscode.builtin.models.destination_checks import check_config, check_service, given_at_launch
from letscode.builtin.models.lookup import describe_model
from letscode.builtin.models.state import ModelsState
from letscode.core.model import DEFAULT_WINDOW
from letscode.llm.addresses import shown_url
from letscode.llm.failures import SHORTEST_KEY
from letscode.llm.models.directory import Directory
from letscode.llm.models.keys import renew_key
from letscode.llm.models.presets import FORMATS, Service

INSTALL_LOCAL = (
    "Running a model on this machine needs the plugin letscode-local. "
    "Install it with `letscode plugins install local`."
)


def directory_of(ctx: Context) -> Directory:
    return Directory(ctx.settings, ctx.warn_once, ctx.state(ModelsState).given_key_url)


async def resolve(name: str, ctx: Context) -> Model:
    """Find the server, key and facts of the model `name`, or of a default if it is empty."""
    settings = ctx.settings
    prefix, slash, rest = name.partition("/")
    if prefix in ctx.agent.providers and prefix not in FORMATS:
        window = settings.context_window or DEFAULT_WINDOW
        return Model(id=rest or "default", provider=prefix, api=prefix, context_window=window)
    directory = directory_of(ctx)
    if slash and prefix == "local" and not directory.custom and prefix not in directory.services:
        raise UsageError(INSTALL_LOCAL)
    found = None
    if ctx.session.entries or ctx.agent.model:
        from letscode.builtin.models.saved_server import route_back

        found = await route_back(name, directory, ctx)
    if found is None:
        check_config(name, settings)
        found = await directory.route(_with_current_provider(name, directory, ctx))
        if found and name == (settings.model or "") and ctx.agent.model is None:
            found = await _suggested_at(found[0], directory, ctx) or found
    if found is None:
        if settings.flags.get("api_key"):
            raise UsageError(
                "It is not clear whose key --api-key is, so it was sent to nobody. Name its "
                "provider with --model PROVIDER/MODEL, or its server with --base-url."
            )
        if name or not ctx.ui.interactive:
            raise no_model(name, directory)
        from letscode.builtin.models.first_run import set_up

        if model := await set_up(directory, ctx):
            return model
        raise no_model(name, directory)
    service, model_id = found
    check_service(service, name, directory)
    if service.needs_key and not directory.keyring.has_key(service):
        raise directory.keyring.missing_key(service)
    model = directory.model(service, model_id or await _default_of(service, directory, ctx))
    await renew_key(model)
    key, key_source = model.api_key, model.facts.key_source
    if key and len(key) >= SHORTEST_KEY:  # As with `--api-key "$WORK_TOKEN"`.
        ctx.env.hidden_variables.update(name for name, value in os.environ.items() if value == key)
    if not model_id:
        how = f"with the key in {key_source}" if key else f"at {shown_url(service.base_url)}"
        ctx.ui.notify(f"Using {model.name}, {how}. Choose another with --model or /model.")
    return describe_model(model, directory.catalog, ctx)


async def _suggested_at(
    own: Service, directory: Directory, ctx: Context
) -> tuple[Service, str] | None:
    """Route an untrusted project's model, if it is on the server that the user's settings chose."""
    settings, name = ctx.settings, ctx.settings.suggested_model
    if not name or given_at_launch("model", settings):
        return None
    as_if = Directory(replace(settings, model=name), ctx.warn_once, directory.keyring.launch_url)
    with contextlib.suppress(UsageError):
        if (found := await as_if.route(name)) and found[0].base_url == own.base_url:
            return found
    ctx.warn_once(
        f"This project's model, {name}, is ignored, because it was not found at {own.title}. "
        "To let the project choose the provider, run `letscode trust`."
    )
    return None


def _with_current_provider(name: str, directory: Directory, ctx: Context) -> str:
    """Put the present provider before a bare name, unless the name says whose it is."""
    current, services = ctx.agent.model, directory.services
    if not name or not current or current.provider not in (*services, *FORMATS):
        return name
    names_provider = name.partition("/")[0] in (*services, *FORMATS)
    in_catalog = any(entry.id == name for entry in directory.catalog.models)
    has_maker = any(name.startswith(service.families) for service in directory.with_keys())
    stays = not (names_provider or in_catalog or has_maker or name == ctx.settings.model)
    elsewhere = directory.custom and directory.custom.base_url != current.base_url
    return f"{current.provider}/{name}" if stays and not elsewhere else name


async def _default_of(service: Service, directory: Directory, ctx: Context) -> str:
    from letscode.llm.models.default_models import default_model, is_due

    if service.default_model:
        if is_due(service):
            state = ctx.state(ModelsState)
            state.default_lookup = state.lookups.start(
                _look_for_a_successor(service, directory, ctx)
            )
        return default_model(service)
    own = [entry.id for entry in directory.catalog.models if entry.provider == service.name]
    if service.name and own:
        return own[0]
    try:
        return next(iter(await directory.listing(service)))
    except (ProviderError, StopIteration) as error:
        problem = str(error) or "It has none."
        raise UsageError(
            f"No model is named, and none was found at {shown_url(service.base_url)}. {problem} "
            "Name one with --model or LETSCODE_MODEL."
        ) from None


async def _look_for_a_successor(service: Service, directory: Directory, ctx: Context) -> None:
    """Read the provider's list for later launches. This one keeps the model that it began with."""
    from letscode.llm.models.default_models import choose_default, default_model

    await asyncio.sleep(0.02)  # The first request goes first.
    in_use = default_model(service)
    with contextlib.suppress(ProviderError):
        if (chosen := choose_default(service, await directory.listing(service))) != in_use:
            ctx.ui.notify(
                f"{service.title} now offers {chosen}, which new conversations will use. "
                f"Switch this one with /model {service.name}/{chosen}."
            )


def no_model(name: str, directory: Directory) -> UsageError:
    start = f"No provider was found for the model {name!r}." if name else "No model is configured."
    return UsageError(
        f"{start} Do one of these:\n"
        "  - set OPENAI_API_KEY, ANTHROPIC_API_KEY or another provider's key, or pass --api-key\n"
        "  - start Ollama, llama.cpp or LM Studio, or give a server's URL with --base-url\n"
        "  - run a model on this machine with `letscode --local`\n"
        f"  - run `letscode --init` and edit {user_folder() / 'config.toml'}\n"
        "--model or LETSCODE_MODEL takes PROVIDER/MODEL, where PROVIDER is one of: "
        f"{', '.join(directory.services)}."
    )
