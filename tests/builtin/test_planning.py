import os
import sys

import pytest

from letscode import main_checkout
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import git, put


class PinningUI(RecordingUI):
    pinned = ()

    def pin_lines(self, name, lines):
        self.pinned = list(lines)


@pytest.mark.parametrize(
    ("window", "interactive", "extras"),
    [(128_000, True, "ask task checklist"), (128_000, False, "task checklist"), (31_000, True, "")],
)
async def test_extras_are_offered_where_they_can_be_used(make_agent, window, interactive, extras):
    model = ScriptedModel(window=window)
    await (await make_agent(model, ui=RecordingUI(interactive=interactive))).prompt("go")
    offered = {tool.name for tool in model.requests[0].tools}
    assert offered - {"read", "write", "edit", "bash"} == set(extras.split())


async def test_a_plugins_tool_may_have_the_name_of_an_extra(make_agent):
    agent = await make_agent(model := ScriptedModel(call("checklist")))
    agent.tools.add(lambda: "mine", name="checklist")
    await agent.prompt("go")
    assert model.result() == "mine"


async def test_a_step_keeps_a_beginning_that_only_looks_like_a_bullet(make_agent):
    model = ScriptedModel(call("checklist", steps=["3.11 support", "--force", "-[x] done"]))
    await (await make_agent(model, ui=(ui := PinningUI()))).prompt("go")
    assert ui.pinned == ["[ ] 3.11 support", "[ ] --force", "[x] done"]


async def test_the_checklist_is_shown_stored_and_kept_through_compaction(make_agent):
    steps = ["- [X] look", "2. [>] mend", "test"]
    model = ScriptedModel(call("checklist", steps=steps), *["filler " * 900] * 4)
    model.side_replies.append("The work goes on. One step is done.")
    agent = await make_agent(model, ui=(ui := PinningUI()))
    for line in ("go", "on", "on", "/compact", "on", "on"):
        assert not (await agent.submit(line)).error
    assert ui.pinned == ["[x] look", "[>] mend", "[ ] test"]
    assert model.sent().count("[>] mend") == 1
    await agent.close()
    again = await make_agent(model, ui=(later := PinningUI()), continue_session=True)
    assert later.pinned == ui.pinned
    await again.submit("/new")
    assert not later.pinned


@pytest.mark.parametrize(
    ("answers", "told"), [(["2"], "SQLite"), (["other", "Redis"], "Redis"), ([], "no answer")]
)
async def test_the_user_answers_a_question(make_agent, answers, told):
    model = ScriptedModel(call("ask", question="Which?", choices=["Postgres", "SQLite"]))
    await (await make_agent(model, ui=RecordingUI(*answers))).prompt("go")
    assert told in model.result()


@pytest.mark.parametrize(
    ("answer", "is_plan"),
    [
        ("Should it be Postgres or SQLite?", False),
        ("Which do you want?\n1. Postgres\n2. SQLite", False),
        ("Two ways:\n- a cache\n- an index\n\n**Which do you prefer?** Tell me.", False),
        ("どちらにしますか？", False),
        ("Why slow? No index.\n\nPlan:\n1. Add it\n2. Test", True),
        ("Plan:\n1. Add it\n2. Test\n\nShall I go ahead?", True),
    ],
)
async def test_plan_mode_tells_a_question_from_a_plan(make_agent, answer, is_plan):
    agent = await make_agent(ScriptedModel(answer), ui=(ui := RecordingUI()), permissions="plan")
    await agent.prompt("go")
    assert bool(ui.questions) == is_plan


async def test_the_branch_is_told_once_and_the_prefix_survives_a_switch(make_agent):
    git("switch", "-qc", "feature/x")
    agent = await make_agent(model := ScriptedModel())
    await agent.prompt("one")
    await agent.close()
    git("switch", "-qc", "other")
    await (await make_agent(model, continue_session=True)).prompt("two")
    assert "feature/x" in model.sent(0) and model.requests[0].system == model.requests[1].system


async def test_in_a_subfolder_the_model_is_told_the_root(make_agent, letscode_project):
    folder = put(letscode_project / "sub/a.py", "").parent
    await (await make_agent(model := ScriptedModel(), cwd=folder)).prompt("go")
    assert f"Project root: {letscode_project}\n" in model.requests[0].system


async def test_review_lists_findings_by_weight_and_changes_nothing(make_agent):
    put("a.py", "x = 1\n")
    put(".env", "A=1\n")
    git("add", ".")
    git("commit", "-qm", "first")
    git("branch", "base")
    put("a.py", "x = 1 / 0\n")
    put(".env", "A=hush\n")
    git("commit", "-qam", "second")
    new = put("new.py", "y = 2\n")
    report = "- low new.py:1 No test.\n2. **HIGH** `a.py:1-2` - Divides\n   by zero."
    model = ScriptedModel(call("bash", command="rm new.py"), report)
    agent = await make_agent(model, ui=(ui := RecordingUI()))
    assert not (await agent.submit("/review base")).error
    assert ui.shown == ["1. **high** `a.py:1` Divides by zero.\n2. **low** `new.py:1` No test."]
    assert "+x = 1 / 0" in model.sent(0) and "new.py" in model.sent(0)
    assert "hush" not in model.sent(0) and new.exists()
    await agent.prompt("fix the first")
    assert "Divides by zero" in model.sent()


