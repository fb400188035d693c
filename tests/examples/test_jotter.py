import pytest

from letscode.testing import RecordingUI, ScriptedModel
from tests.support import ROOT, put

PLUGINS = [ROOT / "examples/jotter.py"]


async def test_a_note_reaches_later_conversations_until_it_is_deleted(make_agent):
    first = await make_agent(ScriptedModel(), plugins=PLUGINS)
    await first.submit("/jot Staging needs\nthe VPN.")
    await first.submit("/jot Totals are in cents.")
    model, ui = ScriptedModel(), RecordingUI()
    later = await make_agent(model, ui=ui, plugins=PLUGINS)
    await later.prompt("One.")
    await later.prompt("Two.")
    one, two = (request.messages for request in model.requests)
    assert one[0].text.endswith("\n- Staging needs the VPN.\n- Totals are in cents.")
    assert two[: len(one)] == one
    await later.submit("/unjot 1")
    await later.submit("/jots")
    assert ui.shown[-1] == "1. Totals are in cents."
    await later.prompt("Three.")
    assert "VPN" not in model.sent() and "cents" in model.sent()


async def test_another_project_has_its_own_notes(make_agent, tmp_path):
    await (await make_agent(ScriptedModel(), plugins=PLUGINS)).submit("/jot Ours.")
    model, elsewhere = ScriptedModel(), put(tmp_path / "other/a.txt").parent
    await (await make_agent(model, plugins=PLUGINS, cwd=elsewhere)).prompt("Hello.")
    assert [message.text for message in model.requests[0].messages] == ["Hello."]


@pytest.mark.parametrize("line", ["/jot", "/jot " + "x" * 8_000, "/unjot 0"], ids=range(3))
async def test_a_mistake_is_refused_and_loses_nothing(make_agent, line):
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel(), ui=ui, plugins=PLUGINS)
    await agent.submit("/jot Kept.")
    assert "jot" in (await agent.submit(line)).error
    await agent.submit("/jots")
    assert ui.shown[-1] == "1. Kept."
