"""Whatever a run does to files comes back, whether or not its commands are watched."""

import errno
import os
import random
import shutil
from pathlib import Path

import pytest

from letscode.testing import call
from tests.builtin.undo.support import picture, shell, store_of, text
from tests.support import put

BULK = random.Random(1).randbytes(200_000)


@pytest.mark.parametrize(
    "command",
    [
        "git clean -e web -fdxq",
        "echo id > out/results.csv; echo more >> data/app.db; cp .gitignore .env",
        "gzip -f data/app.db; rm -r lib",
        "mv data dataset; mv lib out/lib; echo more >> dataset/app.db",
        "mv data/app.db swap; mv .env data/app.db; mv swap .env",
        "rm -r data; echo file > data; rm .env; mkdir .env; touch .env/a",
        "rm -r out; ln -s lib out; echo through > out/inner/a.c",
        "ln data/app.db twin; rm data/app.db; echo more >> twin",
        "ln .env twin; echo more >> twin",
        "echo x > out/results.csv; mkdir out/e; touch out/e/new; chmod -R a-w out",
        "mv web site",
        "for n in $(seq 20); do echo $n >> log; echo $n >> data/app.db; done",
    ],
)
async def test_it_all_comes_back(either, letscode_project, command):
    put(".gitignore", ".env\ndata/\nout/\n")
    put(".env", "KEY=real", 0o600)
    put("data/app.db", BULK)
    put("out/results.csv", "1,2\n")
    put("lib/inner/a.c", "int a;")
    put("web/node_modules/left-pad/index.js", "x")
    shell("git add .gitignore; git init -q --template= lib/inner")
    before = picture(letscode_project)
    await either.run(command)
    after = picture(letscode_project)
    assert after != before and "Gone" not in either.ui.text
    report = await either.undo()
    assert picture(letscode_project) == before, report
    report = await either.command("/redo")
    assert picture(letscode_project) == after, report
    report = await either.undo()
    assert picture(letscode_project) == before, report


async def test_a_removal_or_a_rename_copies_nothing(start, letscode_home):
    inodes = [put(name, BULK + name.encode()).stat().st_ino for name in ("removed", "d/renamed")]
    player = await start()
    await player.run("rm removed; mv d e")
    assert [copy.stat().st_ino for copy in store_of(letscode_home).glob("copies/*")] == inodes[:1]
    await player.command("/undo")
    now = [os.stat(name) for name in ("removed", "d/renamed")]
    assert [(status.st_ino, status.st_nlink) for status in now] == [(n, 1) for n in inodes]


