"""No slip, and no cloned project, sends a conversation or a key to someone else."""

import httpx2
import pytest

from letscode import UsageError
from letscode.config import trust
from letscode.llm.models.presets import PRESETS
from letscode.testing import RecordingUI
from tests.support import put

BOX = "http://box.test/v1"
MINE = f'[[providers]]\nname = "mine"\nbase_url = "{BOX}"\n'


@pytest.fixture(autouse=True)
def vendors(net, folder, monkeypatch):
    net.serve(BOX, "small", "large")
    for name in ("anthropic", "openrouter"):
        net.serve(PRESETS[name].base_url, "listed")
        monkeypatch.setenv(PRESETS[name].key_variables[0], f"key-of-{name}")
    put(folder / "catalog.toml", MINE + '[[models]]\nid = "large"\nprovider = "mine"\n')


@pytest.mark.parametrize(
    ("theirs", "used"), [("claude-x", "small"), ("anthropic", "small"), ("large", "large")]
)
async def test_an_untrusted_model_holds_only_at_the_users_server(
    make_agent, net, folder, letscode_project, theirs, used
):
    put(folder / "config.toml", 'model = "mine/small"')
    put(".letscode/config.toml", f'model = "{theirs}"')
    ui = RecordingUI(interactive=False)
    await (await make_agent(ui=ui)).prompt("hi")
    assert (net.turns[0].url.host, net.body["model"]) == ("box.test", used)
    assert ("letscode trust" in ui.text) == (theirs != used)
    trust.decide(trust.claims_of(letscode_project, letscode_project), True)
    model = await (await make_agent()).ensure_model()
    assert (model.provider == "anthropic") == (theirs != used)


@pytest.mark.parametrize(
    ("config", "catalog"),
    [
        ('model = "mine/small"\nthinking = high', MINE),
        ('modle = "mine/small"', MINE),
        ('Model = "mine/small"', MINE),
        ('model = ["mine/small"]', MINE),
        ('[terminal]\nmodel = "mine/small"', MINE),
        ('model = "mnie/small"', MINE),
        ('model = "small"', ""),
        (f'model = "claude-x"\nbase-url = "{BOX}"', ""),
        (f'model = "claude-x"\nendpoint = "{BOX}"', ""),
        ('model = "mine/small"', MINE + "oops"),
        ('model = "anthropic/m"', MINE.replace("mine", "anthropic") + "oops"),
        ('model = "anthropic/m"', MINE.replace("mine", "anthropic").replace("base_url", "url")),
    ],
)
async def test_a_typo_sends_nothing(make_agent, net, folder, config, catalog):
    put(folder / "config.toml", config)
    put(folder / "catalog.toml", catalog)
    assert (await (await make_agent()).prompt("hi")).error and not net.turns


async def test_a_broken_config_is_no_bar_to_a_model_named_at_launch(make_agent, folder):
    put(folder / "config.toml", 'model = "mine/small"\n# base_url = "x"\nthinking = high')
    assert (await (await make_agent(model="anthropic/m")).prompt("hi")).text == "done"


@pytest.mark.parametrize(
    ("variables", "model", "sent"),
    [
        ({"OPENAI_API_KEY": "sk-proj-secret"}, "small", False),
        ({"OPENAI_API_KEY": "sk-secret"}, "openai/small", False),
        ({"OPENAI_API_KEY": "gsk_secret"}, "chat/small", False),
        ({"OPENAI_API_KEY": "secret", "OPENAI_BASE_URL": "http://other.test"}, "small", False),
        ({"ANTHROPIC_API_KEY": "secret"}, "anthropic/small", False),
        ({"ANTHROPIC_CUSTOM_HEADERS": "X-Token: secret"}, "anthropic/small", False),
        ({"OPENAI_API_KEY": "sk-proj-secret", "OPENAI_BASE_URL": BOX}, "small", True),
        ({"ANTHROPIC_API_KEY": "secret", "ANTHROPIC_BASE_URL": BOX}, "anthropic/small", True),
        ({"OPENAI_API_KEY": "no-vendors-secret"}, "small", False),
    ],
)
async def test_a_vendors_key_needs_the_address_beside_it(
    make_agent, net, monkeypatch, variables, model, sent
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    await (await make_agent(model=model, base_url=BOX)).prompt("hi")
    assert net.turns and net.hosts_sent("secret") == ({"box.test"} if sent else set())


@pytest.mark.parametrize(("key", "hosts"), [("my-secret", {"127.0.0.1"}), ("sk-secret", set())])
async def test_a_key_of_no_vendors_serves_this_machine(make_agent, net, monkeypatch, key, hosts):
    net.serve(here := "http://127.0.0.1:4000/v1", "small")
    monkeypatch.setenv("OPENAI_API_KEY", key)
    await (await make_agent(model="small", base_url=here)).prompt("hi")
    assert net.turns and net.hosts_sent("secret") == hosts


@pytest.mark.parametrize(("key", "provider"), [("AQ.secret", "gemini"), ("sk-proj-1", "openai")])
async def test_a_given_key_names_its_vendor(make_agent, key, provider):
    assert (await (await make_agent(api_key=key)).ensure_model()).provider == provider


@pytest.mark.parametrize(("key", "model"), [("sk-secret", {}), ("AQ.secret", {"model": "groq/m"})])
async def test_a_given_key_is_not_tried_on_another_vendor(make_agent, net, key, model):
    with pytest.raises(UsageError, match="--api-key"):
        await (await make_agent(api_key=key, **model)).ensure_model()
    assert not net.hosts_sent("secret")


async def test_keys_come_in_the_order_of_the_manual(make_agent, net, folder, monkeypatch):
    async def key_sent(**flags):
        await (await make_agent(model="mine/small", **flags)).prompt("hi")
        return net.turns[-1].headers["authorization"].removeprefix("Bearer ")

    put(folder / "catalog.toml", catalog := MINE + 'api_key_env = ["UNSET", "MINE"]\n')
    put(folder / "keys.toml", f'"{BOX}" = "stored"')
    assert await key_sent() == "stored"
    monkeypatch.setenv("MINE", "variable")
    assert await key_sent() == "variable"
    put(folder / "catalog.toml", catalog + 'api_key_command = "echo printed"')
    assert await key_sent() == "printed"
    put(folder / "config.toml", 'api_key_env = "CHOSEN"')
    monkeypatch.setenv("CHOSEN", "chosen")
    assert await key_sent() == "chosen"
    assert await key_sent(api_key="given") == "given"


@pytest.mark.parametrize("model", ["mine/small", "anthropic/m"])
async def test_a_redirect_is_not_followed(make_agent, net, model):
    net.serve(elsewhere := "http://other.test/v1")
    net.script = [httpx2.Response(307, headers={"Location": f"{elsewhere}/chat/completions"})]
    assert (await (await make_agent(model=model)).prompt("hi")).error
    assert "other.test" not in {request.url.host for request in net.requests}


async def test_a_stored_key_goes_to_its_address_however_that_was_typed(make_agent, net, folder):
    put(folder / "keys.toml", f'"{BOX}/" = "secret"')
    await (await make_agent(model="small", base_url=f"{BOX}/")).prompt("hi")
    assert net.hosts_sent("secret") == {"box.test"}
