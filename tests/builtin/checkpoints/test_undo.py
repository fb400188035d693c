import asyncio
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from letscode.testing import call
from tests.builtin.checkpoints.support import picture, shell
from tests.support import put


def store_of(home):
    (store,) = (home / ".letscode/checkpoints").iterdir()
    return store


def prompts(player):
    return [m.typed for m in player.agent.session.messages if hasattr(m, "typed")]


async def assert_undone(start, project, command):
    before = picture(project)
    player = await start()
    await player.run(command)
    await player.command("/undo")
    assert picture(project) == before


async def test_undo_and_redo_move_files_and_conversation_run_by_run(start, letscode_project):
    put("a.txt", "zero\n")
    player = await start()
    pictures = [picture(letscode_project)]
    for prompt, command in [("one", "echo one > a.txt"), ("two", "mkdir -p d/e; mv a.txt d/e")]:
        await player.run(command, prompt=prompt)
        pictures.append(picture(letscode_project))
    await player.run(prompt="a question")

    assert "No changes to files were recorded" in await player.command("/undo")
    assert await player.command("/undo") == (
        'Undid "two".\nRestored: a.txt\nRemoved: d/e/a.txt\n/redo brings it all back.'
    )
    assert (picture(letscode_project), prompts(player)) == (pictures[1], ["one"])
    await player.command("/undo")
    assert (picture(letscode_project), prompts(player)) == (pictures[0], [])
    assert "Nothing to undo" in (await player.agent.submit("/undo")).error

    await player.agent.close()
    player = await start(continue_session=True)
    for _ in range(3):
        await player.command("/redo")
    assert picture(letscode_project) == pictures[2]
    assert prompts(player) == ["one", "two", "a question"]
    assert "Nothing to redo" in (await player.agent.submit("/redo")).error


async def test_a_steered_run_is_undone_whole(start):
    player = await start()

    def steer(request):
        player.agent.steer("also b")
        return call("bash", command="touch a")

    await player.run(steer, "touch b")
    await player.command("/undo")
    assert (os.listdir(), prompts(player)) == ([".git"], [])


async def test_a_run_that_only_reads_stores_nothing(start, letscode_home):
    put("a.txt", "text")
    await (await start()).run(call("read", path="a.txt"))
    assert not (letscode_home / ".letscode/checkpoints").exists()


