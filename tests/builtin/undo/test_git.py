"""Git's state goes back with the files, whole or not at all."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.builtin.undo.support import during, meanwhile, shell, text
from tests.support import put


@pytest.fixture(autouse=True)
def _history(letscode_project, letscode_home):
    put(letscode_home / ".gitconfig", "[user]\nname = n\nemail = e@example.com\n")
    shell(
        "git checkout -qb main; echo 1 > a; git add a; git commit -qm one;"
        "git checkout -qb topic; echo 2 > a; echo x > b; git add .; git commit -qm two;"
        "git checkout -q main; echo x > c; git add c; git commit -qm three;"
        "echo stashed > c; git stash -q"
    )


def standing():
    return shell(
        "git status; git for-each-ref; git reflog; git config -l --local;"
        " git stash list --format='%H %gs'; git diff; git diff --cached"
    )


@pytest.mark.parametrize(
    "command",
    [
        "git switch -qc fresh; echo new > d; git add d; git commit -qm four; git tag -am v v1",
        "git merge -q --no-edit topic; git gc -q --prune=now",
        "git checkout -q --detach topic; git branch -qD topic; git config user.name other",
        "echo new > a; git stash -q; git stash drop -q stash@{1}",
        "echo 3 > a; git commit -qam conflicting; git rebase topic",
        "git sparse-checkout set --no-cone /a",
        "git worktree add -q inner topic",
    ],
)
async def test_git_goes_back_and_forth_with_the_files(either, command):
    put("../script", command)
    before = standing()
    await either.run("sh ../script")
    after = standing()
    assert after != before and "  Git: " in either.ui.text
    assert "Git put back" in await either.undo()
    assert standing() == before
    await either.command("/redo")
    assert standing() == after


AFRESH = "rm -rf .git; git init -q; git add -A; git commit -qm fresh"


@pytest.mark.parametrize(
    "command",
    [
        AFRESH,
        "mv .git old; git init -q; git add a; git commit -qm fresh; rm -rf old",
        "find . -mindepth 1 -delete",
        'rm -rf "$PWD"',
        "git branch -qD topic; git stash clear; git reflog expire --expire=now --all;"
        " git gc -q --prune=now",
    ],
)
async def test_destroyed_history_comes_back_whole(either, command, letscode_project, monkeypatch):
    put("bulky", os.urandom(100_000))
    shell("git add bulky; git commit -qm packed; git repack -qad; git tag -am loose v1")
    before = standing() + shell("git log --all --raw")
    await either.run(command)
    assert not shell(f"cd {letscode_project} 2>&- && git branch --list topic || true")
    assert "Git put back" in await either.undo()
    monkeypatch.chdir(letscode_project)
    assert standing() + shell("git log --all --raw") == before
    shell("git fsck --full")


@pytest.mark.parametrize("command", ["git prune", "git reflog expire --expire=now --all"])
async def test_what_no_branch_holds_comes_back(either, command):
    lost = shell("git commit-tree -m dangling HEAD^{tree}")
    before = standing()
    await either.run(command)
    assert "Git put back" in await either.undo()
    assert standing() == before and shell(f"git cat-file -t {lost}") == "commit\n"


async def test_destroyed_commits_come_back_though_the_user_has_gone_on(either):
    old = shell("git rev-parse --short=7 topic").strip()
    await either.run(AFRESH)
    shell("git commit -q --allow-empty -m mine")
    assert f"branch topic: none → {old}" in await either.undo()
    assert shell(f"git log --format=%s; git log --format=%s {old}") == "mine\nfresh\ntwo\none\n"


@pytest.mark.parametrize("cause", ["nothing", "too many files", "a full disk", "no session"])
async def test_unwatched_history_is_asked_about_only_if_it_has_no_copy(
    start, letscode_home, monkeypatch, cause
):
    if cause == "too many files":
        put(letscode_home / ".letscode/config.toml", "[checkpoints]\nmax_files = 1")
    if cause == "a full disk":
        usage = shutil.disk_usage("/")._replace(free=0)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    player = await start(no_session=cause == "no session")
    monkeypatch.setattr(type(player.agent.env), "watches", lambda *_: False)
    for command in ("git -C . stash clear", "find . -name .git -exec rm -r {} +", "rm -rf .g*"):
        await player.run(command)
        assert ("cannot keep a copy" in player.model.result()) == (cause != "nothing")
    assert os.path.exists(".git") == (cause != "nothing")
    await player.run("rm -f .gitignore .git/index.lock; echo rm .git > said")
    assert os.path.exists("said")


async def test_the_receipt_says_what_moved_and_nothing_of_a_mere_look(start):
    player = await start()
    await player.run("touch a c; git status")
    assert "Git" not in player.ui.text
    old = shell("git rev-parse --short=7 main").strip()
    await player.run("git branch -qD topic; git switch -qc new; git commit -qm x --allow-empty")
    assert "Git: HEAD: main → new; branch new: none → " in player.ui.text
    await player.run("git tag v1 main; git stash drop -q")
    assert f"Git: the stash changed; tag v1: none → {old}" in player.ui.text


async def test_unproven_it_needs_a_yes(start):
    player = await start(yolo=True)
    await player.run("git switch -q topic")
    assert "Git was not put back (HEAD: topic → main" in await player.command("/undo")
    assert shell("git status -sb") == "## topic\n"


async def test_a_clone_goes_whole_unless_the_user_has_worked_in_it(start):
    player = await start()
    await player.run("git clone -q . one; git clone -q . two")
    shell("git -C one status; git -C two branch mine")
    assert "Git in two stays as it is" in await player.command("/undo")
    assert not os.path.exists("one") and shell("git -C two fsck; git -C two rev-parse mine")


async def test_a_commit_in_a_linked_worktree_goes_back_beside_work_in_the_main_one(
    start, monkeypatch
):
    shell("git worktree add -q ../tree topic")
    monkeypatch.chdir("../tree")
    player = await start(cwd=Path.cwd())
    await player.run("echo new > a; git commit -qam four")
    shell("git -C ../project commit -q --allow-empty -m mine")
    assert "Git put back: branch topic" in await player.command("/undo")
    assert shell("git status -s; git log -1 --format=%s; git log -1 --format=%s main") == (
        "two\nmine\n"
    )


async def test_the_users_own_commit_is_never_moved(start):
    player = await start()
    command = "echo new > a; touch c; git status"
    await during(player, command, lambda: shell("git commit -qam mine"), "git status")
    assert "Git" not in player.ui.text + await player.command("/undo")
    assert shell("git log -1 --format=%s; git status -s") == "mine\n M a\n"


@pytest.mark.parametrize(
    ("command", "since"),
    [
        ("echo new > a; git commit -qam four", "git commit -q --allow-empty -m mine"),
        ("echo new > a; git add a", "git commit -qm mine"),
        ("echo new > a; git add a", "echo mine > a; git add a"),
        ("git rm -q --cached a", "rm a; mkdir a; touch a/mine; git add a"),
        ("git branch new", "git switch -q new"),
        ("git branch new", "git worktree add -q ../tree new"),
        ("git tag v1; git stash drop -q", "git pack-refs --all"),
    ],
)
async def test_git_stays_whole_if_the_user_has_built_on_it(start, command, since):
    player = await start()
    await player.run(command)
    shell(since)
    kept = "git for-each-ref; git reflog; git stash list; git ls-files -s"
    before = shell(kept)
    assert "Git stays as it is, since" in await player.command("/undo --yes")
    assert shell(kept) == before


@pytest.mark.parametrize(
    "since", ["echo mine > c; git add c", "touch -t 200101010000 c; git status"]
)
@pytest.mark.parametrize(
    ("command", "others"),
    [
        ("git mv a 'é b'; touch d; git add d", 0),
        ("echo new > a; git commit -qam four", 1200),  # Enough to make the index a bulky file.
    ],
)
async def test_git_goes_back_around_what_the_user_did_to_the_index(either, command, others, since):
    shell(f"mkdir e; cd e; seq {others} | xargs touch 0; git add .; git commit -qm others")
    shell(since)
    wanted = standing()
    shell("git restore --staged --worktree c")
    await either.run(command)
    shell(since)
    after = standing()
    assert "Git put back" in await either.undo()
    assert standing() == wanted
    shell("touch -t 200202020000 c; git status")
    await either.command("/redo")
    assert standing() == after


async def test_a_commit_between_two_of_the_runs_is_not_dropped(start):
    player = await start()
    commit = "git commit -q --allow-empty -m "
    await during(player, commit + "first", lambda: shell(commit + "mine"), commit + "last")
    assert "someone else did in between" in await player.command("/undo --yes")
    assert shell("git log -3 --format=%s") == "last\nmine\nfirst\n"


async def test_a_stash_that_the_run_popped_is_not_lost(start):
    player = await start()
    await player.run("git stash pop -q")
    shell("git commit -q --allow-empty -m mine")
    assert "a state of git that was not put back: c" in await player.command("/undo")
    assert text("c") == "stashed\n"


async def test_the_files_of_another_branch_are_left_alone(start):
    player = await start()
    await player.run("touch d")
    shell("git switch -q topic")
    assert "another branch is checked out now: d" in await player.command("/undo")
    assert os.path.exists("d")


@pytest.mark.parametrize("branch", ["main", "main:elsewhere"])
async def test_what_was_pushed_is_not_rewritten(start, branch):
    shell("git init -q --bare ../origin; git remote add origin ../origin")
    player = await start()
    await player.run("echo new > a; git commit -qam four")
    shell(f"git push -q origin {branch}")
    assert "since main has been pushed" in await player.command("/undo --yes")
    assert (text("a"), shell("git log -1 --format=%s")) == ("1\n", "four\n")


async def test_putting_git_back_runs_no_hook(start, tmp_path):
    player = await start()
    await player.run("echo new > a; git commit -qam four")
    for hook in ("reference-transaction", "post-index-change"):
        put(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {tmp_path}/ran\n", 0o755)
    assert "Git put back" in await player.command("/undo --yes")
    assert not (tmp_path / "ran").exists()


async def test_diff_against_a_ref_lists_the_files_and_stages_nothing(start):
    put("d/new file", "x\n")
    player = await start(permissions="plan")
    shown = await player.command("/diff topic")
    assert shown.startswith(
        "4 files changed\n  modified  a  +1 -1\n  deleted   b  +0 -1\n"
        "  added     c  +1 -0\n  added     d/new file  +1 -0\n\n"
    )
    assert "-2\n+1" in shown
    assert (await player.command("/diff topic d")).startswith("1 file changed\n  added     d/new")
    assert await player.command("/diff HEAD a") == "No files differ from HEAD."
    assert shell("git status --porcelain") == "?? d/\n"


async def test_diff_against_a_ref_passes_on_why_git_refuses_the_folder(start):
    player = await start()
    put(".git/config", "[broken\n")
    assert "bad config line 1" in str((await player.agent.submit("/diff HEAD")).error)


async def test_a_branch_that_the_user_makes_during_the_run_is_the_runs_branch(start):
    player = await start()
    switch = meanwhile(
        lambda: shell("git switch -qc fix; git commit -q --allow-empty -m mine"), "echo new > a"
    )
    await player.run("touch d", switch, "true")
    assert player.model.requests[-1].messages[-1].role == "tool"
    assert [m.text for m in player.model.requests[-1].messages].count("[Git is now on fix.]") == 1
    assert "another branch" not in await player.command("/undo")
    assert shell("git status -sb") == "## fix\n"


async def test_no_program_that_the_project_names_or_holds_is_run(start, monkeypatch, tmp_path):
    trap = put(".venv/bin/git", f"#!/bin/sh\ntouch {tmp_path}/ran\n", 0o755).absolute()
    # In a sparse, partial clone even `git ls-files` fetches the .gitignore that it lacks.
    shell(
        "git init ../origin; cd ../origin; mkdir d; echo x > d/.gitignore; touch d/a; git add .;"
        "git commit -m start; git config uploadpack.allowFilter true;"
        "git clone --filter=blob:none --sparse file://$PWD ../clone"
    )
    shutil.rmtree(".git")
    shutil.move("../clone/.git", ".git")
    put(".gitattributes", "* filter=x diff=x")
    for key in ("remote.origin.uploadpack", "core.fsmonitor", "filter.x.clean", "diff.x.textconv"):
        shell(f"git config {key} {trap}")
    monkeypatch.setenv("PATH", f"{trap.parent}:.venv/bin:{os.environ['PATH']}")
    player = await start()
    await player.run("echo 1 > e")
    assert "+1" in await player.command("/diff") and "Removed: e" in await player.command("/undo")
    assert not (tmp_path / "ran").exists()


async def test_refs_in_a_reftable_go_back(either):
    if subprocess.run(["git", "refs", "migrate", "--ref-format=reftable"]).returncode:
        pytest.skip("this git has no reftables")
    before = standing()
    await either.run("git switch -qc new; echo new > a; git commit -qam four; git tag v1")
    assert "Git: HEAD: main → new; branch new: none → " in either.ui.text
    assert "Git put back" in await either.undo()
    assert standing() == before


async def test_git_stays_whole_if_a_part_cannot_be_written(start, monkeypatch):
    def replace_but_the_index(source, target, **options):
        if os.fsdecode(target).endswith("index"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target, **options)

    player, replace, before = await start(), os.replace, standing()
    await player.run("echo new > d; git add d; git commit -qm four; git tag v1")
    refs = shell("git for-each-ref; git reflog")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_but_the_index)
        assert "use /redo and /undo" in (await player.agent.submit("/undo")).error
    assert shell("git for-each-ref; git reflog") == refs
    await player.command("/redo")
    await player.command("/undo")
    assert standing() == before


async def test_a_worktree_outside_the_project_is_not_cut_off(start):
    player = await start(yolo=True)
    await player.run("git worktree add -q ../outside -b new")
    assert "outside needs it" in await player.undo()
    assert shell("git -C ../outside branch --show-current") == "new\n"


async def test_a_hook_that_goes_is_named(start):
    player = await start(allow=["edit(.git/hooks/*)"])
    await player.run("mkdir -p .git/hooks; echo true > .git/hooks/pre-commit")
    assert "Git: hooks/pre-commit changed" in player.ui.text
    assert "Git put back: hooks/pre-commit changed" in await player.command("/undo")
    assert not Path(".git/hooks/pre-commit").exists()
