"""What tokens cost. As a program, this prints what genai-prices has on a model."""

import asyncio
import contextlib
import sys
from typing import Any

import msgspec

from letscode.core.messages import Usage
from letscode.core.model import Rate


class Listed(msgspec.Struct):
    """A model's record in the price list. It is empty if there is none."""

    rates: list[Rate] = []
    window: int | None = None


def price_doubles_at(rates: list[Rate]) -> int | None:
    """The size of prompt past which every token of a request costs twice as much."""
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
    """Asks a child process: loading the list takes half a second and doubles our memory."""
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, api_url, model_id),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            return msgspec.json.decode((await child.communicate())[0], type=Listed)
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
    return Listed()


def read_price_list(api_url: str, model_id: str) -> Listed:
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model_id, provider_api_url=api_url)
    except LookupError:
        return Listed()
    return Listed(_rates_in(found.model_price), found.model.context_window)


def _rates_in(record: Any) -> list[Rate]:
    kinds = ("input", "output", "cache_read", "cache_write")
    prices = [getattr(record, f"{kind}_mtok", None) for kind in kinds]
    if prices[0] is None or prices[1] is None:
        return []

    def at(price: Any, start: int) -> Any:
        if hasattr(price, "tiers"):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= start)][-1]
        return None if price is None else float(price)

    starts = {0} | {tier.start for price in prices for tier in getattr(price, "tiers", ())}
    rows = ([at(price, start) for price in prices] + [start] for start in sorted(starts))
    return [Rate(*row) for row in rows]


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(read_price_list(*sys.argv[1:])))
