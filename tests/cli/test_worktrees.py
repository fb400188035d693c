import os
import re
import subprocess
from pathlib import Path

import pexpect
import pytest

from letscode.cli.worktrees import Worktree
from letscode.testing import RecordingUI, ScriptedModel, ScriptedServer, call
from letscode.workspace.git import GitError
from tests.support import LETSCODE, git, letscode, put, user_environment


@pytest.fixture
def project(letscode_project, letscode_home):
    put(letscode_home / ".gitconfig", "[user]\nname = T\nemail = t@example.test\n")
    put("a.txt", "one\n")
    put(".gitignore", "*.db\n")
    git("add", ".")
    git("commit", "-qm", "first")
    return letscode_project


def work(*calls, answers, words=("--worktree", "side", "go"), aside="Work"):
    """At a terminal. Gives the output, and the worktree's folder."""
    model = ScriptedModel(*calls)
    model.side_replies.append(aside)
    with ScriptedServer(model) as server:
        child = pexpect.spawn(
            LETSCODE, ["--yolo", *words], env=user_environment(server.env), encoding="utf-8"
        )
        shown = ""
        for awaited, answer in answers:
            child.expect_exact(awaited, timeout=90)
            shown += child.before + awaited
            child.sendline(answer)
        child.expect(pexpect.EOF, timeout=90)
        return shown + child.before, next((Path.home() / ".letscode/worktrees").iterdir()) / "side"


def test_it_has_the_projects_trust_and_uncommitted_instructions(project):
    put("AGENTS.md", "RULE-7")
    put(".letscode/config.toml", '[permissions]\ndeny = ["edit(b)"]')
    letscode("trust")
    model = ScriptedModel([call("write", path=name, content="x") for name in "bc"])
    with ScriptedServer(model) as server:
        done = letscode("-C", project, "-p", "--worktree", "do it", server=server, cwd="/")
    [folder] = (Path.home() / ".letscode/worktrees").glob("*/task-1")
    assert "RULE-7" in model.sent() and "letscode/task-1" in model.sent()
    assert (folder / "c").exists() and not (folder / "b").exists() and not Path("c").exists()
    assert "letscode --worktree task-1 -c" in done.stderr and "not trusted" not in done.stderr


def test_merging_brings_the_work_over_and_sets_aside_ignored_files(project):
    put("AGENTS.md", "not committed")
    put("mine.txt", "the user's own")
    made = call("bash", command="echo two >a.txt; touch new data.db")
    os.utime(stale := put("~/.letscode/removed-worktrees/old/a").parent, (1e9, 1e9))
    shown, folder = work(made, answers=[("[k] keep it", "m"), ("[y] commit", "y")])
    [kept] = stale.parent.iterdir()
    assert "remove it" not in shown and "data.db" in shown and not folder.exists()
    assert (kept / "data.db").exists()
    assert Path("a.txt").read_text() == "two\n" and Path("new").exists()
    assert git("status", "--porcelain") == "?? AGENTS.md\n?? mine.txt"


def test_setting_aside_takes_no_more_room(project):
    (worktree := Worktree(project, "side")).enter()
    data = put(worktree.path / "out/data.db", "rows")
    assert (worktree.set_aside(worktree.unrecorded()) / "out/data.db").samefile(data)


def test_the_checkouts_own_history_stays_the_first_parent(project):
    (worktree := Worktree(project, "side")).enter()
    put(worktree.path / "new", "work")
    git("-C", project, "commit", "--allow-empty", "-qm", "mine")
    worktree.merge("Work")
    worktree.remove()
    assert git("log", "--first-parent", "--format=%s") == "Merge side\nmine\nfirst"
    assert Path("new").read_text() == "work" and "side" not in git("branch")


def test_a_merged_branch_goes_though_it_was_pushed_and_its_remote_one_is_named(project, tmp_path):
    git("init", "-q", "--bare", tmp_path / "remote")
    git("remote", "add", "origin", tmp_path / "remote")
    (worktree := Worktree(project, "side")).enter()
    git("push", "-qu", "origin", worktree.branch)
    put(worktree.path / "new", "work")
    worktree.merge("Work")
    assert worktree.remove() == ["origin/letscode/side"] and "side" not in git("branch")


def test_a_conflict_keeps_the_worktree_and_leaves_the_checkout_alone(project):
    made = call("bash", command=f"echo two >a.txt; cd {project}; echo 2 >a.txt; git commit -qam 2")
    shown, folder = work(made, answers=[("[k] keep it", "merge"), ("[y] commit", "yes")])
    assert "nothing is lost" in shown and (folder / "a.txt").read_text() == "two\n"
    assert "conflicts in a.txt" in shown and "commit the result" not in shown
    assert Path("a.txt").read_text() == "2\n" and not git("status", "--porcelain")


@pytest.mark.parametrize(
    ("in_checkout", "in_worktree"),
    [
        ("echo real > app.db", "echo fake > app.db; : > .gitignore"),
        ("git config merge.autoStash true; echo mine > a.txt", "echo two > a.txt"),
        ("true", "echo 1 > a.txt; git stash; echo 2 > a.txt; git commit -am 2; git stash pop"),
    ],
)
def test_a_merge_that_would_damage_the_checkout_is_refused(project, in_checkout, in_worktree):
    subprocess.run(in_checkout, shell=True, check=True)
    before = {file: file.read_bytes() for file in project.glob("*.*") if file.is_file()}
    (worktree := Worktree(project, "side")).enter()
    subprocess.run(in_worktree, shell=True, cwd=worktree.path, capture_output=True)
    with pytest.raises(GitError):
        worktree.merge("Work")
    assert {file: file.read_bytes() for file in before} == before


