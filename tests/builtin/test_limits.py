import pytest

from letscode import AssistantMessage, ToolCall, Usage
from letscode.testing import RecordingUI, ScriptedModel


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
        ({"max_cost": 1.0, "max_turns": 3}, None, 3, "--max-turns 3"),
        ({"max_turns": 0}, None, 0, "must be more than 0"),
        ({"max_cost": float("nan")}, 0.4, 0, "must be more than 0"),
    ],
)
async def test_each_run_is_bounded(make_agent, flags, cost, requests, words):
    model = endless(cost)
    agent = await make_agent(model, ui=RecordingUI(), **flags)
    for runs in (1, 2):
        result = await agent.prompt("work")
        assert words in result.error
        assert (result.exit_code, len(model.requests)) == (1 if requests else 2, runs * requests)


async def test_a_run_that_ends_on_its_last_turn_succeeds(make_agent):
    agent = await make_agent(ScriptedModel("the answer"), max_turns=1)
    assert (await agent.prompt("work")).exit_code == 0
