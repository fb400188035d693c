import re
from pathlib import Path

import pytest

from letscode import AssistantMessage, ProviderError, Receipt, Text, Usage, UsageError, hookimpl
from letscode.testing import RecordingUI, ScriptedModel, call

CHECK = "grep -q right answer.txt || { echo STILL-WRONG; exit 1; }"


def failing_attempt(name):
    """It writes two files, and gives up when the check comes back three times."""
    writes = [call("write", path=path, content=f"{name}\n") for path in ("answer.txt", name)]
    return [writes, *[f"tried {name}"] * 4]


async def attempted(make_agent, model, ui=None, **flags):
    agent = await make_agent(model, ui=ui, check=CHECK, **flags)
    agent.one_shot = True
    return agent, await agent.prompt("Find the answer.")


async def test_the_first_attempt_that_passes_is_kept(make_agent, letscode_project):
    good = call("write", path="answer.txt", content="right\n")
    model, ui = ScriptedModel(*failing_attempt("first"), good, "solved"), RecordingUI()
    agent, run = await attempted(make_agent, model, ui, attempts=3)
    assert (run.text, run.error) == ("solved", None)
    assert Path("answer.txt").read_text() == "right\n" and not Path("first").exists()
    afresh = model.requests[5].messages
    assert {message.role for message in afresh} == {"user"}
    assert all(word in model.sent(5) for word in ("Find the answer", "STILL-WRONG", "tried first"))

    numbered = agent.session.numbered()
    assert "it is entry 6 in /tree" in ui.text
    assert isinstance(numbered[5], AssistantMessage) and numbered[5] not in agent.session.messages
    await agent.submit(f"/diff 6 {len(numbered)}")
    assert "-first" in ui.text and "+right" in ui.text
    await agent.submit("/undo")
    assert not Path("answer.txt").exists()


async def test_the_last_failure_stays_and_fails_the_run(make_agent, letscode_project):
    model = ScriptedModel(*failing_attempt("first"), *failing_attempt("second"), "unused")
    _, run = await attempted(make_agent, model, attempts=2)
    assert "check still fails" in run.error and model.replies == ["unused"]
    assert Path("second").exists() and not Path("first").exists()


async def test_an_attempt_that_changes_nothing_is_no_success(make_agent, letscode_project):
    _, run = await attempted(make_agent, ScriptedModel(*failing_attempt("first")), attempts=2)
    assert "check still fails" in run.error


async def test_what_the_user_did_and_said_meanwhile_is_kept(make_agent, letscode_project):
    def meanwhile(request):
        Path("mine.txt").write_text("my notes")
        agent.steer("Use no tabs.")
        return "noted"

    writes, *rest = failing_attempt("first")
    model = ScriptedModel(writes, meanwhile, *rest)
    agent = await make_agent(model, check=CHECK, attempts=2)
    await agent.prompt("Find the answer.")
    assert Path("mine.txt").exists() and not Path("first").exists()
    assert "The user added: Use no tabs." in model.sent()


@pytest.mark.parametrize(
    "flags",
    [{"attempts": 2}, *({"attempts": bad, "check": "true"} for bad in (0, "-1", "2.5", ","))],
)
async def test_attempts_need_a_number_and_a_check(make_agent, flags):
    model = ScriptedModel()
    run = await (await make_agent(model, **flags)).prompt("go")
    assert run.exit_code == 2 and "--attempts" in run.error and not model.requests


def priced(reply, dollars):
    return AssistantMessage(tool_calls=reply, usage=Usage(10, 1, cost_usd=dollars))


async def test_each_model_on_a_list_has_one_attempt_and_its_own_cost(make_agent):
    writes, *rest = failing_attempt("first")
    good = priced([call("write", path="answer.txt", content="right\n")], 0.5)
    model, ui = ScriptedModel(priced(writes, 0.01), *rest, good), RecordingUI()
    agent, run = await attempted(make_agent, model, ui, attempts="cheap, dear,unused")
    assert [request.model.id for request in model.requests] == ["cheap"] * 5 + ["dear"] * 2
    listed = [(a.model, a.verdict, a.usage.cost_usd) for a in Receipt.latest(run.messages).attempts]
    assert listed == [("cheap", "failed", 0.01), ("dear", "passed", 0.5)]
    assert "Attempt 2: dear, passed, $0.5" in ui.text and not Path("first").exists()
    await agent.prompt("Another job.")
    assert model.requests[-1].model.id == "cheap"


