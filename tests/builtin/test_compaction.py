import itertools
import random
import shutil
from pathlib import Path

import pytest

from letscode import (
    AssistantMessage,
    ContextOverflowError,
    CustomMessage,
    LLMMessage,
    ProviderError,
    Section,
    Text,
    Usage,
    UserMessage,
    estimate_tokens,
    hookimpl,
    testing,
)
from letscode.testing import RecordingUI, call
from tests.support import git, put

FIXTURES = Path(__file__).parents[1] / "fixtures" / "sessions"
GOAL = "Mind the  ORIGINAL goal,\nword for word: ünïcode too."
SUMMARY = "The work goes on. Some steps are done."


class ScriptedModel(testing.ScriptedModel):
    """Writes a proper summary, unless a test gives it another."""

    async def stream(self, request, emit):
        if request.tool_choice == "none" and not self.side_replies:
            self.side_replies.append(SUMMARY)
        return await super().stream(request, emit)


class Emitter:
    """A tool whose result has the size asked for."""

    @hookimpl
    def letscode_register_tools(self, registry):
        async def emit(size: int, tag: str = "") -> str:
            """Emit text."""
            return f"HEAD{tag} " + "word " * (size // 5) + f"TAIL{tag}"

        registry.add(emit, access="read")


class Limited(ScriptedModel):
    """Refuses what exceeds a window that the agent was not told of."""

    def __init__(self, *replies, real, named=True, density=1):
        super().__init__(*replies)
        self.real, self.named, self.density, self.refusals = real, named, density, 0

    async def stream(self, request, emit):
        size = estimate_tokens(request) * self.density
        if size > self.real:
            self.refusals += 1
            raise ContextOverflowError("Too long.", window=self.real if self.named else None)
        reply = await super().stream(request, emit)
        reply.usage = Usage(input_tokens=size, output_tokens=10)
        return reply


def compactions(agent):
    return [m for m in agent.session.messages if getattr(m, "kind", "") == "compaction"]


def assert_valid(request):
    roles = [message.role for message in request.messages]
    if roles[2:4] == ["user", "user"] and request.messages[2].kind == "compaction_bridge":
        del roles[2]  # What is pinned stands just before a prompt.
    assert roles[0] == "user"
    assert all(a != b or a == "tool" for a, b in itertools.pairwise(roles)), roles
    waiting = set()
    for message in request.messages:
        if message.role == "tool":
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = {c.id for c in message.tool_calls}


async def test_a_builds_products_are_not_among_the_changed_files(make_agent):
    put(".gitignore", "*.o\n")
    git("init", "-q")
    model = ScriptedModel(call("bash", command="touch a.c a.o"), "Built.", window=4_096)
    agent = await make_agent(model, plugins=[Emitter()], yolo=True)
    await agent.prompt("Build it.")
    model.add(*(call("emit", size=1_500, tag=str(n)) for n in range(10)))
    await agent.prompt(GOAL)
    assert "Files changed so far:\na.c" in model.sent() and "\na.o" not in model.sent()


async def test_a_long_run_fits_a_tiny_window(make_agent):
    steps = [call("emit", size=1_500, tag=str(n)) for n in range(25)]
    model = ScriptedModel(call("write", path="made.py", content="x"), *steps, window=4_096)
    agent = await make_agent(model, plugins=[Emitter()])
    result = await agent.prompt(GOAL)
    assert (result.error, result.text) == (None, "done")
    assert 2 < len(compactions(agent)) < 13
    for request in model.requests:
        assert_valid(request)
        assert GOAL in [message.text for message in request.messages]
    for request in model.side_requests:
        assert estimate_tokens(request) + request.max_tokens <= 4_096
    assert max(map(estimate_tokens, model.requests)) < 3_500
    summary = model.requests[-1].messages[1]
    assert (summary.role, summary.kind) == ("assistant", "compaction")
    assert summary.text.endswith("Files changed so far:\nmade.py")
    assert "HEAD0 " not in model.sent() and "TAIL24" in model.sent()
    assert "HEAD0 " in agent.session.path.read_text()


async def test_files_changed_by_commands_are_listed_and_can_still_be_undone(make_agent):
    steps = [call("emit", size=3_000, tag=str(n)) for n in range(10)]
    first, last = (call("bash", command=f"touch {name}") for name in ("early", "late"))
    agent = await make_agent(
        ScriptedModel(first, *steps, last, window=4_096), plugins=[Emitter()], permissions="yolo"
    )
    assert (await agent.prompt(GOAL)).error is None
    assert compactions(agent)[0].payload["files"] == ["early"] and Path("late").exists()
    await agent.submit("/undo --yes")
    assert not Path("early").exists() and not Path("late").exists()


async def test_between_compactions_each_request_extends_the_last(make_agent):
    model = ScriptedModel(*[call("emit", size=2_000, tag=str(n)) for n in range(30)], window=8_000)
    agent = await make_agent(model, plugins=[Emitter()])
    assert (await agent.prompt("go")).error is None
    pairs = itertools.pairwise(request.messages for request in model.requests)
    sent = [request.messages for request in model.requests]
    assert all(request.messages[:-1] in sent for request in model.side_requests)
    assert sum(after[: len(before)] != before for before, after in pairs) == len(compactions(agent))


async def test_one_oversized_result_is_cut_and_needs_no_summary(make_agent):
    model = ScriptedModel(call("emit", size=200_000), window=4_096)
    agent = await make_agent(model, plugins=[Emitter()])
    assert (await agent.prompt(GOAL)).error is None
    assert all(part in model.result() for part in ("HEAD", "characters left out", "TAIL"))
    assert [m.role for m in model.requests[-1].messages] == ["user", "assistant", "tool"]
    assert estimate_tokens(model.requests[-1]) < 3_300 and not model.side_requests


async def test_an_oversized_call_or_batch_is_made_to_fit(make_agent):
    big = call("write", path="big.txt", content="line\n" * 20_000)
    model = ScriptedModel(
        big, [call("emit", size=900, tag=str(n)) for n in range(80)], window=4_096
    )
    agent = await make_agent(model, plugins=[Emitter()])
    assert (await agent.prompt(GOAL)).error is None
    for request in [*model.requests, *model.side_requests]:
        assert estimate_tokens(request) < 4_096
        assert_valid(request)


@pytest.mark.parametrize(("named", "density"), [(True, 1), (False, 1), (True, 3), (False, 3)])
async def test_an_overflow_teaches_the_window(make_agent, named, density):
    steps = [call("emit", size=2_000, tag=str(n)) for n in range(30)]
    model = Limited(*steps, real=8_000, named=named, density=density)
    agent = await make_agent(model, plugins=[Emitter()], system="Work.")
    assert (await agent.prompt(GOAL)).error is None
    assert GOAL in model.sent() and "TAIL29" in model.sent()
    assert model.refusals <= 3 and len(compactions(agent)) < 20


@pytest.mark.parametrize("failure", [ProviderError("Quota used up."), "  "])
async def test_a_failed_summary_becomes_an_outline(make_agent, failure):
    model, ui = ScriptedModel("The port is 8123.", "Second answer."), RecordingUI()
    model.side_replies += [failure, failure]
    agent = await make_agent(model, ui=ui)
    await agent.prompt("Which port?")
    await agent.prompt("Thanks")
    assert (await agent.submit("/compact")).error is None
    summary = compactions(agent)[0].payload["summary"]
    assert "User: Which port?" in summary and "8123" in summary
    assert "Using an outline instead" in ui.text


async def test_a_message_that_cannot_fit_stops_with_the_reason(make_agent):
    model = ScriptedModel(window=4_096)
    agent = await make_agent(model)
    result = await agent.prompt("long " * 8_000)
    assert "4,096 tokens" in result.error and "Shorten the message" in result.error
    assert not model.requests and not model.side_requests
    assert (await agent.prompt("A short one, then.")).error is None
    assert estimate_tokens(model.requests[-1]) < 4_096


@pytest.mark.parametrize("named", [True, False])
async def test_instructions_that_shrink_with_the_learned_window_are_enough(make_agent, named):
    Path("AGENTS.md").write_text("a rule to follow\n" * 3_000)
    model = Limited(real=4_096, named=named)
    result = await (await make_agent(model)).prompt("hello")
    assert result.error is None and "cut to fit" in model.requests[-1].system


async def test_a_server_that_refuses_everything_is_not_asked_for_ever(make_agent):
    model = Limited(real=10, named=False)
    result = await (await make_agent(model)).prompt("hello")
    # The second request is the one without the extras.
    assert "can free nothing more" in result.error and model.refusals == 2


async def test_an_oversized_attachment_is_cut_but_not_the_typed_text(make_agent):
    model, ui = ScriptedModel(window=4_096), RecordingUI()
    agent = await make_agent(model, ui=ui)
    assert (await agent.prompt(GOAL * 20, [Text("log line\n" * 9_000)])).error is None
    assert GOAL * 20 in model.sent() and estimate_tokens(model.requests[0]) < 3_600
    assert "only part of what is attached" in ui.text


async def test_steering_does_not_displace_the_request(make_agent):
    def steer(_):
        agent.steer("Use tabs.")
        return call("emit", size=100)

    model = ScriptedModel(
        steer, *[call("emit", size=1_500, tag=str(n)) for n in range(15)], window=4_096
    )
    agent = await make_agent(model, plugins=[Emitter()])
    assert (await agent.prompt(GOAL)).error is None
    assert compactions(agent) and GOAL in model.sent() and "Use tabs." in model.sent()


async def test_compact_by_hand_takes_a_focus_and_survives_a_restart(make_agent):
    class Watcher:
        seen = []

        @hookimpl
        def letscode_before_compact(self, ctx):
            self.seen.append(len(compactions(ctx.agent)))
            ctx.session.append(CustomMessage(kind="note"))

    model = ScriptedModel("old answer", "new answer")
    model.side_replies.append("THE SUMMARY")
    agent = await make_agent(model, plugins=[Watcher()])
    assert (await agent.submit("/compact")).error == "There is nothing to compact yet."
    await agent.prompt("old question")
    await agent.prompt("new question")
    await agent.submit("/compact the database")
    assert Watcher.seen == [0]
    assert "the database" in model.side_requests[0].messages[-1].text
    assert model.side_requests[0].messages[:3] == model.requests[-1].messages
    await agent.close()

    agent = await make_agent(model, continue_session=True)
    await agent.prompt("next")
    assert_valid(model.requests[-1])
    texts = [m.text for m in model.requests[-1].messages[1:]]
    assert "old question" in texts.pop(1)
    assert texts == [
        "Summary of the conversation so far:\n\nTHE SUMMARY",
        "new question",
        "new answer",
        "next",
    ]


@pytest.mark.parametrize(
    ("fixture", "expected"),
    [
        (
            "v2-compaction.jsonl",
            [
                "Summarise our conversation so far.",
                "Summary of the conversation so far:\n\n"
                "The user had greet renamed to welcome in app.py; NOTES.md records it.",
                "Keep the café docstring short",
                "Noted: Keep the café docstring short",
                "What is left to do?",
                "Noted: What is left to do?",
                "Carry on after the summary",
                "Noted: Carry on after the summary",
            ],
        ),
        (
            "v2-compaction-in-a-run.jsonl",
            [
                "Fix the build",
                "Summary of the conversation so far:\n\nThe Makefile was mended.\n\n"
                "Files changed so far:\nMakefile",
                "Continue from where you were.",
                "",
                "start\n[… 19 characters left out …]\n, end",
                "It builds.",
                "I ran this in the shell (exit code 0):\n$ make\nok",
            ],
        ),
    ],
)
async def test_stored_compactions_open(make_agent, fixture, expected):
    path = (await make_agent(ScriptedModel())).session.path
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FIXTURES / fixture, path.with_name("stored.jsonl"))
    agent = await make_agent(ScriptedModel(), session="stored")
    assert [m.text for m in (await agent.next_request()).messages] == expected


