"""Starting from the user's history with other agents."""

import json
import re

import pytest

SAID = "We will use SQS.\nThe password is hunter2"


@pytest.fixture
def claude(letscode_home, letscode_project):
    """Claude Code's folder for the project, with one conversation."""
    folder = letscode_home / ".claude/projects" / re.sub(r"[\W_]", "-", str(letscode_project))
    (folder / "memory").mkdir(parents=True)
    shared = {"cwd": str(letscode_project), "timestamp": "2026-05-06T12:00:00Z"}
    lines = [
        {"type": "user", "uuid": "1", "message": {"content": "Which queue?"}},
        {"type": "assistant", "uuid": "2", "parentUuid": "1", "message": {"content": SAID}},
    ]
    (folder / "0123abcd.jsonl").write_text("\n".join(json.dumps(shared | n) for n in lines))
    return folder


async def test_one_yes_opens_them_to_the_user_and_the_model(chat, claude, letscode_home):
    user = await chat("y")
    assert "SQS" not in await user.use(action="search", text="queue")
    assert not user.ui.questions
    found = await user.run("/memory search queue")
    assert "session 0123abcd (Claude Code)" in found and "SQS" in found
    assert "1 conversation with Claude Code" in user.ui.questions[0]
    later = await chat()
    assert "SQS" in await later.use(action="search", text="queue") and not later.ui.questions
    assert not await later.proposals()
    [index] = letscode_home.glob(".letscode/cache/conversations*/*")
    assert b"hunter2" not in index.read_bytes()
    await user.agent.close()
    user.agent.session.path.unlink()
    await later.run("/memory history off")
    assert "No note or past" in await later.run("/memory search queue")
    assert b"SQS" not in index.read_bytes()


@pytest.mark.parametrize("answer", ["y", "n"])
async def test_a_new_user_finds_the_question_in_the_inbox_once(chat, claude, answer):
    user = await chat(answer, config='mode = "auto"')
    await user.say("hello")
    assert "1 proposal waiting" in user.ui.text
    await user.run("/memory review")
    assert ("SQS" in await user.run("/memory search queue")) == (answer == "y")
    assert len(user.ui.questions) == 1 and not await user.proposals()


async def test_with_nobody_to_ask_a_command_gives_the_yes(chat, claude):
    user = await chat(interactive=False)
    hint = await user.run("/memory search queue")
    assert "SQS" not in hint
    await user.run(re.search("/memory history.*", hint)[0])
    assert "SQS" in await user.run("/memory search queue")


async def test_claude_codes_notes_are_imported_once(chat, claude, files):
    theirs = {
        "MEMORY.md": "- [Size](commits.md)\n\n## Build\n- Needs Node 22,\n  not 20",
        "commits.md": "---\ndescription: Size\ntype: feedback\n---\nKeep them small.",
        "db.md": "---\nname: db\n---\nThe password is hunter2",
    }
    for name, text in theirs.items():
        (claude / "memory" / name).write_text(text)
    user = await chat()
    said = await user.run("/memory import")
    assert "Left out db.md" in said and "2 new notes waiting" in said and not files()
    await user.run("/memory accept all")
    assert "Build: Needs Node 22,\n  not 20" in await user.say("hello")
    assert "commits" in user.as_the_users()
    assert "0 new notes" in await user.run("/memory import")
    assert {path.name: path.read_text() for path in (claude / "memory").iterdir()} == theirs
