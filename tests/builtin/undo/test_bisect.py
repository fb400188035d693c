import asyncio
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from letscode.builtin.undo.commands import bisect
from letscode.workspace.sandbox.confinement import unavailable_reason
from tests.builtin.undo.support import picture, store_of, text
from tests.support import LETSCODE, put, until

pytestmark = [
    pytest.mark.skipif(bool(unavailable_reason()), reason="There is no sandbox here."),
    pytest.mark.usefixtures("small_sandbox"),
]
CHECK = "! grep -H bug code"


@pytest.fixture(autouse=True)
def _one_repeat(monkeypatch):
    monkeypatch.setattr(bisect, "_MAX_REPEATS", 1)


async def play(player, *commands):
    for command in commands:
        await player.run(command, prompt=f"do {command}")
    return player


async def test_only_the_prompt_that_broke_it_is_taken_back(either, letscode_project):
    put("code", "a\nb\nc\n")
    await play(either, "touch one", "sed -i.old s/a/bug/ code", "echo d >> code", "touch x", "rm x")
    Path("code").write_text(text("code").replace("c", "mine"))
    before = picture(letscode_project)

    shown = await either.command(f"/bisect {CHECK}")
    assert '"do sed -i.old s/a/bug/ code", and fails with exit code 1 after it' in shown
    assert "code:bug" in shown and "-a\n+bug" in shown and "+d" not in shown
    assert "taken back, the command passes" in shown and "/bisect --yes" in shown
    assert picture(letscode_project) == before

    await either.command(f"/bisect --yes {CHECK}")
    assert (text("code"), Path("one").exists()) == ("a\nb\nmine\nd\n", True)
    assert "passes now" in await either.command(f"/bisect {CHECK}")
    await either.command("/redo")
    assert picture(letscode_project) == before


@pytest.mark.parametrize(("answer", "is_left"), [(True, False), (False, True)])
async def test_it_asks_before_taking_back(start, answer, is_left):
    player = await play(await start(answer), "touch bug")
    await player.command("/bisect test ! -e bug -a x != --yes")
    assert Path("bug").exists() == is_left


async def test_a_test_that_a_prompt_wrote_is_followed_from_there(start):
    steps = ["touch a", "touch b", "echo true > test", "echo false > test", "touch c", "touch d"]
    shown = await (await play(await start(), *steps)).command("/bisect sh test")
    assert '"do echo false > test"' in shown


async def test_a_break_that_was_mended_is_not_blamed(start):
    steps = ["touch bug", "touch a", "rm bug", "echo again > bug"]
    shown = await (await play(await start(), *steps)).command("/bisect test ! -e bug")
    assert '"do echo again > bug"' in shown


async def test_a_stale_build_product_does_not_hide_the_prompt(start):
    put(".gitignore", "z.out\n")
    put("code", "fine\n")
    build = "[ -e z.out -a ! code -nt z.out ] || cp code z.out"
    player = await play(await start(), build, "echo bug > code", "echo >> code; cp code z.out")
    assert '"do echo bug > code"' in await player.command(f"/bisect {build}; ! grep bug z.out")


async def test_no_prompt_is_blamed_for_a_change_of_the_users_or_a_flaky_command(start, tmp_path):
    player = await play(await start(yolo=True), "touch a", "touch b")
    put("code", "bug\n")
    assert "fails before the first prompt too" in await player.command(f"/bisect {CHECK}")
    put(mark := tmp_path / "elsewhere/mark", "")
    alternating = f"rm {mark} && exit 1; touch {mark}"
    assert "flaky" in await player.command(f"/bisect --yes {alternating}")
    assert Path("b").exists()


async def test_a_past_state_does_not_meet_the_users_database(either):
    await play(either, "touch one")
    with socket.create_server(("127.0.0.1", 0)) as database:
        shown = await either.command(f"/bisect : > /dev/tcp/127.0.0.1/{database.getsockname()[1]}")
    assert "as the network is off here" in shown and "proof_network" in shown


async def test_it_says_when_there_is_nothing_to_search(start, letscode_home, monkeypatch):
    async def error(line):
        return (await player.agent.submit(line)).error

    player = await play(await start(), "ls")
    assert "Give the command" in await error("/bisect --yes")
    assert "No prompt of this conversation has changed files" in await error("/bisect false")
    await play(player, "touch a", "touch b")
    journals = sorted((store_of(letscode_home) / "journals").iterdir(), key=os.path.getmtime)
    journals[-2].unlink()
    assert "earlier prompts changed was not recorded" in await player.command("/bisect false")
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    assert "cannot be run in a copy: the folder for temporary" in await error("/bisect false")


@pytest.mark.parametrize("end", ["terminate", "kill"])
async def test_nothing_is_left_when_it_is_ended_in_a_past_state(
    start, end, letscode_project, tmp_path
):
    await (await play(await start(), "touch bug")).agent.close()
    before, copies = picture(letscode_project), tmp_path / "copies"
    copies.mkdir()
    words = [LETSCODE, "-c", "/bisect test ! -e bug && touch begun && sleep 60"]
    variables = os.environ | {"TMPDIR": str(copies)}
    process = await asyncio.create_subprocess_exec(*words, env=variables, stdin=subprocess.DEVNULL)
    await until(lambda: any(copies.glob("letscode-copy-*/project/*/begun")))
    getattr(process, end)()
    await process.wait()
    await until(lambda: not any(copies.glob("letscode-copy-*")))
    assert picture(letscode_project) == before
