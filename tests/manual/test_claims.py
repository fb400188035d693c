"""The manual's tables agree with the code, and the files that it tells users to save work."""

import re

import pytest

from letscode.frontends.rpc.commands import _SHAPES as RPC_COMMANDS
from letscode.llm.models.presets import PRESETS
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import ROOT, put


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page(name))


def names_in_table(name, heading):
    """Map each name in a table's first column to the names in its second."""
    table = page(name).partition(f"| {heading} |")[2].partition("\n\n")[0]
    rows = [[re.findall(r"`(\w+)`", cell) for cell in row.split("|")] for row in table.split("\n")]
    return {first: set(row[2]) for row in rows[2:] for first in row[1]}


def test_the_providers_and_their_keys_are_as_listed():
    hosted = {name: set(each.key_variables) for name, each in PRESETS.items() if each.needs_key}
    assert list(names_in_table("reference/providers.md", "Name").items()) == list(hosted.items())


def test_the_rpc_commands_and_their_fields_are_as_listed():
    fields = {name: set(shape.__struct_fields__) for name, shape in RPC_COMMANDS.items()}
    assert names_in_table("reference/protocols.md", "`cmd`") == fields


async def test_the_tools_and_their_arguments_are_as_listed(make_agent):
    listed = names_in_table("reference/tools.md", "Tool")
    model = ScriptedModel("Done.")
    await (await make_agent(model, tools=",".join(listed))).prompt("go")
    offered = {tool.name: set(tool.parameters["properties"]) for tool in model.requests[0].tools}
    assert offered == listed


@pytest.mark.parametrize(
    "name", ["guide/safety.md", "reference/permissions.md", "reference/configuration.md"]
)
async def test_a_config_works_without_a_warning(make_agent, letscode_home, name):
    put(letscode_home / ".letscode/config.toml", blocks(name, "toml")[0])
    (letscode_home / "data").mkdir()
    ui, model = RecordingUI(), ScriptedModel(call("bash", command="echo ran"))
    await (await make_agent(model, ui=ui)).prompt("go")
    assert (model.result(), ui.notices, ui.questions) == ("ran", [], [])


async def test_the_instructions_skill_and_template_reach_the_model(make_agent):
    instructions, skill, template = blocks("guide/instructions.md", "markdown")
    put("AGENTS.md", instructions)
    put("docs/style.md", "Prefer short names.")
    put(".letscode/skills/release-notes/SKILL.md", skill)
    put(".letscode/prompts/bugs.md", template)
    put("app.py", "answer = 41")
    model = ScriptedModel("None.", "Done.")
    agent = await make_agent(model)
    await agent.submit("/bugs @app.py")
    await agent.submit("/skill:release-notes")
    for text in ("Never edit", "Prefer short names.", "Review @app.py.", "answer = 41"):
        assert text in model.sent(0)
    assert "since the last tag" not in model.sent(0) and "since the last tag" in model.sent(1)
