import json
import re
import subprocess
from pathlib import Path

import pytest

from letscode import CustomMessage, Receipt
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode.workspace.sandbox.confinement import unwatched_reason
from tests.support import ROOT, put


def bash(command):
    return call("bash", command=command)


@pytest.fixture
def run(make_agent, letscode_project):
    async def run(*replies, one_shot=True, **flags):
        model, ui = ScriptedModel(*replies), RecordingUI(interactive=False)
        agent = await make_agent(model, ui=ui, permissions="yolo", **flags)
        agent.one_shot = one_shot
        result = await agent.prompt("work")
        entries = [m for m in result.messages if isinstance(m, CustomMessage)]
        receipt = next((m.payload for m in entries if m.kind == "receipt"), None)
        return result, receipt, model, ui

    return run


@pytest.mark.parametrize(
    ("path", "content", "problem"),
    [
        ("a.py", "x = 1\ndef f(:\n", "line 2"),
        ("a.json", '{"a": 1,\n}', "line"),
        ("a.JSON", "[NaN]", "NaN"),
        ("a.toml", "a = 1\na = 2\n", "line 2"),
        ("a.py", '\ufeffx = "\\d"\r\n', None),
        ("a.json", "\ufeff[" + "9" * 5000 + "]", None),
        ("a.json", "[" * 100_000 + "]" * 100_000, None),
        ("tsconfig.app.json", "// comment\n{}", None),
        ("a.txt", "def f(:", None),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_a_file_left_unparsable_is_reported(run, path, content, problem):
    _, _, model, _ = await run(call("write", path=path, content=content))
    assert Path(path).exists()
    assert ("does not parse" in model.result()) == bool(problem)
    assert (problem or "") in model.result()


async def test_the_receipt_says_what_happened(run):
    put("old.txt", "1\n2\n")
    put("gone.txt", "1\n")
    command = r"echo 3 > old.txt; rm gone.txt; printf '\0' > blob"
    result, receipt, _, ui = await run(
        bash(command), bash("exit 3"), "I did nothing.", check="true"
    )
    assert result.exit_code == 0
    assert receipt == {
        "files": [
            {"path": "blob", "change": "added", "added": None, "removed": None, "ignored": False},
            {"path": "gone.txt", "change": "deleted", "added": 0, "removed": 1, "ignored": False},
            {"path": "old.txt", "change": "modified", "added": 1, "removed": 2, "ignored": False},
        ],
        "file_count": 3,
        "commands": [{"command": command, "exit_code": 0}, {"command": "exit 3", "exit_code": 3}],
        "check": {"command": "true", "status": "passed", "exit_code": 0},
        "warnings": [],
        "uncertain": ["blob", "gone.txt", "old.txt"],
        "verdict": "passed",
    }
    assert ui.notices[-1].splitlines() == [
        "Receipt: 3 files changed",
        "  added     blob",
        "  deleted   gone.txt  +0 -1",
        "  modified  old.txt  +1 -2",
        "  Not proven to be this run's work: blob, gone.txt, old.txt",
        f"  exit 0    $ {command}",
        "  exit 3    $ exit 3",
        "  Check passed after the last edit: true",
    ]


async def test_the_receipt_keeps_the_lines_of_a_command_apart(run):
    _, _, _, ui = await run(bash("rm -f a\ntouch b"))
    assert "$ rm -f a ↵ touch b" in ui.text


async def test_in_a_conversation_no_change_means_no_check_and_no_receipt(run):
    result, receipt, _, _ = await run(bash("true"), check="touch checked; false", one_shot=False)
    assert (result.exit_code, receipt, Path("checked").exists()) == (0, None, False)


@pytest.mark.parametrize(("check", "exit_code"), [("true", 0), ("false", 1)])
async def test_a_job_that_changed_nothing_is_checked(run, check, exit_code):
    result, receipt, _, _ = await run("I fixed it.", check=check)
    assert (result.exit_code, receipt["check"]["exit_code"]) == (exit_code, exit_code)


@pytest.mark.parametrize(("flags", "told"), [({}, ["true 1"]), ({"check": ""}, [])])
async def test_the_model_is_told_the_check_from_the_start(run, letscode_home, flags, told):
    put(letscode_home / ".letscode/config.toml", "[checks]\ncommand = 'true 1'")
    _, _, model, _ = await run("An answer.", **flags)
    assert re.findall("check is `(.*)`", model.sent(0)) == told


async def test_a_configured_check_does_not_turn_a_question_into_repairs(run, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checks]\ncommand = 'false'")
    result, _, model, _ = await run("An answer.")
    assert (result.text, result.exit_code, len(model.requests)) == ("An answer.", 1, 1)


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        ("ls; git status | head", "untested"),
        ("sh a && sed -i.old s/x/y/ a", "untested"),
        ("cat a > b", "untested"),
        ("touch b && sh a | tee log", "unchecked"),
        ("git add a", "untested"),
        ("sh a && git checkout -b fix && git add a; git commit -m a; git push", "unchecked"),
        ("sh a; git stash list; git rev-list --count HEAD; git worktree list", "unchecked"),
        ("sh a && git checkout -b fix main", "untested"),
        ("sh a; git checkout-index -af", "untested"),
    ],
)
async def test_with_no_check_the_receipt_says_if_nothing_was_run(run, last, verdict):
    _, receipt, _, ui = await run(bash("touch a"), bash("grep -r x a"), bash(last))
    assert receipt["verdict"] == verdict and len(receipt["commands"]) == 3
    assert ("Nothing was run to test the last change" in ui.text) == (verdict == "untested")
    assert "$ touch a" in ui.notices[-1] and "grep" not in ui.notices[-1]


