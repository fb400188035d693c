"""The notes that the model proposes before a conversation leaves its view."""

import asyncio

import pytest

from letscode import ContextOverflowError, ProviderError, estimate_tokens
from letscode.testing import call

AUTO = 'mode = "auto"'
PROPOSALS = """Here is what I would keep:
1. feedback: Wants small commits.
- **project**: Releases happen on Tuesdays.
user: prefers short answers
reference: The admin password is hunter2
reference: Dashboards live in Grafana.
project: A fourth is one too many.
"""


async def talk(user, reply=PROPOSALS):
    for number in range(3):
        await user.say(f"message {number} " + "filler " * 500)
    user.model.side_replies.append(reply)


@pytest.mark.parametrize(
    ("answers", "kept"),
    [
        (["yes"], ["Dashboards", "Releases", "Wants"]),
        (["no"], []),
        ([None], []),
        (["1,3"], ["Dashboards", "Wants"]),
        (["7", "2"], ["Releases"]),
    ],
)
async def test_on_quit_the_user_picks_from_three_new_notes(chat, note, files, answers, kept):
    known = note("short", "Prefers short answers.")
    user = await chat(*answers)
    await talk(user)
    await user.agent.close("quit")
    bodies = [path.read_text().split("\n")[-2] for path in files() if path != known]
    assert sorted(body.split()[0] for body in bodies) == kept
    assert "hunter2" not in user.ui.text
    [asked], last = user.model.side_requests, user.model.requests[-1]
    assert (asked.system, asked.tools) == (last.system, last.tools)
    assert asked.messages[: len(last.messages)] == last.messages


@pytest.mark.parametrize("command", ["/reset", "/compact"])
async def test_reset_and_compaction_ask_once(chat, files, command):
    user = await chat(config=AUTO)
    await talk(user, "feedback: Wants small commits.")
    user.model.side_replies.append("A summary.")
    await user.agent.submit(command)
    asked = len(user.model.side_requests)
    assert "Wants small commits." in await user.say("next")
    await user.agent.close("quit")
    assert len(files()) == 1 and len(user.model.side_requests) == asked


@pytest.mark.parametrize("refusals", [0, 1])
async def test_a_full_window_is_reviewed_as_far_as_it_fits(chat, files, refusals):
    user = await chat(config=AUTO, window=4_096)
    for number in range(3):
        await user.say(f"message {number} " + "filler " * 300)
    user.model.side_replies += [ContextOverflowError("full")] * refusals
    user.model.side_replies += ["feedback: Wants small commits.", "A summary."]
    assert "Wants small commits." in await user.say("long " * 1_500)
    asked = user.model.side_requests[refusals]
    assert estimate_tokens(asked) < 3_800 and asked.messages[0].text.startswith("message 0")
    assert len(files()) == 1


async def test_a_result_that_does_not_fit_the_review_takes_its_call_along(chat):
    user = await chat(config=AUTO)
    await talk(user, ContextOverflowError("full"))
    user.model.side_replies.append("NONE")
    user.model.add(call("bash", command="seq 3000"), "Counted.")
    await user.agent.prompt("count")
    await user.agent.close("quit")
    shortened = user.model.side_requests[-1].messages
    assert shortened[-2].text == "count" and not any(m.tool_calls for m in shortened)


async def test_a_review_that_was_stopped_does_not_hold_up_the_next_reset(chat):
    async def stop(request):
        user.agent.abort()
        await asyncio.Event().wait()

    user = await chat()
    await talk(user, stop)
    assert (await user.agent.submit("/reset")).aborted
    assert "Started afresh" in await user.run("/reset")
    assert len(user.model.side_requests) == 1


@pytest.mark.parametrize("case", ["short", "one-shot", "interrupt", "nobody", "off"])
async def test_when_the_model_is_not_asked(chat, case):
    user = await chat(interactive=case != "nobody", no_memory=case == "off")
    user.agent.one_shot = case == "one-shot"
    await (user.say("hi") if case == "short" else talk(user))
    await user.agent.close("interrupt" if case == "interrupt" else "quit")
    assert not user.model.side_requests


@pytest.mark.parametrize("reply", ["NONE", "- None.", "Nothing stands out.", ProviderError("down")])
async def test_no_proposal_means_no_question(chat, files, reply):
    user = await chat()
    await talk(user, reply)
    await user.agent.close("quit")
    assert not files() and not user.ui.questions
    assert ("Could not take notes" in user.ui.text) == isinstance(reply, Exception)
