"""Write letscode's price list from the installed genai-prices. Run it after upgrading that."""

import gzip
import importlib.metadata
import re

import msgspec
from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from letscode.core.model import Rate
from letscode.llm.models.prices import PRICE_LIST, Price, PricedModel, PriceList, Seller


def rates_in(record: types.ModelPrice) -> list[Rate]:
    kinds = ("input", "output", "cache_read", "cache_write")
    prices = [getattr(record, f"{kind}_mtok", None) for kind in kinds]
    if prices[0] is None or prices[1] is None:
        return []
    starts = {0} | {tier.start for price in prices for tier in getattr(price, "tiers", ())}
    return [
        Rate(*(_price_above(price, start) for price in prices), start) for start in sorted(starts)
    ]


def _price_above(price: object, start: int) -> float | None:
    if isinstance(price, types.TieredPrices):
        price = [price.base, *(tier.price for tier in price.tiers if tier.start <= start)][-1]
    return None if price is None else float(price)


def _price(conditional: types.ConditionalPrice) -> Price:
    rates = rates_in(conditional.prices)
    match conditional.constraint:
        case None:
            return Price(rates)
        case types.StartDateConstraint(start_date=day):
            return Price(rates, since=day)
        case types.TimeOfDateConstraint(start_time=start, end_time=end) if not start.utcoffset():
            return Price(rates, hours=(start.replace(tzinfo=None), end.replace(tzinfo=None)))
    raise ValueError(f"a new kind of condition: {conditional.constraint}")


def alternatives(clause: types.MatchLogic) -> list[types.MatchLogic]:
    if isinstance(clause, types.ClauseOr):
        return [each for inner in clause.or_ for each in alternatives(inner)]
    return [clause]


def _pattern(clause: types.MatchLogic) -> str:
    """For a search in a name in lower case."""
    match clause:
        case types.ClauseEquals(equals=text):
            return f"^{re.escape(text.lower())}$"
        case types.ClauseStartsWith(starts_with=text):
            return f"^{re.escape(text.lower())}"
        case types.ClauseEndsWith(ends_with=text):
            return f"{re.escape(text.lower())}$"
        case types.ClauseContains(contains=text):
            return re.escape(text.lower())
        case types.ClauseRegex(regex=text):
            return f"(?:{text})"
        case types.ClauseOr(or_=clauses):
            return "|".join(map(_pattern, clauses))
        case types.ClauseAnd(and_=clauses):
            return "^" + "".join(f"(?=.*(?:{_pattern(each)}))" for each in clauses)
    raise ValueError(f"a new kind of clause: {clause}")


def _model(model: types.ModelInfo) -> PricedModel:
    names, patterns = [], []
    for clause in alternatives(model.match):
        if isinstance(clause, types.ClauseEquals):
            names.append(clause.equals.lower())
        else:
            patterns.append(_pattern(clause))
    if isinstance(model.prices, types.ModelPrice):
        prices = [Price(rates_in(model.prices))]
    else:
        prices = list(map(_price, model.prices))
    return PricedModel(prices, names, "|".join(patterns), model.context_window)


def price_list() -> bytes:
    providers = {provider.id: provider for provider in get_snapshot().providers}
    sellers = {
        name: Seller(
            provider.api_pattern,
            list(map(_model, provider.models)),
            [other for other in provider.fallback_model_providers or () if other in providers],
        )
        for name, provider in providers.items()
    }
    library = importlib.metadata.distribution("genai-prices")
    source = f"genai-prices {library.version}, https://github.com/pydantic/genai-prices"
    encoded = msgspec.json.encode(PriceList(source, library.read_text("licenses/LICENSE"), sellers))
    # A model a line, so that `zdiff` can show what an update changed.
    return encoded.replace(b'{"prices":', b'\n{"prices":') + b"\n"


if __name__ == "__main__":
    PRICE_LIST.write_bytes(gzip.compress(price_list(), mtime=0))
