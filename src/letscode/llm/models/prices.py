"""Where in the price list a model is to be found."""

import asyncio
import re
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from letscode.core.model import Model, Rate
from letscode.llm.addresses import is_loopback, shown_url
from letscode.llm.models.lineage import line_of, newest, version_of
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.price_list import models_sold_at

_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?![^-:])")
# What a gateway or a cloud puts around the maker's name: `bedrock/us.anthropic.NAME-v1:0`.
_WRAPPING = re.compile(r"^(.*/)?([a-z-]+\.)*|-v\d+(:\d+)?$")
_BEDROCK_MANTLE = re.compile(r"bedrock-mantle\.([a-z0-9-]+)\.api\.aws")
_MAKERS_OF_CLOSED_MODELS = ("anthropic", "openai", "gemini")


class Listed(msgspec.Struct):
    """A model's record in the price list. It is empty if there is none.

    For a model that is newer than the list, it is the record of its `predecessor`.
    """

    rates: list[Rate] = []
    window: int | None = None
    predecessor: str = ""


class Offer(NamedTuple):
    """A seller's address, and a model's name there."""

    url: str
    name: str


def offers_of(model: Model) -> list[Offer]:
    """List where the price list may have the model: at its server, and then at its maker's."""
    preset = PRESETS.get(model.provider)
    if preset and preset.base_url == model.base_url and is_loopback(model.base_url):
        return []  # A local model may borrow a closed one's name.
    offers = []
    if model.base_url.startswith("https") and not is_loopback(model.base_url):
        # The list knows Bedrock by its older address.
        url = _BEDROCK_MANTLE.sub(r"bedrock-runtime.\1.amazonaws.com", shown_url(model.base_url))
        offers.append(Offer(url, model.id))
    name = _WRAPPING.sub("", model.id.lower())
    makers = (PRESETS[maker] for maker in _MAKERS_OF_CLOSED_MODELS)
    return offers + [Offer(m.base_url, name) for m in makers if name.startswith(m.families)]


async def ask_price_list(offers: list[Offer]) -> Listed:
    """Find the model's record, or else that of the version before it."""
    return await asyncio.to_thread(lambda: _or_predecessor(read_price_list(offers), offers))


def read_price_list(offers: list[Offer], moment: datetime | None = None) -> Listed:
    for url, name in offers:
        models = models_sold_at(url)
        for spelling in (name.lower(), _COMPACT_DATE.sub(r"-\1-\2-\3", name.lower())):
            if model := next((each for each in models if each.match.fits(spelling)), None):
                return Listed(model.rates_at(moment or datetime.now(UTC)), model.context_window)
    return Listed()


def _or_predecessor(listed: Listed, offers: list[Offer]) -> Listed:
    if listed != Listed():
        return listed
    for url, name in offers:
        known = (model.match.equals or model.id for model in models_sold_at(url))
        last = newest(other for other in known if line_of(other) == line_of(name))
        if last and version_of(last) < version_of(name):
            found = read_price_list([Offer(url, last)])
            return Listed(found.rates, found.window, last)
    return listed
