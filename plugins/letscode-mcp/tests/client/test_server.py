"""Servers that are slow, hang or die, and the end of their processes."""

import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from letscode import ToolExecutionUpdate
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import LETSCODE, alive, until, wait_until

SDK_SERVER = str(Path(__file__).parents[1] / "fixtures" / "sdk_server.py")


async def about(use, agent, model):
    return json.loads((await use(agent, model, "mcp__s__about")).text)


async def test_failures_to_start_are_named_and_stop_no_other(configure, plain, start, use):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        configure(
            {
                "s": plain(),
                "crash": plain("crash"),
                "mute": plain("mute", startup_timeout=0.3),
                "absent": {"command": "no-such-program"},
                "away": {"url": f"http://me:secret@{address}/secret?key=secret"},
            }
        )
        agent, model, ui = await start()
        assert (await use(agent, model, "mcp__s__a_b")).text == "ran a_b"
    assert len(ui.notices) == 4
    for piece in ("code 1", "no such database", "within 0.3 s", "'no-such-program' was not found"):
        assert piece in ui.text
    await agent.submit("/mcp")
    assert f"away (http://{address}): failed, http://{address} cannot be reached" in ui.text
    assert "secret" not in ui.text


async def test_either_protocol_is_reached_whatever_a_server_makes_of_the_other(
    configure, plain, start, use
):
    kinds = itertools.product(("legacy", "modern"), ("refuses", "ignores", "dies"), ("", "slow"))
    # Under the ten seconds that the SDK would wait for an answer to its probe.
    servers = {"-".join(quirks): plain(*quirks, startup_timeout=9) for quirks in kinds}
    configure(servers)
    agent, model, ui = await start()
    await agent.submit("/mcp")
    assert ui.shown[-1].count(": ready") == len(servers), ui.shown[-1]
    assert (await use(agent, model, "mcp__modern-ignores-slow__a_b")).text == "ran a_b"
    assert not ui.notices


async def test_what_a_server_dies_of_is_remembered_until_it_changes(configure, start):
    script = ["-c", ". ./run", sys.executable, SDK_SERVER.replace("sdk_server", "plain_server")]
    configure({"s": {"command": "sh", "args": script}})
    for protocol, launches in [("legacy", {2}), ("legacy", {1}), ("modern", {2, 3})]:
        Path("run").write_text(f'echo >> launches; exec "$0" -S "$1" dies {protocol}')
        Path("launches").write_text("")
        agent, _, ui = await start()
        await agent.submit("/mcp")
        assert ": ready" in ui.text and len(Path("launches").read_text()) in launches


async def test_a_request_does_not_wait_out_a_silent_server(configure, plain, start):
    configure({"mute": plain("mute", startup_timeout=1_000)}, wait=0.1)
    agent, _, ui = await start("hello")
    assert (await agent.prompt("go")).text == "hello"
    assert "mute is still starting" in ui.text


async def test_a_job_waits_for_a_slow_server(plain, make_agent, use, monkeypatch):
    monkeypatch.setattr("letscode_mcp.hub._WAIT_SECONDS", 0)
    model, servers = ScriptedModel(), {"s": plain("slow")}
    agent = await make_agent(model, plugins=["mcp"], mcp_servers=servers, permissions="yolo")
    agent.one_shot = True
    assert (await use(agent, model, "mcp__s__a_b")).text == "ran a_b"


async def test_a_call_that_hangs_times_out(configure, plain, start, use, clock):
    configure({"s": plain(timeout=60)})
    agent, model, ui = await start()
    agent.subscribe(lambda event: isinstance(event, ToolExecutionUpdate) and clock.skip(61))
    result = await use(agent, model, "mcp__s__hang")
    assert result.is_error and "within 60 s" in result.text and "within 60 s" in ui.text
    assert (await use(agent, model, "mcp__s__a_b")).text == "ran a_b"


async def test_progress_is_shown_and_a_call_can_be_stopped(configure, plain, start, use):
    configure({"s": plain(timeout=1_000)})
    agent, model, _ = await start(call("mcp__s__hang"))
    agent.subscribe(lambda event: agent.abort() if isinstance(event, ToolExecutionUpdate) else None)
    assert (await agent.prompt("go")).aborted
    assert (await use(agent, model, "mcp__s__a_b")).text == "ran a_b"


