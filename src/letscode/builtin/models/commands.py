"""`/model` and `letscode models`."""

from letscode import Context, Model, ProviderError, UsageError, one_line
from letscode.builtin.models.first_run import set_up
from letscode.builtin.models.resolution import directory_of, no_model
from letscode.builtin.models.state import ModelsState
from letscode.llm.addresses import is_loopback
from letscode.llm.models.directory import Directory, Listing
from letscode.llm.models.facts import Facts
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.price_download import SOURCE, download_prices
from letscode.llm.models.prices import offers_of, read_price_list

_SET_UP = "set up"


async def switch(name: str, ctx: Context) -> str:
    if not name:
        directory = directory_of(ctx)
        current = ctx.agent.model.name if ctx.agent.model else ctx.settings.model
        state = f"Model: {current or 'none chosen yet'}."
        if not ctx.ui.interactive:
            return f"{state} Switch with /model PROVIDER/MODEL; `letscode models` lists them."
        options = {found: one_line(found, 120) for found in await _reachable(directory, ctx)}
        if not directory.custom:  # A saved model would be taken to live at `base_url`.
            options[_SET_UP] = "Set up a provider, a server or a local model"
        if not options:
            raise UsageError(f"{state} No list of models was found. Use /model PROVIDER/MODEL.")
        name = await ctx.ui.select(f"{state} Switch to", options) or ""
        if name == _SET_UP:
            name = made.name if (made := await set_up(directory, ctx)) else ""
        if not name:
            return state
    model = await ctx.agent.set_model(name)
    return f"Model: {model.name}."


async def show_models(ctx: Context) -> int:
    directory = directory_of(ctx)
    found = await _reachable(directory, ctx, priced=True)
    if not found:
        raise no_model("", directory)
    rows = [("MODEL", "WINDOW", "$ PER MILLION IN / OUT")]
    for name, facts in found.items():
        window = f"{facts.window:,}" if facts.window else "unknown"
        rate = facts.rates[0] if facts.rates else None
        price = f"{rate.input:g} / {rate.output:g}" if rate else "unknown"
        rows.append((one_line(name, 200), window, price))
    width = min(max(len(row[0]) for row in rows), 60)
    ctx.ui.show("\n".join(f"{name:{width}}  {window:>9}  {price}" for name, window, price in rows))
    return 0


async def fetch_prices(ctx: Context) -> int:
    ctx.ui.show(f"Saved the prices of {await download_prices():,} models from {SOURCE}.")
    return 0


async def _reachable(directory: Directory, ctx: Context, priced: bool = False) -> Listing:
    """List every model by the name that selects it. A named server that fails is reported."""
    await directory.place_given_key()
    services = directory.services.values()
    named = [s for s in services if s != PRESETS.get(s.name) and not s.default_model]
    by_url = {s.base_url: s for s in (*directory.with_keys(), *named)}
    if directory.custom:
        by_url.pop(directory.custom.base_url, None)
    wanted = [*filter(None, [directory.custom]), *by_url.values()]
    listings = await directory.listings(wanted, seconds=8)
    known = {service.base_url.replace("localhost", "127.0.0.1") for service in wanted}
    # Whoever names a server on this machine has said where to look.
    if not (directory.custom and is_loopback(directory.custom.base_url)):
        nearby = await directory.running_nearby()
        listings |= {s: ids for s, ids in nearby.items() if s.base_url not in known}
    found: Listing = {}
    for service, listing in listings.items():
        if isinstance(listing, ProviderError):
            ctx.ui.notify(f"{service.title}: {listing}", "warning")
            continue
        own = {e.id: Facts() for e in directory.catalog.models if e.provider == service.name}
        for model_id, facts in (own | listing).items():
            entry = directory.catalog.entry(service.name, model_id)
            facts.window = entry.context_window or facts.window
            facts.rates = entry.rates or facts.rates
            model = Model(id=model_id, provider=service.name, base_url=service.base_url)
            if priced and not (facts.rates and facts.window) and not facts.server:
                listed = read_price_list(offers_of(model))
                facts.rates = facts.rates or listed.rates
                facts.window = facts.window or listed.window
            found[model.name] = facts
    ctx.state(ModelsState).names = list(found)
    return found
