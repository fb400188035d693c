"""What a result tells the model, and what is left of it for a person."""

import pytest

from letscode import Advice, ToolMessage
from letscode.testing import ScriptedModel, call
from letscode.workspace.process import output
from tests.support import put

EDIT = {"path": "a.txt", "new_string": "b"}


async def result_of(make_agent, *calls, **flags):
    agent = await make_agent(ScriptedModel(*calls, "done"), **flags)
    run = await agent.prompt("go")
    return [message for message in run.messages if isinstance(message, ToolMessage)][-1]


@pytest.mark.parametrize(
    ("made", "for_the_model", "for_a_person"),
    [
        (
            call("bash", command="echo '[Exit code 2]'; exit 2"),
            "2]\n[Exit code 2]",
            "[Exit code 2]",
        ),
        (call("bash", command="sleep 9", timeout=0.1), "keep=true", "[Timed out after 0.1 s.]"),
        (call("bash", command="sleep 9", timeout=0.1, keep=True), "kill --", ""),
        (call("bash", command="rm a.txt"), "Do not try", "Denied by the user's rule bash(rm *)."),
        (
            call("edit", old_string="a", **EDIT),
            "set replace_all",
            "a.txt was not changed. old_string matches 2 times, at lines 1, 2.",
        ),
        (
            call("edit", edits=[EDIT | {"old_string": "a\na"}, EDIT | {"old_string": "z"}]),
            "resume=",
            "No edit was applied.",
        ),
    ],
)
async def test_advice_reaches_only_the_model(make_agent, made, for_the_model, for_a_person):
    put("a.txt", "a\na\n")
    put("~/.letscode/config.toml", "[permissions]\ndeny = ['bash(rm *)']")
    result = await result_of(make_agent, made)
    assert for_the_model in result.text
    assert Advice.left_out(result) == for_a_person


async def test_the_warning_about_a_loop_is_advice(make_agent):
    result = await result_of(make_agent, *(call("bash", command="echo same") for _ in range(3)))
    assert "Repeating it" in result.text and Advice.left_out(result) == "same"


@pytest.mark.parametrize(
    ("limit", "said"), [(1 << 20, "The whole output is in"), (50_000, "Only the start of")]
)
async def test_a_log_is_called_whole_only_if_it_is(make_agent, monkeypatch, limit, said):
    monkeypatch.setattr(output, "MAX_LOG_BYTES", limit)
    assert said in (await result_of(make_agent, call("bash", command="seq 100000"))).text
