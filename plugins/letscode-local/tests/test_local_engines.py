import asyncio
import json
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from letscode import ContextOverflowError, LLMMessage, Request, Sampling
from letscode.testing import RecordingUI
from letscode_local import machine, prompt_reader
from letscode_local.engines import gate
from letscode_local.engines.gguf import read_header
from tests.support import put, until

TEMPLATE = (
    "{{ bos_token }}{% for tool in tools or [] %}TOOL {{ tool.function.name }};{% endfor %}"
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}"
    "{% for c in m.tool_calls %}{{ c.function.arguments | tojson }}{% endfor %}{{ eos_token }}"
    "{% endfor %}<assistant>{% if enable_thinking is true %}<think>{% endif %}"
)


def gguf(**changes):
    def string(text):
        return struct.pack("<Q", len(text.encode())) + text.encode()

    def value(item):
        if isinstance(item, list):
            return struct.pack("<IIQ", 9, 8, len(item)) + b"".join(map(string, item))
        return (
            b"\x08\0\0\0" + string(item) if isinstance(item, str) else struct.pack("<II", 4, item)
        )

    values = {
        "general.architecture": "llama",
        "llama.context_length": 8192,
        "tokenizer.ggml.tokens": ["<s>", "</s>"],
        "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.eos_token_id": 1,
        "tokenizer.ggml.add_bos_token": 1,
        "tokenizer.chat_template": TEMPLATE,
    } | changes
    data = struct.pack("<4sIQQ", b"GGUF", 3, 1, len(values))
    data += b"".join(string(key) + value(item) for key, item in values.items())
    Path("m.gguf").write_bytes(data + string("w") + struct.pack("<IQQIQ", 2, 90_000, 100_000, 0, 0))
    return "m.gguf"


def install(path, program):
    """As if from conda-forge."""
    folder = Path.home() / ".letscode/local"
    put(folder / path, program, 0o755)
    (folder / path.split("/")[0] / "complete").touch()


@pytest.fixture
def llama_server(starts, monkeypatch):
    """The stand-in's text, taken off PATH, on a machine that computes on its processor."""
    program = Path(shutil.which("llama-server"))
    text = program.read_text()
    program.unlink()
    monkeypatch.setenv("PATH", str(program.parent))
    monkeypatch.setattr(machine, "computes_on_x86", lambda: True)
    return text


@pytest.fixture
def ollama(llama_server, monkeypatch):
    """Call it for the requests so far."""
    if subprocess.run([sys.executable, "-IS", gate.__file__], capture_output=True).returncode:
        pytest.skip("Ollama needs a network namespace, which this system refuses")
    fake = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("fake_ollama.py"))])
    install("ollama/bin/ollama", f"#!/bin/sh\nexec {fake}\n")
    monkeypatch.setenv("REAL_HOME", str(Path.home()))
    (Path.home() / "replies").write_text("[]")
    (record := Path.home() / "requests").touch()
    return lambda: [json.loads(line) for line in record.read_text().splitlines()]


def unattended():
    return RecordingUI(interactive=False)


async def test_ollama_gets_the_files_own_template_and_its_calls_are_run(ollama, launch):
    call = '<tool_call>{"name": "read", "arguments": {"path": "é<.txt"}}</tool_call>'
    (Path.home() / "replies").write_text(json.dumps([f"hm</think>{call}", "so</think>Seven."]))
    Path("é<.txt").write_text("seven")
    agent = await launch(unattended(), local=True, model=gguf())
    assert (await agent.prompt("How many?")).text == "Seven."
    first, second = ollama()
    assert first["prompt"].startswith("TOOL read;") and first["raw"] and not first["truncate"]
    assert first["prompt"].endswith("<user>How many?</s><assistant><think>")
    assert '{"path": "é<.txt"}</s><tool>' in second["prompt"] and "seven" in second["prompt"]
    facts = agent.model.facts
    assert (agent.window, facts.parameters, facts.tools) == (8192, 9 * 10**9, True)


async def test_ollama_answers_only_those_with_the_key(ollama, launch):
    model = await (await launch(unattended(), local=True, model=gguf())).ensure_model()
    url = model.base_url.replace("/v1", "/api/generate")
    async with httpx2.AsyncClient(trust_env=False) as client:
        for key, status in (("", 401), ("Bearer wrong", 401), (f"Bearer {model.api_key}", 200)):
            answer = await client.post(url, json={}, headers={"Authorization": key})
            assert answer.status_code == status


