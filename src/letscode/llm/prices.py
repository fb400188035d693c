"""What tokens cost. As a program, this prints the rates that genai-prices has for a model."""

import asyncio
import contextlib
import sys
from typing import Any

import msgspec

from letscode.core.messages import Usage
from letscode.core.model import Rate


def cost_of(usage: Usage, rates: list[Rate]) -> float:
    rate = next((rate for rate in reversed(rates) if usage.input_tokens > rate.above), rates[0])
    read, written = usage.cache_read_tokens, usage.cache_creation_tokens
    return (
        max(usage.input_tokens - read - written, 0) * rate.input
        + read * (rate.input if rate.cache_read is None else rate.cache_read)
        + written * (rate.input if rate.cache_write is None else rate.cache_write)
        + usage.output_tokens * rate.output
    ) / 1e6


async def listed_rates(api_url: str, model_id: str) -> list[Rate]:
    """Asks a child process: loading the list takes half a second and doubles our memory."""
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, api_url, model_id),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            return msgspec.json.decode((await child.communicate())[0], type=list[Rate])
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
    return []


def look_up_rates(api_url: str, model_id: str) -> list[Rate]:
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model_id, provider_api_url=api_url)
    except LookupError:
        return []
    kinds = ("input", "output", "cache_read", "cache_write")
    prices = [getattr(found.model_price, f"{kind}_mtok", None) for kind in kinds]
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
    sys.stdout.buffer.write(msgspec.json.encode(look_up_rates(*sys.argv[1:])))
