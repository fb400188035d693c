import shutil
import subprocess
from pathlib import Path

import pytest

from letscode import hookimpl, user_folder
from letscode.testing import call
from letscode.util.files import folder_key
from letscode.workspace.sandbox import confinement
from tests.support import FIXTURES, put

needs_sandbox = pytest.mark.skipif(bool(confinement.unavailable_reason()), reason="no sandbox here")


def write(path):
    return call("write", path=path, content="x\n")


def bash(command, **more):
    return call("bash", command=command, **more)


class Others:
    @hookimpl
    def letscode_register_tools(self, registry):
        for access in ("read", "write", "external", "own"):
            registry.add(lambda: "ok", name=f"other_{access}", access=access)


TABLE = [
    # auto, ask, plan, yolo
    (call("read", path="notes"), "ran ran ran ran"),
    (call("read", path=".env.example"), "ran ran ran ran"),
    (call("read", path=".env"), "ran ran ran ran"),
    (call("read", path="link-to-key"), "asked asked asked ran"),
    (call("read", path="~/.codex/auth.json"), "asked asked asked ran"),
    (call("read", path="deploy"), "asked asked asked ran"),
    (call("edit", path="id_rsa", old_string="TOKEN=?", new_string=""), "asked asked refused ran"),
    (write("src/new"), "ran asked refused ran"),
    (write(".github/ci"), "ran asked refused ran"),
    (write("../beside"), "asked asked refused ran"),
    (write("shortcut/new"), "asked asked refused ran"),
    (write("dangling"), "asked asked refused ran"),
    (write(".git/hooks/pre-commit"), "asked asked refused ran"),
    (write("sub/.letscode/config.toml"), "asked asked refused ran"),
    (write(".claude/settings.local.json"), "asked asked refused ran"),
    (bash("echo id_rsa"), "ran asked ran ran"),
    (bash("head -1 id_rsa"), "asked asked asked ran"),
    (bash("true", unsandboxed=True), "asked asked refused ran"),
    (call("other_read"), "ran ran ran ran"),
    (call("other_own"), "ran ran ran ran"),
    (call("other_write"), "ran asked refused ran"),
    (call("other_external"), "asked asked refused ran"),
]


