import pytest

from letscode import AssistantMessage, ToolCall, ToolExecutionUpdate, Usage, UsageError
from letscode.testing import RecordingUI, ScriptedModel, call


def endless(cost):
    def reply(request):
        calls = [ToolCall(f"call-{len(request.messages)}", "read", {"path": "."})]
        usage = Usage(10, 1, cost_usd=cost)
        return AssistantMessage(tool_calls=calls, stop_reason="tool_calls", usage=usage)

    return ScriptedModel(*[reply] * 20)


@pytest.mark.parametrize(
    ("flags", "cost", "requests", "words"),
    [
        ({"max_turns": 2}, None, 2, "--max-turns 2"),
        ({"max_cost": 1.0}, 0.4, 3, "--max-cost 1, having spent $1.2"),
        ({"max_cost": 1.0}, None, 1, "price is unknown"),
        ({"max_cost": 1.0, "max_turns": 3}, None, 1, "price is unknown"),
    ],
)
async def test_each_run_is_bounded(make_agent, flags, cost, requests, words):
    model = endless(cost)
    agent = await make_agent(model, ui=RecordingUI(), **flags)
    for runs in (1, 2):
        result = await agent.prompt("work")
        assert words in result.error
        assert (result.exit_code, len(model.requests)) == (1, runs * requests)


@pytest.mark.parametrize(
    ("server", "words"), [(None, "price is unknown"), ("ollama", "max-turns 4")]
)
async def test_after_a_priced_model_only_a_local_one_counts_as_free(make_agent, server, words):
    model = ScriptedModel(AssistantMessage("Hello.", usage=Usage(cost_usd=0.1)))
    agent = await make_agent(model, max_cost=1.0, max_turns=4)
    await agent.prompt("hello")
    agent.model.facts.server = server
    model.add(*(call("read", path=".", limit=n + 1) for n in range(5)))
    assert words in (await agent.prompt("work")).error


async def test_a_helper_of_unknown_price_stops_the_run(make_agent):
    def priced(*calls):
        return AssistantMessage(tool_calls=list(calls), usage=Usage(cost_usd=0.1))

    helpers_report = AssistantMessage("Found it.", usage=Usage(10, 1))
    model = ScriptedModel(priced(call("task", prompt="look")), helpers_report, priced())
    result = await (await make_agent(model, max_cost=1.0)).prompt("work")
    assert "price is unknown" in result.error and len(model.requests) == 2


async def test_a_step_without_a_request_is_not_of_unknown_price(make_agent):
    class Leading(ScriptedModel):
        async def stream(self, request, emit):
            reply = await super().stream(request, emit)
            reply.usage = Usage(cost_usd=0.1) if len(self.requests) == 1 else None
            return reply

    model = Leading(call("read", path="."), call("read", path=".", limit=1), "Done.")
    assert (await (await make_agent(model, max_cost=1.0)).prompt("work")).exit_code == 0


async def test_a_run_that_ends_on_its_last_turn_succeeds(make_agent):
    agent = await make_agent(ScriptedModel("the answer"), max_turns=1)
    assert (await agent.prompt("work")).exit_code == 0


async def test_the_model_is_warned_of_the_time_even_during_a_command(make_agent, clock):
    waits = [call("bash", command=f"echo; sleep 60{n}") for n in range(2)]
    agent = await make_agent(model := ScriptedModel(*waits), yolo=True, max_time="1000s")
    skips = [900, 100]  # One in each command.
    agent.subscribe(lambda e: isinstance(e, ToolExecutionUpdate) and clock.skip(skips.pop(0)))
    run = await agent.prompt("work")
    assert "will be stopped after about" in model.sent(1) and "stopped" not in model.sent(0)
    assert run.exit_code == 1 and "--max-time 1000s" in run.error


@pytest.mark.parametrize(
    "flags",
    [
        *({"max_time": given} for given in ("0", "-5", "soon", "1..5", "")),
        {"max_turns": 0},
        {"max_cost": float("nan")},
    ],
)
async def test_a_bad_limit_is_refused_at_launch(make_agent, flags):
    with pytest.raises(UsageError, match="must be more than 0"):
        await make_agent(ScriptedModel(), **flags)


@pytest.mark.parametrize("given", [60, "1h30m", "20 min"])
async def test_a_time_is_read(make_agent, given):
    agent = await make_agent(ScriptedModel(), max_time=given)
    assert (await agent.prompt("work")).exit_code == 0
