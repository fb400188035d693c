from pathlib import Path

import httpx2
import pytest

from letscode import UsageError, hookimpl
from letscode.core.messages import Usage
from letscode.llm.models import prices
from letscode.llm.models.presets import PRESETS
from letscode.llm.models.prices import ask_price_list
from letscode.llm.models.rates import cost_of
from letscode.testing import RecordingUI, ScriptedModel
from tests.llm.wire import IMAGE, reply
from tests.support import until

FIXTURES = Path(__file__).parents[2] / "fixtures" / "models"
BOX = "http://box.test/v1"
ANTHROPIC, OPENAI, GROQ = (PRESETS[name].base_url for name in ("anthropic", "openai", "groq"))


@pytest.fixture
def all_keys(monkeypatch):
    for service in PRESETS.values():
        monkeypatch.setenv(service.key_variables[0], f"key-of-{service.name}.")


@pytest.mark.parametrize("name", PRESETS)
async def test_a_preset_is_sent_only_its_own_key(make_agent, net, all_keys, name):
    net.serve(url := PRESETS[name].base_url)
    agent = await make_agent(model=f"{name}/org/m")
    assert (await agent.prompt("hi")).text == "done"
    assert str(net.turns[0].url).startswith(url) and net.body["model"] == "org/m"
    assert [other for other in PRESETS if net.hosts_sent(f"key-of-{other}.")] == [name]
    assert set(PRESETS[name].key_variables) <= agent.env.hidden_variables


@pytest.mark.parametrize(
    ("name", "how", "expected"),
    [
        ("m", "environment", ("chat", BOX, "m", "openai")),
        ("claude-x", "environment", ("chat", BOX, "claude-x", "openai")),
        ("openai/listed", "flag", ("chat", BOX, "openai/listed", "")),
        ("openai/m", "environment", ("chat", BOX, "m", "openai")),
        ("responses/m", "flag", ("responses", BOX, "m", "")),
        ("chat/groq/m", "flag", ("chat", BOX, "groq/m", "")),
        ("anthropic/m", "flag", ("anthropic", BOX, "m", "")),
        ("anthropic/m", "environment", ("anthropic", ANTHROPIC, "m", "anthropic")),
        ("groq/m", "config", ("chat", GROQ, "m", "groq")),
        ("openai/m", "config", ("responses", OPENAI, "m", "openai")),
        ("claude-x", None, ("anthropic", ANTHROPIC, "claude-x", "anthropic")),
        ("unheard-of", None, ("chat", GROQ, "unheard-of", "groq")),
    ],
)
async def test_where_a_name_leads(
    make_agent, net, all_keys, folder, monkeypatch, name, how, expected
):
    net.serve(BOX, "openai/listed")
    net.serve(GROQ, "unheard-of")
    if how == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", BOX)
    elif how == "config":
        (folder / "config.toml").write_text(f'base_url = "{BOX}"')
    agent = await make_agent(model=name, **({"base_url": BOX} if how == "flag" else {}))
    model = await agent.ensure_model()
    assert (model.api, model.base_url, model.id, (model.api_key or "")[7:-1]) == expected
    assert (await agent.set_model(model.name)).base_url == model.base_url


