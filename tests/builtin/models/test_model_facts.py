import pytest

from letscode.core.model import Rate
from letscode.llm.models import prices
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.prices import Listed
from letscode.testing import RecordingUI
from tests.llm.wire import reply

ANTHROPIC, OPENAI = PRESETS["anthropic"].base_url, PRESETS["openai"].base_url
YES, NO = {"supported": True}, {"supported": False}


@pytest.fixture
def price_list(monkeypatch):
    def holds(*rates):
        async def ask(*_):
            return Listed(list(rates), 1_000_000)

        monkeypatch.setattr(prices, "ask_price_list", ask)

    return holds


@pytest.mark.parametrize(
    ("rates", "config", "window"),
    [
        ([Rate(2, 10)], "", 1_000_000),
        ([Rate(2, 10), Rate(4, 15, above=272_000)], "", 272_000),
        ([Rate(2, 10), Rate(4, 15, above=272_000)], "context_window = 900000", 900_000),
    ],
)
async def test_the_window_from_the_price_list(
    make_agent, net, folder, price_list, rates, config, window
):
    price_list(*rates)
    net.serve(OPENAI, "m")
    (folder / "config.toml").write_text(config)
    agent = await make_agent(model="openai/m", api_key="its-key")
    await agent.prompt("hi")
    later = await make_agent(model="openai/m", api_key="its-key")
    assert agent.window == (await later.ensure_model()).context_window == window


async def test_what_anthropic_says_of_a_model_shapes_the_request(make_agent, net):
    net.serve(ANTHROPIC)
    types = {"adaptive": YES, "between_tools": YES, "disabled": NO, "enabled": NO}
    net.pages[f"{ANTHROPIC}/models/new"] = {
        "max_input_tokens": 1_000_000,
        "max_tokens": 128_000,
        "capabilities": {
            "thinking": {"supported": True, "types": types},
            "effort": {"supported": True, "low": YES, "high": YES, "max": NO, "xhigh": None},
            "image_input": NO,
        },
    }
    agent = await make_agent(model="anthropic/new", api_key="its-key")
    await agent.prompt("hi")
    agent.thinking = "max"
    await agent.prompt("hi")
    assert net.body["output_config"] == {"effort": "high"} and net.body["max_tokens"] == 128_000
    agent.thinking = "off"
    await agent.prompt("hi")
    assert net.body["thinking"] == {"type": "between_tools"} and agent.model.facts.vision is False


async def test_anthropics_list_is_followed_to_its_last_page(make_agent, net, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "its-key")
    net.serve(ANTHROPIC)
    net.pages[f"{ANTHROPIC}/models"] = {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}
    net.pages[f"{ANTHROPIC}/models?after_id=a"] = {"data": [{"id": "b"}], "last_id": "b"}
    agent = await make_agent(ui=RecordingUI(None))
    await agent.submit("/model")
    assert agent.completions("model") == ["anthropic/a", "anthropic/b"]


async def test_what_local_servers_report(make_agent, net):
    row = {"id": "m", "owned_by": "llamacpp", "meta": {"n_params": 7}}
    net.serve("http://127.0.0.1:8080/v1", row)
    net.pages["http://127.0.0.1:8080/props"] = {"chat_template_caps": {"supports_tool_calls": True}}
    net.serve("http://127.0.0.1:5000/v1", {"id": "m:latest", "owned_by": "library"})
    shown = {"details": {"parameter_size": "1.5B"}, "capabilities": ["completion"]}
    net.pages["http://127.0.0.1:5000/api/show"] = shown
    for flags, expected in (
        ({"model": "llamacpp/m"}, ("llamacpp", 7, True)),
        ({"base_url": "http://127.0.0.1:5000/v1", "model": "m"}, ("ollama", 1_500_000_000, False)),
    ):
        facts = (await (await make_agent(**flags)).ensure_model()).facts
        await facts.wait(30)
        assert (facts.server, facts.parameters, facts.tools) == expected


@pytest.mark.parametrize(
    ("modelfile", "running", "window"),
    [("num_ctx 8192", 32_768, 8_192), ("", 4_096, 4_096), ("", None, 128_000)],
)
async def test_ollamas_v1_has_the_window_it_chose(make_agent, net, modelfile, running, window):
    net.serve("http://127.0.0.1:5000/v1", {"id": "m", "owned_by": "library"})
    net.pages["http://127.0.0.1:5000/api/show"] = {"parameters": modelfile}
    loaded = [{"name": "m", "context_length": running}] if running else []
    net.pages["http://127.0.0.1:5000/api/ps"] = {"models": loaded}
    model = await (await make_agent(base_url="http://127.0.0.1:5000/v1", model="m")).ensure_model()
    await model.facts.wait(30)
    assert model.context_window == window


async def test_a_refusal_is_explained_and_paid_for(make_agent, net, price_list):
    price_list(Rate(1e4, 1e4))
    net.serve(ANTHROPIC)
    stop = {"stop_reason": "refusal", "stop_details": {"explanation": "It looks like malware."}}
    ending = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}}
    net.script = [reply("anthropic", ending=[ending])]
    agent = await make_agent(model="anthropic/m", api_key="its-key")
    assert "looks like malware" in (await agent.prompt("hi")).error
    assert len(net.turns) == 1 and agent.usage.cost_usd == pytest.approx(1.07)


async def test_the_cache_of_an_hour_is_asked_for_and_priced(make_agent, net, folder, price_list):
    price_list(Rate(1e4, 0, cache_read=0, cache_write=1.25e4))
    net.serve(ANTHROPIC)
    (folder / "catalog.toml").write_text('[[providers]]\nname = "anthropic"\ncache = "1h"')
    run = await (await make_agent(model="anthropic/m", api_key="its-key")).prompt("hi")
    assert net.body["system"][0]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}
    assert run.usage.cost_usd == pytest.approx((30 + 2 * 10) / 100)
