import json
from pathlib import Path

import pytest

from letscode.core.records import Goal
from letscode.testing import RecordingUI, ScriptedModel, ScriptedServer, call
from tests.support import letscode

WRITE = call("write", path="a", content="x\n")
VERIFY = call("bash", command="test -s a")


def checklist(*steps):
    return call("checklist", steps=list(steps))


@pytest.fixture
def pursue(make_agent):
    async def pursue(*replies, line="/goal Make a.", **flags):
        model = ScriptedModel(*replies, window=200_000)
        agent = await make_agent(model, ui=RecordingUI(interactive=False), yolo=True, **flags)
        agent.one_shot = True
        return await agent.submit(line), model, agent

    return pursue


def status(agent):
    return Goal.latest(agent.session.messages).status


async def test_with_no_check_the_work_must_be_run_before_the_model_stops(pursue):
    run, model, agent = await pursue(WRITE, "Done.", "Really.", VERIFY, WRITE, "Now.", VERIFY, "Ok")
    assert "is your goal" in model.sent(0) and "Verify each" in model.sent(2)
    assert "nothing was run with success" in model.sent(3)
    assert (run.text, run.exit_code, status(agent)) == ("Ok", 0, "met")
    await agent.prompt("Thanks.")
    assert len(model.requests) == 9 and "goal" not in agent.labels


@pytest.mark.parametrize("window", [16_000, 200_000])
async def test_a_checklist_is_asked_for_only_where_there_is_one(make_agent, window):
    agent = await make_agent(model := ScriptedModel(window=window), max_turns=1)
    await agent.submit("/goal Make a.")
    has_tool = any(tool.name == "checklist" for tool in model.requests[0].tools)
    assert ("Keep a checklist" in model.sent(0)) == has_tool == (window > 16_000)


async def test_a_commit_does_not_take_back_what_was_verified(pursue):
    commit = call("bash", command="git add a; git commit -m a")
    run, model, _ = await pursue(WRITE, VERIFY, commit, "Done.", "Really.")
    assert (run.text, run.exit_code, len(model.requests)) == ("Really.", 0, 5)


@pytest.mark.parametrize("last", ["false", "cat a", "touch b", "git add a"])
async def test_a_failure_a_look_or_an_edit_verifies_nothing(pursue, last):
    run, _, agent = await pursue(WRITE, call("bash", command=last))
    assert (run.exit_code, status(agent)) == (1, "open") and "no progress" in run.error


async def test_the_checklist_must_be_finished_though_the_check_passes(pursue):
    replies = [WRITE, checklist("[x] a", "[ ] b")], "Done.", checklist("[x] a", "[x] b"), "All."
    run, model, _ = await pursue(*replies, check="echo >> ../checked")
    assert "- b" in model.sent(2) and (run.text, run.exit_code) == ("All.", 0)
    assert Path("../checked").read_text() == "\n"


async def test_a_check_that_passes_with_nothing_done_does_not_settle_it_at_once(pursue):
    run, model, _ = await pursue("Done.", WRITE, "Now it is.", check="true")
    assert "Verify each" in model.sent(1) and (run.text, run.exit_code) == ("Now it is.", 0)


async def test_a_checklist_that_the_user_has_cleared_holds_up_no_goal(pursue):
    run, _, agent = await pursue(checklist("[ ] a"), check="true")
    assert "the checklist is not finished" in run.error
    await agent.submit("/checklist clear")
    assert (await agent.submit("Go on.")).exit_code == 0 and status(agent) == "met"


async def test_a_model_with_a_small_window_can_finish_the_checklist_of_another(pursue, make_agent):
    _, _, first = await pursue(checklist("[ ] a"), check="true")
    await first.close()
    small = ScriptedModel([WRITE, checklist("[x] a")], "Done.", window=16_000)
    agent = await make_agent(small, session=first.session.id, check="true")
    assert (await agent.submit("Go on.")).exit_code == 0 and status(agent) == "met"


async def test_a_goal_outlasts_the_three_repairs(pursue):
    run, model, _ = await pursue(*["No luck."] * 6, WRITE, "Made.", check="cat a")
    assert (run.text, run.exit_code) == ("Made.", 0) and "No such file" in model.sent(6)


@pytest.mark.parametrize(("edits", "requests"), [(False, 7), (True, 28)])
async def test_rounds_without_progress_end_it(pursue, edits, requests):
    flailing = [r for n in range(50) for r in (call("write", path="a", content=f"{n}"), "Now?")]
    run, model, _ = await pursue(*(flailing if edits else []), check="echo took $RANDOM ms; false")
    assert (run.exit_code, len(model.requests)) == (1, requests)


async def test_a_model_that_gives_up_is_not_taken_to_have_finished(pursue):
    run, _, _ = await pursue(WRITE, VERIFY, *["GOAL NOT MET: there is no b."] * 9)
    assert run.exit_code == 1 and "says that it is not met" in run.error


async def test_it_is_warned_of_a_limit_and_goes_on_in_the_next_launch(pursue):
    steps = [call("bash", command=f"echo {n}") for n in range(9)]
    run, model, agent = await pursue(*steps, max_turns=5)
    assert "after about 1 request more" in model.sent(4) and "stopped" not in model.sent(3)
    assert "--max-turns" in run.error and "goal is not met" in agent.ui.text
    await agent.close()
    run, model, agent = await pursue(WRITE, "Done.", VERIFY, line="Go on.", continue_session=True)
    assert (run.exit_code, len(model.requests), status(agent)) == (0, 4, "met")


async def test_it_survives_a_compaction_and_can_be_dropped(pursue):
    _, model, agent = await pursue(
        "word " * 9000, line="Begin.", goal="Paint it teal.", max_turns=1
    )
    await agent.submit("/compact")
    await agent.prompt("Go on.")
    assert model.side_requests and "Paint it teal." in model.sent()
    await agent.submit("/goal off")
    assert (await agent.prompt("Hello.")).exit_code == 0 and "dropped the goal" in model.sent()


async def test_a_new_attempt_still_has_the_goal(pursue):
    other = call("write", path="b", content="x")
    run, model, agent = await pursue(other, *["No."] * 4, WRITE, check="test -e a", attempts=2)
    assert (run.exit_code, status(agent)) == (0, "met") and "is your goal" in model.sent(5)


def test_the_flag_is_the_whole_command_line(letscode_project):
    with ScriptedServer(model := ScriptedModel(WRITE, VERIFY)) as server:
        words = "--mode", "json", "--yolo", "--goal=-x /a 'y'", "--max-time=1m"
        done = letscode(*words, server=server)
    result = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, result["goal"]["status"]) == (0, "met")
    assert "-x /a 'y'" in model.sent(0)
