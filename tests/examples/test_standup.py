import pytest

from letscode.testing import RecordingUI, ScriptedModel
from tests.support import ROOT, git, put

PLUGINS = [ROOT / "examples/standup.py"]


async def test_the_model_gets_only_your_recent_commits(make_agent, monkeypatch):
    git("config", "user.email", "me+work@example.test")
    mine = ["commit", "--allow-empty", "--author", "Me <me+work@example.test>", "-m"]
    with monkeypatch.context() as long_ago:
        long_ago.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        git(*mine, "Start the project")
    git(*mine, "Mend the parser")
    git("commit", "--allow-empty", "-m", "Somebody else's work")
    put("draft.py")
    model = ScriptedModel("- Mended the parser.")
    agent = await make_agent(model, plugins=PLUGINS)
    assert (await agent.submit("/standup 3")).text == "- Mended the parser."
    sent = model.requests[0].messages[-1].text
    assert "3 days" in sent and "Mend the parser" in sent and "draft.py" in sent
    assert "Start the project" not in sent and "Somebody" not in sent


async def test_with_nothing_to_report_the_model_is_not_asked(make_agent):
    git("config", "user.email", "me@example.test")
    model, ui = ScriptedModel(), RecordingUI()
    agent = await make_agent(model, ui=ui, plugins=PLUGINS)
    await agent.submit("/standup")
    assert "no commits" in ui.shown[-1] and not model.requests


@pytest.mark.parametrize(
    ("line", "error"), [("/standup 1; touch x", "Usage"), ("/standup", "git config user.email")]
)
async def test_an_error_names_the_remedy(make_agent, line, error):
    agent = await make_agent(ScriptedModel(), plugins=PLUGINS)
    assert error in (await agent.submit(line)).error
