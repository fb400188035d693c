import asyncio
import contextlib
from pathlib import Path
from typing import Annotated, Literal

import pytest

import letscode
from letscode import AssistantMessage, ProviderError, TextDelta, ToolMessage, hookimpl
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import assert_valid, until


async def test_events_of_a_tool_run_come_in_order(make_agent):
    agent = await make_agent(ScriptedModel(call("read", path="."), "Empty."))
    names = [type(event).__name__ async for event in agent.stream("look")]
    assert [name for name in names if name != "MessageUpdate"] == [
        *("AgentStart", "MessageStart", "MessageEnd"),
        *("TurnStart", "MessageStart", "MessageEnd", "ToolExecutionStart", "ToolExecutionEnd"),
        *("MessageStart", "MessageEnd", "TurnEnd"),
        *("TurnStart", "MessageStart", "MessageEnd", "TurnEnd", "AgentEnd"),
    ]


async def test_reads_run_together_and_changes_in_order(make_agent):
    log, both_reading = [], asyncio.Barrier(2)

    async def look(n: int):
        """Look."""
        await both_reading.wait()
        await until(lambda: n == 2 or 2 in log)
        log.append(n)
        return str(n)

    async def change(n: int):
        """Change."""
        await asyncio.sleep(0.02 * (n % 2))
        log.append(n)
        return str(n)

    batch = [call("look", n=1), call("look", n=2), call("change", n=3), call("change", n=4)]
    agent = await make_agent(ScriptedModel(batch))
    agent.tools.add(look, access="read")
    agent.tools.add(change)
    result = await agent.prompt("go")
    assert log == [2, 1, 3, 4]
    assert [m.text for m in result.messages if isinstance(m, ToolMessage)] == list("1234")


async def test_steering_comes_after_the_batch_and_follow_ups_at_the_end(make_agent):
    def queue_both(_):
        agent.follow_up("LATER")
        agent.steer("NOW")
        return call("read", path=".")

    model = ScriptedModel(queue_both, "first", "second")
    agent = await make_agent(model)
    assert (await agent.prompt("go")).text == "second"
    assert "NOW" in model.sent(1) and "LATER" not in model.sent(1)
    assert "LATER" in model.sent(2)


async def test_stopping_keeps_the_partial_answer(make_agent):
    model = ScriptedModel("The first sixteen characters, and many more")
    agent = await make_agent(model)

    async def stop_at_first_text(event):
        if isinstance(getattr(event, "stream_event", None), TextDelta):
            agent.abort()
            await asyncio.sleep(0)

    agent.subscribe(stop_at_first_text)
    result = await agent.prompt("go")
    assert (result.aborted, result.exit_code, result.text) == (True, 130, "The first sixtee")
    assert not agent.busy


async def test_stopping_a_tool_keeps_its_output_and_answers_every_call(make_agent):
    model = ScriptedModel([call("bash", command="echo so-far; sleep 60"), call("read", path=".")])
    agent = await make_agent(model)
    agent.subscribe(lambda e: agent.abort() if "so-far" in getattr(e, "partial", "") else None)
    results = [m for m in (await agent.prompt("go")).messages if isinstance(m, ToolMessage)]
    assert "so-far" in results[0].text
    assert results[1].text == "Cancelled before it ran."
    await agent.prompt("go on")
    assert_valid(model.requests[-1])


async def test_closing_the_event_stream_stops_the_run(make_agent):
    agent = await make_agent(ScriptedModel(lambda _: asyncio.Event().wait()))
    async with contextlib.aclosing(agent.stream("go")) as events:
        await anext(events)
    assert not agent.busy


async def test_a_failed_request_is_a_result_and_the_prompt_is_kept(make_agent):
    model = ScriptedModel(ProviderError("Incorrect API key", status=401))
    agent = await make_agent(model)
    result = await agent.prompt("first")
    assert result.exit_code == 1 and "Incorrect API key" in result.error
    await agent.prompt("second")
    assert "first" in model.sent()


async def test_a_second_prompt_during_a_run_is_refused(make_agent):
    async def interfere(_):
        return (await agent.prompt("too early")).error

    agent = await make_agent(ScriptedModel(interfere))
    assert "in progress" in (await agent.prompt("go")).text


async def test_usage_adds_up_per_run_and_in_total(make_agent):
    reply = AssistantMessage([letscode.Text("ok")], usage=letscode.Usage(10, 2, cost_usd=0.5))
    agent = await make_agent(ScriptedModel(reply, reply))
    await agent.prompt("one")
    assert (await agent.prompt("two")).usage == letscode.Usage(10, 2, cost_usd=0.5)
    assert agent.usage == letscode.Usage(20, 4, cost_usd=1.0)


