import asyncio
import glob
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from letscode import LetscodeError, UsageError
from letscode.testing import RecordingUI
from tests.support import alive, until


def gguf(name="tiny.gguf", behaviour=""):
    Path(name).write_text(f"GGUF{behaviour}")
    return name


async def ended(start):
    await until(lambda: not alive(start["pid"]))
    # A process shows as dead while its other threads are still ending, and holding its lock.
    await until(lambda: len(glob.glob(f"/proc/{start['pid']}/task/*")) <= 1)


async def test_it_answers_on_loopback_with_a_secret_key_and_leaves_no_process(starts, launch):
    agent = await launch(local=True, model=gguf())
    result = await agent.prompt("hi")
    [start] = starts()
    assert result.text == f"from {start['pid']}"
    assert agent.model.base_url.startswith("http://127.0.0.1:")
    assert agent.window == 8192
    facts = agent.model.facts
    assert (facts.server, facts.parameters, facts.tools) == ("llamacpp", 9 * 10**9, True)
    assert len(agent.model.api_key) > 30
    assert agent.model.api_key not in " ".join(start["argv"])
    [address] = Path.home().glob(".letscode/local/servers/*/server.json")
    assert address.stat().st_mode & 0o077 == address.parent.stat().st_mode & 0o077 == 0
    await agent.close()
    assert not alive(start["pid"])


async def test_two_agents_share_a_server_that_ends_with_the_last(starts, launch):
    name = gguf()
    first, second = await launch(local=True, model=name), await launch(model=f"local/{name}")
    await asyncio.gather(first.ensure_model(), second.ensure_model())
    await first.close()
    [start] = starts()
    assert (await second.prompt("hi")).text == f"from {start['pid']}"
    await second.close()
    assert not alive(start["pid"])


async def test_it_survives_a_reset_and_a_new_session(starts, launch):
    agent = await launch(local=True, model=gguf())
    for change in (agent.session.reset, agent.session.new, agent.reload):
        await agent.prompt("hi")
        await change()
    assert (await agent.prompt("hi")).error is None
    assert len(starts()) == 1


@pytest.mark.parametrize("behaviour", ["slow", "stubborn"])
async def test_it_ends_after_kill_9(starts, behaviour):
    script = (
        "import asyncio, letscode, letscode_local\n"
        "async def main():\n"
        "    agent = letscode.create_agent(plugins=[letscode_local], installed=False,\n"
        f"        model='local/{gguf(behaviour=behaviour)}')\n"
        "    await agent.ensure_model()\n"
        "    open('ready', 'w')\n"
        "    await asyncio.sleep(60)\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            await until(starts if behaviour == "slow" else Path("ready").exists)
        finally:
            process.kill()
    await ended(starts()[0])


async def test_stopping_while_it_loads_ends_it(starts, launch):
    agent = await launch(local=True, model=gguf(behaviour="slow"))
    run = asyncio.create_task(agent.prompt("hi"))
    await until(starts)
    agent.abort()
    assert (await run).aborted
    assert not alive(starts()[0]["pid"])


async def test_a_dead_server_is_reported_and_started_again_for_everyone(starts, launch):
    ui, name = RecordingUI(), gguf()
    first, second = await launch(ui, local=True, model=name), await launch(local=True, model=name)
    await asyncio.gather(first.ensure_model(), second.ensure_model())
    os.kill(starts()[0]["pid"], signal.SIGKILL)
    await ended(starts()[0])
    answers = [(await agent.prompt("hi")).text for agent in (first, second)]
    assert answers == [f"from {starts()[1]['pid']}"] * 2
    assert "llama-server has stopped" in ui.text


@pytest.mark.parametrize(
    ("complaint", "advice"),
    [
        ("failed to allocate buffer", "Free some memory"),
        ("unknown model architecture: 'x'", "newer llama.cpp"),
        ("something else", "exit code 1"),
    ],
)
async def test_a_server_that_cannot_start_says_why(starts, launch, complaint, advice):
    agent = await launch(local=True, model=gguf(behaviour=f"fail: {complaint}"))
    error = (await agent.prompt("hi")).error
    assert complaint in error
    assert advice in error


async def test_a_continued_session_returns_to_its_local_model(starts, launch):
    first = await launch(local=True, model=gguf())
    await first.prompt("hi")
    await first.close()
    for flags in ({}, {"local": True}):
        again = await launch(continue_session=True, **flags)
        assert (await again.ensure_model()).name == first.model.name
        await again.close()


async def test_switching_away_frees_the_memory(starts, launch):
    agent = await launch(model=f"local/{gguf('a.gguf')}")
    await agent.ensure_model()
    await agent.set_model(f"local/{gguf('b.gguf')}")
    assert [alive(start["pid"]) for start in starts()] == [False, True]


async def test_a_failed_switch_keeps_the_old_model_working(starts, launch):
    agent = await launch(local=True, model=gguf())
    await agent.ensure_model()
    with pytest.raises(LetscodeError):
        await agent.set_model(gguf("broken.gguf", "fail: no"))
    assert (await agent.prompt("hi")).text == f"from {starts()[-1]['pid']}"


async def test_leaving_the_machine_under_local_needs_a_yes(starts, launch):
    agent = await launch(RecordingUI(False), local=True, model=gguf())
    await agent.ensure_model()
    with pytest.raises(UsageError, match="--local"):
        await agent.set_model("ollama/other")
    assert agent.model.provider == "local"


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("absent.gguf", "no file"),
        ("models/absent.gguf", "no file"),
        ("gpt-5", "OWNER/REPO"),
        (".", "no file"),
        ("notes.txt", "not a GGUF file"),
    ],
)
async def test_a_wrong_name_is_a_usage_error(starts, launch, name, complaint):
    Path("notes.txt").write_text("hello")
    result = await (await launch(local=True, model=name)).prompt("hi")
    assert result.exit_code == 2
    assert complaint in result.error


async def test_a_model_larger_than_memory_is_refused(starts, launch, monkeypatch):
    monkeypatch.setattr("letscode_local.machine.memory", lambda: 2 * 10**9)
    os.truncate(gguf(), 3 * 10**9)
    result = await (await launch(local=True, model="tiny.gguf")).prompt("hi")
    assert "needs about 4.0 GB of memory, and this machine has 2.0 GB" in result.error
    assert not starts()


async def test_an_unforeseen_failure_never_falls_back_to_another_model(starts, launch, monkeypatch):
    monkeypatch.delenv("LETSCODE_STRICT")
    monkeypatch.setattr("letscode_local.machine.memory", lambda: 1 / 0)
    agent = await launch(local=True, model=gguf(), base_url="http://127.0.0.1:1/v1")
    with pytest.raises(LetscodeError, match="Cannot start the local model"):
        await agent.ensure_model()
