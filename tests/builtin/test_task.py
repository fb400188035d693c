import asyncio

import pytest

from letscode import AssistantMessage, ProviderError, Text, ToolCall, Usage
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.support import put


@pytest.fixture
def config(letscode_home):
    return put(letscode_home / ".letscode/config.toml", "[task]\nenabled = true\n")


@pytest.mark.parametrize("line", ["enabled = false", 'mode = "off"'])
async def test_it_can_be_turned_off(make_agent, config, line):
    config.write_text(f"[task]\n{line}")
    assert "task" not in (await make_agent()).tools


async def test_children_run_together_in_fresh_contexts_and_count(make_agent, config):
    both = asyncio.Barrier(2)

    async def child(request):
        await both.wait()
        assert [tool.name for tool in request.tools] == ["read", "bash"]
        [question] = request.messages
        return AssistantMessage([Text(f"about {question.text}")], usage=Usage(cost_usd=1))

    model = ScriptedModel([call("task", prompt="a"), call("task", prompt="b")], child, child)
    agent = await make_agent(model)
    assert (await agent.prompt("go")).usage.cost_usd == 2
    assert [m.text for m in model.requests[-1].messages[-2:]] == ["about a", "about b"]
    assert len(agent.session.saved()) == 1


@pytest.mark.parametrize("mode", ["auto", "yolo"])
async def test_a_child_is_read_only_unless_asked(make_agent, config, letscode_project, mode):
    attempts = [
        call("write", path="a", content="x"),
        call("bash", command="touch b"),
        call("bash", command="touch c", unsandboxed=True),
        call("task", prompt="nest", write=True),
    ]
    model = ScriptedModel(call("task", prompt="try"), attempts)
    await (await make_agent(model, permissions=mode)).prompt("go")
    assert [path.name for path in letscode_project.iterdir()] == [".git"]
    assert "Unknown tool `task`" in model.sent(2)
    assert not (config.parent / "checkpoints").exists()


@pytest.mark.skipif(bool(unavailable_reason()), reason="needs a sandbox")
async def test_a_writing_child_obeys_the_parent_and_can_be_undone(
    make_agent, config, letscode_project
):
    config.write_text(config.read_text() + '[permissions]\ndeny = ["edit(b)"]\n')
    put(letscode_project / ".gitignore", "*.json")
    ignored = put(letscode_project / "local.json", "[1]")
    changes = [
        call("bash", command="touch a; exit 3"),
        call("write", path="b", content="x"),
        call("edit", path="local.json", old_string="]", new_string=""),
    ]
    model = ScriptedModel(call("task", prompt="do", write=True), changes)
    agent = await make_agent(model, ui=RecordingUI(interactive=False))
    receipt = (await agent.prompt("go")).messages[-1].payload
    assert [file["path"] for file in receipt["files"]] == ["a", "local.json"]
    assert receipt["commands"] == [{"command": "touch a; exit 3", "exit_code": 3}]
    assert "does not parse" in model.sent(2)
    await agent.submit("/undo")
    assert not (letscode_project / "a").exists() and ignored.read_text() == "[1]"


async def test_max_cost_counts_from_the_start_of_the_run(make_agent, config):
    def costly(*parts, **fields):
        return AssistantMessage(list(parts), usage=Usage(cost_usd=0.6), **fields)

    look = costly(tool_calls=[ToolCall("1", "read", {"path": "."})], stop_reason="tool_calls")
    model = ScriptedModel(
        costly(Text("a")), costly(Text("b")), call("task", prompt="c"), look, look
    )
    agent = await make_agent(model, ui=RecordingUI(), max_cost=1.0)
    results = [await agent.prompt("go") for _ in range(3)]
    assert "--max-cost" in results[-1].error and len(model.requests) == 5


async def test_children_stop_with_the_parent(make_agent, config):
    stopped = []

    async def child(_):
        agent.abort()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    agent = await make_agent(ScriptedModel(call("task", prompt="a"), child))
    assert (await agent.prompt("go")).aborted and stopped


async def test_a_child_does_not_warn_of_the_tools_that_only_its_parent_has(make_agent):
    model, ui = ScriptedModel(call("task", prompt="look")), RecordingUI()
    await (await make_agent(model, ui=ui, tools="read,edit,task")).prompt("go")
    assert [tool.name for tool in model.requests[1].tools] == ["read"] and not ui.notices


async def test_a_grandchilds_usage_counts_for_the_first_agent(make_agent):
    agent = await make_agent(ScriptedModel(AssistantMessage("hi", usage=Usage(cost_usd=1))))
    async with await agent.spawn(builtins=()) as child, await child.spawn(builtins=()) as inner:
        await inner.prompt("go")
    assert agent.usage.cost_usd == 1


@pytest.mark.parametrize("ending", [ProviderError("No credit."), ""])
async def test_a_helper_that_stops_early_says_what_it_did(make_agent, ending):
    work = [call("write", path="tax.py", content="RATE = 7"), call("bash", command="exit 3")]
    model = ScriptedModel(call("task", prompt="add it", write=True), *work, ending, ending)
    await (await make_agent(model, permissions="yolo")).prompt("go")
    assert "did not finish" in model.result() and "commands did:\ntax.py" in model.result()
    assert "bash exit 3 (failed)" in model.result()


async def test_four_children_run_at_once_and_no_more(make_agent, config):
    four, running, most = asyncio.Barrier(4), set(), []

    async def child(request):
        running.add(prompt := request.messages[0].text)
        most.append(len(running))
        if len(most) <= 4:
            await four.wait()
        running.remove(prompt)
        return "Seen."

    model = ScriptedModel([call("task", prompt=str(n)) for n in range(5)], *[child] * 5)
    await (await make_agent(model)).prompt("go")
    assert (len(most), max(most)) == (5, 4)


async def test_without_a_session_a_childs_logs_go_too(make_agent, config, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model = ScriptedModel(call("task", prompt="count"), call("bash", command="seq 50000"))
    agent = await make_agent(model, no_session=True, permissions="yolo")
    await agent.prompt("go")
    assert "The whole output is in" in model.sent(2)
    await agent.close()
    assert not list(tmp_path.glob("letscode-*.log"))
