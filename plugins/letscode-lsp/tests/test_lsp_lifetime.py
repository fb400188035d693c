"""Servers that are slow, dead, untrusted or wrongly configured."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from letscode import Sandbox
from letscode.testing import call
from tests.support import put

TOY_SERVER = Path(__file__).parent / "fixtures/toy_server.py"


@pytest.fixture
def control(tmp_path, letscode_project, programs):
    put("a.toy", "BAD old\nfine\n")
    return put(tmp_path / "control/starts").parent


@pytest.fixture
def toy(control):
    def config(wait=60, program=sys.executable, more="runs_project_code = false"):
        command = [str(program), "-S", str(TOY_SERVER), str(control)]
        server = f"command = {command}\nextensions = ['toy', '.json']\n{more}"
        return f"wait = {wait}\n[lsp.servers.toy]\n{server}"

    return config


def started(control):
    return [int(pid) for pid in (control / "starts").read_text().split()]


async def test_it_starts_on_first_need_and_ends_with_the_agent(start, toy, control):
    work = await start(toy())
    await work.use("read", path="a.toy")
    assert not started(control)
    result = await work.edit("a.toy", "BAD old", "BAD new\nBAD old")
    assert result.endswith("New errors, found by toy:\na.toy:1: BAD new")
    result = await work.use("write", path="a.json", content="BAD")
    assert result.count("a.json") == 2, "the server's report should replace the syntax check"
    assert "is running" in await work.command("/lsp")
    await work.agent.close()
    with pytest.raises(ProcessLookupError):
        os.kill(*started(control), 0)


async def test_a_server_gets_its_settings(start, toy, control):
    keys = "language = 'toyish'\nmarkers = ['Toyfile']\noptions = {a = 1}\nsettings = {b = 2}"
    work = await start(toy(more=f"runs_project_code = false\n{keys}\nenv = {{TOY = 'HERON'}}"))
    top = put("part/Toyfile").parent.resolve()
    await work.use("write", path="part/src/b.toy", content="fine")
    heard = (control / "heard").read_text()
    assert '"initializationOptions": {"a": 1}' in heard and '"settings": {"b": 2}' in heard
    assert '"languageId": "toyish"' in heard and f'"rootUri": "{top.as_uri()}"' in heard
    assert "HERON" in heard


async def test_a_reload_ends_only_a_server_that_is_no_longer_wanted(start, toy, control):
    work = await start(toy())
    await work.edit("a.toy", "fine", "good")
    await work.command("/reload")
    assert "is running" in await work.command("/lsp")
    put(Path.home() / ".letscode/config.toml", "[lsp]\nenabled = false\n")
    await work.command("/reload")
    assert "BAD" not in await work.use("bash", command="echo BAD new >> a.toy")
    with pytest.raises(ProcessLookupError):
        os.kill(*started(control), 0)


async def test_late_errors_come_with_a_later_result_unless_they_were_mended(start, toy, control):
    work = await start(toy(wait=0.01))
    put(control / "hold")

    async def read_until_told(request):
        (control / "hold").unlink(missing_ok=True)
        if "found by" in work.model.result():
            return "done"
        await asyncio.sleep(0.1)
        work.model.add(read_until_told)
        # Each call differs, as the same one would soon be stopped as a loop.
        return call("read", path="a.toy", limit=len(work.model.requests))

    work.model.add(
        call("edit", path="a.toy", old_string="fine", new_string="BAD mended\nBAD kept"),
        call("edit", path="a.toy", old_string="BAD mended", new_string="fine"),
        read_until_told,
    )
    await work.agent.prompt("go")
    assert "toy is still checking" in work.model.sent(1)
    assert work.model.result().endswith("found by toy:\na.toy:3: BAD kept")


async def test_a_model_that_has_finished_is_still_told(start, toy, control, monkeypatch):
    monkeypatch.setattr("letscode_lsp.hub._WAITS_AT_THE_END", 6_000)
    work = await start(toy(wait=0.01))
    put(control / "hold")
    change = call("edit", path="a.toy", old_string="fine", new_string="BAD late")
    work.model.add(change, lambda request: (control / "hold").unlink() or "All is well.")
    await work.agent.prompt("go")
    assert "a.toy:2: BAD late" in work.model.requests[-1].messages[-1].text


async def test_silence_is_not_taken_for_no_errors(start, toy, monkeypatch):
    monkeypatch.setattr("letscode_lsp.client._SILENCE_SECONDS", 0.05)
    work = await start(toy())
    assert "Not checked for errors" in await work.edit("a.toy", "fine", "BAD PUZZLE")


async def test_a_dying_server_blocks_nothing_and_is_given_up(start, toy, control):
    work = await start(toy())
    put(control / "crash")
    results = [await work.use("write", path=f"{n}.toy", content="BAD\n") for n in range(4)]
    assert "Not checked for errors. toy exited with code 1: error: out of toys." in results[0]
    assert "Not checked" not in results[3] and len(started(control)) == 3
    assert "out of toys" in await work.command("/lsp")

    (control / "crash").unlink()
    await work.command("/lsp restart")
    assert "a.toy:2: BAD new" in await work.edit("a.toy", "fine", "BAD new")


async def test_it_runs_in_the_sandbox_without_keys(start, toy, control, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    work = await start(toy())
    if problem := work.agent.env.sandbox_problem():
        pytest.skip(problem)
    outside = Path("outside").absolute()
    work.agent.env.sandbox = Sandbox((control,))
    assert "refused, key None" in await work.edit("a.toy", "fine", f"PROBE {outside}")


@pytest.mark.parametrize("reason", ["lives in the project", "can run the project's code"])
async def test_some_servers_wait_for_trust(start, toy, control, reason):
    Path("python").symlink_to(os.path.realpath(sys.executable))
    config = toy(program="./python") if "lives" in reason else toy(more="")
    work = await start(config)
    assert "errors" not in await work.edit("a.toy", "fine", "BAD one")
    assert reason in work.ui.text and "letscode trust" in work.ui.text
    assert not started(control) and "symbol" not in work.agent.active_tools()
    if "lives" in reason:
        work = await start(config, trusted=True)
        assert "BAD two" in await work.edit("a.toy", "one", "two")


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("wait = 'soon'", "[lsp] in config.toml"),
        ("[lsp.servers.x]\ncommand = 'x'", "missing required field `extensions`"),
        ("[lsp.servers.x]\ncommand = '\"'", "[lsp.servers.x] in config.toml"),
    ],
)
async def test_a_wrong_config_is_named_and_stops_no_edit(start, control, config, said):
    work = await start(config)
    assert (await work.edit("a.toy", "fine", "good")).startswith("Edited")
    assert said in work.ui.text and said in await work.command("/lsp")
