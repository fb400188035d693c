import asyncio

import pytest

from letscode import AssistantMessage, Text, Usage
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox import unavailable_reason
from tests.support import put


@pytest.fixture
def config(letscode_home):
    return put(letscode_home / ".letscode/config.toml", "[task]\nenabled = true\n")


async def test_it_is_off_until_enabled(make_agent):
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


@pytest.mark.skipif(bool(unavailable_reason()), reason="needs a sandbox")
async def test_a_writing_child_obeys_the_parent_and_can_be_undone(
    make_agent, config, letscode_project
):
    config.write_text(config.read_text() + '[permissions]\ndeny = ["edit(b)"]\n')
    changes = [call("bash", command="touch a"), call("write", path="b", content="x")]
    model = ScriptedModel(call("task", prompt="do", write=True), changes)
    agent = await make_agent(model, ui=RecordingUI(interactive=False))
    await agent.prompt("go")
    assert (letscode_project / "a").exists() and not (letscode_project / "b").exists()
    await agent.submit("/undo")
    assert not (letscode_project / "a").exists()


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