async def test_without_a_private_network_llama_cpp_runs(ollama, llama_server, launch, monkeypatch):
    install("llama.cpp/bin/llama-server", llama_server)
    monkeypatch.setattr("letscode_local.engines.ollama._GATE", [sys.executable, "-c", "exit(1)"])
    model = await (await launch(ui := unattended(), local=True, model=gguf())).ensure_model()
    assert model.facts.server == "llamacpp" and "no private network" in ui.text


async def test_ollama_takes_a_schema_and_reports_an_overflow(ollama, launch):
    plain = "{% for m in messages %}{{ m.content }}{% endfor %}"
    agent = await launch(unattended(), local=True, model=gguf(**{"tokenizer.chat_template": plain}))
    model = await agent.ensure_model()
    assert model.facts.tools is False

    def ask(text, **fields):
        request = Request(model=model, messages=[LLMMessage.user(text)], **fields)
        return agent.providers[model.api](model).stream(request, lambda _: asyncio.sleep(0))

    await ask("hi", answer_schema={"type": "object"}, sampling=Sampling(temperature=0))
    [sent] = ollama()
    assert sent["format"] == {"type": "object"} and sent["options"]["temperature"] == 0
    with pytest.raises(ContextOverflowError):
        await ask("long " * 5000)


@pytest.mark.parametrize(
    "oddity",
    [
        {"split.count": 2},
        {"general.architecture": "unheard-of"},
        {"tokenizer.chat_template": "{{ messages.__class__.__mro__[0] }}"},
    ],
)
async def test_llama_cpp_takes_what_ollama_cannot_run(ollama, llama_server, launch, oddity):
    install("llama.cpp/bin/llama-server", llama_server)
    agent = await launch(ui := unattended(), local=True, model=gguf(**oddity))
    assert (await agent.prompt("hi")).text.startswith("from ")
    assert "Ollama cannot run" in ui.text


async def test_a_llama_server_inside_ollama_is_preferred(ollama, llama_server, launch):
    install("ollama/lib/ollama/llama-server", llama_server)
    agent = await launch(unattended(), local=True, model=gguf())
    assert (await agent.prompt("hi")).text.startswith("from ")


async def test_an_earlier_install_works_offline(llama_server, launch, monkeypatch):
    install("llama.cpp/bin/llama-server", llama_server)
    monkeypatch.setattr("rattler.solve", lambda *_, **__: 1 / 0)
    agent = await launch(ui := unattended(), local=True, model=gguf())
    assert (await agent.prompt("hi")).text.startswith("from ") and "slower" in ui.text


async def test_the_start_of_the_prompt_is_read_before_the_first_message(ollama, launch):
    agent = await launch(RecordingUI(), local=True, model=gguf())
    await agent.ensure_model()
    await until(ollama)
    await agent.prompt("hello")
    early, real = ollama()[:2]
    assert early["options"]["num_predict"] == 1 and "TOOL read" in early["prompt"]
    assert real["prompt"].startswith(early["prompt"] + "hello")


async def test_a_long_reading_shows_its_progress(starts, launch, monkeypatch):
    monkeypatch.setattr(prompt_reader, "QUIET_SECONDS", 0)
    Path("m.gguf").write_text("GGUFthoughtful")
    agent = await launch(unattended(), local=True, model="m.gguf")
    for shown in ("s so far", "% of about"):
        run = asyncio.create_task(agent.prompt("a long message " * 100))
        await until(lambda: "reading" in agent.labels)
        assert shown in agent.labels["reading"]
        (Path.home() / "go").touch()
        assert not (await run).error and "reading" not in agent.labels
        [speed] = Path.home().glob(".letscode/local/servers/*/reading-speed")
        speed.write_text("1")  # The first reading measured it; this keeps the second one long.


async def findings(agent):
    await agent.ensure_model()
    answers = await agent.context_for("local").fire("doctor")
    found = [finding for answer in answers for finding in answer]
    return {finding.subject: finding for finding in found}


async def test_doctor_reports_the_speed(ollama, launch):
    found = await findings(await launch(unattended(), local=True, model=gguf()))
    assert "tokens a second" in found["speed"].text and found["engine"].verdict == "ok"


async def test_doctor_warns_of_unused_instructions(starts, launch, monkeypatch):
    monkeypatch.setattr(machine, "has_avx2", lambda: True)
    found = await findings(await launch(unattended(), local=True, model=gguf()))
    assert found["engine"].verdict == "warn" and "AVX2" in found["engine"].text


def test_a_header_that_is_cut_anywhere_is_refused(letscode_project):
    whole = (path := Path(gguf())).read_bytes()
    for length in range(4, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged"):
            read_header(path)