async def test_a_damaged_entry_leaves_the_history_in_view(make_agent):
    model = ScriptedModel()
    agent = await make_agent(model)
    await agent.prompt("first")
    agent.session.append(CustomMessage(kind="compaction", payload={"summary": 5}))
    await agent.prompt("second")
    assert [m.text for m in model.requests[-1].messages] == ["first", "done", "second"]


async def test_a_huge_history_is_summarised_within_the_window(make_agent):
    model = ScriptedModel(window=4_096)
    agent = await make_agent(model, no_session=True)
    for n in range(5_000):
        agent.session.append(UserMessage([Text(f"question {n}")]))
        agent.session.append(AssistantMessage([Text(f"answer {n}")]))
    assert (await agent.prompt(GOAL)).error is None
    assert len(model.side_requests) == 1 and estimate_tokens(model.side_requests[0]) < 3_000
    assert "answer 4999" in model.sent() and "question 0" not in model.sent()


@pytest.mark.parametrize("seed", range(6))
async def test_random_conversations_stay_valid_among_other_plugins_entries(make_agent, seed):
    dice = random.Random(seed)

    class Noisy:
        @hookimpl
        def letscode_after_tool_call(self, ctx):
            ctx.session.append(CustomMessage(kind="unsent", payload={"bulk": "x" * 9_000}))

        @hookimpl
        def letscode_transform_context(self, messages):
            return [CustomMessage(kind="preface"), *messages]

        @hookimpl
        def letscode_render_custom_message(self, message):
            return LLMMessage.user("PREFACE") if message.kind == "preface" else None

    window = dice.choice([4_096, 9_000])
    model = ScriptedModel(window=window)
    agent = await make_agent(model, plugins=[Emitter(), Noisy()], no_session=True)
    for run in range(8):
        for _ in range(dice.randrange(6)):
            sizes = dice.choices([10, 800, 3_000, 50_000], k=dice.randint(1, 3))
            model.add([call("emit", size=size, tag=str(dice.random())) for size in sizes])
        model.add("answer " * dice.choice([1, 300, 3_000]))
        prompt, first = f"request {run} " + "please " * dice.choice([1, 500]), len(model.requests)
        assert (await agent.prompt(prompt)).error is None
        for request in model.requests[first:]:
            assert estimate_tokens(request) < window
            assert prompt in [message.text for message in request.messages]
            assert request.messages.pop(0).text == "PREFACE"
            assert_valid(request)
        if dice.random() < 0.3:
            await agent.submit("/compact")
    assert all(estimate_tokens(request) < window for request in model.side_requests)


