import sys
from pathlib import Path

import pytest
import tomlkit

from letscode import AssistantMessage, ToolCall, ToolMessage
from letscode.testing import RecordingUI, ScriptedModel
from tests.support import put

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(autouse=True)
def _no_certificates(monkeypatch, tmp_path):
    """No server here has TLS, and the SDK would load every authority for each request."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture
def plain():
    """The settings of a plain_server.py with the given quirks."""

    def settings(*quirks, **more):
        script = str(FIXTURES / "plain_server.py")
        return {"command": sys.executable, "args": ["-S", script, *quirks], **more}

    return settings


@pytest.fixture
def configure(letscode_home, letscode_project):
    def write(servers, wait=60, **tables):
        config = {"mcp": {"wait": wait, "servers": servers}, **tables}
        put("~/.letscode/config.toml", tomlkit.dumps(config))

    return write


@pytest.fixture
def start(make_agent):
    """An agent with the plugin, its model and its UI."""

    async def make(*replies, window=128_000, answers=(), permissions="yolo", **flags):
        model, ui = ScriptedModel(*replies, window=window), RecordingUI(*answers)
        agent = await make_agent(model, ui=ui, plugins=["mcp"], permissions=permissions, **flags)
        return agent, model, ui

    return make


@pytest.fixture
def use():
    """Have the model make one call, and return the result."""

    async def run(agent, model, tool, /, **arguments):
        calls = [ToolCall(f"call{len(model.requests)}", tool, arguments)]
        model.add(AssistantMessage(tool_calls=calls, stop_reason="tool_calls"), "done")
        result = await agent.prompt("go")
        assert result.error is None
        return next(message for message in result.messages if isinstance(message, ToolMessage))

    return run
