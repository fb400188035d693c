"""A model's window and prices: from the settings and the cache now, from its server later."""

import asyncio
import contextlib
import time
from typing import get_args

from msgspec.structs import replace

from letscode import Context, Model, ProviderError
from letscode.builtin.models.state import ModelsState
from letscode.core.model import DEFAULT_WINDOW, Rate, ServerKind, WindowSource
from letscode.llm.addresses import is_loopback
from letscode.llm.models.catalog import Catalog, ModelEntry
from letscode.llm.models.facts import OLLAMA_WINDOW, Facts, remember, remembered
from letscode.llm.models.rates import price_doubles_at

_PRICES_LAST_SECONDS = 24 * 3600
# A window that only an error named is soon forgotten, since the server may be given a larger one.
_OVERFLOW_LASTS_SECONDS = 3600
_SERVER_KINDS = {kind: kind for kind in get_args(ServerKind)}


def describe_model(model: Model, catalog: Catalog, ctx: Context) -> Model:
    """Fill in what is known already, and start asking the server for the rest."""
    entry = catalog.entry(model.provider if model.provider in catalog.services else "", model.id)
    if ctx.settings.context_window:
        entry = replace(entry, context_window=ctx.settings.context_window)
    known = remembered(model)
    model.context_window = OLLAMA_WINDOW if model.api == "ollama" else DEFAULT_WINDOW
    model.facts.window_source = "assumed"
    model.facts.guided = entry.guided
    _apply(model, entry, known or Facts(), "remembered")

    lookup = ctx.state(ModelsState).lookups.start(_look_up(model, entry, known, ctx))
    is_local = is_loopback(model.base_url)  # A local server changes between launches.
    if known is None or is_local or _has_old_prices(known):
        model.facts.lookup = lookup
    return model


def _has_old_prices(facts: Facts) -> bool:
    from letscode.llm.models.price_list import changed_at

    return 0 < facts.priced < changed_at()


def _apply(model: Model, entry: ModelEntry, facts: Facts, source: WindowSource) -> None:
    """Set the model's facts. The catalog wins over the server, and that over the price list."""
    known = model.facts
    known.rates = entry.rates or facts.rates
    known.max_output = entry.max_output or facts.max_output
    known.vision, known.tools, known.parameters = facts.vision, facts.tools, facts.parameters
    known.server = facts.server or _SERVER_KINDS.get(model.provider)
    levels = entry.thinking_levels
    known.thinking_levels = facts.thinking_levels if levels is None else levels
    known.thinking_types = facts.thinking_types
    if found := _window(entry, facts, source):
        model.context_window, known.window_source = found


def _window(
    entry: ModelEntry, facts: Facts, source: WindowSource
) -> tuple[int, WindowSource] | None:
    if entry.context_window:
        return entry.context_window, "configured"
    named, when = facts.overflow or (None, 0)
    named = named if time.time() - when < _OVERFLOW_LASTS_SECONDS else None
    if not (window := facts.window or named or facts.listed_window):
        return None
    doubles_at = price_doubles_at(entry.rates or facts.rates)
    if doubles_at and doubles_at < window:
        return doubles_at, "where the price doubles"
    return window, source if facts.window or named else "from the price list"


async def _look_up(model: Model, entry: ModelEntry, known: Facts | None, ctx: Context) -> None:
    """Ask the server and then the price list, and remember what they say."""
    # The first request goes first. One long pause would be over while that is still importing.
    for _ in range(10):
        await asyncio.sleep(0.002)
    from letscode.llm.models.price_list import changed_at
    from letscode.llm.models.prices import ask_price_list, offers_of
    from letscode.llm.models.server import Server

    facts = known or Facts()
    source: WindowSource = "remembered"
    servers_rates: list[Rate] = []
    with contextlib.suppress(ProviderError):  # The request itself will tell what is wrong.
        async with Server(model) as server:
            facts, source = await server.facts(), "from the server"
        servers_rates = facts.rates
        if known and known.priced:
            facts.priced, facts.listed_window = known.priced, known.listed_window
            facts.rates = facts.rates or known.rates
        _apply_with_overflow(model, entry, facts, source)
    lacks_something = not (entry.rates or facts.rates) or not (entry.context_window or facts.window)
    due = facts.priced < max(time.time() - _PRICES_LAST_SECONDS, changed_at())
    # A model that a local server runs is not the closed one whose name it may borrow.
    if (
        due
        and (facts.priced or lacks_something)
        and not facts.server
        and (offers := offers_of(model))
    ):
        listed = await ask_price_list(offers)
        if listed.predecessor and listed.rates and not (entry.rates or servers_rates):
            ctx.warn_once(
                f"{model.id} is newer than the price list, so it is priced as "
                f"{listed.predecessor}. `letscode models --update-prices` fetches today's list."
            )
        facts.rates = servers_rates or listed.rates or facts.rates
        facts.listed_window, facts.priced = listed.window, time.time()
        _apply_with_overflow(model, entry, facts, source)
    if facts != Facts() or known:
        remember(model, facts)


def _apply_with_overflow(
    model: Model, entry: ModelEntry, facts: Facts, source: WindowSource
) -> None:
    """Set the facts, keeping any overflow that a request met while the server was asked."""
    facts.overflow = (remembered(model) or facts).overflow
    _apply(model, entry, facts, source)


def note_overflow(model: Model, window: int) -> None:
    """Remember the window that an error named, so that the next `-c` does not overflow again."""
    remember(model, replace(remembered(model) or Facts(), overflow=(window, time.time())))