async def test_a_model_that_cannot_be_used_is_found_before_any_is_paid(make_agent):
    class Choosy(ScriptedModel):
        @hookimpl(tryfirst=True)
        def letscode_resolve_model(self, name):
            if name == "misspelt":
                raise UsageError("There is no such model.")
            return super().letscode_resolve_model(name)

    _, run = await attempted(make_agent, model := Choosy(), attempts="cheap,misspelt")
    assert run.exit_code == 2 and "misspelt" in run.error and not model.requests


WRONG = call("write", path="first", content="x")
RIGHT = call("write", path="answer.txt", content="right\n")
LOOK = call("bash", command="cat first")


def cut_off():
    return AssistantMessage([Text("and so")], stop_reason="max_tokens")


@pytest.mark.parametrize(
    ("ending", "told"),
    [
        ([ProviderError("The server broke.")], "The server broke"),
        ([LOOK] * 6, "in a loop"),
        (["", ""], "empty reply"),
        ([cut_off() for _ in range(4)], "output limit"),
    ],
)
async def test_a_model_that_cannot_go_on_makes_way_for_the_next(make_agent, ending, told):
    model, ui = ScriptedModel(WRONG, *ending, LOOK, RIGHT, "solved"), RecordingUI()
    _, run = await attempted(make_agent, model, ui, attempts="cheap,dear")
    assert (run.text, run.exit_code) == ("solved", 0) and not Path("first").exists()
    cheap, dear = Receipt.latest(run.messages).attempts
    assert (cheap.verdict, dear.verdict, dear.error) == ("failed", "passed", None)
    assert all(told in text for text in (cheap.error, ui.text, model.sent()))
    assert "Changed: first" in model.sent()


async def test_a_failed_attempt_leaves_no_job_running(make_agent):
    model = ScriptedModel(call("bash", command="sleep 60 &"), "", "", RIGHT)
    agent, run = await attempted(make_agent, model, attempts=2)
    assert run.exit_code == 0 and "job" in model.sent(1) and not agent.env.jobs()


async def test_when_every_model_breaks_off_the_last_error_is_the_runs(make_agent):
    model = ScriptedModel(ProviderError("one"), WRONG, ProviderError("two"))
    _, run = await attempted(make_agent, model, attempts="cheap,dear")
    assert [attempt.error for attempt in Receipt.latest(run.messages).attempts] == ["one", "two"]
    assert (run.error, run.exit_code) == ("two", 1) and Path("first").exists()


async def test_a_failed_server_costs_no_work_if_it_is_the_only_one(make_agent):
    _, run = await attempted(make_agent, ScriptedModel(WRONG, ProviderError("down")), attempts=3)
    assert run.error == "down" and Path("first").exists()


@pytest.mark.parametrize("by_user", [True, False])
async def test_a_stop_or_a_limit_ends_every_attempt(make_agent, by_user):
    def stop(request):
        agent.abort()
        raise ProviderError("The connection was closed.")

    model = ScriptedModel(WRONG, stop)
    agent = await make_agent(model, check=CHECK, attempts="cheap,dear", max_turns=1 + by_user)
    run = await agent.prompt("Find the answer.")
    assert (run.aborted, run.out_of_turns) == (by_user, not by_user) and Path("first").exists()
    assert {request.model.id for request in model.requests} == {"cheap"}


async def test_unwatched_changes_go_back_when_nobody_can_be_asked(make_agent):
    def meanwhile(request):
        Path("shared").write_text("mine\n")
        return "tried"

    Path("old").write_text("as it was\n")
    spoil = call("bash", command="echo spoilt > old; echo new > first; echo its > shared")
    model = ScriptedModel(spoil, meanwhile, *["tried"] * 3, RIGHT)
    ui = RecordingUI(interactive=False)
    _, run = await attempted(make_agent, model, ui, attempts=2, yolo=True)
    assert run.exit_code == 0 and not Path("first").exists()
    assert (Path("old").read_text(), Path("shared").read_text()) == ("as it was\n", "mine\n")
    assert "not proven to be the run's work: first, old" in ui.text and "but for shared" in ui.text
    kept = Path(re.search("are kept in (.+)", ui.text)[1])
    assert [file.read_text() for file in kept.rglob("old")] == ["spoilt\n"]


@pytest.mark.parametrize("answer", [True, False])
async def test_someone_who_is_there_is_asked_about_unwatched_changes(make_agent, answer):
    model = ScriptedModel(call("bash", command="echo new > first"), *["tried"] * 4, RIGHT)
    await attempted(make_agent, model, RecordingUI(answer), attempts=2, yolo=True)
    assert Path("first").exists() != answer and ("except in first" in model.sent()) != answer
