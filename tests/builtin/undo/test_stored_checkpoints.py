"""What an earlier version stored must stay readable."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from letscode import folder_key
from letscode.session.origins import Origin
from tests.builtin.undo.support import append, shell, text

FIXTURES = Path(__file__).parents[2] / "fixtures/checkpoints"
MADE_IN = Path("/srv/letscode-sample")


@pytest.fixture
def sessions_of(letscode_home, letscode_project, tmp_path):
    """Unpack the home and the project that a release left, and give its sessions' ids in order."""

    def unpack(release):
        with tarfile.open(FIXTURES / f"release-{release}.tar.gz") as archive:
            archive.extractall(tmp_path / "old", filter="data")
        shutil.copytree(tmp_path / "old/home", letscode_home, dirs_exist_ok=True)
        shutil.copytree(tmp_path / "old/project", letscode_project, dirs_exist_ok=True)
        return sorted(file.stem for file in letscode_home.glob(".letscode/sessions/*/*.jsonl"))

    return unpack


async def test_what_release_1_0_recorded_is_redone_and_undone(start, sessions_of):
    """It made two runs, with a file of the user's during the first, and undid the second."""
    (session,) = sessions_of("1.0")
    player = await start(session=session)

    await player.command("/redo --yes")
    assert text("later.txt") == "later\n"
    await player.command("/undo")
    append("a.txt", "four\n")
    assert "the run changed it: mine.txt" in await player.command("/undo")
    assert sorted(os.listdir()) == [".git", "a.txt", "gone.txt", "mine.txt"]
    assert (text("a.txt"), text("gone.txt")) == ("one\ntwo\nthree\nfour\n", "gone\n")


async def test_what_release_1_1_recorded_is_redone_and_undone(start, sessions_of):
    """It did the same, removing an ignored file too."""
    finished, _ = sessions_of("1.1")
    shell("git symbolic-ref HEAD refs/heads/main")
    player = await start(session=finished)
    await player.command("/redo --yes")
    assert text("later.txt") == "later\n"
    await player.command("/undo")
    await player.command("/undo")
    assert not os.path.exists("later.txt") and text("mine.txt") == "mine\n"
    assert text("a.txt") == "one\n2\nthree\n"
    assert (text("gone.txt"), text(".env")) == ("gone\n", "A=1\n")


async def test_commits_that_release_1_1_recorded_are_undone_and_redone(start, sessions_of):
    """It committed in one run, and in a second one committed on a new branch."""
    shutil.rmtree(".git")
    (session,) = sessions_of("1.1-commits")
    player = await start(session=session)
    state = "git branch --show-current; git log --all --format=%s; git status --short; cat *.txt"

    await player.command("/undo --yes")
    assert shell(state).split() == ["main", "Second", "First", "one", "two", "new"]
    await player.command("/undo --yes")
    assert shell(state).split() == ["main", "First", "one"]
    await player.command("/redo --yes")
    assert shell(state).split() == ["main", "Second", "First", "one", "two", "new"]


async def test_a_run_that_release_1_1_did_not_live_to_finish_is_undone(start, sessions_of):
    _, killed = sessions_of("1.1")
    player = await start(session=killed)
    assert "nothing proves that the run changed it" in await player.command("/undo")
    await player.command("/undo --yes")
    assert not os.path.exists("written.txt") and os.path.exists("a.txt")


def test_a_folders_origin_as_release_1_1_stored_it(sessions_of):
    sessions_of("1.1")
    assert Origin.load(folder_key(MADE_IN)).path == MADE_IN


async def test_what_release_2_0_recorded_is_redone_and_undone(start, sessions_of):
    """It edited and removed files in one run, made one in a second, and undid that."""
    (session,) = sessions_of("2.0")
    player = await start(session=session)
    await player.command("/redo --yes")
    assert text("later.txt") == "later\n"
    await player.command("/undo")
    await player.command("/undo")
    assert sorted(os.listdir()) == [".git", "a.txt", "gone.txt", "large.bin"]
    assert (text("a.txt"), text("large.bin")) == ("one\ntwo\nthree\n", "\0" * 100_000)