async def test_a_gateway_keeps_the_makers_name(make_agent, all_keys, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", PRESETS["openrouter"].base_url + "/")
    monkeypatch.delenv("OPENROUTER_API_KEY")
    model = await (await make_agent(model="openai/gpt-5")).ensure_model()
    assert (model.name, model.api_key) == ("openrouter/openai/gpt-5", "key-of-openai.")


async def test_ollamas_compatible_url_gets_the_native_api(make_agent):
    agent = await make_agent(model="qwen3:8b", base_url="localhost:11434/v1")
    assert (await agent.ensure_model()).api == "ollama"


@pytest.mark.parametrize("given_by", ["flag", "config"])
async def test_a_given_key_does_not_follow_a_switch(
    make_agent, net, all_keys, folder, monkeypatch, given_by
):
    for url in (BOX, ANTHROPIC):
        net.serve(url)
    monkeypatch.setenv("BOX_TOKEN", "box-secret")
    (folder / "config.toml").write_text(
        f'model = "m"\nbase_url = "{BOX}"\napi_key_env = "BOX_TOKEN"'
    )
    agent = await make_agent(**({"api_key": "box-secret"} if given_by == "flag" else {}))
    assert "BOX_TOKEN" in agent.env.hidden_variables
    for line in ("/model anthropic/x", "hi", "/model m", "hi"):
        assert not (await agent.submit(line)).error
    assert [turn.url.host for turn in net.turns] == ["api.anthropic.com", "box.test"]
    assert net.hosts_sent("box-secret") == {"box.test"}
    assert net.hosts_sent("key-of-anthropic") == {"api.anthropic.com"}
    assert (await (await make_agent(base_url=GROQ)).ensure_model()).api_key == "key-of-groq."


async def test_a_switch_keeps_the_conversation(make_agent, net, all_keys):
    net.serve(GROQ, "a", "b")
    net.serve(ANTHROPIC, "claude")
    net.script = [reply("chat", thinking="PRIVATE", calls=[("read", '{"path": "."}')])]
    agent = await make_agent(model="groq/a", ui=(ui := RecordingUI("anthropic/claude")))
    for line in ("first", "/model b", "/thinking low", "/model", "second"):
        assert not (await agent.submit(line)).error
    assert "Model: groq/b" in ui.questions[0] and net.body["thinking"]
    assert [m["role"] for m in net.body["messages"]] == ["user", "assistant"] * 2 + ["user"]
    assert b"PRIVATE" not in net.turns[-1].content
    assert "xhigh" in (await agent.submit("/thinking hard")).error


async def test_a_missing_key_is_named(make_agent):
    with pytest.raises(UsageError, match=r"GROQ_API_KEY.*--api-key"):
        await (await make_agent(model="groq/m")).ensure_model()


async def test_a_misspelt_provider_is_no_model_of_another(make_agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    with pytest.raises(UsageError, match="one of: anthropic"):
        await (await make_agent(model="antropic/m")).ensure_model()


@pytest.mark.parametrize("beside_it", [True, False])
async def test_the_picker_shows_a_servers_key_to_nobody_else(
    make_agent, net, monkeypatch, beside_it
):
    monkeypatch.setenv("OPENAI_API_KEY", "box-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", BOX if beside_it else "")
    net.serve(BOX, "m")
    await (await make_agent(base_url=BOX, ui=RecordingUI("m"))).submit("/model")
    assert net.hosts_sent("box-secret") == ({"box.test"} if beside_it else set())


async def test_a_third_partys_provider(make_agent):
    class Plugin:
        @hookimpl
        def letscode_register_providers(self, registry):
            registry.add("own", lambda _: ScriptedModel("from the plugin"))

    agent = await make_agent(model="own/x", plugins=[Plugin()])
    assert (await agent.prompt("hi")).text == "from the plugin"


async def test_the_catalog_and_stored_keys(make_agent, net, folder, monkeypatch):
    for name in ("catalog.toml", "keys.toml"):
        (folder / name).write_bytes((FIXTURES / name).read_bytes())
    monkeypatch.setenv("WORK_TOKEN", "work-secret")
    net.serve("http://work.test/v1", {"id": "coder", "max_model_len": 5000})
    agent = await make_agent(model="coder", thinking="medium")
    assert "WORK_TOKEN" in agent.env.hidden_variables
    assert (await agent.prompt("hi")).usage.cost_usd == pytest.approx((100 * 2 + 7 * 10) / 1e6)
    assert net.hosts_sent("work-secret") == {"work.test"}
    assert agent.window == 64_000 and net.body["reasoning_effort"] == "high"
    assert (await agent.set_model("groq/m")).api_key == "stored-groq-key"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[models]\n", "line 1"),
        ('[[models]]\nid =\u00a0"m"', "no-break space"),
        ('[[models]]\nid = "m"\ncontext_window = -1', "context_window"),
        ('[[models]]\nid = "m"\nwindow = 5', "ignoring window"),
        ('[[providers]]\nname = "p"', "no base_url"),
        ('[[models]]\nid = "m"\ncache = "2h"', "off, 5m, 1h"),
        ('[[models]]\nid = "x"\nprovider = "wrok"', "provider wrok"),
        ('[[models]]\nid = "m"\ninput_per_million = 1', "both"),
        ('[[models]]\nid = "m"\n[[models]]\nid = "m"\nseed = 1', "two entries"),
        ('[models]\nid = "m"', "[[models]]"),
    ],
)
async def test_a_faulty_catalog_warns_once(make_agent, net, folder, text, words):
    (folder / "catalog.toml").write_text(text)
    net.serve(BOX)
    agent = await make_agent(model="m", base_url=BOX, ui=(ui := RecordingUI()))
    assert (await agent.prompt("hi")).text == "done"
    assert ui.text.count("catalog.toml") == 1 and words in ui.text