async def test_two_agents_share_nothing(make_agent):
    class Counter:
        @hookimpl
        def letscode_register_commands(self, registry):
            registry.add("count", lambda ctx: ctx.state(list).append(1) or str(ctx.state(list)))

    first, second = RecordingUI(), RecordingUI()
    agents = [await make_agent(ui=ui, plugins=[Counter]) for ui in (first, second)]
    await asyncio.gather(*(agent.submit("/count") for agent in agents))
    assert first.shown == second.shown == ["[1]"]


async def test_a_typo_names_the_nearest_command_and_a_path_is_a_prompt(make_agent):
    model = ScriptedModel()
    agent = await make_agent(model)
    assert "Did you mean /help?" in (await agent.submit("/hlep")).error
    for line in ("/usr/bin/env is missing", "/tmp is full"):
        await agent.submit(line)
        assert line in model.sent()


@pytest.mark.parametrize(("window", "most"), [(31_000, 900), (128_000, 1_500)])
async def test_prompt_and_tools_are_small(make_agent, window, most):
    model, project = ScriptedModel(window=window), Path.cwd()
    await (await make_agent(model, plugins=["memory"])).prompt("go")
    [request] = model.requests
    request.messages = []
    assert [tool.name for tool in request.tools[:4]] == ["read", "write", "edit", "bash"]
    assert str(project) in request.system
    assert letscode.estimate_tokens(request) - letscode.estimate_tokens(str(project)) < most


def search(
    path: Annotated[str, "Where"],
    limit: int | None = None,
    kinds: list[str] | None = None,
    order: Literal["new", "old"] = "new",
):
    """Search
    a folder."""
    return [path, limit, kinds, order]


async def test_the_schema_comes_from_the_types(make_agent):
    agent = await make_agent()
    agent.tools.add(search)
    assert agent.tools["search"].description == "Search a folder."
    assert agent.tools["search"].parameters == {
        "type": "object",
        "required": ["path"],
        "properties": {
            "path": {"type": "string", "description": "Where"},
            "limit": {"type": "integer"},
            "kinds": {"type": "array", "items": {"type": "string"}},
            "order": {"type": "string", "enum": ["new", "old"], "default": "new"},
        },
    }


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"file_path": "a", "limit": "5"}, '["a",5,null,"new"]'),
        ({"filePath": "a", "kinds": '["x"]', "order": None}, '["a",null,["x"],"new"]'),
        ({"arguments": '{"path": "a"}'}, '["a",null,null,"new"]'),
        ({"path": "a", "description": "why"}, '["a",null,null,"new"]'),
        ({"path": '["a"]'}, '["[\\"a\\"]",null,null,"new"]'),
        ({"path": "a", "file_path": "b"}, "Unknown argument `file_path`"),
        ({"file": "a", "filename": "b"}, "Unknown argument `filename`"),
        ({"path": "a", "limit": "many"}, "Invalid argument `limit`"),
        ({}, "Missing required argument: path"),
    ],
)
async def test_clear_slips_are_mended_and_the_rest_refused(make_agent, arguments, result):
    model = ScriptedModel(call("search", **arguments))
    agent = await make_agent(model)
    agent.tools.add(search)
    await agent.prompt("go")
    assert model.result().startswith(result)


async def test_a_tool_that_was_not_offered_does_not_run(make_agent, letscode_project):
    model = ScriptedModel(call("write", path="a", content="x"))
    await (await make_agent(model, tools="read,bash")).prompt("go")
    assert model.result() == "Unknown tool `write`. Available: read, bash."
    assert not (letscode_project / "a").exists()


async def test_a_caller_cancelled_twice_still_gets_an_orderly_end(make_agent):
    command = "trap '' TERM; echo working; sleep 60"
    agent = await make_agent(ScriptedModel(call("bash", command=command)), yolo=True)
    events, working = [], asyncio.Event()

    def listen(event):
        events.append(type(event).__name__)
        if events[-1] == "ToolExecutionUpdate":
            working.set()

    agent.subscribe(listen)
    caller = asyncio.create_task(agent.prompt("go"))
    await working.wait()
    for _ in range(2):
        caller.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert events[-1] == "AgentEnd"
    (result,) = [m for m in agent.session.messages if hasattr(m, "tool_call_id")]
    assert "working" in result.text
