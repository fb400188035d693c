"""The store: its limits, a full disk, and pruning."""

import os
import shutil
import time
from pathlib import Path

import pytest

from letscode import FileChanges
from letscode.builtin.undo.journal.retention import prune
from letscode.builtin.undo.store import store
from letscode.builtin.undo.store.store import Limits, Store
from letscode.testing import call
from tests.builtin.undo.support import edit, store_of, text
from tests.support import put


@pytest.fixture
def _full_disk(monkeypatch):
    """There is room for an empty file, beside what is left for the session."""
    usage = shutil.disk_usage("/")._replace(total=10**12, free=200_000_002)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


@pytest.mark.usefixtures("_full_disk")
@pytest.mark.parametrize("step", ["echo new > a", edit("a", "only", "new")])
async def test_a_write_that_cannot_be_undone_is_asked_about_first(start, step):
    put("a", "only copy")
    player = await start()
    await player.run(step)
    assert text("a") == "only copy" and "cannot keep a copy of a" in player.model.result()

    player = await start("y")
    await player.run(step)
    assert "new" in text("a") and "is too full" in player.ui.questions[0]
    assert "Gone, with no copy for /undo: a." in player.model.result()
    assert "there is no copy to restore: a" in await player.command("/undo --yes")


@pytest.mark.usefixtures("_full_disk")
async def test_a_removal_needs_no_room(start):
    put("small", "only copy"), put("large", bytes(100_000))
    player = await start()
    await player.run("rm small large")
    assert os.listdir() == [".git"]
    await player.command("/undo")
    assert (text("small"), os.path.getsize("large")) == ("only copy", 100_000)


@pytest.mark.parametrize("limit", ["max_file_mb = 0.001", "max_ignored_files = 0"])
async def test_a_comparison_links_what_it_may_not_copy(start, letscode_home, limit, monkeypatch):
    monkeypatch.setattr(store, "_clone", lambda *_: False)
    put(letscode_home / ".letscode/config.toml", f"[checkpoints]\n{limit}")
    put(".gitignore", "*.big")
    for name in ("removed", "overwritten", "untouched"):
        put(f"{name}.big", name * 1000)
    player = await start(yolo=True)
    await player.run("rm removed.big; echo new > overwritten.big")
    assert "Gone, with no copy for /undo: overwritten.big." in player.model.result()
    assert os.stat("untouched.big").st_nlink == 1
    assert "no copy to restore: overwritten.big" in await player.command("/undo --yes")
    assert text("removed.big") == "removed" * 1000


async def test_where_files_can_be_cloned_no_size_is_too_large(start, letscode_home, monkeypatch):
    monkeypatch.setattr(store, "_clone", shutil.copyfile)
    put(letscode_home / ".letscode/config.toml", "[checkpoints]\nmax_file_mb = 0.001")
    for name in ("overwritten", "untouched"):
        put(name, name * 1000)
    player = await start(yolo=True)
    await player.run("echo new > overwritten")
    assert "Gone" not in player.model.result()
    copies = [file.read_bytes() for file in letscode_home.glob(".letscode/checkpoints/*/copies/*")]
    assert b"untouched" * 1000 not in copies
    await player.command("/undo --yes")
    assert text("overwritten") == "overwritten" * 1000


async def test_a_project_that_is_too_large_to_compare_is_said_to_be(start, letscode_home):
    put(letscode_home / ".letscode/config.toml", "[checkpoints]\nmax_files = 1")
    put("a"), put("b")
    player = await start(yolo=True)
    await player.run("touch c")
    assert "not commands: the project has over 1 files" in player.ui.text
    assert "Whatever commands changed was not recorded" in await player.command("/undo")


async def test_only_what_changes_is_copied(start, letscode_home):
    put("a", "one"), put("bystander", "untouched")
    await (await start()).run("echo two > a", edit("a", "two", "three"))
    copies = {copy.read_text() for copy in store_of(letscode_home).glob("copies/*")}
    assert copies == {"one", "two\n", "three\n"}
    assert store_of(letscode_home).stat().st_mode & 0o077 == 0


async def test_it_needs_no_git(start, monkeypatch, tmp_path):
    player = await start()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    await player.run(call("write", path="a", content="x"))
    assert "+x" in await player.command("/diff") and "Removed: a" in await player.command("/undo")


async def test_a_store_that_cannot_be_made_stops_no_tool(start, letscode_home):
    put(letscode_home / ".letscode/checkpoints")
    player = await start()
    await player.run("touch a")
    assert Path("a").exists() and "This run cannot be undone" in player.ui.text
    assert "has no checkpoint" in (await player.agent.submit("/undo")).error


async def test_old_checkpoints_are_pruned(start, letscode_home, monkeypatch):
    put("a", "long gone")
    player = await start()
    await player.run("echo next > a")
    await player.run("echo last > a")
    await player.agent.close()
    store, later = store_of(letscode_home), time.time() + 40 * 86_400
    unused = put(store.with_name("0123456789ab") / "lock").parent
    os.utime(max(store.glob("journals/*"), key=os.path.getmtime), (later, later))
    os.utime(store / "lock", (later, later))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        prune(Store(store, b"", Limits()))

    assert {copy.read_text() for copy in store.glob("copies/*")} == {"next\n", "last\n"}
    assert not unused.exists()
    player = await start(continue_session=True)
    await player.command("/undo")
    assert text("a") == "next\n"
    assert "older than 30 days" in (await player.agent.submit("/undo")).error


async def test_a_run_that_only_reads_stores_nothing(start, letscode_home):
    put("a.txt", "text")
    await (await start()).run(call("read", path="a.txt"))
    assert not (letscode_home / ".letscode/checkpoints").exists()


async def test_without_a_session_undo_works_and_nothing_stays(start, letscode_home):
    player = await start(no_session=True)
    await player.run("touch a")
    assert "Removed: a" in await player.command("/undo")
    await player.agent.close()
    assert os.listdir(letscode_home / ".letscode/checkpoints") == []


async def test_in_the_home_folder_only_named_files_are_covered(start, letscode_home, monkeypatch):
    monkeypatch.chdir(letscode_home)
    player = await start(cwd=letscode_home, yolo=True)
    await player.run(call("write", path="written", content="x"), "touch touched")
    assert "covers only what file tools write" in player.ui.text
    assert "Whatever commands changed was not recorded" in await player.command("/undo")
    assert (Path("written").exists(), Path("touched").exists()) == (False, True)


async def test_sessions_kept_inside_the_project_are_left_out(start, letscode_project, monkeypatch):
    monkeypatch.setenv("LETSCODE_SESSIONS_DIR", str(letscode_project / "sessions"))
    player = await start(yolo=True)
    result = await player.run("touch a", "touch b")
    assert FileChanges.latest(result.messages).uncertain == ["a", "b"]


async def test_a_run_that_filled_the_disk_is_undone(start, request):
    put("a", "one\ntwo\n")
    player = await start()
    await player.run("echo run >> a")
    put("a", "mine\ntwo\nrun\n")
    request.getfixturevalue("_full_disk")
    await player.command("/undo")
    assert text("a") == "mine\ntwo\n"
