"""Our reading of the price list agrees with its own library, and finds a model by other names."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage as LibraryUsage
from genai_prices.data_snapshot import get_snapshot

from letscode import Model, Usage
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.prices import (
    Listed,
    Offer,
    ask_price_list,
    offers_of,
    read_price_list,
)
from letscode.llm.models.rates import cost_of

MOMENTS = [datetime(2024, 1, 1, 2, tzinfo=UTC), datetime(2030, 1, 1, 20, tzinfo=UTC)]
BEDROCK = "https://bedrock-mantle.us-east-1.api.aws/anthropic"
GATEWAY = "http://localhost:4000/v1"


@pytest.mark.parametrize("preset", ["anthropic", "openai", "gemini", "deepseek", "groq", "zai"])
def test_it_agrees_with_the_library(preset):
    url = PRESETS[preset].base_url
    ids = [model.id for model in get_snapshot().find_provider(None, None, url).models]
    names = [name for each in ids for name in (each, each.upper(), f"{each}-20250807")]
    for name in [*names, "claude-sonnet-4-5", "no-such-model"]:
        try:
            _, model = get_snapshot().find_provider_model(name, None, None, url)
        except LookupError:
            assert read_price_list([Offer(url, name)]) == Listed()
            continue
        for moment, size in zip(MOMENTS, (10_000, 900_000), strict=True):
            listed, prices = read_price_list([Offer(url, name)], moment), model.get_prices(moment)
            assert listed.window == model.context_window, "Run scripts/price_list.py."
            assert bool(listed.rates) == (None not in (prices.input_mtok, prices.output_mtok))
            if listed.rates:
                usage = LibraryUsage(input_tokens=size, output_tokens=500, cache_read_tokens=4000)
                ours = cost_of(Usage(size, 500, cache_read_tokens=4000), listed.rates)
                assert ours == pytest.approx(float(prices.calc_price(usage)["total_price"])), name


@pytest.mark.parametrize("service", [s for s in PRESETS.values() if s.default_model])
def test_every_default_model_has_a_price(service):
    model = Model(id=service.default_model, provider=service.name, base_url=service.base_url)
    assert read_price_list(offers_of(model)).rates


@pytest.mark.parametrize(
    ("url", "name", "price"),
    [
        (BEDROCK, "anthropic.claude-sonnet-5-5", 2.2),
        (BEDROCK, "global.anthropic.claude-sonnet-5-5", 2),
        (GATEWAY, "anthropic.claude-sonnet-5-5", 2),
        (GATEWAY, "bedrock/us-gov.anthropic.claude-sonnet-5-5-v1:0", 2),
        ("https://llm.example.com/v1", "anthropic/claude-sonnet-5.6", 2),
    ],
)
def test_claude_under_a_cloud_s_name(url, name, price):
    listed = read_price_list(offers_of(Model(id=name, base_url=url)))
    assert (listed.rates[0].input, listed.window) == (price, 1_000_000)


@pytest.mark.parametrize(
    ("provider", "name", "predecessor"),
    [
        ("anthropic", "claude-sonnet-9-1", "claude-sonnet-5-6"),
        ("openai", "gpt-9-sol", "gpt-6.2-sol"),
        ("zai", "glm-9.1", "GLM-5.4"),
        ("fireworks", "accounts/fireworks/models/kimi-k9-pro", PRESETS["fireworks"].default_model),
    ],
)
async def test_a_model_newer_than_the_list_is_priced_as_its_predecessor(
    provider, name, predecessor
):
    listed = await ask_price_list([Offer(PRESETS[provider].base_url, name)])
    assert listed.predecessor == predecessor and listed.rates


@pytest.mark.parametrize("name", ["claude-poem-9", "claude-sonnet-1", "my-model"])
async def test_any_other_model_has_no_price(name):
    assert await ask_price_list([Offer(PRESETS["anthropic"].base_url, name)]) == Listed()


def test_an_unknown_server_has_no_prices():
    assert read_price_list([Offer("https://models.test/v1", "gpt-4o")]) == Listed()
