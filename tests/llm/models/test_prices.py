"""Our copy of the price list answers as the library that it was made from does."""

from datetime import UTC, datetime

import pytest
from genai_prices.data_snapshot import get_snapshot

from letscode.llm.models.presets import PRESETS
from letscode.llm.models.prices import Listed, read_price_list
from scripts.price_list import rates_in

MOMENTS = [datetime(2024, 1, 1, 2, tzinfo=UTC), datetime(2030, 1, 1, 20, tzinfo=UTC)]


def as_the_library_has_it(url, name, moment):
    try:
        _, model = get_snapshot().find_provider_model(name, None, None, url)
    except LookupError:
        return Listed()
    return Listed(rates_in(model.get_prices(moment)), model.context_window)


@pytest.mark.parametrize("preset", ["anthropic", "openai", "gemini", "deepseek", "groq"])
def test_it_agrees_with_the_library(preset):
    url = PRESETS[preset].base_url
    ids = [model.id for model in get_snapshot().find_provider(None, None, url).models]
    names = [name for each in ids for name in (each, each.upper(), f"{each}-20250807")]
    for moment in MOMENTS:
        for name in [*names, "claude-sonnet-4-5", "no-such-model"]:
            expected = as_the_library_has_it(url, name, moment)
            assert read_price_list(url, name, moment) == expected, "Run scripts/price_list.py."


def test_an_unknown_server_has_no_prices():
    assert read_price_list("https://models.test/v1", "gpt-4o") == Listed()
