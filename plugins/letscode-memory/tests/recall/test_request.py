"""What the model is sent: the index, recall and staleness."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from letscode import CustomMessage, UserMessage, estimate_tokens
from letscode.testing import call

OLD = "2020-01-01T000000Z"
INVOICES = "Invoice exports must be rounded with the banker's rule."


def memories(user):
    return [message for message in user.model.requests[-1].messages if message.kind == "memory"]


async def test_without_notes_nothing_is_sent_or_written(chat, folder):
    user = await chat()
    await user.say("hi")
    assert [message.text for message in user.model.requests[0].messages] == ["hi"]
    assert len(user.agent.session.messages) == 2 and not folder.exists()


@pytest.mark.parametrize(("config", "told"), [("", True), ('mode = "off"', False)])
async def test_a_helper_is_told_how_the_user_works(chat, note, config, told):
    note(OLD, "---\ntype: feedback\n---\nNever run the whole suite.")
    user = await chat(config=config)
    await user.say("look around", call("task", prompt="Find the slow tests"), "None.", "Done.")
    helpers_request = user.model.requests[1]
    assert helpers_request.messages[-1].text == "Find the slow tests"
    assert ("Never run the whole suite." in helpers_request.system) == told


async def test_a_commit_message_is_drafted_with_the_users_notes(chat, repository):
    user = await chat("n", cwd=repository("shop"))
    await user.run("/remember feedback: commit subjects start with the ticket")
    await user.say("add a file", call("write", path="new.txt", content="new\n"), "Done.")
    await user.run("/commit")
    assert "start with the ticket" in user.model.side_requests[-1].system


async def test_the_index_comes_first_and_is_not_the_users_words(chat, note):
    note(OLD, "Likes terse answers.")
    user = await chat()
    assert re.search(r"\nmemory +[1-9]", await user.run("/context"))
    await user.say("hi")
    index, prompt = user.model.requests[0].messages
    assert (index.role, index.kind, prompt.text) == ("user", "memory", "hi")
    assert "Likes terse answers." in index.text and "Trust the code" in index.text
    saved = user.agent.session.messages
    assert [message.text for message in saved if isinstance(message, UserMessage)] == ["hi"]
    assert [message.kind for message in saved if isinstance(message, CustomMessage)] == ["memory"]


@pytest.mark.parametrize(("window", "budget"), [(1_000_000, 2_500), (16_000, 1_280), (4_096, 327)])
async def test_notes_about_the_user_are_pinned_and_the_rest_fill_the_budget(
    chat, note, crowd, window, budget
):
    note(OLD, "---\ntype: feedback\n---\nNever force-push.")
    note("2020-02-02T000000Z", INVOICES)
    user = await chat(window=window)
    await user.say("look at the invoice code")
    index, recall = memories(user)
    assert budget * 0.7 < estimate_tokens(index) + estimate_tokens(recall) <= budget
    assert "force-push" in index.text and "Service" not in index.text
    assert f"2020-02\n- {INVOICES}\n2026-06\n- Service 199 " in recall.text


async def test_without_recall_the_index_holds_the_newest(chat, crowd):
    user = await chat(config="relevance = false")
    listed = [int(number) for number in re.findall(r"Service (\d+)", await user.say("hi"))]
    assert listed == list(range(199, 199 - len(listed), -1)) and len(listed) > 50
    assert f"{200 - len(listed)} more left out" in user.model.sent()


async def test_a_window_learned_late_keeps_an_index_that_still_fits(chat, note):
    note(OLD, INVOICES)
    user = await chat()
    await user.say("one")
    await user.run("/remember ADDED-LATER")
    await user.say("two")
    user.agent.model.context_window = 4_096
    await user.say("three")
    assert user.prefix_survived()


async def test_a_huge_note_is_cut_and_leaves_room(chat, note):
    note("big", "語 word\n" * 9_000)
    note(OLD, "A small fact.")
    user = await chat()
    sent = await user.say("hi")
    assert "[cut;" in sent and "A small fact." in sent
    assert estimate_tokens(memories(user)[0]) <= 2_500


async def test_recall_stands_beside_its_prompt_once(chat, note, crowd):
    note(OLD, INVOICES)
    user = await chat()
    await user.say("who deploys?")
    assert INVOICES not in await user.say("rename the variable")
    assert "none of the notes" in await user.run("/memory why")
    await user.say("why is the exported total off?", call("read", path="nothing"))
    texts = [message.text for message in user.model.requests[-1].messages]
    assert INVOICES in texts[texts.index("why is the exported total off?") - 1]
    assert INVOICES in await user.run("/memory why")
    assert (await user.say("more about invoices")).count(INVOICES) == 1
    assert user.prefix_survived()


@pytest.mark.parametrize(
    "prompt",
    [
        '"invoice',
        "NOT invoice* NEAR(",
        "text:^invoice -- ' ; \0",
        "pad " * 9_000 + "invoice",
        "发票",
    ],
    ids=range(5),
)
async def test_a_prompt_is_never_query_syntax(chat, note, filler, prompt):
    note(OLD, f"{INVOICES} 导出发票时")
    assert INVOICES in await (await chat()).say(prompt)


async def test_recall_never_crosses_projects(chat, filler, tmp_path):
    ours = await chat()
    await ours.run(f"/remember {INVOICES}")
    assert INVOICES in await ours.say("invoice")
    (tmp_path / "elsewhere").mkdir()
    assert INVOICES not in await (await chat(cwd=tmp_path / "elsewhere")).say("invoice")


@pytest.mark.parametrize("crowded", [False, True])
async def test_new_notes_are_appended_across_continue(chat, note, request, crowded):
    if crowded:
        request.getfixturevalue("crowd")
    user = await chat()
    await user.say("one")
    await user.run("/remember FIRST-NEW")
    assert "FIRST-NEW" in await user.say("two")
    await user.agent.close()
    note(OLD, "SECOND-NEW")
    later = await chat(continue_session=True)
    sent = await later.say("three")
    assert sent.count("FIRST-NEW") == sent.count("SECOND-NEW") == 1
    later.model.requests[:0] = user.model.requests
    assert later.prefix_survived()


async def test_an_edited_or_forgotten_note_leaves_every_later_request(chat, note, crowd):
    note(OLD, INVOICES)
    note("2020-02-02T000000Z", "Invoices go out on Fridays.")
    note("recent", "LISTED-OLD")
    user = await chat(config='mode = "auto"')
    await user.say(
        "about invoices",
        call("memory", action="read", name="recent"),
        call("memory", action="search", text="banker"),
        call("memory", action="save", name="own", text="WRITTEN-BY-MODEL"),
    )
    await user.run("/remember ADDED-LATER")
    await user.say("next")
    note("recent", "LISTED-NEW")
    number = re.search(r"\n(\d+) .*\s+ADDED-LATER", await user.run("/memories"))[1]
    for name in (number, OLD, "own"):
        assert "Forgot" in await user.run(f"/forget {name}")
    await user.say("and now?")
    sent = repr(user.model.requests[-1].messages)
    for gone in ("rounded", "LISTED-OLD", "ADDED-LATER", "WRITTEN-BY-MODEL"):
        assert gone not in sent
    assert "LISTED-NEW" in sent and "on Fridays" in sent


async def test_forgetting_the_last_note_opts_out_again(chat, note):
    note("only", "A fact")
    user = await chat()
    await user.say("one")
    await user.run("/forget only")
    await user.say("two")
    assert not memories(user)
    await user.run("/remember Another")
    assert "Another" in await user.say("three")
    del user.model.requests[0]
    assert user.prefix_survived()


async def test_notes_outlive_a_compaction(chat, note, crowd):
    note(OLD, INVOICES)
    user = await chat()
    await user.say("invoice " + "filler " * 3_000)
    await user.run("/remember ADDED-LATER")
    await user.say("two")
    user.model.side_replies.append("A summary. It goes on.")
    await user.run("/compact")
    user.model.requests.clear()
    sent = await user.say("invoices again")
    assert "A summary. It goes on." in sent and sent.count(INVOICES) == 1
    assert "ADDED-LATER" in sent
    await user.say("more")
    assert user.prefix_survived()


async def test_a_compaction_in_mid_run_breaks_the_prefix_only_once(chat, note, crowd):
    note(OLD, INVOICES)
    user = await chat(window=8_000)
    Path("big.txt").write_text("filler line\n" * 300)
    await user.say("invoice", *(call("read", path="big.txt", offset=n) for n in range(8)))
    requests = [request.messages for request in user.model.requests]
    breaks = [old != new[: len(old)] for old, new in pairwise(requests)]
    assert 0 < sum(breaks) == user.ui.text.count("Compacted")
    assert all(repr(messages).count("rounded") == 1 for messages in requests)
    assert all(messages[0].kind == "memory" for messages in requests)


async def test_changed_evidence_marks_a_note_without_breaking_the_prefix(chat, letscode_project):
    source = letscode_project / "a, b.toml"
    source.write_text("port = 1")
    user = await chat(config='mode = "auto"')
    save = call("memory", action="save", name="port", text="Fixed by ops", evidence=[source.name])
    assert "stale" not in await user.say("one", save)
    source.write_text("port = 2")
    await user.say("two")
    assert (await user.say("three")).count("possibly stale: a, b.toml changed") == 1
    assert user.prefix_survived()
    source.unlink()
    assert "possibly stale: a, b.toml is gone" in await user.run("/memory")
    assert "possibly stale: a, b.toml is gone" in await (await chat()).say("hi")
    source.write_text("port = 1")
    assert "stale" not in await user.run("/memory")


async def test_stored_entries_are_replayed_as_they_were(chat, note):
    note("a", "a")
    note("b", "b")
    note("c", "c")
    user = await chat()
    for line in (
        (Path(__file__).parents[1] / "fixtures/session-entries.jsonl").read_text().splitlines()
    ):
        user.agent.session.append(CustomMessage(kind="memory", payload=json.loads(line)))
    shown = re.findall(r"AS-[A-Z-]+", await user.say("hi"))
    assert shown == ["AS-FIRST-SHOWN", "AS-RECALLED", "AS-DOUBTED", "AS-TURNED-UP"]