async def test_a_project_on_another_file_system_is_copied(start, letscode_project, monkeypatch):
    def link(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", link)
    put("removed", BULK), put("renamed", BULK[::-1])
    before = picture(letscode_project)
    player = await start()
    await player.run("rm removed; mv renamed other")
    for line in ("/undo", "/redo", "/undo"):
        assert "Left alone" not in await player.command(line)
    assert picture(letscode_project) == before


async def test_what_tools_can_make_again_is_skipped_and_named(either, letscode_home):
    put("node_modules/old/index.js", "dependency")
    put("Lib/venv/__init__.py", "source")
    make = (
        "mkdir -p env/bin __pycache__; touch env/bin/python env/pyvenv.cfg env/bin/more .DS_Store"
    )
    await either.run(f"rm -r node_modules Lib; {make}")
    assert "Receipt: 1 file changed" in either.ui.text
    assert "tools can make it again: env, node_modules\n" in await either.undo()
    assert text("Lib/venv/__init__.py") == "source" and len(os.listdir("env/bin")) == 2


async def test_dependencies_that_were_only_used_are_not_named(either):
    put("node_modules/old/index.js"), put(".venv/lib/old.py")
    caches = "node_modules/.vite .venv/lib/__pycache__"
    await either.run(f"mkdir {caches}; touch .venv/.lock .venv/lib/__pycache__/old.pyc new")
    assert "Not taken back" not in await either.undo()


async def test_a_builds_products_are_listed_after_the_change_itself(either):
    put(".gitignore", "dist\n")
    await either.run("git init -q; mkdir -p src/dist; touch src/dist/{1..25}.js; echo 1 > src/z.ts")
    assert "Receipt: 1 file changed\n  added     src/z.ts" in either.ui.text
    assert "ignored by git: src/dist/ (25 files)" in either.ui.text
    shown = await either.command("/diff")
    assert shown.index("+++ b/src/z.ts") < shown.index("+++ b/src/dist/1.js")


async def test_a_file_that_was_moved_in_goes_back_where_it_was(start, tmp_path):
    os.utime(outside := put(tmp_path / "outside", "precious"), (1e9, 1e9))
    player = await start()
    await player.run(f"mv {outside} .; mv $(mktemp) draft")
    assert f"Restored: {outside}\nRemoved: draft, outside" in await player.command("/undo")
    assert text(outside) == "precious"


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
    player = await start(yolo=True)
    await player.run("echo x > mixed.txt; rm odd.u16 link; chmod 644 run.sh; echo y > link")
    assert "+x" in await player.command("/diff")
    await player.command("/undo --yes")
    assert picture(letscode_project) == before


async def test_it_works_outside_git(start, letscode_project):
    shutil.rmtree(".git")
    player = await start(yolo=True)
    await player.run("touch a")
    await player.command("/undo --yes")
    assert os.listdir() == []


async def test_ignored_and_outside_files_are_covered_when_a_tool_names_them(
    start, letscode_project, letscode_home
):
    put(".gitignore", "*.local\nbuild/\n")
    put("settings.local", "old\n", 0o600)
    outside = put(letscode_home / "notes.txt", "old\n")
    before = picture(letscode_project)
    player = await start(yolo=True)
    for path in ("settings.local", str(outside)):
        player.model.add(
            call("read", path=path), call("edit", path=path, old_string="old", new_string="new")
        )
    await player.run(call("write", path="build/deep/out.txt", content="x"))
    after = picture(letscode_project)
    assert outside.read_text() == "new\n"
    await player.command("/undo --yes")
    assert (picture(letscode_project), outside.read_text()) == (before, "old\n")
    await player.command("/redo")
    assert (picture(letscode_project), outside.read_text()) == (after, "new\n")


async def test_nothing_is_written_through_a_folder_that_became_a_link(start, letscode_home):
    put("d/a", "original")
    elsewhere = put(letscode_home / "elsewhere/b", "untouched").parent
    player = await start(yolo=True)
    await player.run("rm d/a")
    os.rmdir("d")
    os.symlink(elsewhere, "d")
    assert (
        "d/a (a folder above it is now a link)" in (await player.agent.submit("/undo --yes")).error
    )
    assert os.listdir(elsewhere) == ["b"]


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
    player = await start(yolo=True)
    await player.run(call("read", path=name), step)
    assert other.read_text() == "new\n"

    await player.command("/undo --yes")
    assert (other.read_text(), other.stat().st_mode) == ("old\n", mode)
    await player.command("/redo")
    assert other.read_text() == "new\n"
    assert other.samefile(name)


async def test_undo_does_not_write_through_a_hard_link_that_the_run_made(start, tmp_path):
    other = put(tmp_path / "elsewhere.txt", "not the project's\n")
    os.link(put("a.txt", "old\n"), tmp_path / "backup.txt")
    player = await start(yolo=True)
    await player.run(f"ln -f {other} a.txt")
    assert other.samefile("a.txt")

    await player.command("/undo --yes")
    assert (Path("a.txt").read_text(), other.read_text()) == ("old\n", "not the project's\n")


async def test_undo_keeps_extended_attributes(start):
    put("a.txt", "old\n")
    try:
        os.setxattr("a.txt", "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    player = await start(yolo=True)
    await player.run("echo new > a.txt")
    await player.command("/undo --yes")
    assert (Path("a.txt").read_text(), os.getxattr("a.txt", "user.tag")) == ("old\n", b"red")


async def test_a_large_file_that_is_moved_away_and_overwritten_there_comes_back(either):
    put("large", BULK)
    await either.run("mkdir .cache; mv large .cache/; echo new > .cache/large")
    await either.undo()
    assert Path("large").read_bytes() == BULK


async def test_what_only_looks_as_if_tools_could_make_it_again_comes_back(either, letscode_project):
    put("tools/mine.py", "mine"), put("app/mine.py", "mine"), put("app/pyvenv.cfg")
    put("fixtures/node_modules/lib/index.js", "tracked")
    shell("git add -f fixtures")
    before = picture(letscode_project)
    await either.run("touch tools/pyvenv.cfg", "rm -r tools/mine.py app fixtures")
    await either.undo()
    assert picture(letscode_project) == before


async def test_files_that_a_comparison_had_left_out_are_not_taken_for_new(start):
    put("env/pyvenv.cfg"), put("env/bin/tool", "installed")
    player = await start(yolo=True)
    await player.run("rm env/pyvenv.cfg")
    await player.undo()
    assert text("env/bin/tool") == "installed"
