"""A saved conversation goes on where it was held, whatever keys have appeared since."""

import json

import pytest

from letscode import Model, hookimpl
from letscode.llm.models.presets import PRESETS
from tests.llm.wire import refusal

BOX, OTHER = "http://box.test/v1", "http://other.test/v1"
HOSTED_KEY = "key-of-the-hosted-one"


@pytest.fixture
def held(make_agent, net, monkeypatch):
    """Holds a conversation, and then sets the keys of two hosted providers."""
    for url in (BOX, OTHER, "http://127.0.0.1:11434", *(s.base_url for s in PRESETS.values())):
        net.serve(url, "listed")

    async def hold(**flags):
        agent = await make_agent(**flags)
        await agent.prompt("private words")
        await agent.close()
        monkeypatch.setenv("OPENAI_API_KEY", HOSTED_KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", HOSTED_KEY)
        net.requests.clear()
        return agent.session.path

    return hold


async def carry_on(make_agent, **flags):
    agent = await make_agent(continue_session=True, **flags)
    return agent, await agent.prompt("and then?")


@pytest.mark.parametrize(
    ("flags", "host"),
    [
        ({"model": "ollama/m"}, "127.0.0.1"),
        ({}, "127.0.0.1"),
        ({"model": "gpt-5", "base_url": BOX}, "box.test"),
        ({"base_url": BOX}, "box.test"),
        ({"model": "anthropic/m", "base_url": BOX}, "box.test"),
        ({"model": "responses/m", "base_url": BOX}, "box.test"),
    ],
)
async def test_continuing_stays_with_the_server(make_agent, net, held, flags, host):
    await held(**flags)
    agent, run = await carry_on(make_agent)
    await agent.session.new()
    await agent.prompt("a new one")
    assert run.text == "done" and [turn.url.host for turn in net.turns] == [host, host]
    assert not net.hosts_sent(HOSTED_KEY)


async def test_a_prompt_that_got_no_reply_is_remembered_too(make_agent, net, held):
    net.script = [refusal(400, "No")]
    await held(model="ollama/m")
    await carry_on(make_agent)
    assert net.turns[-1].url.port == 11434


async def test_the_session_wins_over_the_config_until_that_is_reloaded(
    make_agent, net, held, folder
):
    await held(model="ollama/m")
    (folder / "config.toml").write_text('model = "anthropic/m"')
    agent, _ = await carry_on(make_agent)
    await agent.submit("/reload")
    assert agent.model.name == "ollama/m"
    (folder / "config.toml").write_text('model = "openai/m"')
    await agent.submit("/reload")
    assert agent.model.name == "openai/m"


@pytest.mark.parametrize(
    ("flags", "variables", "host"),
    [
        ({"model": "anthropic/m"}, {}, "api.anthropic.com"),
        ({"base_url": OTHER}, {}, "other.test"),
        ({}, {"LETSCODE_MODEL": "openai/m"}, "api.openai.com"),
        ({}, {"OPENAI_BASE_URL": OTHER}, "other.test"),
    ],
)
async def test_a_flag_or_variable_wins(make_agent, net, held, monkeypatch, flags, variables, host):
    await held(model="m", base_url=BOX)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    await carry_on(make_agent, **flags)
    assert net.turns[-1].url.host == host


async def test_resuming_goes_to_that_sessions_server(make_agent, net, held):
    path = await held(model="ollama/m")
    agent = await make_agent()
    await agent.prompt("hi")
    await agent.session.switch(path.stem)
    await agent.prompt("and then?")
    assert [turn.url.host for turn in net.turns] == ["api.anthropic.com", "127.0.0.1"]


@pytest.mark.parametrize("flags", [{"model": "ollama/m"}, {"model": "m", "base_url": BOX}])
async def test_a_session_of_the_first_release_goes_by_its_replies(make_agent, net, held, flags):
    path = await held(**flags)
    path.write_text(path.read_text().replace(json.dumps("sent_to"), json.dumps("other")))
    _, run = await carry_on(make_agent)
    if "base_url" in flags:
        assert "--base-url" in run.error and not net.turns
    else:
        assert net.turns[-1].url.port == 11434


async def test_a_session_whose_provider_is_out_of_reach_goes_nowhere(make_agent, net, held):
    path = await held(model="groq/m", api_key="given-only-then")
    agent = await make_agent()
    await agent.prompt("hi")
    await agent.session.switch(path.stem)
    assert "GROQ_API_KEY" in (await agent.prompt("and then?")).error and len(net.turns) == 1


async def test_a_plugins_default_model_is_found_again(make_agent, net, held):
    class Company:
        @hookimpl
        def letscode_resolve_model(self, name):
            return None if name else Model(id="m", base_url=BOX, api_key="the-companys")

    await held(plugins=[Company()])
    await carry_on(make_agent, plugins=[Company()])
    assert net.turns[-1].headers["authorization"] == "Bearer the-companys"


async def test_a_key_given_again_goes_to_the_sessions_provider_alone(make_agent, net, held):
    await held(model="mistral/m", api_key="given-each-time")
    agent, run = await carry_on(make_agent, api_key="given-each-time")
    await agent.submit("/model openai/m")
    await agent.prompt("hi")
    assert run.text == "done" and net.hosts_sent("given-each-time") == {"api.mistral.ai"}


async def test_another_bare_name_stays_at_the_sessions_server(make_agent, net, held):
    await held(model="m", base_url=BOX)
    agent, _ = await carry_on(make_agent)
    assert (await agent.set_model("larger")).base_url == BOX
