"""Listing and carrying on the conversations of Claude Code, Codex and pi."""

import json
import re
from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel
from tests.support import git, put

FIXTURES = Path(__file__).parents[1] / "fixtures/other_agents"
ID = "0196a4c2-51e0-7000-8000-3f1c9a7be204"
PLACES = {
    "claude_code": f".claude/projects/-any-name/{ID}.jsonl",
    "codex": f".codex/sessions/2026/05/06/rollout-2026-05-06T10-00-00-{ID}.jsonl",
    "pi": f".pi/agent/sessions/--any-name--/2026-05-06T10-00-00-000Z_{ID}.jsonl",
}
AGENTS = {"claude_code": "Claude Code", "codex": "Codex", "pi": "pi"}
ASKED = "Which queue should we take?"
DECIDED = "We will use SQS, because nobody wants to run a broker."
each_agent = pytest.mark.parametrize("agent", PLACES)


@pytest.fixture
def saved(letscode_home, letscode_project):
    def save(agent, *more, folder=letscode_project, change=lambda text: text):
        text = (FIXTURES / f"{agent}.jsonl").read_text().replace("PROJECT", str(folder))
        text += "".join(f"{json.dumps(line)}\n" for line in more)
        put(letscode_home / PLACES[agent], change(text))
        return letscode_home / PLACES[agent]

    return save


@pytest.fixture
def carried_on(make_agent):
    async def run():
        model = ScriptedModel()
        agent = await make_agent(model, ui=RecordingUI(ID), resume=True)
        assert (await agent.prompt("And now?")).error is None
        await agent.close()
        return model

    return run


@pytest.fixture
def listed(make_agent):
    async def run(**flags):
        ui = RecordingUI(interactive=False)
        await make_agent(ui=ui, resume=True, **flags)
        return ui.text

    return run


@each_agent
async def test_a_conversation_goes_on_as_a_session_of_ours(saved, carried_on, make_agent, agent):
    path = saved(agent)
    before = path.read_bytes(), path.stat().st_mtime_ns
    model = await carried_on()
    messages = model.requests[-1].messages
    assert [m.role for m in messages] == [
        *("user", "assistant", "tool", "tool", "assistant"),
        *("user", "assistant", "tool", "user", "user"),
    ]
    assert [m.text for m in messages[:5]] == [ASKED, "", "queue.py", "No such page", DECIDED]
    assert f"took place in {AGENTS[agent]}" in messages[-2].text
    assert "HIDDEN" not in repr(messages) and "\x1b" not in model.sent()
    calls = [call for message in messages for call in message.tool_calls]
    assert [call.id for call in calls] == [m.tool_call_id for m in messages if m.role == "tool"]
    assert all(re.fullmatch(r"[\w-]{1,40}", word) for c in calls for word in (c.id, c.name))
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    again = ScriptedModel()
    await (await make_agent(again, continue_session=True)).prompt("More.")
    assert again.requests[-1].messages[: len(messages)] == messages


@each_agent
async def test_only_this_projects_are_listed(saved, listed, letscode_project, tmp_path, agent):
    git("commit", "--allow-empty", "-m", "first")
    git("worktree", "add", str(tmp_path / "beside"))
    git("init", "nested")
    ours = [letscode_project / "deleted/folder", tmp_path / "beside"]
    for folder in (*ours, letscode_project / "nested", Path(f"{letscode_project}-2")):
        saved(agent, folder=folder)
        assert (f"{ID[-8:]}  [{AGENTS[agent]}] {ASKED}" in await listed()) == (folder in ours)
    saved(agent)
    assert ASKED not in await listed(no_other_agents=True)


@each_agent
async def test_damage_loses_only_the_damaged_line(saved, carried_on, agent):
    def damage(text):
        lines = [line[:40] if "No such page" in line else line for line in text.splitlines()]
        return "\ufeff" + "\r\n".join([*lines, "", "[1]", "[" * 100_000, '{"torn'])

    saved(agent, change=damage)
    sent = (await carried_on()).sent()
    assert ASKED in sent and "queue.py" in sent and DECIDED in sent


async def test_a_known_secret_in_a_result_is_not_copied(saved, carried_on, letscode_home):
    put(".env", "STRIPE_KEY=dummy-4f9a7c21d0\n")
    saved("codex", change=lambda text: text.replace('"queue.py"', '"dummy-4f9a7c21d0"'))
    assert "4f9a7c21d0" not in (await carried_on()).sent()
    [session] = letscode_home.glob(".letscode/sessions/*/*.jsonl")
    assert "4f9a7c21d0" not in session.read_text()


SUMMARIES = {
    "claude_code": [
        {"type": "system", "uuid": "c1", "parentUuid": None, "logicalParentUuid": "u5"},
        {"type": "user", "uuid": "c2", "parentUuid": "c1", "isCompactSummary": True}
        | {"message": {"role": "user", "content": "THE-SUMMARY"}},
    ],
    "codex": [{"type": "compacted", "payload": {"message": "THE-SUMMARY"}}],
    "pi": [
        {"type": "compaction", "id": "c1", "parentId": "a4"}
        | {"summary": "THE-SUMMARY", "firstKeptEntryId": "u3"}
    ],
}


@each_agent
async def test_the_agents_own_summary_stands_for_what_it_dropped(saved, carried_on, agent):
    saved(agent, *SUMMARIES[agent])
    sent = (await carried_on()).sent()
    assert "THE-SUMMARY" in sent and ASKED in sent and DECIDED not in sent


async def test_the_first_version_of_pis_format_has_no_ids(saved, carried_on):
    ids = re.compile(r'"id":"\w\d","parentId":[^,]+,')
    saved("pi", change=lambda text: ids.sub("", text))
    assert DECIDED in (await carried_on()).sent()


@pytest.mark.parametrize(
    ("agent", "folder", "variable"),
    [("claude_code", ".claude", "CLAUDE_CONFIG_DIR"), ("pi", ".pi/agent", "PI_CODING_AGENT_DIR")],
)
async def test_a_moved_folder_is_followed(saved, listed, monkeypatch, agent, folder, variable):
    saved(agent)
    monkeypatch.setenv(variable, str((Path.home() / folder).rename(Path.home() / "moved")))
    assert ASKED in await listed() and ASKED not in await listed(no_other_agents=True)


async def test_a_helpers_log_is_no_conversation(saved, listed):
    saved("codex", change=lambda text: text.replace('"cli"', '{"subagent":"review"}'))
    saved("claude_code", change=lambda text: text.replace('chain":false', 'chain":true'))
    assert "no saved sessions" in await listed()


async def test_resume_takes_the_end_of_its_id(saved, make_agent, letscode_home, monkeypatch):
    saved("codex")
    monkeypatch.setenv("CODEX_HOME", str((letscode_home / ".codex").rename(letscode_home / "x")))
    agent = await make_agent()
    assert "No session matches" in (await agent.submit("/resume 00000000")).error
    assert (await agent.submit(f"/resume {ID[-8:]}")).error is None
    assert agent.session.messages[0].text == ASKED and agent.session.id != ID
