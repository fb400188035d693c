"""What tokens cost at a model's rates."""

from letscode.core.messages import Usage
from letscode.core.model import Rate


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
