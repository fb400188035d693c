import asyncio
import itertools
import tempfile

import pytest

from letscode import Block, hookimpl
from letscode.builtin import small_models
from letscode.testing import RecordingUI, ScriptedModel, call


async def test_one_nudge_after_an_empty_reply(make_agent):
    model, ui = ScriptedModel("", "answer", " ", "<think>hm</think>", "unused"), RecordingUI()
    agent = await make_agent(model, ui=ui)
    assert (await agent.prompt("hi")).text == "answer"
    assert "reply was empty" in model.sent()
    await agent.prompt("again")
    assert len(model.requests) == 4 and "empty reply twice" in ui.text


async def test_a_loop_is_warned_of_then_stopped(make_agent):
    model = ScriptedModel(*[call("read", path=name) for name in "ab" * 20])
    agent = await make_agent(model)
    run = await agent.prompt("go")
    assert run.exit_code == 1 and "loop" in run.error and len(model.requests) <= 13
    assert "same result" in model.sent() and "same result" not in model.sent(4)
    model.replies[:] = [call("read", path="b")]
    assert not (await agent.prompt("once more")).error


@pytest.mark.parametrize("command", ["seq 2000", "sleep 60 >&- 2>&- &"])
async def test_a_new_log_or_job_does_not_hide_a_loop(make_agent, monkeypatch, tmp_path, command):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = ScriptedModel(*[call("bash", command=command)] * 9, window=16_000)
    assert "loop" in (await (await make_agent(model)).prompt("go")).error


async def test_polling_that_gets_new_results_is_no_loop(make_agent):
    model = ScriptedModel(*[call(name) for name in ["wait", "poll"] * 10])
    agent, counter = await make_agent(model), itertools.count()
    agent.tools.add(lambda: "waited", name="wait", access="read")
    agent.tools.add(lambda: str(next(counter)), name="poll", access="read")
    assert (await agent.prompt("go")).text == "done"
    assert "same result" not in model.sent()


async def test_a_recovered_call_passes_the_gates(make_agent, letscode_project):
    class Gate:
        @hookimpl
        def letscode_before_tool_call(self, call):
            return Block("not that one") if call.arguments["path"] == "b" else None

    text = '<tool_call>{"name": "write", "arguments": {"file_path": "%s", "content": "x"}}'
    model = ScriptedModel(text % "a", text % "b")
    await (await make_agent(model, plugins=[Gate()])).prompt("go")
    assert (letscode_project / "a").exists() and not (letscode_project / "b").exists()


async def test_a_long_wait_is_shown_where_nothing_else_shows_it(make_agent, monkeypatch):
    monkeypatch.setattr(small_models, "QUIET_SECONDS", 0)
    ui = RecordingUI(interactive=False)

    async def slow(request):
        while "Waiting for scripted" not in ui.text:
            await asyncio.sleep(0.01)
        return "at last"

    assert (await (await make_agent(ScriptedModel(slow), ui=ui)).prompt("hi")).text == "at last"
