"""The short set-up for someone who has no model yet. Only a choice that works is saved."""

import contextlib
import os

from msgspec.structs import replace

from letscode import Context, LetscodeError, Model, ProviderError, describe_error
from letscode.builtin.models.lookup import describe_model
from letscode.config.editor import edit_user_config
from letscode.config.file import user_config
from letscode.llm.addresses import clean_url, join, root_of
from letscode.llm.client import greet
from letscode.llm.models.anthropic_headers import WORKSPACE_HEADER, store_workspace
from letscode.llm.models.default_models import choose_default, default_model
from letscode.llm.models.directory import Directory
from letscode.llm.models.keys import keys_path, store_key
from letscode.llm.models.presets import Service
from letscode.llm.models.server import Server

_WAYS = {
    "provider": "A provider, with my API key",
    "url": "A server, by its URL",
    "local": "A model on this machine (no account; a download of several GB)",
}
_WHICH_WORKSPACE = (
    "This key needs a workspace. Its id (wrkspc_…) is in the Claude Console, under Settings"
)


class _GaveUp(Exception):
    """The person left a question unanswered."""


async def set_up(directory: Directory, ctx: Context) -> Model | None:
    """Ask how to reach a model until a way works, or return None if the user gives up."""
    while way := await ctx.ui.select("Which model should letscode use?", _WAYS):
        try:
            if way == "local":
                return await _on_this_machine(ctx)
            choose = _provider if way == "provider" else _server
            return describe_model(await choose(directory, ctx), directory.catalog, ctx)
        except _GaveUp:
            continue
        except LetscodeError as error:
            ctx.ui.notify(f"{error} Nothing was saved.", "error")
    return None


async def _provider(directory: Directory, ctx: Context) -> Model:
    hosted = {name: s.title for name, s in directory.services.items() if s.default_model}
    service = directory.services[_given(await ctx.ui.select("Which provider?", hosted))]
    key = _given(await ctx.ui.ask(f"Your {service.title} API key", secret=True))
    model = _model_of(directory, service, key)
    workspace = ""
    try:
        await _prove_default(service, model, ctx)
    except ProviderError as error:
        if WORKSPACE_HEADER not in str(error):
            raise
        workspace = _given(await ctx.ui.ask(_WHICH_WORKSPACE))
        headers = model.defaults.headers | {WORKSPACE_HEADER: workspace}
        model.defaults = replace(model.defaults, headers=headers)
        await _prove_default(service, model, ctx)
    _save(ctx, model, {"model": model.name}, workspace)
    if variable := next((name for name in service.key_variables if os.environ.get(name)), None):
        ctx.ui.notify(f"While {variable} is set, it wins over the saved key.", "warning")
    return model


async def _prove_default(service: Service, model: Model, ctx: Context) -> None:
    """Set the model's id to the newest default, or to the user's pick if that is refused."""
    model.id = default_model(service)
    with contextlib.suppress(ProviderError):  # The request itself will tell what is wrong.
        async with Server(model) as server:
            model.id = choose_default(service, await server.models())
    try:
        await _prove(model, ctx)
    except ProviderError as error:
        if error.status not in (400, 403, 404) or WORKSPACE_HEADER in str(error):
            raise
        ctx.ui.notify(str(error), "warning")  # This account may lack the default model.
        model.id = await _pick(model, ctx)
        await _prove(model, ctx)


async def _server(directory: Directory, ctx: Context) -> Model:
    url = clean_url(_given(await ctx.ui.ask("Its base URL, such as http://localhost:8080/v1")))
    key = await ctx.ui.ask("Its API key (leave empty for none)", secret=True)
    if key is None:
        raise _GaveUp
    model = _model_of(directory, directory.service_at(url), key.strip())
    if not model.provider and root_of(url) == url:  # People leave out the /v1.
        longer = _model_of(directory, directory.service_at(join(url, "/v1")), key.strip())
        model = longer if await _listed(longer) else model
    model.id = await _pick(model, ctx)
    await _prove(model, ctx)
    _save(ctx, model, {"base_url": model.base_url, "model": model.name})
    return model


async def _on_this_machine(ctx: Context) -> Model:
    model = await ctx.agent.set_model("local/default")
    await _prove(model, ctx)
    _save(ctx, None, {"model": "local/default"})
    return model


def _given(answer: str | None) -> str:
    if not answer or not answer.strip():
        raise _GaveUp
    return answer.strip()


def _model_of(directory: Directory, service: Service, key: str) -> Model:
    model = replace(directory.model(service), api_key=key or None)
    if model.facts.key_source == str(keys_path()):  # Then the workspace is the earlier key's.
        model.defaults.headers.pop(WORKSPACE_HEADER, None)
    return model


async def _listed(model: Model) -> list[str]:
    try:
        async with Server(model) as server:
            return list(await server.models())
    except ProviderError as error:
        if error.retryable or error.status in (401, 403):
            raise
        return []


async def _pick(model: Model, ctx: Context) -> str:
    ids = await _listed(model)
    if len(ids) > 1:
        return _given(await ctx.ui.select("Which model?", {name: name for name in ids}))
    return ids[0] if ids else _given(await ctx.ui.ask("The model's name"))


async def _prove(model: Model, ctx: Context) -> None:
    ctx.ui.notify(f"Trying {model.name}…")
    await greet(ctx.agent.providers[model.api], model, ctx.settings.timeout)


def _save(ctx: Context, keyed: Model | None, values: dict[str, str], workspace: str = "") -> None:
    config = user_config()
    for name, value in values.items():
        setattr(ctx.settings, name, value)
        ctx.settings.sources[name] = str(config)
    try:
        if keyed:
            store_key(keyed.base_url, keyed.api_key or "")
            store_workspace(keyed.base_url, workspace)
        with edit_user_config() as saved:
            saved.update(values)
    except (OSError, LetscodeError) as error:
        ctx.ui.notify(f"It works, but could not be saved: {describe_error(error)}", "warning")
    else:
        key_note = f", and the key in {keys_path()}" if keyed and keyed.api_key else ""
        ctx.ui.notify(f"It works. The choice is saved in {config}{key_note}.")
