"""`/reload` and plugins whose code has been edited."""

import sys

import pytest

from letscode import create_agent
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import put

PLUGIN = """
from letscode import Block, hookimpl

@hookimpl
def letscode_session_start(ctx):
    ctx.ui.notify("start WORD")

@hookimpl
def letscode_session_end(ctx):
    ctx.ui.notify("end WORD")

@hookimpl
def letscode_before_tool_call(call):
    return Block("stopped by WORD")
"""


@pytest.fixture(autouse=True)
def contained(letscode_home, monkeypatch):
    monkeypatch.delenv("LETSCODE_STRICT")


async def verdict(agent, model):
    model.add(call("write", path="x", content=""), "done")
    await agent.prompt("go")
    return model.requests[-1].messages[-1].text


@pytest.mark.parametrize("given", [True, False])
async def test_an_edited_file_takes_the_place_of_the_old_one(make_agent, given):
    file = put("guard.py" if given else "~/.letscode/extensions/guard.py", PLUGIN)
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui, plugins=[file] if given else [])
    await agent.reload()
    put(file, PLUGIN.replace("WORD", "NEXT"))
    await agent.reload()
    assert ui.text.split("\n") == ["start WORD", "end WORD", "start NEXT"]
    assert await verdict(agent, model) == "stopped by NEXT"


@pytest.mark.parametrize(
    "broken",
    [
        PLUGIN + "def (",
        PLUGIN + "raise SystemExit",
        PLUGIN.replace("before_tool_call", "before_tol_call"),
        PLUGIN.replace("(call)", "(cal)"),
        PLUGIN.replace("@hookimpl\ndef letscode_before", "def letscode_before"),
        "",
    ],
)
async def test_a_broken_edit_leaves_the_old_gate_in_force(make_agent, broken):
    file = put("~/.letscode/extensions/guard.py", PLUGIN)
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui)
    put(file, broken.replace("WORD", "BROKEN"))
    await agent.reload()
    assert "guard goes on with its old code" in ui.text and "end WORD" not in ui.text
    assert await verdict(agent, model) == "stopped by WORD"
    put(file, PLUGIN.replace("WORD", "MENDED"))
    await agent.reload()
    assert await verdict(agent, model) == "stopped by MENDED"


async def test_every_module_of_an_editable_package_is_read_again(letscode_project, monkeypatch):
    put("site/guard-1.dist-info/METADATA", "Name: guard\nVersion: 1\n")
    put("site/guard-1.dist-info/entry_points.txt", "[letscode]\nguard = my_guard.hooks\n")
    put("site/my_guard/__init__.py")
    hooks = PLUGIN.replace('"stopped by WORD"', "REASON")
    put("site/my_guard/hooks.py", f"from my_guard.words import REASON\n{hooks}")
    words = put("site/my_guard/words.py", "REASON = 'one'")
    monkeypatch.syspath_prepend(letscode_project / "site")
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    model = ScriptedModel()
    async with create_agent(ui=RecordingUI(), plugins=[model, "guard"], installed=False) as agent:
        for code, reason in [("REASON = 'two'", "two"), ("(", "two"), ("REASON = 'six'", "six")]:
            words.write_text(code)
            await agent.reload()
            assert await verdict(agent, model) == reason