async def test_the_window_is_found_after_the_request_leaves_and_remembered(make_agent, net):
    async def once_asked():
        await until(lambda: net.turns)
        pricing = {"prompt": "0.000001", "completion": "0.000002", "input_cache_read": "0"}
        row = {"context_length": 20_000, "architecture": {"input_modalities": ["text"]}}
        return {"data": [{"id": "m", "pricing": pricing, **row}]}

    net.serve(BOX)
    net.pages[f"{BOX}/models"] = once_asked
    agent = await make_agent(model="m", base_url=BOX)
    assert (await agent.prompt("hi")).usage.cost_usd == pytest.approx((40 + 7 * 2) / 1e6)
    assert agent.window == 20_000
    await agent.prompt("look", [IMAGE])
    assert b"image was left out" in net.turns[-1].content
    later = await make_agent(model="m", base_url=BOX)
    assert (await later.ensure_model()).context_window == 20_000


async def test_a_window_named_by_an_overflow_is_remembered(make_agent, net):
    net.serve(BOX, "m")
    error = {"error": {"message": "This model's maximum context length is 9000 tokens."}}
    net.script.append(httpx2.Response(400, json=error))
    agent = await make_agent(model="m", base_url=BOX)
    await agent.prompt("hi")
    await agent.close()
    later = await make_agent(model="m", base_url=BOX)
    await later.prompt("hi")
    assert later.window == 9000


async def test_an_outdated_window_causes_no_compaction(make_agent, net, folder):
    (folder / "cache").mkdir()
    (folder / "cache/models.json").write_bytes((FIXTURES / "cache.json").read_bytes())
    net.serve(BOX, {"id": "m", "max_model_len": 200_000})
    agent = await make_agent(model="m", base_url=BOX)
    assert (await agent.ensure_model()).context_window == 9000
    assert (await agent.prompt("word " * 10_000)).text == "done"
    assert len(net.turns) == 1 and agent.window == 200_000


async def test_windows_of_local_servers(make_agent, net):
    net.serve("http://127.0.0.1:8080/v1", {"id": "m", "meta": {"n_ctx_train": 99_999}})
    net.pages["http://127.0.0.1:8080/props"] = {"default_generation_settings": {"n_ctx": 20_000}}
    net.serve("http://127.0.0.1:1234/v1", "m")
    loaded = {"loaded_instances": [{"id": "m", "config": {"context_length": 21_000}}]}
    net.pages["http://127.0.0.1:1234/api/v1/models"] = {"models": [loaded]}
    net.serve("http://127.0.0.1:11434")
    info = {"general.architecture": "q", "q.context_length": 22_000}
    net.pages["http://127.0.0.1:11434/api/show"] = {"model_info": info}
    agent = await make_agent()
    for name, window in (("llamacpp", 20_000), ("lmstudio", 21_000), ("ollama", 22_000)):
        await agent.set_model(f"{name}/m")
        assert (await agent.prompt("hi")).usage.cost_usd is None
        assert agent.window == window


async def test_a_price_from_the_list(make_agent, net, all_keys, monkeypatch):
    monkeypatch.setattr(prices, "ask_price_list", ask_price_list)
    monkeypatch.setattr("letscode.llm.client._LOOKUP_SECONDS", 60)
    net.serve(ANTHROPIC)
    agent = await make_agent(model="anthropic/claude-sonnet-4-5")
    cost = (await agent.prompt("hi")).usage.cost_usd
    assert cost == pytest.approx((30 * 3 + 60 * 0.3 + 10 * 3.75 + 7 * 15) / 1e6)
    assert cost_of(Usage(300_000), agent.model.facts.rates) == pytest.approx(1.8)


async def test_gemini_names_its_window_in_its_own_api(make_agent, net):
    root = "https://generativelanguage.googleapis.com/v1beta"
    net.serve(f"{root}/openai")
    net.pages[f"{root}/models/m"] = {"inputTokenLimit": 1_048_576}
    agent = await make_agent(model="gemini/m", api_key="its-key")
    await agent.prompt("hi")
    asked = next(request for request in net.requests if request.method == "GET")
    assert agent.window == 1_048_576 and asked.headers["x-goog-api-key"] == "its-key"


async def test_ollama_host_may_be_a_bare_port(make_agent, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ":4242")
    agent = await make_agent(model="ollama/m")
    assert (await agent.ensure_model()).base_url == "http://127.0.0.1:4242"
    monkeypatch.setenv("OLLAMA_HOST", "ftp://box")
    assert "OLLAMA_HOST" in (await agent.submit("/model ollama/n")).error


async def test_commands_see_the_key_under_no_name(make_agent, monkeypatch):
    monkeypatch.setenv("WORK_TOKEN", key := "a-key-of-some-length")
    agent = await make_agent(model="m", base_url=BOX, api_key=key)
    await agent.ensure_model()
    assert key not in (await agent.env.run("env")).output
