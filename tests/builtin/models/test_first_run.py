import asyncio
import tomllib

import httpx2
import pytest

from letscode import Finding, Model, hookimpl
from letscode.builtin.doctor import _doctor, findings
from letscode.builtin.models import _models
from letscode.llm.models.presets import PRESETS
from letscode.testing import RecordingUI
from tests.llm.wire import refusal, reply

BOX = "http://box.test/v1"
GROQ = PRESETS["groq"]


async def test_a_key_in_the_environment_is_used_and_named(make_agent, net, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "k")
    net.serve(GROQ.base_url)
    agent = await make_agent(ui=(ui := RecordingUI()))
    assert (await agent.prompt("hi")).text == "done"
    assert net.body["model"] == GROQ.default_model and "GROQ_API_KEY" in ui.text


async def test_a_server_on_a_usual_port_is_used_with_its_loaded_model(make_agent, net):
    net.serve(url := "http://127.0.0.1:11434")
    net.pages[f"{url}/api/tags"] = {
        "models": [{"name": "nomic-embed"}, {"name": "a"}, {"name": "b"}]
    }
    net.pages[f"{url}/api/ps"] = {"models": [{"name": "b"}]}
    agent = await make_agent(ui=(ui := RecordingUI()))
    assert (await agent.prompt("hi")).text == "done"
    assert f"ollama/b, at {url}" in ui.text


async def test_a_url_alone_is_enough(make_agent, net):
    net.serve(BOX, "text-embedding", "coder")
    assert (await (await make_agent(base_url=BOX)).ensure_model()).id == "coder"


@pytest.mark.parametrize("interactive", [False, True])
async def test_with_nothing_the_ways_are_named(make_agent, folder, interactive):
    run = await (await make_agent(ui=RecordingUI(interactive=interactive))).prompt("hi")
    assert run.exit_code == 2
    for way in ("OPENAI_API_KEY", "--api-key", "--init", str(folder / "config.toml")):
        assert way in run.error


async def test_set_up_saves_only_a_key_that_works(make_agent, net, folder):
    net.serve(GROQ.base_url)
    net.script = [refusal(401, "Invalid key")]
    ui = RecordingUI("provider", "groq", "wrong", "provider", "groq", " right-key\n")
    assert (await (await make_agent(ui=ui)).prompt("the task")).text == "done"
    assert "Invalid key" in ui.text and net.body["messages"][-1]["content"] == "the task"
    assert tomllib.loads((folder / "keys.toml").read_text()) == {GROQ.base_url: "right-key"}
    assert (folder / "keys.toml").stat().st_mode & 0o777 == 0o600
    assert "right-key" not in (folder / "config.toml").read_text()
    model = await (await make_agent()).ensure_model()
    assert (model.provider, model.api_key) == ("groq", "right-key")


async def test_set_up_by_url_never_borrows_another_key(make_agent, net, monkeypatch):
    net.serve(BOX, "a", "b")
    agent = await make_agent(ui=RecordingUI("url", "http://box.test/", "", "b"))
    assert (await agent.prompt("hi")).text == "done"
    monkeypatch.setenv("OPENAI_API_KEY", "set-later")
    model = await (await make_agent()).ensure_model()
    assert (model.base_url, model.id, model.api_key) == (BOX, "b", None)


async def test_set_up_on_this_machine(make_agent, net, folder):
    class Local:
        @hookimpl
        def letscode_resolve_model(self, name):
            return Model(id="tiny", provider="local", base_url=BOX) if name else None

    await (await make_agent(ui=(ui := RecordingUI("local")))).prompt("hi")
    assert "letscode-local" in ui.text and not (folder / "config.toml").exists()
    net.serve(BOX)
    agent = await make_agent(ui=RecordingUI("local"), plugins=[Local()])
    assert (await agent.prompt("hi")).text == "done"
    assert tomllib.loads((folder / "config.toml").read_text()) == {"model": "local/default"}


