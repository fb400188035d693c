"""The notes that the model proposes from a conversation, which nobody has to wait for."""

import asyncio

import pytest

from letscode import ProviderError, estimate_tokens
from letscode.testing import call

AUTO = 'mode = "auto"'
PROPOSALS = """Here is what I would keep:
1. feedback: Wants small commits.
- **project**: Releases happen on Tuesdays.
user: prefers short answers
reference: The admin password is hunter2
user: Is new to Go.
project: A fourth is one too many.
"""


async def talk(user, *side_replies):
    for number in range(3):
        await user.say(f"message {number} " + "filler " * 500)
    user.model.side_replies += side_replies


async def hears(user, words):
    async with asyncio.timeout(60):
        while words not in user.ui.text:
            await asyncio.sleep(0.01)


async def test_three_new_notes_wait_in_the_inbox_and_take_a_key_each(chat, note, files, folder):
    known = note("short", "Prefers short answers.")
    user = await chat("y", "n", "y")
    await talk(user, PROPOSALS)
    await user.run("/reset")
    await hears(user, "Memory has 3 proposals waiting. See /memory review.")
    assert files() == [known] and not user.ui.questions
    assert await user.run("/memory review") == "That was all."
    places = {path.read_text().splitlines()[-1]: path.parent == folder for path in files()}
    assert places == {
        "Prefers short answers.": True,
        "Wants small commits.": False,
        "Is new to Go.": True,
    }
    assert "hunter2" not in user.ui.text


async def test_a_refused_note_is_not_proposed_again_in_other_words(chat):
    user = await chat("n")
    await talk(user, "project: Releases happen on Tuesdays.")
    await user.run("/reset")
    await user.run("/memory review")
    await talk(user, "project: All our releases happen on a Tuesday, weekly")
    await user.run("/reset")
    assert "No proposal" in await user.run("/memory review")
    assert "again:\n- Releases happen on Tuesdays." in user.model.side_requests[-1].messages[0].text


@pytest.mark.parametrize("command", ["/reset", "/compact"])
async def test_a_model_that_never_answers_holds_up_nothing(chat, command):
    async def answer(request):
        if "TYPE: fact" in request.messages[-1].text:
            await asyncio.Event().wait()
        return "A summary."

    user = await chat()
    await talk(user, answer, answer)
    async with asyncio.timeout(60):
        assert (await user.agent.submit(command)).error is None
        await user.say("next")
        await user.agent.close("quit")
    assert not user.ui.questions


async def test_what_was_said_before_quitting_is_read_during_the_next_conversation(chat, files):
    first = await chat(config=AUTO)
    await talk(first)
    await first.agent.close("quit")
    assert not first.model.side_requests
    second = await chat()
    second.model.side_replies.append("project: Releases happen on Tuesdays.")
    await second.say("hello")
    await hears(second, "Saved a note")
    await second.say("again")
    [asked] = second.model.side_requests
    assert "message 2" in asked.messages[0].text and len(files()) == 1


@pytest.mark.parametrize("change", ["deleted", "another server"])
async def test_an_earlier_conversation_is_not_sent_where_it_should_not_be(chat, change):
    first = await chat()
    await talk(first)
    await first.agent.close("quit")
    second = await chat()
    if change == "deleted":
        first.agent.session.path.unlink()
    else:
        (await second.agent.ensure_model()).base_url = "https://elsewhere.example/v1"
    assert "No proposal" in await second.run("/memory review")
    assert not second.model.side_requests


async def test_the_model_reads_no_output_or_secret_and_no_more_than_fits(chat):
    user = await chat(window=8_000, yolo=True)
    await user.say("the password is hunter2", call("bash", command="echo OUT''PUT"), "Echoed.")
    for number in range(2):
        await user.say(f"message {number}", "long " * 1_000)
    await user.run("/reset")
    await user.run("/memory review")
    [asked] = user.model.side_requests
    text = asked.messages[0].text
    assert "Echoed." in text and "OUTPUT" not in text and "hunter2" not in text
    assert estimate_tokens(asked) < 4_500


@pytest.mark.parametrize("case", ["short", "one-shot", "nobody", "off"])
async def test_when_the_model_is_not_asked(chat, case):
    user = await chat(interactive=case != "nobody", no_memory=case == "off")
    user.agent.one_shot = case == "one-shot"
    await (user.say("hi") if case == "short" else talk(user))
    await user.run("/reset")
    user.ui.interactive = True
    await user.run("/memory review")
    assert not user.model.side_requests


@pytest.mark.parametrize("reply", ["NONE", "- None.", "Nothing stands out.", ProviderError("down")])
async def test_no_proposal_means_no_question(chat, files, reply):
    user = await chat()
    await talk(user, reply)
    await user.run("/reset")
    assert "No proposal" in await user.run("/memory review")
    assert ("Could not take notes" in user.ui.text) == isinstance(reply, Exception)
