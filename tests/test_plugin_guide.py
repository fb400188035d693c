"""The guide's plugins do what it says, and the pages that are made from docstrings are current."""

import re

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from scripts import api_reference
from tests.support import ROOT, put

GUIDE = (ROOT / "docs/plugins.md").read_text() + (ROOT / "docs/hooks.md").read_text()


@pytest.fixture
def example(tmp_path):
    sources = dict(re.findall(r'```python title="(.+?)"\n(.*?)```', GUIDE, re.DOTALL))
    return lambda name: put(tmp_path / name, sources[name])


def test_the_reference_is_current():
    assert api_reference.API_PAGE.read_text() == api_reference.api_page(), "Run `make api`."
    assert api_reference.HOOKS_PAGE.read_text() == api_reference.hooks_page(), "Run `make api`."


def test_every_public_name_has_a_docstring():
    assert list(api_reference.undocumented()) == []


def test_every_hook_says_how_it_combines_and_when_it_fires():
    listing = GUIDE.partition(api_reference.HOOKS_MARK)[2]
    combinations = re.findall(r"(?m)^\| \[`\w+`\]\S+ \| (.*?) \|", listing)
    assert set(combinations) == {"All", "Chain", "First", "First block"}
    assert len(combinations) == listing.count("```\n\nFires ")


async def test_messages_are_built_as_shown(make_agent, example):
    model = ScriptedModel(call("read", path="missing"))
    agent = await make_agent(model, plugins=[example("deadline.py")])
    await agent.submit("/deadline Friday")
    await agent.prompt("Prepare the release.")
    assert "due on Friday" in model.sent(0) and "We release from main." in model.sent(0)
    assert model.result().endswith("See TROUBLE.md for known faults.")


async def test_the_file_tool_is_previewed_and_undone(make_agent, example, letscode_project):
    before = "\ufeffpêche\r\nabricot\r\n".encode("utf-16-le")
    file, ui = put(letscode_project / "fruit.txt", before), RecordingUI("y", True)
    model = ScriptedModel(call("sort_lines", path="fruit.txt"))
    agent = await make_agent(model, ui=ui, plugins=[example("sorting.py")], permissions="ask")
    await agent.prompt("Sort it.")
    assert len(ui.questions) == 1 and re.search(r"\+(abricot|pêche)", ui.questions[0])
    assert file.read_bytes() == "\ufeffabricot\r\npêche\r\n".encode("utf-16-le")
    await agent.submit("/undo")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "gates", "reason"),
    [({"deny": ["edit(migrations/**)"]}, [], "edit("), ({}, ["migrations.py"], "generated")],
)
async def test_the_file_tool_is_stopped_by_a_rule_and_by_the_gate(
    make_agent, example, letscode_project, flags, gates, reason
):
    file = put(letscode_project / "migrations/1.sql", "b\na\n")
    model = ScriptedModel(call("sort_lines", path="migrations/1.sql"))
    agent = await make_agent(model, plugins=list(map(example, ["sorting.py", *gates])), **flags)
    await agent.prompt("Sort it.")
    assert reason in model.result() and file.read_text() == "b\na\n"
