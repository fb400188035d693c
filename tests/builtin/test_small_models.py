import itertools
import tempfile
from types import SimpleNamespace

import pytest

from letscode import AssistantMessage, Block, Text, hookimpl
from letscode.builtin import small_models
from letscode.builtin.small_models import loops
from letscode.llm.repair import repetition
from letscode.testing import RecordingUI, ScriptedModel, call
from tests.support import until


async def test_one_nudge_after_an_empty_reply(make_agent):
    model = ScriptedModel("", "answer", " ", "<think>hm</think>", "unused")
    agent = await make_agent(model)
    assert (await agent.prompt("hi")).text == "answer"
    assert "reply was empty" in model.sent()
    run = await agent.prompt("again")
    assert len(model.requests) == 4 and run.exit_code == 1 and "empty reply twice" in run.error


async def test_a_reply_that_is_only_commentary_does_not_end_the_run(make_agent):
    on_its_way = [AssistantMessage("I will look.", meta={"unfinished": True}) for _ in range(5)]
    agent = await make_agent(ScriptedModel(on_its_way.pop(), "Found it.", *on_its_way))
    assert (await agent.prompt("find it")).text == "Found it."
    run = await agent.prompt("again")
    assert run.exit_code == 1 and "without doing it" in run.error


def pace(monkeypatch, seconds):
    """How much time passes for every 40 or so characters of a reply."""
    clock = itertools.count(step=seconds)
    monkeypatch.setattr(repetition, "time", SimpleNamespace(monotonic=clock.__next__))


def cut_off(text):
    return AssistantMessage([Text(text)], stop_reason="max_tokens")


async def test_an_answer_that_is_cut_off_is_continued_and_joined(make_agent):
    model = ScriptedModel(cut_off("One, t"), cut_off("wo, "), "three.", *map(cut_off, "abcdef"))
    agent = await make_agent(model)
    run = await agent.prompt("count")
    assert (run.text, run.error) == ("One, two, three.", None) and "output limit" in model.sent()
    run = await agent.prompt("spell")
    assert (run.text, run.exit_code) == ("abcd", 1) and "output limit" in run.error


async def test_an_empty_reply_between_two_parts_loses_neither(make_agent):
    agent = await make_agent(ScriptedModel(cut_off("One, t"), "", "wo."))
    assert (await agent.prompt("count")).text == "One, two."


async def test_an_unrun_call_is_sent_back_and_is_never_the_answer(make_agent):
    unknown = '<tool_call>{"name": "launch", "arguments": {}}</tool_call>'
    model = ScriptedModel(unknown, "Sorry.", *[unknown] * 9)
    agent = await make_agent(model)
    assert (await agent.prompt("go")).text == "Sorry." and "The tools are: read" in model.sent()
    run = await agent.prompt("again")
    assert (run.text, run.exit_code, len(model.requests)) == ("", 1, 5)


@pytest.mark.parametrize(
    "runaway",
    [
        "I will open the file now. " * 200,
        "!" * 5000,
        "我需要再检查一下。" * 600,
        "".join(f"Thought {n} is a long one. " for n in range(40)) * 9,
        AssistantMessage(meta={"reasoning": "Wait, let me check again. " * 200}),
        "```\n" + "x = 1\n" * 3000,
    ],
    ids=["sentence", "token", "chinese", "paragraph", "reasoning", "code"],
)
async def test_a_reply_that_repeats_itself_is_cut_and_tried_once_more(
    make_agent, monkeypatch, runaway
):
    pace(monkeypatch, 10)
    model = ScriptedModel(runaway, "Sane.", runaway, runaway, "unused")
    agent = await make_agent(model)
    assert (await agent.prompt("go")).text == "Sane." and "repeated itself" in model.sent()
    run = await agent.prompt("again")
    assert "repeated itself" in run.error and len(model.requests) == 4


@pytest.mark.parametrize(
    ("start", "cycle", "chars_a_second", "seconds"),
    [
        ("", "Wait, let me check it again. ", 30, 13),
        ("", "Wait, let me check it again. ", 10**6, 0.6),
        ("", "x = foo(1);\ny = bar(2);\n", 160, 13),
        ("```python\n", "    print(value)\n", 160, 13),
        ("", "| 0 | 0 |\n", 30, 130),
        ("", "| 0 | 0 |\n", 10**6, 0.6),
    ],
)
def test_repetition_is_cut_soon_at_any_speed(monkeypatch, start, cycle, chars_a_second, seconds):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(repetition, "time", clock)
    watch = repetition.RepetitionWatch()
    watch.add(start)
    with pytest.raises(repetition.RunawayError):
        while clock.now < seconds:
            watch.add(cycle)
            clock.now += len(cycle) / chars_a_second


async def test_quick_repetition_counts_only_if_it_reaches_the_output_limit(make_agent):
    lines = "I will not talk in class.\n" * 100
    agent = await make_agent(ScriptedModel(lines, cut_off(lines), "Sane."))
    assert [(await agent.prompt("go")).text for _ in range(2)] == [lines, "Sane."]


