import hashlib
import json
import os
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from letscode import (
    AssistantMessage,
    Checklist,
    CommandDetails,
    CustomMessage,
    Denial,
    FileDetails,
    JobDetails,
    LetscodeError,
    PromptMeta,
    ReplyMeta,
    Text,
    ToolMessage,
    UserMessage,
)
from letscode.builtin.checks.attempts import FailedAttempts
from letscode.builtin.planning.checklists import Reminder
from letscode.builtin.shell_hooks.records import StopFeedback
from letscode.builtin.task.state import Review
from letscode.builtin.undo.entries import Undo
from letscode.core import records
from letscode.core.destination import last_destination
from letscode.session.format import parse, read
from letscode.testing import RecordingUI, ScriptedModel
from tests.support import FIXTURES, assert_valid, put

SAMPLE = (FIXTURES / "sessions/v2-tool-calls.jsonl").read_bytes()
RECORDS_OF_1_1 = [
    *(records.CheckFailure, records.Checkpoint, records.Compaction, records.FileChanges),
    *(records.JobEnded, records.ModeChange, records.Receipt, records.SchemaFault),
    *(records.ShellCommand, FailedAttempts, Reminder, Review, StopFeedback, Undo),
]


@pytest.fixture
def folder(letscode_home, letscode_project):
    key = hashlib.sha256(str(letscode_project).encode()).hexdigest()[:12]
    return letscode_home / ".letscode/sessions" / key


@pytest.fixture
def carry_on(make_agent):
    async def carry_on(prompt="go on", **flags):
        model, ui = ScriptedModel(), RecordingUI()
        agent = await make_agent(model, ui=ui, continue_session=True, **flags)
        await agent.prompt(prompt)
        await agent.close()
        assert_valid(model.requests[-1])
        return model, ui

    return carry_on


async def test_the_format(make_agent, folder):
    agent = await make_agent(ScriptedModel("teal"))
    assert not folder.exists()
    await agent.prompt("colour?")
    [file] = folder.iterdir()
    first, second = map(json.loads, file.read_text().splitlines())
    assert uuid.UUID(file.stem).version == 7 and file.stat().st_mode & 0o777 == 0o600
    assert (first["_v"], first["parent_id"], second["parent_id"]) == (2, None, first["msg"]["id"])
    assert first["msg"].keys() == {"role", "id", "timestamp", "content", "meta"}
    assert second["msg"]["content"] == [{"type": "text", "text": "teal"}]


@pytest.mark.parametrize("sample", sorted((FIXTURES / "sessions").iterdir()), ids=lambda p: p.stem)
async def test_every_stored_format_opens_whole(carry_on, folder, sample):
    file = put(folder / "old.jsonl", sample.read_bytes())
    parsed = read(sample)
    lines = [line for line in sample.read_bytes().splitlines() if b'"bookmark"' not in line]
    assert len(parsed.tree.entries) == len(lines)
    model, ui = await carry_on()
    last = [m for m in parsed.tree.messages if isinstance(m, UserMessage)][-1]
    assert last.typed in model.sent() and not ui.notices
    assert file.read_bytes().startswith(sample.read_bytes())


