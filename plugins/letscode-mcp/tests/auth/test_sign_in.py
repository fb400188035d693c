"""OAuth, over both HTTP transports, and the subcommands."""

import os
import re
import runpy
import subprocess
import tomllib
from pathlib import Path

import pytest

from letscode import named_like_a_secret
from letscode.testing import RecordingUI, ScriptedModel
from tests.forks.command import forked_letscode

FIXTURE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures" / "protected_server.py"))


@pytest.fixture
def server(monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with FIXTURE["ProtectedServer"]() as running:
        yield running


class Paster(RecordingUI):
    """Signs in on another machine, and pastes the wrong thing first."""

    def __init__(self, server, *answers):
        super().__init__(*answers)
        self.server, self.slips = server, ["http://[", "http://127.0.0.1:1/?code=x&state=y"]

    async def ask(self, question, *, secret=False):
        if self.slips:
            return self.slips.pop()
        address = re.findall(r"http\S+/authorization\S+", self.text)[-1]
        return f" {self.server.page_after_consent(address)} "


@pytest.fixture
def person(server, make_agent):
    async def arrive(*answers):
        model, ui = ScriptedModel(), Paster(server, *answers)
        return await make_agent(model, ui=ui, plugins=["mcp"], permissions="yolo"), model, ui

    return arrive


@pytest.mark.parametrize(
    "entry", [{"url": "/mcp"}, {"url": "/sse"}, {"url": "/sse", "type": "sse"}]
)
async def test_signing_in_widening_and_refreshing(configure, server, person, use, entry):
    configure({"s": entry | {"url": server.origin + entry["url"]}})
    agent, model, ui = await person(False, True)
    await agent.submit("/mcp")
    assert "needs you to sign in: /mcp login s" in ui.text and not server.grants
    await agent.submit("/mcp login s")
    assert "ready, 1 tool" in ui.shown[-1] and ui.text.count("not the whole address") == 2
    declined = await use(agent, model, "mcp__s__greet")
    assert declined.is_error and "needs the scopes `write`" in declined.text
    assert (await use(agent, model, "mcp__s__greet")).text == "hello"
    server.scopes_by_token.clear()
    assert (await use(agent, model, "mcp__s__greet")).text == "hello"
    assert server.grants == ["authorization_code", "authorization_code", "refresh_token"]
    store = Path.home() / ".letscode" / "mcp" / "oauth.sqlite3"
    assert store.stat().st_mode & 0o777 == 0o600 and named_like_a_secret(store)


async def test_metadata_that_names_another_issuer_is_refused(configure, server, person):
    server.metadata["issuer"] += "/oauth"
    configure({"s": {"url": f"{server.origin}/mcp"}})
    agent, _, _ = await person()
    assert "different issuer" in (await agent.submit("/mcp login s")).error
    assert not server.grants


async def test_a_secret_goes_only_to_an_issuer_that_is_named(configure, server, person):
    oauth = {"client_id": "ours", "client_secret": "dummy"}
    configure({"s": {"url": f"{server.origin}/mcp", "oauth": oauth}})
    agent, _, _ = await person()
    assert f'add `issuer = "{server.origin}"`' in (await agent.submit("/mcp login s")).error
    assert not server.grants
    configure({"s": {"url": f"{server.origin}/mcp", "oauth": oauth | {"issuer": server.origin}}})
    await agent.reload()
    assert not (await agent.submit("/mcp login s")).error and server.grants


def test_adding_signing_in_and_removing_from_the_shell(
    letscode_home, letscode_project, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.origin)  # For a line that is taken for a prompt.
    mcp = [*forked_letscode("letscode_mcp.auth.sign_in", "letscode_mcp.client.server"), "mcp"]

    def run(*words):
        return subprocess.run([*mcp, *words], input="", capture_output=True, text=True)

    config = Path.home() / ".letscode" / "config.toml"
    config.parent.mkdir(exist_ok=True)
    original = b"# Mine.\r\n[mcp.servers.off]\r\nenabled = false # For now.\r\n"
    config.write_bytes(original)
    run("add", "s", f"{server.origin}/mcp", "X-Team: a b")
    added = run("add", "a.b", "KEY=v=1", "--", "no-such-program", "-y", "--model")
    assert "no program 'no-such-program'" in added.stderr
    assert "Put `--` before" in run("add", "p", "python", "-m", "server").stderr
    servers = tomllib.loads(config.read_text())["mcp"]["servers"]
    assert servers["s"]["headers"] == {"X-Team": "a b"}
    assert (servers["a.b"]["args"], servers["a.b"]["env"]) == (["-y", "--model"], {"KEY": "v=1"})

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*mcp, "login", "s"], text=True, **pipes) as login:
        address = next(line for line in login.stderr if line.startswith("http"))
        output, _ = login.communicate(server.page_after_consent(address.strip()) + os.linesep)
    assert (login.returncode, "ready" in output) == (0, True)

    assert run("remove", "a.b").returncode == 0
    assert config.read_bytes().startswith(original)
    listed = run("list").stdout.splitlines()
    assert listed == [f"s ({server.origin}): ready, 1 tool, 0 prompts", "off: switched off"]