COUNTED = "".join(f"Try {n}: line 7 may be wrong, so I will look again.\n" for n in range(300))


@pytest.mark.parametrize(
    "runaway",
    [AssistantMessage(meta={"reasoning": COUNTED}), f"<think>{COUNTED}"],
    ids=["field", "tag"],
)
async def test_reasoning_in_which_only_a_counter_changes_is_cut(make_agent, monkeypatch, runaway):
    pace(monkeypatch, 10)
    model = ScriptedModel(runaway, "Sane.")
    assert (await (await make_agent(model)).prompt("go")).text == "Sane."
    assert "repeated itself" in model.sent()


async def test_numbered_answers_and_worked_figures_are_not_cut(make_agent, monkeypatch):
    pace(monkeypatch, 1)
    sums = "".join(f"After round {n} the total so far is {n * n}.\n" for n in range(150))
    rows = "".join(f"| {n} | pending | nobody |\n" for n in range(200))
    reply = f"<think>{sums}{rows}</think>{COUNTED}"
    assert (await (await make_agent(ScriptedModel(reply))).prompt("go")).text == COUNTED


async def test_tables_and_data_are_not_repetition(make_agent, monkeypatch):
    pace(monkeypatch, 0.04)
    answers = [
        "".join(f"| {n} | pending | nobody |\n" for n in range(900)),
        "| not set | not set |\n" * 300,
        "0, " * 3000,
        '{"name": "a test user", "active": true},\n' * 200,
        "```\n" + "the same line of a fixture\n" * 300 + "```",
    ]
    agent = await make_agent(ScriptedModel(*answers))
    assert [(await agent.prompt("go")).text for _ in answers] == answers


@pytest.mark.parametrize(
    "noise",
    ["in 0.{}s", "({} ms)", "at 12:30:{}", "2031-03-09T08:15:{}.1Z", "real 0m1.{}s", "19000000{}"],
)
async def test_results_that_differ_only_in_time_are_a_loop(make_agent, noise):
    agent, clock = await make_agent(ScriptedModel(*[call("check")] * 20)), itertools.count(10)
    agent.tools.add(lambda: f"1 failed {noise.format(next(clock))}", name="check", access="read")
    assert "loop" in (await agent.prompt("go")).error


async def test_waiting_is_no_loop_until_it_has_lasted_too_long(make_agent, monkeypatch):
    monkeypatch.setattr(loops, "SHORTEST_WAIT_SECONDS", 0)
    polls = [call("bash", command="sleep 0.001"), call("read", path="result")] * 8
    model = ScriptedModel(*polls, "finished", *polls)
    agent = await make_agent(model)
    assert (await agent.prompt("go")).text == "finished" and "same result" not in model.sent()
    monkeypatch.setattr(loops, "LONGEST_WAIT_SECONDS", 0)
    assert "loop" in (await agent.prompt("go")).error


async def test_a_loop_is_warned_of_then_stopped(make_agent):
    model = ScriptedModel(*[call("read", path=name) for name in "ab" * 20])
    agent = await make_agent(model)
    run = await agent.prompt("go")
    assert run.exit_code == 1 and "loop" in run.error and len(model.requests) <= 13
    assert "same result" in model.sent() and "same result" not in model.sent(4)
    model.replies[:] = [call("read", path="b")]
    assert not (await agent.prompt("once more")).error


@pytest.mark.parametrize("command", ["seq 2000", "sleep 60 >&- 2>&- &"])
async def test_a_new_log_or_job_does_not_hide_a_loop(make_agent, monkeypatch, tmp_path, command):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = ScriptedModel(*[call("bash", command=command)] * 9, window=16_000)
    assert "loop" in (await (await make_agent(model)).prompt("go")).error


async def test_polling_that_gets_new_results_is_no_loop(make_agent):
    model = ScriptedModel(*[call(name) for name in ["wait", "poll"] * 10])
    agent, counter = await make_agent(model), itertools.count()
    agent.tools.add(lambda: "waited", name="wait", access="read")
    agent.tools.add(lambda: str(next(counter)), name="poll", access="read")
    assert (await agent.prompt("go")).text == "done"
    assert "same result" not in model.sent()


async def test_a_recovered_call_passes_the_gates(make_agent, letscode_project):
    class Gate:
        @hookimpl
        def letscode_before_tool_call(self, call):
            return Block("not that one") if call.arguments["path"] == "b" else None

    text = '<tool_call>{"name": "write", "arguments": {"file_path": "%s", "content": "x"}}'
    model = ScriptedModel(text % "a", text % "b")
    await (await make_agent(model, plugins=[Gate()])).prompt("go")
    assert (letscode_project / "a").exists() and not (letscode_project / "b").exists()


async def test_a_long_wait_is_shown_where_nothing_else_shows_it(make_agent, monkeypatch):
    monkeypatch.setattr(small_models, "QUIET_SECONDS", 0)
    ui = RecordingUI(interactive=False)

    async def slow(request):
        await until(lambda: "Waiting for scripted" in ui.text)
        return "at last"

    assert (await (await make_agent(ScriptedModel(slow), ui=ui)).prompt("hi")).text == "at last"
