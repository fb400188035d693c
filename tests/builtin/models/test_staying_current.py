"""Default models and prices follow the providers, and Anthropic's keys get their workspace."""

import asyncio

import httpx2
import pytest

from letscode import LetscodeError
from letscode.builtin.models import _models
from letscode.builtin.models.state import ModelsState
from letscode.llm.models import prices
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.price_download import SOURCE
from letscode.llm.models.prices import ask_price_list
from letscode.testing import RecordingUI
from tests.llm.wire import refusal
from tests.support import until

ANTHROPIC = PRESETS["anthropic"]
NEEDS_WORKSPACE = "anthropic-workspace-id is required when authenticating with this API key"
NEW_PRICES = [
    {
        "id": "anthropic",
        "api_pattern": r"https://api\.anthropic\.com",
        "a_later_field": True,
        "models": [
            {
                "id": "claude-sonnet-9",
                "match": {"or": [{"equals": "claude-sonnet-9"}, {"a_later_clause": "x"}]},
                "prices": [
                    {"prices": {"input_mtok": 7, "output_mtok": 9, "a_later_unit": 1}},
                    {"constraint": {"weekday": 1}, "prices": {"input_mtok": 1, "output_mtok": 1}},
                ],
            }
        ],
    }
]


async def launch(make_agent, **options):
    agent = await make_agent(ui=RecordingUI(interactive=False), **options)
    await agent.prompt("hi")
    await asyncio.gather(*agent.context_for("models").state(ModelsState).lookups)
    return agent


async def update_prices(make_agent, net, page):
    net.hosts.add(httpx2.URL(SOURCE).netloc)
    net.pages[SOURCE] = page
    return await _models((await make_agent()).context_for("models"), update_prices=True)


@pytest.mark.parametrize(
    ("provider", "listed", "expected"),
    [
        ("anthropic", ["claude-opus-9", "claude-sonnet-8-20290101", "claude-sonnet-8"], 2),
        ("anthropic", [{"id": "claude-sonnet-9", "lifecycle": "deprecated"}, "claude-sonnet-8"], 1),
        (
            "anthropic",
            [{"id": ANTHROPIC.default_model, "line": "sonnet"}, {"id": "s-9", "line": "sonnet"}],
            1,
        ),
        ("openai", ["gpt-9-astra", "gpt-8.10-sol", "gpt-8.9-sol", "gpt-9-sol-preview"], 1),
        ("openrouter", ["anthropic/claude-sonnet-9:batch", "anthropic/claude-sonnet-8.1"], 1),
        ("moonshot", ["kimi-k9-flash", "kimi-k8-pro"], 1),
        ("zai", ["glm-8", "glm-9-flash"], 0),
        ("mistral", ["mistral-medium-2909", "mistral-medium-8"], 1),
    ],
)
async def test_the_default_becomes_the_newest_of_its_line(
    make_agent, net, monkeypatch, provider, listed, expected
):
    service, row = PRESETS[provider], listed[expected]
    newest = row if isinstance(row, str) else row["id"]
    monkeypatch.setenv(service.key_variables[0], "its-key")
    net.serve(service.base_url, *listed)
    page = net.pages[f"{service.base_url}/models"]

    async def only_after_the_first_request():
        await until(lambda: net.turns)
        return page

    net.pages[f"{service.base_url}/models"] = only_after_the_first_request
    first = await launch(make_agent)
    assert net.body["model"] == service.default_model
    assert f"now offers {newest}" in first.ui.text
    assert "now offers" not in (await launch(make_agent)).ui.text and net.body["model"] == newest
    assert {request.url.host for request in net.requests} == {httpx2.URL(service.base_url).host}


async def test_a_run_that_fails_on_a_retired_default_finds_its_successor(
    make_agent, net, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "its-key")
    net.serve(ANTHROPIC.base_url, "claude-sonnet-9")
    net.script = [refusal(404, "No such model.")]
    async with await make_agent() as agent:
        assert (await agent.prompt("hi")).error
    assert (await (await make_agent()).ensure_model()).id == "claude-sonnet-9"


async def test_a_new_model_is_priced_as_the_last_until_the_prices_are_updated(
    make_agent, net, monkeypatch
):
    monkeypatch.setattr(prices, "ask_price_list", ask_price_list)
    net.serve(ANTHROPIC.base_url)
    new = {"model": "anthropic/claude-sonnet-9", "api_key": "its-key"}
    before = await launch(make_agent, **new)
    assert before.usage.cost_usd and "priced as claude-sonnet-5-6" in before.ui.text
    assert SOURCE not in [str(request.url) for request in net.requests]
    assert await update_prices(make_agent, net, NEW_PRICES) == 0
    after = await launch(make_agent, **new)
    assert after.usage.cost_usd == pytest.approx((100 * 7 + 7 * 9) / 1e6)
    assert net.hosts_sent("its-key") == {"api.anthropic.com"}


@pytest.mark.parametrize("page", [None, [], {"a": 1}, [NEW_PRICES[0] | {"api_pattern": "("}]])
async def test_a_bad_download_leaves_the_prices_as_they_were(make_agent, net, page):
    with pytest.raises(LetscodeError, match="were not updated"):
        await update_prices(make_agent, net, page)
    offer = prices.Offer(ANTHROPIC.base_url, ANTHROPIC.default_model)
    assert prices.read_price_list([offer]).rates


async def test_a_key_without_a_workspace_is_told_of_the_variable(make_agent, net, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "its-key")
    net.serve(ANTHROPIC.base_url)
    net.script = [refusal(400, NEEDS_WORKSPACE)]
    assert "Set ANTHROPIC_WORKSPACE_ID" in (await (await make_agent()).prompt("hi")).error
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", " wrkspc_1\n")
    await launch(make_agent)
    assert net.turns[-1].headers["anthropic-workspace-id"] == "wrkspc_1"


async def test_the_set_up_asks_for_the_workspace_which_stays_with_its_key(
    make_agent, net, monkeypatch
):
    net.serve(ANTHROPIC.base_url, "claude-sonnet-9")
    net.script = [refusal(400, NEEDS_WORKSPACE)]
    ui = RecordingUI("provider", "anthropic", "its-key", "wrkspc_1")
    assert (await (await make_agent(ui=ui)).prompt("hi")).text == "done"
    assert (await launch(make_agent)).model.id == "claude-sonnet-9"
    assert net.turns[-1].headers["anthropic-workspace-id"] == "wrkspc_1"
    await launch(make_agent, api_key="another-key")
    assert "anthropic-workspace-id" not in net.turns[-1].headers
    ui = RecordingUI("set up", "provider", "anthropic", "a-scoped-key")
    await (await make_agent(ui=ui)).submit("/model")
    await launch(make_agent)
    scoped = [turn for turn in net.turns if turn.headers["x-api-key"] == "a-scoped-key"]
    assert scoped and not any("anthropic-workspace-id" in turn.headers for turn in scoped)