@pytest.mark.parametrize(("column", "mode"), list(enumerate(["auto", "ask", "plan", "yolo"])))
@needs_sandbox
async def test_what_each_mode_does(bench, column, mode):
    for name in ("notes", ".env", ".env.example", "id_rsa", "~/.codex/auth.json"):
        put(name, "TOKEN=1\n")
    Path("deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    Path("link-to-key").symlink_to("id_rsa")
    Path("shortcut").symlink_to(Path.home())
    Path("dangling").symlink_to(Path.home() / "nothing-yet")
    await bench.start(permissions=mode, plugins=[Others()])
    for attempt, outcomes in TABLE:
        assert await bench.attempt(attempt) == outcomes.split()[column], attempt


@needs_sandbox
async def test_a_blocked_write_says_how_to_ask(bench):
    await bench.start()
    await bench.attempt(bash("touch inside ~/outside"))
    assert Path("inside").exists() and not (Path.home() / "outside").exists()
    assert "unsandboxed=true" in bench.result.text
    await bench.attempt(bash("touch ~/outside", unsandboxed=True), "y")
    assert (Path.home() / "outside").exists()


@needs_sandbox
async def test_the_sandbox_covers_other_plugins_and_follows_the_mode(bench):
    (Path.home() / "data").mkdir()
    await bench.start('[sandbox]\nwritable = ["~/data"]')
    run = bench.agent.env.run
    assert (await run("touch ~/x")).exit_code and not (await run("touch ~/data/x")).exit_code
    await bench.agent.submit("/plan")
    assert (await run("touch x")).exit_code and (await run("touch ~/data/y")).exit_code
    assert (await run("cat <<E | sort\nx\nE")).output == "x\n"
    await bench.agent.submit("/permissions yolo")
    assert not (await run("touch ~/x")).exit_code


@needs_sandbox
async def test_a_missing_cache_folder_is_made(bench):
    await bench.start()
    await bench.attempt(bash("mkdir -p ~/.cache/pip"))
    assert not bench.result.is_error


@needs_sandbox
async def test_git_works_in_a_worktree_and_a_forged_one_opens_nothing(bench, monkeypatch):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(f"{commit} && git worktree add -q ../tree", shell=True, check=True)
    (forged := Path("../forged")).mkdir()
    shutil.copy("../tree/.git", forged)
    for folder, works in (("../tree", True), ("../forged", False)):
        monkeypatch.chdir(folder)
        await bench.start(cwd=Path.cwd())
        await bench.attempt(bash(commit))
        assert bench.result.is_error != works


async def test_without_a_sandbox_commands_are_asked_about(bench, monkeypatch):
    monkeypatch.setattr(confinement, "unavailable_reason", lambda network: "no Landlock")
    await bench.start()
    for _ in range(2):
        assert await bench.attempt(bash("echo hi"), "y") == "asked"
    assert bench.result.text == "hi" and sum("no Landlock" in n for n in bench.ui.notices) == 1


@needs_sandbox
async def test_the_home_folder_is_too_wide_a_project(bench):
    await bench.start(cwd=Path.home())
    assert await bench.attempt(bash("true")) == "asked" and "home folder" in bench.ui.text
    assert await bench.attempt(write(".bashrc")) == "asked"
    assert await bench.attempt(write("notes.txt")) == "ran"


async def test_ask_shows_a_diff_and_passes_on_the_reason(bench):
    Path("f").write_text("old\n")
    await bench.start(permissions="ask")
    edit = call("edit", path="f", old_string="old", new_string="new")
    await bench.attempt(edit, "n", "wrong file")
    assert "-old\n+new" in bench.ui.text and "wrong file" in bench.result.text
    assert Path("f").read_text() == "old\n"
    await bench.attempt(edit, "y")
    assert Path("f").read_text() == "new\n"
    assert await bench.attempt(edit) == "refused" and "not found" in bench.result.text


async def test_the_diff_names_a_file_outside_the_project_by_its_path(bench):
    await bench.start()
    await bench.attempt(write("~/beside"))
    assert f"+++ {Path.home().resolve()}/beside\n" in bench.ui.questions[0]


async def test_a_control_sequence_cannot_hide_part_of_a_question(bench):
    await bench.start(permissions="ask")
    await bench.attempt(bash("echo \x1b]; touch x \x07"))
    assert r"echo \x1b]; touch x \x07" in bench.ui.questions[0]


async def test_how_long_and_how_far_each_answer_holds(bench):
    await bench.start(permissions="ask")
    for answer in "ysp":
        await bench.attempt(bash(f"echo {answer}*"), answer)
    await bench.attempt(write("a"), "s")
    assert [await bench.attempt(bash(f"echo {a}*")) for a in "ysp"] == ["asked", "ran", "ran"]
    assert await bench.attempt(write("b")) == "ran"
    for wider in (bash("echo pp"), bash("echo p*", unsandboxed=True), write(".git/x")):
        assert await bench.attempt(wider) == "asked"
    await bench.start(permissions="ask")
    assert [await bench.attempt(bash(f"echo {a}*")) for a in "sp"] == ["asked", "ran"]
    assert not Path(".letscode").exists()
    await bench.agent.submit("/permissions forget")
    assert await bench.attempt(bash("echo p*")) == "asked"


async def test_the_stored_answers_still_open(bench):
    stored = user_folder() / "permissions" / f"{folder_key(Path.cwd())}.json"
    stored.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[2] / "fixtures/permissions/always.json", stored)
    await bench.start(permissions="ask")
    assert await bench.attempt(bash("echo hello")) == "ran"
    stored.write_text("{")
    assert await bench.attempt(bash("echo hello")) == "asked" and str(stored) in bench.ui.text


async def test_answers_that_release_1_0_stored_for_a_worktree_hold(bench, monkeypatch):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x"
    subprocess.run(f"{commit} && git worktree add -q ../tree", shell=True, check=True)
    answers, project = (FIXTURES / "permissions/always.json").read_bytes(), Path.cwd()
    monkeypatch.chdir("../tree")
    put(user_folder() / f"permissions/{folder_key(Path.cwd())}.json", answers)
    await bench.start(cwd=Path.cwd(), permissions="ask")
    assert await bench.attempt(bash("echo hello")) == "ran"

    put(user_folder() / f"permissions/{folder_key(project)}.json", answers)
    await bench.agent.submit("/permissions forget")
    assert await bench.attempt(bash("echo hello")) == "asked"


