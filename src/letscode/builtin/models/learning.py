"""A model's window and prices: from the settings and the cache now, from its server later."""

import asyncio
import contextlib
import time
from typing import get_args

from msgspec.structs import replace

from letscode import Context, Model, ProviderError
from letscode.builtin.models.state import ModelsState
from letscode.core.model import DEFAULT_WINDOW, ServerKind, WindowSource
from letscode.llm.addresses import is_loopback, shown
from letscode.llm.catalog import Catalog, ModelEntry
from letscode.llm.facts import OLLAMA_WINDOW, Facts, remember, remembered
from letscode.llm.presets import PRESETS
from letscode.llm.prices import listed_rates

_PRICES_LAST_SECONDS = 24 * 3600
# A server that names no window cannot say that it was given a larger one.
_OVERFLOW_LASTS_SECONDS = 3600
_SERVER_KINDS = {kind: kind for kind in get_args(ServerKind)}
_CLOSED_MODELS = ("anthropic", "openai", "gemini")


def describe_model(model: Model, catalog: Catalog, ctx: Context) -> Model:
    entry = catalog.entry(model.provider if model.provider in catalog.services else "", model.id)
    if ctx.settings.context_window:
        entry = replace(entry, context_window=ctx.settings.context_window)
    known = remembered(model)
    model.context_window = OLLAMA_WINDOW if model.api == "ollama" else DEFAULT_WINDOW
    model.facts.window_source = "assumed"
    model.facts.thinking_levels, model.facts.guided = entry.thinking_levels, entry.guided
    _apply(model, entry, known or Facts(), "remembered")

    lookups = ctx.state(ModelsState).lookups
    lookup = asyncio.create_task(_look_up(model, entry, known))
    lookups.add(lookup)
    lookup.add_done_callback(lookups.discard)
    if known is None or is_loopback(model.base_url):  # A local server changes between launches.
        model.facts.lookup = lookup
    return model


def _apply(model: Model, entry: ModelEntry, facts: Facts, source: WindowSource) -> None:
    named, when = facts.overflow or (None, 0)
    named = named if time.time() - when < _OVERFLOW_LASTS_SECONDS else None
    if window := entry.context_window or facts.window or named:
        model.context_window = window
        model.facts.window_source = "configured" if entry.context_window else source
    known = model.facts
    known.rates, known.max_output = entry.rates or facts.rates, facts.max_output
    known.vision, known.tools, known.parameters = facts.vision, facts.tools, facts.parameters
    known.server = facts.server or _SERVER_KINDS.get(model.provider)


async def _look_up(model: Model, entry: ModelEntry, known: Facts | None) -> None:
    await asyncio.sleep(0.02)  # The first request goes first.
    from letscode.llm.discovery import Server

    facts = known or Facts()
    with contextlib.suppress(ProviderError):  # The request itself will tell what is wrong.
        async with Server(model) as server:
            facts = await server.facts()
        if known and known.priced and not facts.rates:
            facts.rates, facts.priced = known.rates, known.priced
        _apply(model, entry, facts, "from the server")
    priced_by_server = facts.rates and not facts.priced
    due = not priced_by_server and time.time() - facts.priced > _PRICES_LAST_SECONDS
    if due and not entry.rates and (url := priced_as(model)):
        facts.rates, facts.priced = await listed_rates(url, model.id), time.time()
        model.facts.rates = facts.rates
    facts.overflow = (remembered(model) or facts).overflow
    if facts != Facts() or known:
        remember(model, facts)


def note_overflow(model: Model, window: int) -> None:
    """So that the next `-c` neither pays for another refusal nor rewrites the prefix."""
    remember(model, replace(remembered(model) or Facts(), overflow=(window, time.time())))


def priced_as(model: Model) -> str | None:
    """The URL under which the price list may know it. A closed model is its maker's anywhere."""
    if model.provider in PRESETS and model.base_url == PRESETS[model.provider].base_url:
        return None if is_loopback(model.base_url) else model.base_url
    for name in _CLOSED_MODELS:
        if model.id.startswith(PRESETS[name].families):
            return PRESETS[name].base_url
    return shown(model.base_url) if model.base_url.startswith("https") else None