async def test_git_settings_of_the_user_and_the_project_have_no_say(
    start, letscode_project, letscode_home, monkeypatch
):
    put(letscode_home / ".gitconfig", "[core]\nautocrlf=true\nfilemode=false\nsymlinks=false\n")
    put(".gitattributes", "* text eol=lf ident filter=x -diff\n*.u16 working-tree-encoding=UTF-16")
    put("mixed.txt", b"a\r\nb\n$Id: 1 $\r\n", 0o600)
    put("odd.u16", b"\xff\x00\x01")
    put("run.sh", "true\n", 0o750)
    os.symlink("nowhere", "link")
    monkeypatch.setenv("GIT_INDEX_FILE", str(letscode_project / ".git/index"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(letscode_project / ".git/objects"))
    before = picture(letscode_project)  # With .git.
    player = await start()
    await player.run("echo x > mixed.txt; rm odd.u16 link; chmod 644 run.sh; echo y > link")
    assert "+x" in await player.command("/diff")
    await player.command("/undo")
    assert picture(letscode_project) == before


async def test_nested_repositories_are_covered(start, letscode_project):
    put("vendor/lib/src/a.c", "one\n")
    put("vendor/lib/.gitignore", "*.o\n")
    subprocess.run(["git", "init", "-q", "vendor/lib"], check=True)
    put("module/.git", "gitdir: ../.git/modules/module\n")
    put("module/b.c", "one\n")
    await assert_undone(
        start, letscode_project, "echo two | tee vendor/lib/src/a.c vendor/lib/new.c module/b.c"
    )


async def test_it_works_outside_git(start, letscode_project):
    shutil.rmtree(".git")
    player = await start()
    await player.run("touch a")
    await player.command("/undo")
    assert os.listdir() == []


async def test_ignored_and_outside_files_are_covered_when_a_tool_names_them(
    start, letscode_project, letscode_home
):
    put(".gitignore", "*.local\nbuild/\n")
    put("settings.local", "old\n", 0o600)
    outside = put(letscode_home / "notes.txt", "old\n")
    before = picture(letscode_project)
    player = await start()
    for path in ("settings.local", str(outside)):
        player.model.add(
            call("read", path=path), call("edit", path=path, old_string="old", new_string="new")
        )
    await player.run(call("write", path="build/deep/out.txt", content="x"))
    after = picture(letscode_project)
    assert outside.read_text() == "new\n"
    await player.command("/undo")
    assert (picture(letscode_project), outside.read_text()) == (before, "old\n")
    await player.command("/redo")
    assert (picture(letscode_project), outside.read_text()) == (after, "new\n")


async def test_ignored_files_that_the_project_tracks_are_covered(start):
    put(".gitignore", "dist/\n")
    tracked, untracked = put("dist/app.js", "old"), put("dist/cache", "old")
    subprocess.run(["git", "add", "-f", tracked], check=True)
    player = await start()
    await player.run("printf new | tee dist/app.js dist/cache")
    await player.command("/undo")
    assert (tracked.read_text(), untracked.read_text()) == ("old", "new")


async def test_a_file_that_stopped_being_ignored_is_not_taken_for_new(start, letscode_project):
    put(".gitignore", ".env\ndata/\n")
    put(".env", "secret")
    put("data/big/table.csv", "1,2")
    await assert_undone(start, letscode_project, "rm .gitignore")


async def test_later_edits_are_left_alone_and_named(start):
    player = await start()
    await player.run("mkdir d; echo agent | tee a b d/c")
    put("a", "mine")
    put("d/mine", "mine")
    assert "Left alone, having been changed since: a" in await player.command("/undo")
    assert (Path("a").read_text(), os.listdir("d"), Path("b").exists()) == ("mine", ["mine"], False)


async def test_a_replaced_edit_is_kept_and_redo_brings_it_back(start, letscode_home):
    put("a", "original")
    player = await start(True)
    await player.run("echo agent > a")
    put("a", "mine")
    report = await player.command("/undo")
    (copy,) = store_of(letscode_home).glob("replaced/*/a")
    assert (Path("a").read_text(), copy.read_text()) == ("original", "mine")
    assert str(copy.parent) in report
    await player.command("/redo")
    assert Path("a").read_text() == "mine"


async def test_nothing_is_written_through_a_folder_that_became_a_link(start, letscode_home):
    put("d/a", "original")
    elsewhere = put(letscode_home / "elsewhere/b", "untouched").parent
    player = await start()
    await player.run("rm d/a")
    os.rmdir("d")
    os.symlink(elsewhere, "d")
    assert "d/a (a folder above it is now a link)" in (await player.agent.submit("/undo")).error
    assert os.listdir(elsewhere) == ["b"]


async def test_two_attempts_can_be_compared_and_either_kept(start):
    put("a.txt", "start\n")
    player = await start(True, True, False, True)
    await player.run("echo first > a.txt; touch only-first")  # Entries 1 to 3.
    await player.command("/tree 1")
    assert sorted(os.listdir()) == [".git", "a.txt"]
    await player.run("echo second > a.txt")  # 4 to 6.
    assert await player.command("/diff 3 6") == (
        "2 files changed\n  modified  a.txt  +1 -1\n  deleted   only-first  +0 -0\n\n"
        "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-first\n+second\n--- a/only-first\n+++ /dev/null"
    )
    await player.command("/tree 3")
    assert Path("a.txt").read_text() == "first\n"
    await player.command("/tree 6")  # Declined.
    assert Path("a.txt").read_text() == "first\n"
    await player.command("/tree 3")  # The files are right already, so there is no question.
    await player.command("/fork 6")
    assert (Path("a.txt").read_text(), Path("only-first").exists()) == ("second\n", False)
    assert len(player.ui.questions) == 4


async def test_diff_shows_the_last_run_or_the_session(start):
    player = await start()
    assert await player.command("/diff") == "No files changed."
    await player.run(r"printf 'a\033[2J\n' > a; printf '\0' > binary")
    await player.run("echo b > $'new\\nline'; chmod +x a")
    await player.run("true")
    assert await player.command("/diff") == (
        "2 files changed\n  modified  a  +0 -0\n  added     new\\nline  +1 -0\n\n"
        "--- a/a\n+++ b/a\nMode changed from -rw-r--r-- to -rwxr-xr-x\n"
        "--- /dev/null\n+++ b/new\\nline\n@@ -0,0 +1 @@\n+b"
    )
    session = await player.command("/diff session")
    assert "+a\n" in session and "Binary files differ" in session and "+b" in session
    assert "Binary" in await player.command("/diff binary")
    assert "Binary" not in await player.command("/diff session a")


async def test_diff_shows_a_run_that_is_going_on(start):
    player, shown = await start(), []

    async def look(request):
        shown.extend([await player.command("/diff"), await player.command("/diff session")])
        return call("bash", command="touch c")

    await player.run("touch a")
    await player.run("touch b", look)
    assert [text.split("\n")[0] for text in shown] == ["1 file changed", "2 files changed"]
    assert "Removed: b, c" in await player.command("/undo")


async def test_rewind_goes_back_to_before_a_prompt_and_offers_its_text(start):
    player, drafts = await start("4"), []
    player.ui.offer_draft = lambda text: drafts.append(text) or True
    for name in ("one", "two", "three"):
        await player.run(f"touch {name}", prompt=name)
    await player.command("/rewind")
    assert player.ui.questions[0].endswith("7  three\n4  two\n1  one")
    assert (sorted(os.listdir()), prompts(player), drafts) == ([".git", "one"], ["one"], ["two"])
    await player.command("/redo")
    assert (len(os.listdir()), prompts(player)) == (4, ["one", "two", "three"])


async def test_without_a_session_undo_works_and_nothing_stays(start, letscode_home):
    player = await start(no_session=True)
    await player.run("touch a")
    assert "Removed: a" in await player.command("/undo")
    await player.agent.close()
    assert os.listdir(letscode_home / ".letscode/checkpoints") == []


@pytest.mark.parametrize(
    "line", ["/diff 99", "/diff x", "/diff -1", "/diff 1 1 1", "/undo 2", "/rewind 2", "/redo a"]
)
async def test_bad_arguments_change_nothing(start, line):
    player = await start()
    await player.run("touch a")
    assert "/" in (await player.agent.submit(line)).error
    assert Path("a").exists()


async def test_huge_files_and_folders_are_skipped_with_a_notice(start, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checkpoints]\nmax_file_mb=0.001\nmax_files=20")
    put("huge", "x" * 2000)
    put("grows", "x")
    for number in range(30):
        put(f"many/{number}")
    player = await start()
    await player.run("echo x | tee -a huge many/1 small; cat huge >> grows")
    assert "/undo leaves out: grows, huge, many" in player.ui.text
    await player.command("/undo")
    assert sorted(os.listdir()) == [".git", "grows", "huge", "many"]


async def test_in_the_home_folder_only_named_files_are_covered(start, letscode_home, monkeypatch):
    monkeypatch.chdir(letscode_home)
    player = await start(cwd=letscode_home)
    await player.run(call("write", path="written", content="x"), "touch touched")
    assert "covers only what file tools write" in player.ui.text
    assert "Whatever commands changed was not recorded" in await player.command("/undo")
    assert (Path("written").exists(), Path("touched").exists()) == (False, True)


async def test_sessions_kept_inside_the_project_are_left_out(start, letscode_project, monkeypatch):
    monkeypatch.setenv("LETSCODE_SESSIONS_DIR", str(letscode_project / "sessions"))
    player = await start()
    await player.run("touch a")
    assert await player.command("/undo") == 'Undid "work".\nRemoved: a\n/redo brings it all back.'


async def test_without_git_the_tool_still_runs(start, monkeypatch, tmp_path):
    player = await start()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    await player.run(call("write", path="a", content="x"))
    assert Path("a").exists()
    assert "This run cannot be undone: git is not installed." in player.ui.text
    await player.agent.submit("/diff")
    assert "its changes are left out" in player.ui.text
    assert "has no checkpoint" in (await player.agent.submit("/undo")).error


def once_copied(home, command):
    """The model thinks until the first checkpoint is there."""

    async def think(request):
        while not list(home.glob(".letscode/checkpoints/*/latest")):
            await asyncio.sleep(0.01)
        return call("bash", command=command)

    return think


async def test_a_large_project_is_copied_early_from_packs_that_outlive_git(start, letscode_home):
    for number in range(1_100):
        put(f"{'long/' * 40}{'name' * 60}{number}")
    put(".gitattributes", "* text")
    put("packed", "committed\n")
    put("converted", "git has this without the return\r\n")
    shell("git add -A; git commit -qm start; git repack -adq")
    put("untracked", "new\n")
    contents = {name: Path(name).read_bytes() for name in ("packed", "converted", "untracked")}
    (pack,) = Path(".git/objects/pack").glob("*.pack")
    player = await start()
    await player.run(once_copied(letscode_home, "rm -rf .git packed converted untracked"))
    assert (store_of(letscode_home) / "objects/pack" / pack.name).exists()
    await player.command("/undo")
    assert {name: Path(name).read_bytes() for name in contents} == contents


async def test_a_large_folder_that_is_no_repository_is_copied_early(start, letscode_home):
    shutil.rmtree(".git")
    for number in range(5_000):
        Path(str(number)).touch()
    put("0", "text")
    os.symlink("0", "link")
    player = await start()
    await player.run(once_copied(letscode_home, "rm 0 link"))
    await player.command("/undo")
    assert Path("link").read_text() == "text"


async def test_a_file_that_changes_while_many_are_packed_is_still_copied(
    start, monkeypatch, tmp_path
):
    for number in range(200):
        put(str(number), f"old {number}")
    # The new content is longer than the size that the scan found, so the pack never has it.
    save = 'case "$*" in *--info-only*) printf "saved again" > 7;; esac'
    git = put(tmp_path / "bin/git", f'#!/bin/sh\n{save}\nexec {shutil.which("git")} "$@"', 0o755)
    monkeypatch.setenv("PATH", f"{git.parent}:{os.environ['PATH']}")
    player = await start()
    await player.run("rm 7 8")
    await player.command("/undo")
    assert (Path("7").read_text(), Path("8").read_text()) == ("saved again", "old 8")


async def test_two_agents_share_a_store(start):
    one, two = await start(), await start()
    await asyncio.gather(one.run("true"), two.run("true"))
    await one.run("touch one")
    await two.run("touch two")
    await one.command("/undo")
    assert sorted(os.listdir()) == [".git", "two"]


async def test_a_damaged_index_is_built_again(start, letscode_home):
    put("a", "original")
    player = await start()
    await player.run("true")
    put(store_of(letscode_home) / "index", "garbage")
    put(store_of(letscode_home) / "index.lock")
    await player.run("rm a")
    await player.command("/undo")
    assert Path("a").read_text() == "original"


async def test_old_checkpoints_are_pruned(start, letscode_home):
    put("a", "long gone")
    put("kept", "never changed")
    player = await start()
    await player.run("echo next > a")
    store = store_of(letscode_home)
    unused = put(store.with_name("0123456789ab") / "lock").parent
    for path in store.parent.rglob("*"):
        os.utime(path, (time.time() - 40 * 86_400,) * 2)
    await player.run("rm a kept")

    everything = ["git", "--git-dir", store, "cat-file", "--batch-all-objects", "--batch"]
    assert b"long gone" not in subprocess.check_output(everything)
    assert not unused.exists()
    await player.command("/undo")
    assert (Path("a").read_text(), Path("kept").read_text()) == ("next\n", "never changed")
    assert "older than 30 days" in (await player.agent.submit("/undo")).error


async def test_folders_that_a_run_made_read_only_do_not_stop_it(start, letscode_project):
    put("d/a", "original")
    await assert_undone(
        start, letscode_project, "echo x > d/a; mkdir d/e; touch d/e/new; chmod -R a-w d"
    )


async def test_what_a_worktree_or_a_nested_repository_tracks_is_covered(start, monkeypatch):
    shell("git commit --allow-empty -m start; git worktree add ../tree")
    monkeypatch.chdir("../tree")
    shell("echo '*.gen' > .gitignore; git init inner; cd inner; echo 1 > a.gen; git add .")
    player = await start(cwd=Path.cwd())
    await player.run("touch first")
    shell("echo 1 > b.gen; git add -f b.gen")
    await player.run("rm -rf b.gen inner")
    assert "Gone, as there was no copy: inner/.git" in await player.command("/undo")
    assert Path("inner/a.gen").read_text() == Path("b.gen").read_text() == "1\n"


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
    await player.run("echo 1 > a")
    assert "+1" in await player.command("/diff") and "Removed: a" in await player.command("/undo")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("a.txt", "echo new > a.txt; chmod 400 a.txt"),
        ("a.txt", call("write", path="a.txt", content="new\n")),
    ],
)
async def test_undo_and_redo_reach_every_name_of_a_hard_linked_file(start, tmp_path, name, step):
    other = put(tmp_path / "elsewhere.txt", "old\n")
    mode = other.stat().st_mode
    Path(name).parent.mkdir(exist_ok=True)
    os.link(other, name)
    player = await start()
    await player.run(call("read", path=name), step)
    assert other.read_text() == "new\n"

    await player.command("/undo")
    assert (other.read_text(), other.stat().st_mode) == ("old\n", mode)
    await player.command("/redo")
    assert other.read_text() == "new\n"
    assert other.samefile(name)


