"""What tokens cost.

price_list.json.gz holds the data of the genai-prices project, and scripts/price_list.py makes it.
The library itself would bring pydantic and a second HTTP client, 15 MB in all.
"""

import asyncio
import functools
import re
from datetime import UTC, date, datetime, time
from pathlib import Path

import msgspec

from letscode.core.messages import Usage
from letscode.core.model import Rate

PRICE_LIST = Path(__file__).with_name("price_list.json.gz")
_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?![^-:])")


class Listed(msgspec.Struct):
    """A model's record in the price list. It is empty if there is none."""

    rates: list[Rate] = []
    window: int | None = None


class Price(msgspec.Struct, omit_defaults=True):
    """Rates that hold from the day `since`, or between the `hours` of each day, in UTC."""

    rates: list[Rate] = []
    since: date | None = None
    hours: tuple[time, time] | None = None

    def holds_at(self, moment: datetime) -> bool:
        if self.hours is None:
            return self.since is None or self.since <= moment.date()
        start, end = self.hours
        if start > end:  # Past midnight.
            return not end <= moment.time() < start
        return start <= moment.time() < end


class PricedModel(msgspec.Struct, omit_defaults=True):
    """A model and its prices, of which later ones win. `names` or `pattern` identify it."""

    prices: list[Price]
    names: list[str] = []
    pattern: str = ""
    window: int | None = None

    def goes_by(self, name: str) -> bool:
        return name in self.names or bool(self.pattern and re.search(self.pattern, name))


class Seller(msgspec.Struct, omit_defaults=True):
    """A service whose URL matches `address`. It also sells the models of those it `resells`."""

    address: str
    models: list[PricedModel]
    resells: list[str] = []


class PriceList(msgspec.Struct):
    source: str
    licence: str
    sellers: dict[str, Seller]


def price_doubles_at(rates: list[Rate]) -> int | None:
    """Return the size of prompt past which every token of a request costs twice as much."""
    return next((rate.above for rate in rates[1:] if rate.input >= 2 * rates[0].input), None)


def cost_of(usage: Usage, rates: list[Rate], *, cached_for_an_hour: bool = False) -> float:
    rate = next((rate for rate in reversed(rates) if usage.input_tokens > rate.above), rates[0])
    read, written = usage.cache_read_tokens, usage.cache_creation_tokens
    write = rate.input if rate.cache_write is None else rate.cache_write
    if cached_for_an_hour:
        write = max(write, 2 * rate.input)  # Anthropic's rule for every model.
    return (
        max(usage.input_tokens - read - written, 0) * rate.input
        + read * (rate.input if rate.cache_read is None else rate.cache_read)
        + written * write
        + usage.output_tokens * rate.output
    ) / 1e6


async def ask_price_list(api_url: str, model_id: str) -> Listed:
    return await asyncio.to_thread(read_price_list, api_url, model_id)


def read_price_list(api_url: str, model_id: str, moment: datetime | None = None) -> Listed:
    models = _models_sold_at(api_url)
    name = model_id.lower()
    for spelling in (name, _COMPACT_DATE.sub(r"-\1-\2-\3", name)):
        if model := next((each for each in models if each.goes_by(spelling)), None):
            now = moment or datetime.now(UTC)
            in_force = [price for price in model.prices if price.holds_at(now)]
            return Listed((in_force[-1] if in_force else model.prices[0]).rates, model.window)
    return Listed()


def _models_sold_at(api_url: str) -> list[PricedModel]:
    sellers = _price_list().sellers
    for seller in sellers.values():
        if re.match(seller.address, api_url):
            resold = [model for name in seller.resells for model in sellers[name].models]
            return [*seller.models, *resold]
    return []


@functools.cache
def _price_list() -> PriceList:
    import gzip

    return msgspec.json.decode(gzip.decompress(PRICE_LIST.read_bytes()), type=PriceList)