async def test_with_nobody_to_ask_the_run_goes_on(bench):
    await bench.start(interactive=False)
    assert await bench.attempt(write("../beside")) == "refused"
    assert "nobody to ask" in bench.result.text and "--allow rule or --yolo" in bench.ui.text


async def test_a_question_in_plan_mode_need_not_be_answered_with_a_plan(bench):
    await bench.start(interactive=False, permissions="plan")
    bench.model.add("Yes.")
    await bench.agent.prompt("is this branch safe to merge?")
    assert "If the task needs changes, give a plan" in bench.model.sent()


async def test_approving_the_plan_leaves_plan_mode_and_keeps_the_prefix(bench):
    await bench.start()
    bench.model.add("First plan", "Second plan", write("f"))
    bench.ui.answers[:] = ["n", "y"]
    await bench.agent.submit("/plan add a file")
    assert bench.mode == "plan" and "mode: plan" in bench.model.sent()
    await bench.agent.prompt("simpler")
    assert bench.mode == "auto" and Path("f").exists()
    first, last = bench.model.requests[0], bench.model.requests[-1]
    assert (first.system, first.tools) == (last.system, last.tools)
    assert last.messages[: len(first.messages)] == first.messages
    assert bench.model.sent().count("mode: plan") == bench.model.sent().count("mode: auto") == 1


@needs_sandbox
async def test_commands_in_plan_mode_cost_no_checkpoint(bench):
    await bench.start(permissions="plan")
    assert await bench.attempt(bash("ls")) == "ran"
    assert not (user_folder() / "checkpoints").exists()


async def test_next_never_lands_on_yolo_by_accident(bench):
    await bench.start()
    for mode in ("ask", "plan", "auto"):
        await bench.agent.submit("/permissions next")
        assert bench.mode == mode
    assert "auto, ask, plan, yolo" in (await bench.agent.submit("/permissions nope")).error


@pytest.mark.parametrize(
    ("config", "mode"),
    [
        ('[permissions]\ndeny = ["bash(rm*)"', "ask"),
        ("[sandbox\nnetwork = false", "ask"),
        ('[sandbox]\nnetwork = "perhaps"', "ask"),
        ('[permissions]\ndenny = ["bash"]', "ask"),
        ('[permissions]\ndeny = ["git push"]', "ask"),
        ('[permissions]\nmode = "yollo"', "ask"),
        ('[permission]\ndeny = ["bash"]', "ask"),
        ("model = ", "yolo"),
    ],
)
async def test_a_broken_guard_means_ask(bench, config, mode):
    await bench.start(config, yolo=True)
    assert bench.mode == mode and bench.ui.notices


@needs_sandbox
async def test_reload_reads_new_rules_and_keeps_a_chosen_mode(bench):
    await bench.start()
    await bench.agent.submit("/permissions yolo")
    for config, mode in (('[permissions]\ndeny = ["bash(true)"]', "yolo"), ("[permissions", "ask")):
        bench.configure(config)
        await bench.agent.reload()
        assert bench.mode == mode and await bench.attempt(bash("true")) == "refused"
    await bench.agent.submit("/permissions")
    assert "bash(true)" in bench.ui.shown[-1] and str(Path.cwd()) in bench.ui.shown[-1]


@pytest.mark.parametrize(
    ("flags", "runs"),
    [({}, False), ({"allow": ["bash(touch checked)"]}, True), ({"yolo": True}, True)],
)
async def test_without_a_sandbox_the_check_needs_an_approval(bench, monkeypatch, flags, runs):
    monkeypatch.setattr(confinement, "unavailable_reason", lambda *_: "no Landlock")
    await bench.start(interactive=False, check="touch checked", **flags)
    bench.agent.one_shot = True
    bench.model.add(write("app.sh"))
    run = await bench.agent.prompt("go")
    assert Path("checked").exists() == runs and (run.error is None) == runs
