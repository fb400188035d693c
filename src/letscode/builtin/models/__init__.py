"""Models: the wire formats, choosing a model, and what is known about it."""

import asyncio
import functools
import importlib
from collections.abc import Callable
from typing import get_args

from letscode import (
    CliRegistry,
    CommandRegistry,
    Context,
    ContextOverflowError,
    EndReason,
    Model,
    Provider,
    ProviderFactory,
    Registry,
    RunResult,
    Thinking,
    UsageError,
    estimate_tokens,
    hookimpl,
    user_folder,
)
from letscode.builtin.models.state import ModelsState
from letscode.llm.models.presets import FORMATS, OTHER_KEY_VARIABLES, PRESETS

_LEVELS = (*get_args(Thinking), "default")


def _provider(api: str, warn: Callable[[str], None], model: Model) -> Provider:
    """Make a provider, importing only the format that it speaks."""
    module = importlib.import_module(f"letscode.llm.formats.{api}")
    provider: Provider = getattr(module, f"{api.title()}Provider")(model, warn)
    return provider


@hookimpl
def letscode_register_providers(registry: Registry[ProviderFactory], ctx: Context) -> None:
    hidden = ctx.env.hidden_variables
    if (user_folder() / "catalog.toml").exists():
        from letscode.llm.models.catalog import Catalog

        hidden.update(Catalog(ctx.warn_once).secret_variables())
    hidden.update(name for service in PRESETS.values() for name in service.key_variables)
    hidden.update(OTHER_KEY_VARIABLES, filter(None, [ctx.settings.api_key_env]))
    for api in FORMATS:
        if api not in registry:  # A child agent has its parent's.
            registry.add(api, functools.partial(_provider, api, ctx.warn_once))


@hookimpl
async def letscode_resolve_model(name: str | None, ctx: Context) -> Model:
    from letscode.builtin.models.resolution import resolve

    return await resolve((name or "").strip(), ctx)


@hookimpl
async def letscode_before_request(overflow: ContextOverflowError | None, ctx: Context) -> None:
    model, lookups = ctx.agent.model, ctx.state(ModelsState).lookups
    if model is None or model.facts.window_source == "from its plugin":
        return
    if overflow and overflow.window:
        from letscode.builtin.models.lookup import note_overflow

        note_overflow(model, overflow.window)
    elif lookups and model.facts.window_source in ("remembered", "assumed"):
        # It may be wrong: wait for the real one before compacting for it.
        size = sum(map(estimate_tokens, ctx.session.messages[-200:]))
        if size > model.context_window // 4:
            await asyncio.wait(lookups, timeout=2)


@hookimpl
async def letscode_run_end(run: RunResult, ctx: Context) -> None:
    # A default that was retired fails at once, and its successor must be found all the same.
    if run.error and (lookup := ctx.state(ModelsState).default_lookup):
        await asyncio.wait([lookup], timeout=2)


@hookimpl
async def letscode_session_end(reason: EndReason, ctx: Context) -> None:
    if reason not in ("reset", "switch"):
        await ctx.state(ModelsState).lookups.end()


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add(
        "model", _model, usage="[PROVIDER/MODEL]", complete=_model_names, while_running=True
    )
    registry.add(
        "thinking", _thinking, usage="[LEVEL]", complete=lambda _: _LEVELS, while_running=True
    )


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("models", _models)


async def _model(args: str, ctx: Context) -> str:
    """Switch to another model, keeping the conversation."""
    from letscode.builtin.models.commands import switch

    return await switch(args.strip(), ctx)


def _model_names(ctx: Context) -> list[str]:
    return ctx.state(ModelsState).names or [f"{name}/" for name in PRESETS]


async def _models(ctx: Context, *, update_prices: bool = False) -> int:
    """List the models that can be reached, or fetch today's price list."""
    from letscode.builtin.models.commands import fetch_prices, show_models

    return await (fetch_prices(ctx) if update_prices else show_models(ctx))


def _thinking(args: str, ctx: Context) -> str:
    """Show or set how much the model thinks."""
    level = args.strip().lower()
    if level and level not in _LEVELS:
        raise UsageError(f"There is no level {level!r}. Choose one of: {', '.join(_LEVELS)}.")
    if level:
        ctx.agent.thinking = next((known for known in get_args(Thinking) if known == level), None)
    state = f"Thinking: {ctx.agent.thinking or 'default'}."
    return state if level else f"{state} The levels are {', '.join(_LEVELS)}."
