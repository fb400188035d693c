from pathlib import Path

import pytest

from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import git, put

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture(autouse=True)
def project(letscode_project, letscode_home):
    put(letscode_home / ".gitconfig", "[user]\nname = T\nemail = t@example.test\n")
    for name in ("a.txt", "b.txt"):
        put(name, LINES)
    git("add", ".")
    git("commit", "-qm", "feat(core): begin")


def replace(name, old, new):
    put(name, Path(name).read_bytes().replace(old.encode(), new.encode()))


def edit(old, new, name="a.txt"):
    return [call("read", path=name), call("edit", path=name, old_string=old, new_string=new)]


def committed():
    rows = git("show", "--format=", "-U0").splitlines()
    return [row for row in rows if row[0] in "+-" and row[:3] not in ("+++", "---")]


async def work(make_agent, *calls, answers=("y",)):
    model, ui = ScriptedModel(*calls, "Done."), RecordingUI(*answers)
    agent = await make_agent(model, ui=ui)
    await agent.prompt("Change it.")
    return agent, model, ui


async def test_the_users_hunks_files_and_staged_changes_stay_as_they_were(make_agent):
    replace("a.txt", "line 2\n", "staged\n")
    replace("b.txt", "line 2\n", "staged too\n")
    git("add", ".")
    put("mine.txt", "untracked\n")
    made = call("bash", command="echo new > made.txt; chmod +x made.txt")
    agent, model, ui = await work(make_agent, *edit("line 10\n", "the agent's\n"), made)
    replace("a.txt", "line 19\n", "unstaged\n")
    on_disk = Path("a.txt").read_text()
    assert (await agent.submit("/commit mention the ticket")).error is None
    assert committed() == ["-line 10", "+the agent's", "+new"]
    assert git("ls-tree", "HEAD", "made.txt").startswith("100755")
    assert Path("a.txt").read_text() == on_disk
    assert git("status", "--porcelain") == "MM a.txt\nM  b.txt\n?? mine.txt"
    assert "agent's" not in git("diff", "--cached", "-U0") + git("diff", "-U0")
    asked = model.side_requests[-1].messages[-1].text
    assert "feat(core): begin" in asked and "mention the ticket" in asked and "staged" not in asked
    assert "a part of a.txt, b.txt, mine.txt" in ui.text
    assert "no changes to commit" in (await agent.submit("/commit")).error


async def test_what_a_command_did_is_told_from_the_users_work(make_agent):
    replace("a.txt", "line 2\n", "mine\n")
    made = call("bash", command="sed 's/line 15/theirs/' a.txt > t; mv t a.txt; rm b.txt")
    agent, _, _ = await work(make_agent, made)
    await agent.submit("/commit --yes")
    assert committed()[:2] == ["-line 15", "+theirs"] and git("status", "-s") == "M a.txt"


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_line_that_both_changed_is_asked_about(make_agent, when):
    if when == "before":
        replace("a.txt", "line 5\n", "line 5 mine\n")
    made = call("write", path="new.txt", content="new\n")
    agent, _, _ = await work(make_agent, *edit("line 5", "five"), made, answers=(False, "y"))
    if when == "after":
        replace("a.txt", "five\n", "five mine\n")
    await agent.submit("/commit")
    assert committed() == ["+new"] and git("status", "-s") == "M a.txt"


async def test_the_users_lines_in_a_file_that_the_agent_made_are_not_taken(make_agent):
    agent, _, _ = await work(make_agent, call("write", path="new.txt", content="new\n"))
    put("new.txt", "new\nmine\n")
    assert "no changes to commit" in (await agent.submit("/commit --yes")).error


async def test_work_goes_on_from_a_commit(make_agent):
    agent, model, _ = await work(make_agent, *edit("line 7\n", "seven\n"))
    await agent.submit("/commit --yes")
    model.add(*edit("seven\n", "line 7\n"), "Done.")
    await agent.prompt("Change it back.")
    await agent.submit("/commit --yes")
    assert committed() == ["-seven", "+line 7"]


async def test_hooks_apply_and_the_edited_message_is_used(make_agent):
    hook = put(".git/hooks/pre-commit", "#!/bin/sh\necho lint failed; exit 1\n", 0o755)
    answers = ("y", "e", "fix: my words\n\n#12 is why.\n", "y")
    agent, _, _ = await work(make_agent, *edit("line 3\n", "x\n"), answers=answers)
    assert "lint failed" in (await agent.submit("/commit")).error
    assert git("rev-list", "--count", "HEAD") == "1" and not git("diff", "--cached")
    hook.unlink()
    await agent.submit("/commit")
    assert git("log", "-1", "--format=%B") == "fix: my words\n\n#12 is why."


async def test_windows_line_ends_and_a_repository_without_commits(make_agent):
    git("checkout", "-q", "--orphan", "fresh")
    git("config", "core.autocrlf", "true")
    agent, _, _ = await work(make_agent, call("write", path="[n] é.txt", content="a\r\nb\r\n"))
    assert (await agent.submit("/commit --yes")).error is None
    assert git("-c", "core.quotepath=off", "ls-tree", "--name-only", "HEAD") == "[n] é.txt"
    assert git("status", "-s") == "A  a.txt\nA  b.txt"


async def test_a_template_takes_its_place(make_agent):
    put(".claude/commands/commit.md", "Commit in my way.")
    agent = await make_agent(model := ScriptedModel())
    await agent.submit("/commit")
    assert "Commit in my way." in model.sent()


async def test_a_file_that_a_rule_keeps_from_the_model_is_committed_unseen(make_agent):
    put("gen.sh", "echo PRIVATE-7 > report.txt")
    model = ScriptedModel(call("bash", command="sh gen.sh"))
    agent = await make_agent(model, deny=["read(report.txt)"])
    await agent.prompt("Generate it.")
    await agent.submit("/commit --yes")
    assert committed() == ["+PRIVATE-7"]
    assert "PRIVATE-7" not in model.side_requests[-1].messages[-1].text


async def test_without_a_record_each_change_is_asked_about(make_agent, letscode_home):
    put(letscode_home / ".letscode/config.toml", '[plugins]\ndisable = ["checkpoints"]\n')
    replace("b.txt", "line 2\n", "mine\n")
    agent, _, ui = await work(make_agent, *edit("line 3\n", "x\n"), answers=(True, False, "y"))
    await agent.submit("/commit")
    assert committed() == ["-line 3", "+x"] and "no full record" in ui.text