def test_a_stale_copy_is_not_merged_and_an_overlooked_edit_is_named(project):
    put("AGENTS.md", "first")
    put("CLAUDE.md", "the same in both")
    (worktree := Worktree(project, "side")).enter()
    put("AGENTS.md", "edited meanwhile")
    script = "git update-index --assume-unchanged a.txt; echo mine > a.txt; touch new"
    subprocess.run(f"{script}; git switch -qc other", shell=True, cwd=worktree.path, check=True)
    assert "on the branch other" in worktree.enter() and worktree.uncommitted() == ["new"]
    worktree.merge("Work")
    assert worktree.unrecorded() == ["AGENTS.md", "a.txt"]
    worktree.remove()
    assert git("ls-files").split() == [".gitignore", "a.txt", "new"]
    assert Path("AGENTS.md").read_text() == "edited meanwhile"


def test_a_file_saved_while_the_question_stood_keeps_the_worktree(project):
    git("config", "status.showUntrackedFiles", "no")
    (worktree := Worktree(project, "side")).enter()
    saved = put(worktree.path / "new")
    with pytest.raises(GitError):
        worktree.remove()
    assert saved.exists()


def test_the_command_moves_into_one_and_removing_it_keeps_its_commits(project, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    made = call("bash", command="git commit -q --allow-empty -m kept")
    answers = [("> ", "!sleep 99 &"), ("See /jobs", "/worktree side")]
    answers += [("would end the jobs", "/jobs end all"), ("Ended", "/worktree side")]
    answers += [("letscode/side", ""), ("> ", "go"), ("done", "/quit")]
    _, folder = work(made, answers=[*answers, ("[k] keep it", "r")], words=())
    assert not os.path.exists(folder) and git("log", "-1", "--format=%s", "letscode/side") == "kept"


async def test_another_letscode_in_the_project_is_mentioned(make_agent):
    first = await make_agent(ui=(alone := RecordingUI()))
    second = await make_agent(ui=(beside := RecordingUI()))
    await first.close()
    await second.close()
    await make_agent(ui=(after := RecordingUI()))
    assert "--worktree" in beside.text and not alone.text and not after.text


def test_without_a_commit_the_remedy_is_named(letscode_project):
    done = letscode("--worktree", "-p", "go")
    assert done.returncode == 2 and "Commit first" in done.stderr


def test_when_git_refuses_the_repository_its_reason_is_given(letscode_project):
    git("config", "core.repositoryformatversion", "99")
    done = letscode("--worktree", "-p", "go")
    assert done.returncode == 2 and "found 99" in done.stderr


def test_zsh_gets_its_function_and_knows_that_a_switch_takes_no_value(letscode_project):
    script = letscode("completion", "zsh").stdout
    [function] = re.findall(r"^(\w+)\(\) \{", script, re.MULTILINE)
    assert f"\ncompdef {function} letscode\n" in script
    assert re.search(r"'--print\[[^]]*\]'", script) and re.search(r"-C\[.*:_files", script)


def test_bash_completes_flags_and_subcommands(letscode_project):
    script = put("complete.sh", letscode("completion", "bash").stdout)
    probe = f"""source ./{script}; for word in --workt doc; do
        COMP_WORDS=(letscode $word) COMP_CWORD=1 COMP_LINE="letscode $word"
        COMP_POINT=${{#COMP_LINE}}
        _letscode 2>/dev/null; echo ${{COMPREPLY[@]}}; done"""
    assert subprocess.check_output(["bash", "-c", probe], text=True).split() == [
        "--worktree",
        "doctor",
    ]


def test_ignored_files_come_by_list_and_set_up_and_the_rest_is_named(project):
    put(".gitignore", ".env\nnode_modules/\nbuilt\nvendor/\n__pycache__/\n")
    put(".worktreeinclude", "# secrets\r\n.env\r\nnotes.txt\r\n".encode("utf-16"))
    put(
        ".letscode/config.toml",
        '[worktree]\nsetup = "cp $LETSCODE_MAIN_CHECKOUT/a.txt built; exit 3"',
    )
    for name in (".env", "notes.txt", "built", "node_modules/x/y.js", "__pycache__/z.pyc"):
        put(name, "dummy")
    for name in ("untrusted", "trusted"):
        with ScriptedServer(model := ScriptedModel()) as server:
            done = letscode("-p", "--worktree", name, "go", server=server)
        [folder] = (Path.home() / ".letscode/worktrees").glob(f"*/{name}")
        told = "\n".join(section.text for section in model.requests[0].sections)
        assert (folder / ".env").exists() and not (folder / "notes.txt").exists()
        if name == "trusted":
            assert (folder / "built").read_text() == "one\n" and "exit code 3" in done.stderr
            assert "exit code 3" in told and "lacks: node_modules/\n" in told
        else:
            assert "lacks: built, node_modules/\n" in told and "letscode trust" in done.stderr
            letscode("trust")


def test_the_drafted_message_of_a_merge_can_be_edited(project, monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'echo "Because." >> "$0"'""")
    answers = [("[k] keep it", "m"), ("[e] edit", "e"), ("Because.", "y")]
    made = call("write", path="b.txt", content="b\n")
    work(made, answers=answers, aside="Add b")
    assert git("log", "-1", "--format=%B") == "Add b\nBecause."