async def test_a_misspelt_key_stops_a_job_before_it_costs_anything(run, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checks]\ncmd = 'false'")
    result, _, model, _ = await run(bash("touch a"))
    assert result.exit_code == 2 and "no key cmd" in result.error and not model.requests


@pytest.mark.parametrize(("flags", "exit_code"), [({}, 2), ({"check": ""}, 0)])
async def test_the_skipped_check_of_an_untrusted_project_is_no_success(run, flags, exit_code):
    put(".letscode/config.toml", "[checks]\ncommand = 'touch checked'")
    result, _, _, _ = await run(bash("touch a"), **flags)
    assert result.exit_code == exit_code and not Path("checked").exists()


@pytest.mark.parametrize(
    ("replies", "exit_code"),
    [
        ([bash("ls"), call("write", path="closed", content="x")], 1),
        ([bash("ls"), bash("make")], 1),
        ([bash("make"), call("write", path="open", content="x")], 0),
        ([bash("make"), bash("exit 0")], 0),
    ],
)
async def test_a_job_whose_every_change_or_command_was_refused_fails(run, replies, exit_code):
    result, _, _, _ = await run(*replies, deny=["edit(closed)", "bash(make)"])
    assert result.exit_code == exit_code


async def test_a_check_needs_approval_once_the_home_folder_is_added(make_agent, letscode_home):
    model = ScriptedModel(call("write", path="a", content="x"))
    ui = RecordingUI(interactive=False)
    agent = await make_agent(model, ui=ui, check="touch checked", add_dir=[letscode_home])
    agent.one_shot = True
    assert "needs an approval" in (await agent.prompt("work")).error
    assert not Path("checked").exists()


async def test_a_failure_goes_back_to_the_model(run, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checks]\ncommand = 'cat fix && touch formatted'")
    result, receipt, model, _ = await run(bash("touch a"), "Done.", bash("touch fix"), "Fixed.")
    assert "exit code 1" in model.sent(2) and "No such file" in model.sent(2)
    assert (result.text, result.exit_code, receipt["check"]["status"]) == ("Fixed.", 0, "passed")
    assert [file["path"] for file in receipt["files"]] == ["a", "fix", "formatted"]


@pytest.mark.parametrize(("one_shot", "exit_code"), [(True, 1), (False, 0)])
async def test_a_failure_goes_back_three_times_at_most(run, one_shot, exit_code):
    result, receipt, model, _ = await run(bash("touch a"), check="exit 7", one_shot=one_shot)
    assert (len(model.requests), result.exit_code) == (2 + 3, exit_code)
    assert receipt["check"] == {"command": "exit 7", "status": "failed", "exit_code": 7}


async def test_a_check_that_hangs_is_stopped(run, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checks]\ntimeout = 0.05")
    result, _, model, _ = await run(bash("touch a"), check="sleep 60")
    assert result.exit_code == 1 and "stopped after 0.05 seconds" in model.sent()


async def test_the_check_of_a_stopped_run_is_made_up_once_after_the_next(make_agent):
    model, ui = ScriptedModel(bash("touch a"), "An answer.", "Another."), RecordingUI()
    agent = await make_agent(model, ui=ui, permissions="yolo", check="exit 7", max_turns=1)
    for prompt in ("work", "a question", "another"):
        await agent.prompt(prompt)
    assert ui.text.count("Check failed after the last edit") == 1 and len(model.requests) == 3


async def test_a_check_is_not_made_up_beside_a_running_job(make_agent):
    model, ui = ScriptedModel(bash("touch a; sleep 99 &"), "An answer."), RecordingUI()
    agent = await make_agent(model, ui=ui, permissions="yolo", check="true", max_turns=1)
    await agent.prompt("work")
    await agent.prompt("a question")
    assert "Check not run" in ui.text and "Checking" not in ui.text


