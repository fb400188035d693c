"""Models: the wire formats, choosing a model, and what is known about it."""

import os

from letscode.core.context import Context
from letscode.core.errors import UsageError
from letscode.core.files import user_folder
from letscode.core.hookspecs import hookimpl
from letscode.core.model import DEFAULT_WINDOW, Model, Provider, ProviderFactory
from letscode.core.registry import Registry
from letscode.llm.addresses import clean_url
from letscode.llm.presets import PRESETS


def _chat(model: Model) -> Provider:
    from letscode.llm.chat import ChatProvider

    return ChatProvider(model)


@hookimpl
def letscode_register_providers(registry: Registry[ProviderFactory], ctx: Context) -> None:
    registry.add("chat", _chat)
    for service in PRESETS.values():
        ctx.env.hidden_variables.update(service.key_variables)
    if ctx.settings.api_key_env:
        ctx.env.hidden_variables.add(ctx.settings.api_key_env)


@hookimpl(trylast=True)
def letscode_resolve_model(name: str | None, ctx: Context) -> Model:
    settings = ctx.settings
    window = settings.context_window or DEFAULT_WINDOW
    prefix, _, rest = (name or "").partition("/")
    if rest and prefix != "chat" and prefix in ctx.agent.providers:
        return Model(id=rest, provider=prefix, api=prefix, context_window=window)
    key = settings.flags.get("api_key") or os.environ.get(settings.api_key_env or "OPENAI_API_KEY")
    if not name or not (key or settings.base_url):
        raise UsageError(
            "No model is configured. Set LETSCODE_MODEL and OPENAI_API_KEY (or pass --api-key), "
            f"or run `letscode --init` and edit {user_folder() / 'config.toml'}."
        )
    url = clean_url(settings.base_url or PRESETS["openai"].base_url)
    return Model(id=name, base_url=url, api_key=key, context_window=window)