def holds(new, old):
    """Tell whether `new` has all of `old`. A record may gain fields, at any depth."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_records_of_release_1_1_are_read_with_nothing_lost():
    stored = read(FIXTURES / "sessions/v2-release-1.1.jsonl").tree
    messages = [entry.message for entry in stored.entries.values()]
    for record in RECORDS_OF_1_1:
        entries = [m for m in messages if isinstance(m, CustomMessage) and m.kind == record.kind]
        assert entries, record
        for entry in entries:
            assert holds(record.of(entry).entry().payload, entry.payload)

    results = [message for message in messages if isinstance(message, ToolMessage)]
    for view in (Checklist, CommandDetails, Denial, FileDetails, JobDetails):
        assert any(map(view.of, results)), view
    assert last_destination(stored).base_url.startswith("http://127.0.0.1:")


async def test_the_prompt_is_on_disk_before_the_request(make_agent):
    agent = await make_agent(ScriptedModel(lambda _: agent.session.path.read_text()))
    assert "precious" in (await agent.prompt("precious")).text


@pytest.mark.parametrize("line", range(SAMPLE.count(b"\n")))
async def test_a_damaged_line_costs_only_itself_and_one_warning(carry_on, folder, line):
    lines = SAMPLE.splitlines()
    lines[line] = lines[line][:70] + b"\xff"
    file = put(folder / "s.jsonl", b"\n".join(lines))
    assert len(read(file).tree.messages) == len(lines) - 1
    _, ui = await carry_on("after the damage")
    assert len(ui.notices) == 1 and f"line {line + 1} " in ui.text
    model, ui = await carry_on()
    assert "after the damage" in model.sent() and not ui.notices


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
async def test_a_session_that_an_editor_saved(carry_on, folder, encoding):
    put(folder / "s.jsonl", SAMPLE.decode().replace("\n", "\r\n").encode(encoding))
    await carry_on("first")
    model, ui = await carry_on()
    assert "Rename greet" in model.sent() and "first" in model.sent() and not ui.notices


async def test_odd_characters_survive(make_agent, carry_on):
    agent = await make_agent(ScriptedModel())
    await agent.prompt("a\u2028b\x85c \ud83d d")
    await agent.close()
    assert "a\u2028b\x85c \ufffd d" in (await carry_on())[0].sent()


async def test_a_newer_format_is_refused_untouched(make_agent, folder):
    file = put(folder / "s.jsonl", b'{"_v": 3, "other": 1}\n')
    with pytest.raises(LetscodeError, match="Upgrade"):
        await make_agent(continue_session=True)
    assert file.read_bytes() == b'{"_v": 3, "other": 1}\n'


async def test_continue_takes_the_most_recently_used(carry_on, folder):
    os.utime(
        put(folder / "z.jsonl", (FIXTURES / "sessions/v1-handmade.jsonl").read_bytes()), (1, 1)
    )
    put(folder / "a.jsonl", SAMPLE)
    assert "Rename greet" in (await carry_on())[0].sent()


async def test_a_session_in_use_is_refused(make_agent):
    await (await make_agent(ScriptedModel())).prompt("mine")
    with pytest.raises(LetscodeError, match="in use by another letscode"):
        await make_agent(continue_session=True)


async def test_no_session_wins_over_continue(carry_on, folder):
    file = put(folder / "s.jsonl", SAMPLE)
    assert "Rename greet" not in (await carry_on(no_session=True))[0].sent()
    assert list(folder.iterdir()) == [file] and file.read_bytes() == SAMPLE


async def test_an_unwritable_place_is_reported_once_and_caught_up_with(make_agent, folder):
    obstacle = put(folder.parent, "a file where the folder should be")
    ui = RecordingUI()
    agent = await make_agent(ScriptedModel("one", "two", "three"), ui=ui)
    assert [(await agent.prompt(text)).text for text in "ab"] == ["one", "two"]
    assert len(ui.notices) == 1 and "Cannot save the session" in ui.text
    obstacle.unlink()
    await agent.prompt("c")
    assert len(read(agent.session.path).tree.messages) == 6


async def test_a_file_deleted_in_use_comes_back(make_agent):
    agent = await make_agent(ScriptedModel())
    await agent.prompt("a")
    agent.session.path.unlink()
    await agent.prompt("b")
    assert len(read(agent.session.path).tree.messages) == 4


async def test_a_model_change_survives_continue_reset_and_new(make_agent, carry_on):
    agent = await make_agent(ScriptedModel())
    await agent.prompt("a")
    await agent.set_model("other")
    await agent.session.new()
    await agent.prompt("b")
    await agent.session.reset()
    await agent.close()
    assert (await carry_on())[0].requests[0].model.id == "other"
    assert (await carry_on(model="flag"))[0].requests[0].model.id == "flag"


async def test_a_move_survives_a_restart(make_agent):
    agent = await make_agent()
    kept, left = UserMessage([Text("kept")]), CustomMessage("left", {"odd": {1, 2}})
    agent.session.append(kept)
    agent.session.append(left)
    await agent.session.move(kept.id)
    await agent.close()
    session = (await make_agent(continue_session=True)).session
    assert session.messages == [kept] and left.id in session.entries


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 300), st.binary(max_size=9))))
def test_no_corruption_breaks_the_parser(changes):
    data = bytearray(SAMPLE)
    for place, length, noise in changes:
        data[place : place + length] = noise
    try:
        entries = parse([bytes(data)]).tree.entries
    except LetscodeError as error:
        assert "format version" in str(error)
        return
    intact = set(SAMPLE.splitlines()) & set(bytes(data).splitlines())
    assert {json.loads(line)["msg"]["id"] for line in intact} <= entries.keys()
    assert all(entry.parent_id in {None, *entries} for entry in entries.values())


@pytest.mark.parametrize(
    "saved", [SAMPLE.replace(b"\n", b"\r"), b"\xef\xbb\xbf" + SAMPLE], ids=["cr", "bom"]
)
async def test_the_list_shows_the_first_prompt_of_each_file(make_agent, folder, saved):
    put(folder / "one.jsonl", saved)
    put(folder / "a folder.jsonl/x", "x")
    listed = (await make_agent()).session.saved()
    assert [(info.id, info.title) for info in listed] == [
        ("one", "Rename greet to welcome in app.py")
    ]


def test_a_damaged_key_of_meta_costs_only_itself():
    meta = {"model": "m", "reasoning": None, "aborted": True, "of_a_plugin": 1}
    assert ReplyMeta.of(AssistantMessage(meta=meta)) == ReplyMeta("m", aborted=True)
    prompt = UserMessage("see", {"files": ["/a"], "versions": "torn"})
    assert PromptMeta.of(prompt) == PromptMeta(["/a"])
