"""Corrections win: close notes, replacing and restoring, and tidying."""

import re

import pytest

from letscode.testing import call

AUTO = 'mode = "auto"'
NPM = "Install the packages of the web client with npm."
PNPM = "Install the packages of the web client with pnpm."
OLD = "2020-01-01T000000Z"


async def test_a_replaced_note_is_no_longer_sent_and_can_be_brought_back(chat, note):
    note("packages", NPM)
    user = await chat("r")
    await user.say("one")
    assert "/memory restore packages" in await user.run(f"/remember {PNPM}")
    assert NPM in user.ui.questions[0] and PNPM in user.ui.questions[0]
    sent = await user.say("two")
    assert PNPM in sent and NPM not in sent
    assert NPM in await user.run("/memory replaced")
    await user.run("/memory restore packages")
    assert NPM in await user.say("three")


async def test_with_nobody_to_ask_both_are_kept_and_the_newer_is_marked(chat, note):
    note(OLD, NPM)
    user = await chat(interactive=False)
    said = await user.run(f"/remember {PNPM}")
    marked = [line for line in (await user.say("hi")).splitlines() if "newer than" in line]
    assert len(marked) == 1 and PNPM in marked[0] and NPM in user.model.sent()
    await user.run(re.search("/memory retire .*", said)[0])
    assert NPM not in await user.say("again")
    assert "Forgot" in await user.run(f"/forget replaced/{OLD}")
    assert "No note has been replaced" in await user.run("/memory replaced")


async def test_the_model_is_shown_the_close_note_and_may_replace_it(chat, files):
    user = await chat(config=AUTO)
    await user.use(action="save", text=NPM)
    answer = await user.use(action="save", text=PNPM)
    assert NPM in answer and len(files()) == 2
    await user.use(action="save", text=PNPM, name=re.search('name="(.*)"', answer)[1])
    [kept] = files()
    assert PNPM in kept.read_text() and NPM not in repr(user.model.requests[-1].messages)
    assert NPM in await user.run("/memory replaced")


@pytest.mark.parametrize(("answer", "left"), [("r", 1), ("y", 2)])
async def test_the_user_settles_the_models_correction(chat, note, files, answer, left):
    note(OLD, NPM)
    user = await chat(answer)
    await user.say("go", call("memory", action="save", text=PNPM))
    assert await user.run("/memory review") == "That was all."
    assert NPM in user.ui.questions[0] and len(files()) == left
    assert "No proposal" in await user.run("/memory review")


@pytest.mark.parametrize(
    ("old", "later", "prompt"),
    [
        ("Releases go out on Tuesday at noon.", "Releases go out on Friday at noon.", "Tuesday?"),
        ("Metrics are in Graphite, see Olu.", "We moved from Graphite to Mimir.", "what of Olu?"),
    ],
)
async def test_recalling_an_old_note_brings_its_correction(chat, note, crowd, old, later, prompt):
    note(OLD, old)
    note("2021-01-01T000000Z", later)
    sent = await (await chat()).say(prompt)
    assert f"- {old}" in sent and f"- (newer than a similar note) {later}" in sent


async def test_another_number_is_a_correction(chat):
    user = await chat("r")
    await user.run("/remember Timeout is 1.5s")
    await user.run("/remember Timeout is 15s")
    assert "Replace the older one?" in user.ui.text