async def test_review_obeys_read_rules_and_says_where_its_paths_start(make_agent, letscode_project):
    files = ["src/a.py", "private/b.txt", 'private/"c".txt']
    for name in files:
        put(name, "old\n")
    git("add", ".")
    git("commit", "-qm", "first")
    for name in [*files, "private/new.txt"]:
        put(name, "hush\n" if "private" in name else "shown\n")
    model, ui = ScriptedModel("No findings."), RecordingUI()
    agent = await make_agent(
        model, ui=ui, cwd=letscode_project / "src", deny=[f"read({letscode_project}/private/*)"]
    )
    assert not (await agent.submit("/review")).error
    brief = model.requests[0].messages[-1].text
    assert "+shown" in brief and "private" not in brief and "hush" not in brief
    assert f"relative to {letscode_project}." in brief and "3 left out" in ui.text


async def test_long_lock_files_do_not_crowd_the_code_out_of_a_review(make_agent):
    for name in ("a.lock", "b.py", "c.lock"):
        put(name, "old\n")
    git("add", ".")
    git("commit", "-qm", "first")
    put("b.py", "x = 1 / 0\n")
    for name in ("a.lock", "c.lock"):
        put(name, "a pinned version\n" * 5_000)
    model, ui = ScriptedModel("No findings.", window=32_000), RecordingUI()
    agent = await make_agent(model, ui=ui)
    assert not (await agent.submit("/review")).error
    brief = model.requests[0].messages[-1].text
    assert "+x = 1 / 0" in brief and "b/a.lock" in brief and "b/c.lock" in brief
    assert len(brief) < 45_000 and "git diff HEAD -- PATH" in brief and "are cut" in ui.text


async def test_review_reports_a_diff_that_git_cannot_make(make_agent):
    put("a.py", "old\n")
    put(".gitattributes", "*.py diff=broken\n")
    git("add", ".")
    git("commit", "-qm", "first")
    git("config", "diff.broken.textconv", "false")
    put("a.py", "new\n")
    agent = await make_agent(model := ScriptedModel())
    assert "git diff" in (await agent.submit("/review")).error and not model.requests


async def test_review_says_why_git_refuses_the_repository(make_agent):
    git("config", "core.repositoryformatversion", "99")
    agent = await make_agent(ScriptedModel())
    assert "found 99" in (await agent.submit("/review")).error


@pytest.mark.skipif(sys.platform == "darwin", reason="Its file names are always UTF-8.")
async def test_a_project_whose_names_are_not_utf8(make_agent, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    put(folder / os.fsdecode(b"n\xe9.py"), "old\n")
    git("init", "-q", str(folder))
    model = ScriptedModel(call("read", path="n\ufffd.py"))
    agent = await make_agent(model, cwd=folder)
    await agent.prompt("read it")
    assert model.result() == "1\told"
    assert not (await agent.submit("/review")).error
    git("-C", str(folder), "commit", "-qm", "first", "--allow-empty")
    git("-C", str(folder), "worktree", "add", "-q", str(tmp_path / "linked"))
    assert main_checkout(tmp_path / "linked") == folder


@pytest.mark.parametrize(
    ("words", "subject", "wishes"),
    [
        ("focus on $(touch x) handling", "the uncommitted changes", "focus on $(touch x) handling"),
        ("HEAD only the tests", "the changes since HEAD", "only the tests"),
    ],
)
async def test_a_review_takes_words(make_agent, words, subject, wishes):
    git("commit", "-q", "--allow-empty", "-m", "first")
    put("new.py", "x = 1\n")
    agent = await make_agent(model := ScriptedModel("No findings."))
    assert not (await agent.submit(f"/review {words}")).error
    assert f"Review {subject} " in model.sent() and f"this review: {wishes}\n" in model.sent()
    assert not os.path.exists("x")


async def test_a_plan_can_be_edited_before_it_is_approved(make_agent):
    ui = RecordingUI("e", "1. Do it my way.", "y")
    agent = await make_agent(model := ScriptedModel("1. Do it."), ui=ui, permissions="plan")
    await agent.prompt("Plan it.")
    assert ui.questions[1] == "1. Do it." and "my way" in ui.questions[2]
    assert "approve this version. Carry it out.\n\n1. Do it my way." in model.sent()
    assert agent.permission_mode == "auto"