async def test_models_lists_what_is_reachable(make_agent, net, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "k")
    net.serve("http://127.0.0.1:8080/v1", {"id": "near", "meta": {"n_ctx": 4096}})
    agent = await make_agent(ui=(ui := RecordingUI()))
    assert await _models(agent.context_for("models")) == 0
    assert ui.shown[0].splitlines()[1].split() == ["llamacpp/near", "4,096", "unknown"]
    assert "Groq: Cannot connect" in ui.text


async def doctor(make_agent, **flags):
    agent = await make_agent(ui=(ui := RecordingUI(interactive=False)), **flags)
    code = await _doctor(agent.context_for("doctor"))
    return code, {line[6:15].strip(): line for line in reversed(ui.shown)}


async def test_doctor_with_all_well(make_agent, net):
    net.serve(BOX, {"id": "m", "max_model_len": 32_000})
    net.script = [reply("chat", "OK"), reply("chat", calls=[("ping", '{"word": "hello"}')])]
    code, lines = await doctor(make_agent, model="m", base_url=BOX, api_key="my-secret")
    assert code == 0 and "32,000" in lines["window"] and "--api-key" in lines["key"]
    assert {"config", "endpoint", "tool call", "sandbox", "plugins"} <= lines.keys()
    assert "my-secret" not in str(lines)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("config", "line 1"),
        ("endpoint", "Check the URL"),
        ("key", "api_key_env"),
        ("tool call", "--jinja"),
        ("plugins", "disable"),
    ],
)
async def test_doctor_says_how_to_mend(make_agent, net, folder, monkeypatch, fault, remedy):
    if fault != "endpoint":
        net.serve(BOX)
    if fault == "config":
        (folder / "config.toml").write_text("model = ")
    if fault == "key":
        net.script = [refusal(401, "No")]
    (broken := folder / "broken.py").write_text("raise ValueError" if fault == "plugins" else "")
    monkeypatch.delenv("LETSCODE_STRICT")
    code, lines = await doctor(make_agent, model="m", base_url=BOX, plugins=[broken])
    assert code == 1 and lines[fault].startswith("FAIL") and remedy in lines[fault]


async def test_doctor_says_what_it_waits_for_and_goes_on_waiting(make_agent, net, monkeypatch):
    async def answer_once_the_user_is_told():
        while "Waiting up to 600 s" not in ui.text:
            await asyncio.sleep(0)
        yield reply("chat", "OK")

    monkeypatch.setattr(findings, "_PATIENCE_SECONDS", 0)
    net.serve(BOX)
    net.script = [httpx2.Response(200, content=answer_once_the_user_is_told())]
    agent = await make_agent(ui=(ui := RecordingUI()), model="m", base_url=BOX)
    await asyncio.wait_for(_doctor(agent.context_for("doctor")), 30)
    assert f"{BOX} answers" in ui.text


async def test_doctor_passes_a_model_that_guided_mode_will_lead(make_agent, net):
    net.serve(BOX)
    net.script = [reply("chat", "OK"), refusal(400, "m does not support tools")]
    code, lines = await doctor(make_agent, model="m", base_url=BOX)
    assert code == 0 and "Guided mode" in lines["tool call"]


async def test_doctor_prints_the_findings_of_plugins(make_agent, net):
    class Lights:
        @hookimpl
        def letscode_doctor(self):
            return [Finding("FAIL", "lights", "Turn them on.")]

    net.serve(BOX, {"id": "m", "max_model_len": 32_000, "owned_by": "vllm"})
    net.script = [reply("chat", "OK"), reply("chat", "I would rather talk.")]
    code, lines = await doctor(make_agent, model="m", base_url=BOX, plugins=[Lights()])
    assert code == 1 and "Turn them on" in lines["lights"]
    assert lines["tool call"].startswith("warn") and "Guided mode" in lines["tool call"]
