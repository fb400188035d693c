"""Against a real Ollama and a real LiteLLM proxy, which these tests start.

LETSCODE_LIVE_OLLAMA=http://127.0.0.1:11434 LETSCODE_LIVE_OLLAMA_MODEL=smollm2:1.7b \\
LETSCODE_LIVE_LITELLM=PATH/TO/litellm make test-live

Behind the proxy, Claude is a stand-in that records what Anthropic would be sent.
"""

import json
import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from letscode import (
    AssistantMessage,
    LLMMessage,
    Request,
    Sampling,
    ToolMessage,
    ToolSpec,
    hookimpl,
    user_folder,
)
from letscode.llm.client import ask_once
from letscode.testing import RecordingUI
from tests.llm.wire import anthropic_events

OLLAMA = os.environ.get("LETSCODE_LIVE_OLLAMA", "")
MODEL = os.environ.get("LETSCODE_LIVE_OLLAMA_MODEL", "smollm2:1.7b")
LITELLM = os.environ.get("LETSCODE_LIVE_LITELLM", "")
KEY = "sk-the-key-of-this-proxy-for-one-test-run"
needs_ollama = pytest.mark.skipif(not OLLAMA, reason="LETSCODE_LIVE_OLLAMA names no server")
DELTAS = {"thinking": "thinking", "signature": "signature", "partial_json": "input_json"}


class Claude(BaseHTTPRequestHandler):
    """Thinks and calls `read_file`, and answers once it has the result."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        answered = "tool_result" in json.dumps(body["messages"][-1])
        calls = [] if answered else [("read_file", '{"path": "README.md"}')]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            *anthropic_events("Done.", "I think.", calls, False),
            {"type": "message_stop"},
        ):
            if event["type"] == "message_start":
                event["message"] |= {"id": "msg_1", "role": "assistant", "model": body["model"]}
            elif event["type"] == "content_block_delta":
                event["delta"]["type"] = DELTAS.get(next(iter(event["delta"])), "text") + "_delta"
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *details):
        pass


@pytest.fixture(scope="module")
def claude():
    with ThreadingHTTPServer(("127.0.0.1", 0), Claude) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def proxy(claude, tmp_path_factory):
    if not LITELLM:
        pytest.skip("LETSCODE_LIVE_LITELLM names no program")
    upstreams = {
        "claude-sonnet-5-5": {
            "model": "anthropic/claude-sonnet-5-5",
            "api_base": f"http://127.0.0.1:{claude.server_port}",
            "api_key": "none",
        },
        "small": {"model": f"ollama_chat/{MODEL}", "api_base": OLLAMA or "http://127.0.0.1:1"},
    }
    models = [{"model_name": name, "litellm_params": where} for name, where in upstreams.items()]
    folder = tmp_path_factory.mktemp("litellm")
    config = {"model_list": models, "general_settings": {"master_key": KEY}}
    (folder / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [LITELLM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    variables = {"PATH": os.environ["PATH"], "HOME": folder, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with subprocess.Popen(command, cwd=folder, env=variables) as process:
        try:
            while process.poll() is None and not answers(port):
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def answers(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health/liveliness", trust_env=False).is_success
    except httpx2.HTTPError:
        return False


class OneCall:
    """Once the result is in, the model gets too few tokens to call again, or to take long."""

    @hookimpl
    def letscode_on_request(self, request):
        if request.model.id != "claude-sonnet-5-5" and request.messages[-1].role == "tool":
            request.tools, request.max_tokens = [], 1

    @hookimpl(tryfirst=True)
    def letscode_before_finish(self, ctx):
        ctx.agent.abort()


@pytest.fixture
def reader(make_agent, letscode_project):
    """An agent with one tool, whose provider is the given entry of the catalog."""

    def read_file(path: str) -> str:
        """Read a file."""
        return (letscode_project / "README.md").read_text()  # A small model invents the folder.

    async def make(model, entry, **flags):
        (letscode_project / "README.md").write_text("hello world")
        user_folder().mkdir(exist_ok=True)
        (user_folder() / "catalog.toml").write_text(
            f'[[providers]]\nname = "live"\napi_key_command = "echo {KEY}"\n{entry}\n'
            f'[[models]]\nid = "{model}"\nprovider = "live"\nguided = false\n'
        )
        system = "Use the tools."
        flags |= {"system": system, "tools": ["read_file"], "plugins": [OneCall()]}
        agent = await make_agent(model=f"live/{model}", **flags)
        agent.tools.add(read_file, access="read")
        return agent

    return make


async def read_the_file(agent):
    run = await agent.prompt("Call read_file to read the file README.md")
    assert sum(isinstance(m, AssistantMessage) for m in run.messages) == 2, run.error
    assert next(m.text for m in run.messages if isinstance(m, ToolMessage)) == "hello world"
    return run


STEADY = "temperature = 0\nmax_output = 60"
NATIVE = f'base_url = "{OLLAMA}"\napi = "ollama"\n{STEADY}'


@needs_ollama
@pytest.mark.parametrize(
    "entry", [NATIVE, f'base_url = "{OLLAMA}/v1"\n{STEADY}'], ids=["own", "v1"]
)
async def test_a_tool_call_on_ollama(reader, entry):
    agent = await reader(MODEL, entry)
    await read_the_file(agent)
    facts = agent.model.facts
    assert facts.server == "ollama" and facts.tools and facts.parameters > 1e8


@needs_ollama
async def test_ollama_takes_odd_schemas_and_keeps_to_one(reader):
    agent = await reader(MODEL, NATIVE, ui=(ui := RecordingUI()))
    model = await agent.ensure_model()
    await model.facts.wait(30)
    odd = {
        "oneOf": [{"properties": {"any": True, "to": {"$ref": "#/$defs/To"}}}],
        "$defs": {"To": {"type": "string"}},
    }
    bad = {"type": "object", "properties": {"n": {"type": 5}}}
    request = Request(
        model=model,
        messages=[LLMMessage.user("Hi")],
        tools=[ToolSpec("odd", "Odd.", odd), ToolSpec("bad", "Bad.", bad)],
        max_tokens=1,
    )
    await ask_once(agent.providers["ollama"], request)
    assert "tool bad" in ui.text and "tool odd" not in ui.text
    schema = {"type": "object", "properties": {"a": {"enum": ["yes"]}}, "required": ["a"]}
    request = Request(
        model=model, messages=request.messages, answer_schema=schema, sampling=Sampling(seed=1)
    )
    assert json.loads((await ask_once(agent.providers["ollama"], request)).text) == {"a": "yes"}


@needs_ollama
async def test_a_tool_call_on_ollama_through_litellm(reader, proxy):
    await read_the_file(await reader("small", f'base_url = "{proxy}"\n{STEADY}'))


@pytest.mark.parametrize("api", ["chat", "anthropic"])
async def test_claude_through_litellm_gets_markers_and_signatures(reader, proxy, claude, api):
    entry = f'base_url = "{proxy}"\napi = "{api}"\ncache = "1h"'
    agent = await reader("claude-sonnet-5-5", entry, thinking="high")
    run = await read_the_file(agent)
    sent, marker = claude.bodies[-1], {"type": "ephemeral", "ttl": "1h"}
    prompt, answer, results = (message["content"] for message in sent["messages"])
    assert answer[0] == {"type": "thinking", "thinking": "I think.", "signature": "SIGNED"}
    for blocks in (sent["system"], prompt, results):
        assert blocks[-1]["cache_control"] == marker
    assert (run.usage.cache_read_tokens, run.usage.cache_creation_tokens) == (120, 20)
    assert agent.window == 1_000_000