def bulk(count, size):
    return [call("emit", size=size, tag=str(n)) for n in range(count)]


@pytest.mark.parametrize("window", [4_096, 32_000])
async def test_a_job_keeps_its_request_plan_remarks_and_jobs_through_many_compactions(
    make_agent, window
):
    plan = "1. Add the column.\n2. Fill it in batches of 750.\n3. Drop the index."

    def remark(_):
        agent.steer("Use tabs.")
        return call("bash", command="sleep 99 & echo dev-server")

    model = ScriptedModel(plan, remark, *bulk(24, window // 2), window=window)
    ui = RecordingUI()
    ui.answers.append("y")
    agent = await make_agent(model, plugins=[Emitter()], ui=ui, permissions="yolo")
    assert (await agent.submit(f"/plan {GOAL}")).error is None
    assert len(compactions(agent)) > 2 and max(map(estimate_tokens, model.requests)) < window
    [job] = agent.env.jobs()
    for text in (GOAL, plan, "I approve", "Use tabs.", f"Job {job.id}: sleep 99"):
        assert model.sent().count(text) == 1, text


async def test_the_request_outlives_a_question_and_its_answer(make_agent):
    model = ScriptedModel("Which table?", *bulk(20, 3_000), window=8_000)
    agent = await make_agent(model, plugins=[Emitter()])
    await agent.prompt(GOAL)
    await agent.prompt("users")
    assert len(compactions(agent)) > 1 and GOAL in model.sent()


async def test_plugins_share_the_room_for_pinned_text(make_agent):
    class Pins:
        @hookimpl
        def letscode_pinned(self):
            return [Section("Greedy", "lots " * 50_000), Section("Goal", "All tests pass.")]

    model = ScriptedModel(*bulk(12, 1_500), window=4_096)
    agent = await make_agent(model, plugins=[Emitter(), Pins()])
    assert (await agent.prompt(GOAL)).error is None
    assert "[Goal:]\nAll tests pass." in model.sent() and "[Greedy:]\nlots" in model.sent()
    assert max(map(estimate_tokens, model.requests)) < 3_500


async def test_a_compaction_by_1_1_gets_the_pinned_text_that_it_did_not_store(make_agent):
    class Pins:
        asked = 0

        @hookimpl
        def letscode_pinned(self):
            self.asked += 1
            return [Section("A skill in use", f"Ship on day {self.asked}.")]

    agent = await make_agent(model := ScriptedModel(), plugins=[Pins()])
    await agent.prompt(GOAL)
    stored = {"summary": SUMMARY, "collapsed_count": 2, "kept": 0, "requests": [], "cuts": {}}
    agent.session.append(CustomMessage(kind="compaction", payload=stored))
    for _ in range(2):
        await agent.prompt("on")
        assert "[A skill in use:]\nShip on day 1." in model.sent() and GOAL not in model.sent()


async def test_what_was_being_edited_comes_back_as_it_is_now(make_agent):
    class Guard:
        @hookimpl
        def letscode_after_tool_call(self, result):
            result.content = [Text(result.text.replace("hunter2", "[hidden]"))]

    lines = [f"setting_number_{n} = {n}" for n in range(600)]
    lines[31] = "the_password = 'hunter2'"
    Path("app.py").write_text("\n".join(lines))
    edit = call("edit", path="app.py", old_string="number_30 = 30", new_string="number_30 = -1")
    model = ScriptedModel(call("read", path="app.py"), edit, *bulk(24, 6_000), window=16_000)
    agent = await make_agent(model, plugins=[Emitter(), Guard()], permissions="yolo")
    assert (await agent.prompt(GOAL)).error is None
    assert len(compactions(agent)) > 2
    assert "number_30 = -1" in model.sent() and "number_33 = 33" in model.sent()
    assert "number_30 = 30" not in model.sent() and "hunter2" not in model.sent()


async def test_a_file_read_in_another_folder_and_a_search_come_back(make_agent):
    put("web/app.py", "first_setting = 1\nsecond_setting = 2\n")
    put("lib/names.py", "found_by_a_search = 3\n")
    commands = ["cd web && cat app.py", "grep -rn a_search lib", "rev <<<'eruliaf dlo na'; false"]
    looks = [call("bash", command=command) for command in commands]
    behind_its_back = call("bash", command="sed -i s/first/other/ web/*")
    model = ScriptedModel(looks, behind_its_back, *bulk(12, 6_000), window=16_000)
    agent = await make_agent(model, plugins=[Emitter()], permissions="yolo")
    assert (await agent.prompt(GOAL)).error is None
    assert "web/app.py:\nLines 2-3:\n```\nsecond_setting = 2" in model.sent()
    assert "lib/names.py:1:found_by_a_search" in model.sent().partition("out of date")[2]
    assert "first_setting" not in model.sent() and "an old failure" not in model.sent()


@pytest.mark.parametrize(
    ("prompt", "command"),
    [("The shipping price is wrong.", "true"), (GOAL, "grep -rq getShippingPrice .")],
)
async def test_code_that_was_spoken_of_or_searched_for_comes_back_first(
    make_agent, prompt, command
):
    for name in "abcdef":
        lines = [f"{name}_setting_{n} = 'the value of number {n}'" for n in range(120)]
        lines[80] += "; getShippingPrice()" if name == "a" else ""
        put(f"{name}.py", "\n".join(lines))
    reads = [call("read", path=f"{name}.py") for name in "abcdef"]
    model = ScriptedModel(*reads, call("bash", command=command), *bulk(8, 6_000), window=16_000)
    agent = await make_agent(model, plugins=[Emitter()], permissions="yolo")
    await agent.prompt(prompt)
    assert "a_setting_80 " in model.sent() and "a_setting_50 " not in model.sent()


@pytest.mark.parametrize("changed", [False, True])
async def test_an_output_about_a_file_comes_back_until_that_file_changes(make_agent, changed):
    put("app.py", "the_only_setting = 1\n")
    looks = [call("bash", command="cat app.py"), call("bash", command="tr a-z A-Z <app.py")]
    change = call("bash", command="sleep 0.05; echo other >app.py" if changed else "true")
    model = ScriptedModel(looks, change, *bulk(12, 6_000), window=16_000)
    agent = await make_agent(model, plugins=[Emitter()], permissions="yolo")
    await agent.prompt(GOAL)
    times = 0 if changed else 1
    assert model.sent().count("THE_ONLY_SETTING") == model.sent().count("the_only_setting") == times


async def test_an_output_does_not_come_back_once_its_lines_were_edited(make_agent):
    put("lib/names.py", "the_old_setting = 3\n")
    edit = call("edit", path="lib/names.py", old_string="old", new_string="new")
    search = call("bash", command="grep -rn setting lib")
    model = ScriptedModel(search, edit, *bulk(12, 6_000), window=16_000)
    agent = await make_agent(model, plugins=[Emitter()], permissions="yolo")
    await agent.prompt(GOAL)
    assert compactions(agent) and "the_old_setting" not in model.sent()


@pytest.mark.parametrize(("written", "compacts"), [(100, False), (6_000, True)])
async def test_a_model_that_writes_at_length_is_left_more_room(make_agent, written, compacts):
    usage = Usage(input_tokens=27_000 - written, output_tokens=written)
    reply = AssistantMessage([Text("Done.")], usage=usage)
    agent = await make_agent(ScriptedModel(reply, window=32_000))
    await agent.prompt(GOAL)
    await agent.prompt("on")
    assert bool(compactions(agent)) == compacts


@pytest.mark.parametrize(
    "stray",
    [
        "Let me read the next file.",
        'I will look.\n<tool_call>\n{"name": "peek", "arguments": {}}\n</tool_call>',
        '<｜DSML｜function_calls>\n<｜DSML｜invoke name="peek">\n</｜DSML｜invoke>',
        '```json\n{"name": "peek", "arguments": {}}\n```',
    ],
)
@pytest.mark.parametrize("times", [1, 2])
async def test_a_call_or_a_stray_sentence_is_no_summary(make_agent, stray, times):
    model = ScriptedModel(call("emit", size=9_000, tag="-clue"))
    model.side_replies += [stray] * times
    agent = await make_agent(model, plugins=[Emitter()])
    await agent.prompt(GOAL)
    await agent.prompt("next")
    await agent.submit("/compact")
    summary = compactions(agent)[0].payload["summary"]
    assert summary == SUMMARY if times == 1 else "HEAD-clue" in summary


async def test_a_huge_window_is_not_filled(make_agent):
    model = ScriptedModel(*bulk(16, 40_000), window=1_000_000)
    agent = await make_agent(model, plugins=[Emitter()])
    assert (await agent.prompt(GOAL)).error is None
    assert len(compactions(agent)) == 1 and max(map(estimate_tokens, model.requests)) < 121_000
