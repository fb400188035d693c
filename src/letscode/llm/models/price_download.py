"""Fetching today's price list. It is done only when the user asks for it."""

import gzip
import re
from datetime import date

import msgspec

from letscode.core.errors import LetscodeError, ProviderError, describe_error
from letscode.core.model import Model
from letscode.llm.models.price_list import PriceList, Seller, downloaded_path
from letscode.llm.models.server import Server
from letscode.util.files import write_atomically

SOURCE = "https://genai-prices.pydantic.dev/v1/prices"


async def download_prices() -> int:
    """Save the list beside the shipped one, and return how many models it has."""
    try:
        async with Server(Model(id="", base_url=SOURCE), seconds=60) as server:
            sellers = msgspec.json.decode(await server.fetch(SOURCE), type=list[Seller])
        if not (count := sum(map(_count_if_sound, sellers))):
            raise ValueError("it lists no models")
        copy = msgspec.json.encode(PriceList(SOURCE, date.today(), sellers))
        write_atomically(downloaded_path(), gzip.compress(copy))
    except (ProviderError, OSError, ValueError, msgspec.DecodeError, re.error) as error:
        raise LetscodeError(
            f"The prices were not updated from {SOURCE}: {describe_error(error).rstrip('.')}. "
            "Try again later, or give a model's prices in catalog.toml."
        ) from None
    return count


def _count_if_sound(seller: Seller) -> int:
    """Count a seller's models. Raises now what a later look-up would raise."""
    re.compile(seller.api_pattern)
    models = seller.own_models()
    clauses = [model.match for model in models]
    for clause in clauses:
        re.compile(clause.regex or "")
        clauses += [*clause.any_of, *clause.all_of]
    return len(models)