async def test_undo_and_redo_of_a_linked_dependency_leave_its_store_alone(start, tmp_path):
    stored, name = put(tmp_path / "stored.js", "old\n"), "node_modules/a.js"
    Path(name).parent.mkdir()
    os.link(stored, name)
    player = await start()
    await player.run(call("read", path=name), call("write", path=name, content="new\n"))
    for command, content in (("/undo", "old\n"), ("/redo", "new\n")):
        await player.command(command)
        assert (Path(name).read_text(), stored.read_text()) == (content, "old\n")


async def test_undo_does_not_write_through_a_hard_link_that_the_run_made(start, tmp_path):
    other = put(tmp_path / "elsewhere.txt", "not the project's\n")
    os.link(put("a.txt", "old\n"), tmp_path / "backup.txt")
    player = await start()
    await player.run(f"ln -f {other} a.txt")
    assert other.samefile("a.txt")

    await player.command("/undo")
    assert (Path("a.txt").read_text(), other.read_text()) == ("old\n", "not the project's\n")


async def test_undo_keeps_extended_attributes(start):
    put("a.txt", "old\n")
    try:
        os.setxattr("a.txt", "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    player = await start()
    await player.run("echo new > a.txt")
    await player.command("/undo")
    assert (Path("a.txt").read_text(), os.getxattr("a.txt", "user.tag")) == ("old\n", b"red")
