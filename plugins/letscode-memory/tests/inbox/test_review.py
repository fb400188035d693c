"""The inbox: what waits there, and what each answer does."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from letscode.testing import call

FIXTURES = Path(__file__).parents[1] / "fixtures"


def save(text, **more):
    return call("memory", action="save", text=text, **more)


@pytest.mark.parametrize("flags", [{}, {"yolo": True}, {"interactive": False}])
async def test_the_models_changes_wait_and_ask_nothing(chat, note, files, flags):
    path = note("kept", "A fact")
    user = await chat(**flags)
    await user.say("go", save("Something else"), call("memory", action="delete", name="kept"))
    await user.say("more")
    assert files() == [path] and not user.ui.questions and user.prefix_survived()
    assert user.ui.notices.count("Memory has 2 proposals waiting. See /memory review.") == 1
    later = await chat()
    assert "2 proposals waiting" in later.ui.text
    assert "Something else" not in await later.say("hello")


async def test_a_subcommand_is_not_told_of_them(chat, capfd):
    await (await chat()).say("go", save("Something else"))
    subprocess.run([sys.executable, "-m", "letscode", "stats"], check=True)
    assert "proposal" not in "".join(capfd.readouterr())


async def test_each_key(chat, files):
    user = await chat("y", "n", "l", "q")
    names = ("apples", "bread", "cheese", "dates", "eggs")
    await user.say("go", *(save(name, name=name) for name in names))
    assert await user.run("/memory review") == "3 left for later."
    assert [path.stem for path in files()] == ["apples"]
    assert "or they refused it" in await user.use(action="save", text="Bread.")
    assert re.findall(r"\n(\w+)\nFrom", await user.proposals()) == list(names[2:])


async def test_a_program_answers_by_id(chat, files):
    user = await chat(interactive=False)
    await user.say("go", save("apples", name="apples"), save("bread"))
    first, _ = re.findall(r"(?m)^(\w{6})  Save", await user.proposals())
    assert "No proposal has the id" in await user.run("/memory accept zzzzzz")
    assert "Give `all`" in await user.run("/memory accept")
    await user.run(f"/memory accept {first}")
    assert await user.run("/memory refuse all") == "Refused 1."
    assert [path.stem for path in files()] == ["apples"] and not await user.proposals()


@pytest.mark.parametrize("edited", [False, True])
async def test_a_replacement_never_overwrites_what_the_user_has_edited(chat, note, files, edited):
    path = note("day", "Deploys are on Monday")
    user = await chat()
    await user.say("go", save("Friday is for shipping", name="day"))
    assert "In place of day: Deploys are on Monday" in await user.proposals()
    if edited:
        path.write_text("Deploys are on Wednesday")
    await user.run("/memory accept all")
    assert ("Wednesday" if edited else "Friday") in path.read_text()
    assert len(files()) == 1 + edited


async def test_a_damaged_proposal_is_named_and_can_be_dropped(chat, folder, files):
    (folder / "inbox").mkdir(parents=True)
    (folder / "inbox/abcdef.proposed").write_text("the password is hunter2")
    user = await chat("n")
    assert "cannot be used" in await user.run("/memory accept all")
    await user.run("/memory review")
    assert not files() and "hunter2" not in user.ui.text and not await user.proposals()


async def test_the_stored_formats_of_2_0_open(chat, note, folder):
    shutil.copytree(FIXTURES / "inbox", folder / "inbox")
    note("lesson", (FIXTURES / "lesson.md").read_text())
    note("idle", "---\nmodified: 2020-01-01\n---\nThe fax number is on the wall.")
    user = await chat()
    waiting = await user.proposals()
    assert "Wants small commits." in waiting and "never been recalled, in 40" in waiting
    assert "or they refused it" in await user.use(action="save", text="Releases are on Tuesdays")
    assert "possibly stale: its command failed on 2026-05-14" in user.model.sent()
