"""Gateways and clouds. The recipes are read from the manual, so that they cannot go stale."""

import re

import httpx2
import pytest

from letscode.agent import models
from letscode.testing import RecordingUI
from tests.llm.wire import refusal, reply
from tests.support import ROOT, put

WORK, SPARE = "https://work.test/v1", "https://spare.test/v1"
PAGE = ROOT / "docs/reference/providers.md"
RECIPES = re.findall(r"```toml\n(.*?)```", PAGE.read_text(), re.S)
VERTEX = "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global"
AZURE = "https://resource.openai.azure.com/openai/v1/responses"


@pytest.fixture
def catalog(folder, net):
    net.serve(WORK)
    net.serve(SPARE)

    def write(text):
        spare = f'[[providers]]\nname = "spare"\nbase_url = "{SPARE}"\n'
        work = f'[[providers]]\nname = "work"\nbase_url = "{WORK}"\n'
        (folder / "catalog.toml").write_text(spare + work + text)

    return write


@pytest.mark.parametrize(
    ("name", "url", "header", "value"),
    [
        ("litellm", "http://localhost:4000/v1/chat/completions", "authorization", "Bearer KEY"),
        ("azure", AZURE, "api-key", "KEY"),
        ("entra", AZURE, "authorization", "Bearer TOKEN"),
        (
            "bedrock",
            "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages",
            "authorization",
            "Bearer KEY",
        ),
        (
            "vertex",
            f"{VERTEX}/publishers/anthropic/models/m:streamRawPredict",
            "authorization",
            "Bearer TOKEN",
        ),
        (
            "vertex-gemini",
            f"{VERTEX}/endpoints/openapi/chat/completions",
            "authorization",
            "Bearer TOKEN",
        ),
    ],
)
async def test_a_recipe(make_agent, net, folder, monkeypatch, name, url, header, value):
    (folder / "catalog.toml").write_text(next(r for r in RECIPES if f'name = "{name}"' in r))
    for program in ("az", "gcloud"):
        put(folder / program, "#!/bin/sh\necho TOKEN\n", 0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    for variable in ("LITELLM_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(variable, "KEY")
    net.serve(url)
    agent = await make_agent(model=f"{name}/m", ui=(ui := RecordingUI()))
    assert (await agent.prompt("hi")).text == "done" and not ui.notices
    sent = net.turns[-1]
    assert (str(sent.url), sent.headers[header]) == (url, value)
    assert len(sent.headers.keys() & {"authorization", "api-key", "x-api-key"}) == 1
    if name == "vertex":
        assert "model" not in net.body and net.body["anthropic_version"] == "vertex-2023-10-16"


async def test_a_models_keys_amend_its_providers(make_agent, net, catalog, monkeypatch):
    monkeypatch.setenv("TEAM_SECRET", "hush")
    catalog(
        'headers = { X-Team = "${TEAM_SECRET}" }\ntemperature = 0.5\ntop_p = 0.9\n'
        'body = { user = "me", stream_options = { more = true } }\n'
        '[[models]]\nid = "m"\nprovider = "work"\ntemperature = 0\nmax_output = 64000\n'
    )
    agent = await make_agent(model="work/m")
    await agent.prompt("hi")
    expected = {"temperature": 0, "top_p": 0.9, "user": "me", "max_tokens": 64_000}
    assert expected.items() <= net.body.items()
    assert net.body["stream_options"] == {"include_usage": True, "more": True}
    await agent.set_model("spare/m")
    await agent.prompt("hi")
    assert net.hosts_sent("hush") == {"work.test"} and "TEAM_SECRET" in agent.env.hidden_variables
    monkeypatch.delenv("TEAM_SECRET")
    assert "TEAM_SECRET" in (await agent.submit("/model work/m")).error


async def test_every_sampling_value_of_the_manual_is_sent(make_agent, net, catalog):
    row = next(line for line in PAGE.read_text().splitlines() if "Sampling values" in line)
    values = dict.fromkeys(re.findall(r"`(\w+)`", row), 1) | {"stop": ["END"]}
    catalog("".join(f"{name} = {value}\n" for name, value in values.items()))
    await (await make_agent(model="work/m")).prompt("hi")
    assert values.items() <= net.body.items()


async def test_the_key_command_runs_again_after_a_401_but_only_once(make_agent, net, catalog):
    catalog("api_key_command = 'printf x >> runs; cat runs'")
    agent = await make_agent(model="work/m")
    net.script = [refusal(401, "Expired"), reply("chat", "ok"), *[refusal(401, "Revoked")] * 3]
    assert (await agent.prompt("hi")).text == "ok"
    assert "Revoked" in (await agent.prompt("hi")).error
    keys = [turn.headers["authorization"].removeprefix("Bearer ") for turn in net.turns]
    assert keys == ["x", "xx", "xx", "xxx"]


@pytest.mark.parametrize(
    ("command", "words"), [("echo Log in >&2; exit 3", "3 (Log in)"), ("true", "0 words")]
)
async def test_a_key_command_that_fails_is_named(make_agent, net, catalog, command, words):
    catalog(f"api_key_command = '{command}'")
    error = (await (await make_agent(model="work/m")).prompt("hi")).error
    assert "api_key_command" in error and words in error and not net.turns


async def test_the_variables_of_anthropics_clients(make_agent, net, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", WORK)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-One: a:b\r\nX-Two:c\n")
    net.serve(WORK)
    await (await make_agent()).prompt("hi")
    headers = net.turns[-1].headers
    assert [headers.get(name) for name in ("authorization", "x-api-key", "x-one", "x-two")] == [
        "Bearer token",
        None,
        "a:b",
        "c",
    ]


async def test_a_fallback_takes_over_in_an_outage_and_hands_back(
    make_agent, net, catalog, monkeypatch
):
    catalog('fallbacks = ["anthropic/keyless", "spare/s"]')
    agent = await make_agent(model="work/m", ui=(ui := RecordingUI()))
    net.script = [httpx2.Response(529)] * 6
    assert (await agent.prompt("one")).text == "done"
    assert "spare/s takes over" in ui.text and "anthropic/keyless cannot" in ui.text
    await agent.prompt("two")
    monkeypatch.setattr(models, "FALLBACK_SECONDS", 0)
    await agent.prompt("three")
    assert [turn.url.host for turn in net.turns[6:]] == ["spare.test", "spare.test", "work.test"]


async def test_a_fallback_with_a_stale_key_gives_way_to_the_next(make_agent, net, catalog):
    catalog('fallbacks = ["spare/s", "lesser"]')
    agent = await make_agent(model="work/m")
    net.script = [refusal(429, "Wait", {"Retry-After": "900"}), refusal(401, "Bad key")]
    assert (await agent.prompt("one")).text == "done"
    assert [turn.url.host for turn in net.turns] == ["work.test", "spare.test", "work.test"]


async def test_when_the_fallbacks_fail_too_the_outage_is_waited_out(make_agent, net, catalog):
    catalog('fallbacks = ["spare/s"]')
    agent = await make_agent(model="work/m")
    overloaded = [httpx2.Response(529)]
    net.script = [*overloaded * 6, refusal(401, "Bad key"), *overloaded * 10]
    assert (await agent.prompt("one")).text == "done"
    assert [turn.url.host for turn in net.turns[5:8]] == ["work.test", "spare.test", "work.test"]


async def test_a_fallback_is_not_for_a_refusal_nor_for_the_next_launch(make_agent, net, catalog):
    catalog('fallbacks = ["spare/s"]')
    agent = await make_agent(model="work/m")
    net.script = [refusal(401, "Bad key"), refusal(429, "Wait", {"Retry-After": "900"})]
    assert "Bad key" in (await agent.prompt("one")).error
    await agent.prompt("two")
    await agent.prompt("three")
    await agent.close()
    await (await make_agent(continue_session=True)).prompt("four")
    hosts = [turn.url.host.partition(".")[0] for turn in net.turns]
    assert hosts == ["work", "work", "spare", "spare", "work"]
