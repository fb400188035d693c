"""Against a real llama-server: LETSCODE_LIVE_URL=http://127.0.0.1:8080/v1 pytest tests/live"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest

from letscode import ContextOverflowError, LLMMessage, Request, TextDelta, ToolMessage, hookimpl
from letscode.llm.client import ask_once

URL = os.environ.get("LETSCODE_LIVE_URL", "")
pytestmark = pytest.mark.skipif(not URL, reason="LETSCODE_LIVE_URL names no server")
every_format = pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])


class Steady:
    """Makes even a tiny model repeatable, and makes its first reply a call."""

    @hookimpl
    def letscode_on_request(self, request):
        request.extra, request.max_tokens = {"temperature": 0}, 80
        if request.tools and len(request.messages) == 1:
            request.tool_choice = "required"
        elif request.tools:
            request.tool_choice, request.max_tokens = "none", 16


@pytest.fixture
def live_agent(make_agent):
    async def make(api, **flags):
        flags = {"system": "Be brief.", "no_tools": True} | flags
        return await make_agent(model=f"{api}/", base_url=URL, plugins=[Steady()], **flags)

    return make


@every_format
async def test_a_streamed_answer(live_agent, api):
    agent = await live_agent(api)
    events = [e async for e in agent.stream("What is the capital of France? One short sentence.")]
    streamed = (getattr(event, "stream_event", None) for event in events)
    pieces = [event.delta for event in streamed if isinstance(event, TextDelta)]
    assert len(pieces) > 1 and "Paris" in "".join(pieces)
    assert agent.model.api == api and agent.usage.input_tokens and agent.usage.output_tokens
    assert agent.model.facts.window_source == "from the server"
    assert (await agent.prompt("And that of Italy?")).text


@every_format
async def test_a_tool_call_is_carried_out(live_agent, letscode_project, api):
    def read_file(path: Literal["README.md"]) -> str:
        """Read a file."""
        return (letscode_project / path).read_text()

    (letscode_project / "README.md").write_text("hello world")
    system = "Reply only with a <tool_call>."
    agent = await live_agent(api, system=system, no_tools=False, tools=["read_file"])
    agent.tools.add(read_file, access="read")
    run = await agent.prompt("Read the file README.md")
    assert run.error is None or "output limit" in run.error  # `Steady` cuts the answer short.
    assert next(m.text for m in run.messages if isinstance(m, ToolMessage)) == "hello world"


@every_format
async def test_overflow_names_the_window(live_agent, api):
    agent = await live_agent(api)
    await agent.prompt("Say hi.")
    request = Request(model=agent.model, messages=[LLMMessage.user("word " * agent.window * 2)])
    with pytest.raises(ContextOverflowError) as caught:
        await ask_once(agent.providers[api], request)
    assert caught.value.window == agent.window


def test_continuing_from_the_command_line(letscode_project):
    def letscode(*words):
        flags = ["--base-url", URL, "--no-tools", "--system", "Answer in one short sentence."]
        command = [Path(sys.executable).with_name("letscode"), *flags, "-p", *words]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert letscode("What is the capital of France?").strip()
    assert letscode("-c", "What is the capital of Italy?").strip()
    (session,) = Path.home().glob(".letscode/sessions/*/*.jsonl")
    assert session.read_text().count('"role":"assistant"') == 2
