"""What keeps a conversation cheap: cache markers, signatures, and a true count of its cost."""

import pytest

from letscode import LLMMessage, ProviderError, ToolSpec
from tests.llm.wire import IMAGE, Link, called, chunk, refusal, reply, result, said, sse

HELLO = LLMMessage.user("hello")
MARKER = {"type": "ephemeral"}
LITELLM = [
    chunk(reasoning_content="why", thinking_blocks=[{"type": "thinking", "thinking": "why"}]),
    chunk(thinking_blocks=[{"type": "thinking", "thinking": "", "signature": "SIGNED"}]),
]
OPENROUTER = [
    chunk(reasoning_details=[{"type": "reasoning.text", "text": "why", "signature": "SIGNED"}])
]


async def test_claude_behind_a_gateway_gets_markers():
    link = Link(id="us.anthropic.claude-sonnet-5-5")
    await link.ask(messages=[HELLO, called("x"), result("x")])
    system, user, _, tool = link.body["messages"]
    assert system["content"][0]["cache_control"] == user["content"][0]["cache_control"] == MARKER
    assert tool["cache_control"] == MARKER and tool["content"] == "result"


@pytest.mark.parametrize("complaint", ["Unknown field cache_control", "Invalid message"])
async def test_a_server_that_refuses_markers_is_asked_without(complaint):
    link = Link(id="claude-x")
    for _ in range(2):
        await link.ask(lambda body: "cache_control" in str(body) and refusal(400, complaint))
    assert len(link.requests) == 3


async def test_markers_come_back_when_they_were_not_the_cause():
    link = Link(id="claude-x")
    with pytest.raises(ProviderError):
        await link.ask(refusal(400, "Something else"))
    await link.ask()
    assert len(link.requests) == 3 and "cache_control" in link.sent


@pytest.mark.parametrize("thinking", [LITELLM, OPENROUTER])
async def test_signatures_go_back_until_the_beginning_changes(thinking):
    link = Link(id="claude-x")
    answer = said(await link.ask(sse(*thinking, chunk("stop", content="Hm"))))
    await link.ask(messages=[HELLO, answer, HELLO])
    assert "SIGNED" in link.sent
    await link.ask(messages=[LLMMessage.user("summary"), answer, HELLO])
    assert "SIGNED" not in link.sent
    stale = refusal(400, "Invalid `signature` in `thinking` block")
    await link.ask(stale, reply("chat", "ok"), messages=[HELLO, answer, HELLO])
    assert "SIGNED" not in link.sent and "cache_control" in link.sent


@pytest.mark.parametrize("model", [{"id": "claude-x"}, {"provider": "mistral"}, {}])
async def test_a_request_is_the_same_whatever_was_sent_before_it(model):
    picture = LLMMessage("tool", [IMAGE], tool_call_id="x")
    history = [HELLO, called("x"), picture, HELLO, called("y"), result("y"), HELLO]
    growing = Link(**model)
    for messages in [*(history[:end] for end in range(1, 8)), history[3:], history]:
        fresh = Link(**model)
        await growing.ask(messages=messages)
        await fresh.ask(messages=messages)
        assert growing.body == fresh.body


async def test_a_damaged_description_of_a_tool_leaves_the_messages_whole():
    link = Link()
    await link.ask(tools=[ToolSpec("read", "Half an emoji: \ud83d", {"type": "object"})])
    assert link.body["messages"][-1] == {"role": "user", "content": "hello"}


async def test_mistral_gets_a_cache_key_and_its_signature():
    link = Link(provider="mistral")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "why"}], "signature": "S"}
    answer = await link.ask(sse(chunk(content=[thought]), chunk("stop", content="Hm")))
    await link.ask(messages=[HELLO, said(answer), HELLO], session_id="session")
    assert link.body["messages"][2]["content"][0] == thought
    assert link.body["prompt_cache_key"] == "session"


async def test_a_side_request_to_anthropic_differs_only_at_its_end():
    link = Link("anthropic", id="claude-sonnet-5-5")
    await link.ask()
    turn = link.body
    await link.ask(tool_choice="none")
    aside = link.body
    assert "Do not call" in aside["messages"][-1]["content"].pop()["text"] and aside == turn
    assert turn["thinking"] == {"type": "adaptive", "display": "summarized"}
    disobedient = reply("anthropic", "Let me look.", calls=[("read", "{}")])
    summary = await link.ask(disobedient, reply("anthropic", "Summary"), tool_choice="none")
    assert summary.text == "Summary"


@pytest.mark.parametrize("history", [[HELLO], [HELLO, called("x"), result("x")]])
async def test_a_side_request_to_claude_behind_a_gateway_differs_only_at_its_end(history):
    link = Link(id="claude-x")
    await link.ask(messages=history)
    turn = link.body
    await link.ask(messages=history, tool_choice="none")
    aside = link.body
    assert "Do not call" in aside["messages"][-1]["content"].pop()["text"]
    aside["messages"] = [message for message in aside["messages"] if message["content"] != []]
    assert aside == turn
    disobedient = reply("chat", "Let me look.", calls=[("read", "{}")])
    summary = await link.ask(disobedient, reply("chat", "Summary"), tool_choice="none")
    assert summary.text == "Summary"


@pytest.mark.parametrize(
    ("usage", "output", "cost"),
    [
        ({"total_tokens": 115}, 105, None),
        ({"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 20}}, 5, 21),
        ({"cost": 20, "is_byok": False, "cost_details": {"upstream_inference_cost": 20}}, 5, 20),
    ],
)
async def test_all_that_is_billed_is_counted(usage, output, cost):
    usage = {"prompt_tokens": 10, "completion_tokens": 5} | usage
    message = await Link().ask(sse(chunk("stop") | {"usage": usage}))
    assert (message.usage.output_tokens, message.usage.cost_usd) == (output, cost)


async def test_anthropics_thinking_tokens():
    usage = {"output_tokens": 9, "output_tokens_details": {"thinking_tokens": 6}}
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    message = await Link("anthropic").ask(reply("anthropic", "ok", ending=[ending]))
    assert (message.usage.output_tokens, message.usage.reasoning_tokens) == (9, 6)


async def test_a_short_side_request_keeps_the_thinking_budget():
    link = Link("anthropic", id="claude-haiku-4-5")
    await link.ask(thinking="high")
    budget = link.body["thinking"]
    await link.ask(thinking="high", tool_choice="none", max_tokens=500)
    assert link.body["thinking"] == budget