@pytest.mark.parametrize(("tool", "reason"), [("die", "code 3"), ("flood", "more than 64 MB")])
async def test_a_lost_server_is_reported_and_started_again(
    configure, plain, start, use, tool, reason
):
    configure({"s": plain()})
    agent, model, ui = await start()
    result = await use(agent, model, f"mcp__s__{tool}")
    assert result.is_error and reason in result.text
    assert len(ui.notices) == 1 and reason in ui.notices[0]
    assert (await use(agent, model, "mcp__s__a_b")).text == "ran a_b"
    assert all(request.tools == model.requests[0].tools for request in model.requests)


async def test_reload_and_reset_keep_a_server_unless_it_changed(configure, plain, start, use):
    configure({"s": plain()})
    agent, model, _ = await start()
    first = await about(use, agent, model)
    await agent.reload()
    await agent.session.reset()
    assert "s:review" in agent.commands
    assert await about(use, agent, model) == first
    assert model.requests[-1].tools == model.requests[0].tools
    await agent.submit("/mcp restart s")
    second = await about(use, agent, model)
    assert not any(map(alive, first["pids"]))
    configure({"s": plain("changed")})
    await agent.reload()
    assert (await about(use, agent, model))["args"] == ["changed"]
    configure({})
    await agent.reload()
    assert not [name for name in agent.tools if name.startswith("mcp")]
    await agent.close()
    assert not any(map(alive, second["pids"]))


async def test_closing_ends_a_stubborn_server_and_its_child(configure, plain, start, use):
    configure({"s": plain("stubborn")})
    agent, model, _ = await start()
    pids = (await about(use, agent, model))["pids"]
    assert sum(map(alive, pids)) == 2
    await agent.close()
    wait_until(lambda: not any(map(alive, pids)), 30)


def test_no_server_outlives_a_killed_letscode(configure, plain):
    configure({"s": plain("stubborn")})
    pids = []

    def kill(request):
        pids.extend(json.loads(request.messages[-1].text)["pids"])
        process.kill()
        return "done"

    with ScriptedServer(ScriptedModel(call("mcp__s__about"), kill)) as server:
        command = [LETSCODE, "-p", "go"]
        process = subprocess.Popen(command, env=os.environ | server.env, stdin=subprocess.DEVNULL)
        assert process.wait() == -9
    wait_until(lambda: not any(map(alive, pids)), 30)


async def test_an_sdk_server_over_stdio(configure, start, use):
    configure({"s": {"command": sys.executable, "args": [SDK_SERVER]}})
    agent, model, _ = await start(answers=["e", "Ada", "y"])
    assert (await use(agent, model, "mcp__s__welcome")).text == "2026-07-28: Ada"
    assert (await use(agent, model, "mcp__s__add", a=2, b=3)).text == "5"
    assert (await use(agent, model, "mcp__s__add", a="two")).is_error
    assert "greeting://{name}" in (await use(agent, model, "mcp_resource", server="s")).text


async def test_an_sdk_server_over_http(configure, start, use, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, handed = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        process = subprocess.Popen([sys.executable, SDK_SERVER, str(handed)], pass_fds=[handed])
    try:
        monkeypatch.setenv("TEST_TOKEN", "sesame")
        headers = {"Authorization": "Bearer ${TEST_TOKEN}"}
        wrong = {"url": url, "headers": {"Authorization": "Bearer other"}}
        configure({"s": {"url": url, "headers": headers}, "locked": {"url": url}, "wrong": wrong})
        agent, model, ui = await start()
        assert (await use(agent, model, "mcp__s__add", a=2, b=3)).text == "5"
        assert "locked needs you to sign in" in ui.text and "HTTP 401; check the token" in ui.text
        await use(agent, model, "mcp__s__learn")
        await until(lambda: "mcp__s__learned" in agent.tools)
        result = await use(agent, model, "mcp__s__repeat", count=2_000_000)
        assert len(result.text) < 101_000 and "characters" in result.text
    finally:
        process.kill()
        process.wait()
    result = await use(agent, model, "mcp__s__add", a=2, b=3)
    assert result.is_error and "cannot be reached" in result.text