async def test_an_edit_after_the_check_makes_it_void(run):
    replies = bash("touch a"), "Done.", bash("touch b")
    _, receipt, _, _ = await run(*replies, check="false", max_turns=3)
    assert receipt["check"]["status"] == "not run"


@pytest.mark.parametrize("value", ["['make', 'test']", "make test"])
async def test_a_broken_config_does_not_pass_for_a_passed_check(run, letscode_home, value):
    put(letscode_home / ".letscode/config.toml", f"[checks]\ncommand = {value}")
    result, _, _, _ = await run(bash("touch a"))
    assert result.exit_code == 2 and "[checks]" in result.error


async def test_checks_work_without_checkpoints(run, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[plugins]\ndisable = ['checkpoints']")
    _, receipt, _, _ = await run(call("write", path="a", content="x"), bash("true"), check="true")
    assert [(file["path"], file["change"]) for file in receipt["files"]] == [("a", "written")]
    assert receipt["check"]["status"] == "passed" and "not listed" in receipt["warnings"][0]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo true > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("git config core.pager cat", ".git/config"),
        ("mkdir -p .letscode/extensions; touch .letscode/extensions/a.py", "extensions/a.py"),
        ("mkdir .claude; touch .claude/settings.json", ".claude/settings.json"),
        ("mkdir -p ~/.claude; touch ~/.claude/{history.jsonl,settings.json}", "settings.json"),
        ("touch ci/notes ci/pre-push", "settings: ci/pre-push"),
    ],
)
async def test_a_command_that_changes_guarded_files_is_named(run, command, named):
    put("ci/notes", "")
    subprocess.run(["git", "config", "core.hooksPath", "ci"], check=True)
    _, receipt, _, _ = await run(bash(command))
    assert receipt["warnings"][0].endswith(named)


async def test_a_watched_command_is_not_blamed_for_the_users_own_settings(make_agent):
    if reason := unwatched_reason():
        pytest.skip(reason)
    agent = await make_agent(ScriptedModel(bash("touch a")), permissions="auto")
    agent.subscribe(lambda event: hasattr(event, "result") and put(".git/hooks/pre-push"))
    receipt = Receipt.latest((await agent.prompt("work")).messages)
    assert receipt.file_count == 1 and receipt.warnings == []


async def test_the_hooks_that_a_worktree_shares_are_watched(run, monkeypatch, letscode_project):
    commit = "git -c user.name=n -c user.email=e@example.com commit -q --allow-empty -m m"
    subprocess.run(f"{commit} && git worktree add -q tree", shell=True, check=True)
    _, receipt, _, _ = await run(
        bash("touch ../.git/hooks/pre-push"), cwd=letscode_project / "tree"
    )
    assert receipt["warnings"][0].endswith(".git/hooks/pre-push")


async def test_ordinary_git_work_and_approved_writes_cause_no_warning(run):
    write = call("write", path=".letscode/prompts/a.md", content="x")
    tracking = bash("git remote add origin ../far; git config branch.main.remote origin")
    _, receipt, _, _ = await run(bash("touch a .git/config; git add a"), tracking, write)
    assert receipt["warnings"] == []


async def test_a_command_that_was_interrupted_is_on_the_receipt(make_agent, letscode_project):
    command = "touch a; echo begun; sleep 60"
    agent = await make_agent(ScriptedModel(bash(command)), ui=RecordingUI(), yolo=True)
    agent.subscribe(lambda event: agent.abort() if hasattr(event, "partial") else None)
    receipt = (await agent.prompt("work")).messages[-1].payload
    assert receipt["commands"] == [{"command": command, "exit_code": None}]


@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_the_receipts_of_earlier_releases_still_open(release):
    lines = (ROOT / f"tests/fixtures/sessions/v2-release-{release}.jsonl").read_text().splitlines()
    stored = [json.loads(line).get("msg", {}) for line in lines]
    payloads = [entry["payload"] for entry in stored if entry.get("kind") == "receipt"]
    receipts = [Receipt.of(CustomMessage("receipt", payload)) for payload in payloads]
    assert receipts and all(receipt.files and receipt.verdict is None for receipt in receipts)


async def test_a_check_is_asked_about_if_the_project_is_home_by_another_name(
    make_agent, letscode_project, tmp_path, monkeypatch
):
    (tmp_path / "link").symlink_to(letscode_project)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    model, ui = ScriptedModel("Done."), RecordingUI(interactive=False)
    agent = await make_agent(model, ui=ui, permissions="auto", check="touch ran")
    agent.one_shot = True
    assert (await agent.prompt("work")).exit_code and not Path("ran").exists()
