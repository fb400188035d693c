"""The price list of the genai-prices project: the copy that we ship, or a later download.

It is read in that project's own format, since its library would bring pydantic, 15 MB in all.
scripts/price_list.py writes the copy.
"""

import contextlib
import functools
import re
import zlib
from datetime import UTC, date, datetime, time
from pathlib import Path

import msgspec

from letscode.core.model import Rate
from letscode.util.files import user_folder

SHIPPED = Path(__file__).with_name("price_list.json.gz")


class Clause(msgspec.Struct):
    """A test of a model's name. One of its fields is set."""

    equals: str | None = None
    starts_with: str | None = None
    ends_with: str | None = None
    contains: str | None = None
    regex: str | None = None
    any_of: "list[Clause]" = msgspec.field(name="or", default_factory=list)
    all_of: "list[Clause]" = msgspec.field(name="and", default_factory=list)

    def fits(self, name: str) -> bool:
        """Whether `name`, which is in lower case, passes the test."""
        if self.equals is not None:
            return name == self.equals.lower()
        if self.starts_with is not None:
            return name.startswith(self.starts_with.lower())
        if self.ends_with is not None:
            return name.endswith(self.ends_with.lower())
        if self.contains is not None:
            return self.contains.lower() in name
        if self.regex is not None:
            return bool(re.search(self.regex, name))
        if self.all_of:
            return all(clause.fits(name) for clause in self.all_of)
        return any(clause.fits(name) for clause in self.any_of)


class Tier(msgspec.Struct):
    start: int
    price: float


class Tiered(msgspec.Struct):
    """A price that changes for a prompt that is longer than a tier's `start`."""

    base: float
    tiers: list[Tier]


class Prices(msgspec.Struct):
    """Dollars for a million tokens."""

    input_mtok: float | Tiered | None = None
    output_mtok: float | Tiered | None = None
    cache_read_mtok: float | Tiered | None = None
    cache_write_mtok: float | Tiered | None = None

    def rates(self) -> list[Rate]:
        if self.input_mtok is None or self.output_mtok is None:
            return []
        tiered = [price for price in msgspec.structs.astuple(self) if isinstance(price, Tiered)]
        starts = {0, *(tier.start for price in tiered for tier in price.tiers)}
        return [
            Rate(
                _above(start, self.input_mtok) or 0,
                _above(start, self.output_mtok) or 0,
                _above(start, self.cache_read_mtok),
                _above(start, self.cache_write_mtok),
                start,
            )
            for start in sorted(starts)
        ]


def _above(start: int, price: float | Tiered | None) -> float | None:
    if isinstance(price, Tiered):
        return [price.base, *(tier.price for tier in price.tiers if tier.start <= start)][-1]
    return price


class Constraint(msgspec.Struct):
    """From a day on, or between two times of each day, in UTC. Any other kind never holds."""

    start_date: date | None = None
    start_time: time | None = None
    end_time: time | None = None

    def holds_at(self, moment: datetime) -> bool:
        if self.start_time is None or self.end_time is None:
            return self.start_date is not None and self.start_date <= moment.date()
        start, end = _in_utc(self.start_time), _in_utc(self.end_time)
        if start > end:  # Past midnight.
            return not end <= moment.time() < start
        return start <= moment.time() < end


def _in_utc(clock: time) -> time:
    return datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC).astimezone(UTC).time()


class ConditionalPrices(msgspec.Struct):
    prices: Prices
    constraint: Constraint | None = None


class PricedModel(msgspec.Struct):
    id: str
    match: Clause
    prices: Prices | list[ConditionalPrices]
    context_window: int | None = None

    def rates_at(self, moment: datetime) -> list[Rate]:
        """Return the last rates whose constraint holds."""
        if isinstance(self.prices, Prices):
            return self.prices.rates()
        holding = [p for p in self.prices if not p.constraint or p.constraint.holds_at(moment)]
        chosen = holding[-1:] or self.prices[:1]
        return chosen[0].prices.rates() if chosen else []


class Seller(msgspec.Struct):
    """A service whose URL matches `api_pattern`. It also sells the models of its fallbacks."""

    id: str
    api_pattern: str
    models: msgspec.Raw
    fallback_model_providers: list[str] | None = None

    def own_models(self) -> list[PricedModel]:
        return _decoded(bytes(self.models))


@functools.lru_cache(maxsize=8)
def _decoded(models: bytes) -> list[PricedModel]:
    return msgspec.json.decode(models, type=list[PricedModel])


class PriceList(msgspec.Struct):
    source: str
    made: date
    sellers: list[Seller]
    licence: str = ""


def downloaded_path() -> Path:
    return user_folder() / "cache" / SHIPPED.name


def changed_at() -> float:
    """Return when either copy was last written, as by an upgrade or a download."""
    return max(path.stat().st_mtime for path in (SHIPPED, downloaded_path()) if path.exists())


def models_sold_at(api_url: str) -> list[PricedModel]:
    sellers = {seller.id: seller for seller in _latest(downloaded_path(), changed_at()).sellers}
    for seller in sellers.values():
        if re.match(seller.api_pattern, api_url):
            others = [sellers[id] for id in seller.fallback_model_providers or () if id in sellers]
            return [model for each in (seller, *others) for model in each.own_models()]
    return []


@functools.lru_cache(maxsize=1)
def _latest(downloaded: Path, changed: float) -> PriceList:
    """Read the later of the two copies. `changed` only tells the cache when to read again."""
    shipped = _read(SHIPPED)
    with contextlib.suppress(OSError, EOFError, zlib.error, msgspec.DecodeError):
        return max(_read(downloaded), shipped, key=lambda copy: copy.made)
    return shipped


def _read(path: Path) -> PriceList:
    import gzip

    return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=PriceList)
