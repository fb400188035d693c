import msgspec
import pytest

from letscode import Text, hookimpl
from letscode.testing import ScriptedModel, call, replay
from tests.support import put


@pytest.fixture
async def recording(make_agent, letscode_project, tmp_path):
    put(letscode_project / "a.txt", "one\n")
    model = ScriptedModel(
        call("read", path=str(letscode_project / "a.txt")),
        call("edit", path="a.txt", old_string="one", new_string="two"),
        "Changed.",
        call("bash", command="cat a.txt; pwd"),
    )
    agent = await make_agent(model)
    await agent.prompt("change it")
    await agent.prompt("show it")
    files = put(tmp_path / "start/a.txt", "one\n").parent
    return {"session": agent.session.path, "files": files, "recorded_in": letscode_project}


async def test_the_same_tools_give_no_difference(recording):
    assert await replay(**recording) is None
    assert (recording["files"] / "a.txt").read_text() == "one\n"


async def test_the_first_difference_is_reported(recording):
    class Shout:
        @hookimpl
        def letscode_after_tool_call(self, call, result):
            if call.name == "bash":
                return msgspec.structs.replace(result, content=[Text(result.text.upper())])
            return None

    difference = await replay(**recording, plugins=[Shout])
    assert difference.tool == "bash" and "-two" in str(difference) and "+TWO" in str(difference)
    assert await replay(**recording, plugins=[Shout], normalize=str.lower) is None
