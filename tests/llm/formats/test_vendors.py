"""What particular vendors ask for, and refuse."""

import pytest

from letscode.core.errors import ProviderError
from letscode.core.messages import LLMMessage
from letscode.core.model import ModelFacts, Sampling
from tests.llm.wire import Link, chunk, refusal, reply, result, said, sse

HELLO = LLMMessage.user("hello")
PLACEHOLDER = "skip_thought_signature_validator"
CORRUPTED = "Corrupted thought signature."


def signed_call(provider, signature, call_id="c0"):
    call = {"index": 0, "id": call_id, "function": {"name": "read", "arguments": "{}"}}
    if provider == "openrouter":
        details = [{"type": "reasoning.encrypted", "data": signature, "format": "google-gemini-v1"}]
        return sse(chunk("tool_calls", tool_calls=[call], reasoning_details=details))
    call["extra_content"] = {"google": {"thought_signature": signature}}
    return sse(chunk("stop", tool_calls=[call]))


def refusing(word, complaint):
    return lambda body: refusal(400, complaint) if word in str(body) else None


@pytest.mark.parametrize("provider", ["gemini", "openrouter", "gateway"])
@pytest.mark.parametrize("complaint", [CORRUPTED, "Thought signature is not valid."])
async def test_a_refused_signature_is_replaced_and_later_ones_are_kept(provider, complaint):
    link = Link(provider=provider)
    history = [HELLO, said(await link.ask(signed_call(provider, "STALE"))), result("c0")]
    assert (await link.ask(refusing("STALE", complaint), messages=history)).text == "fine"
    assert PLACEHOLDER in link.sent
    later = await link.ask(signed_call(provider, "FRESH", "c1"), messages=history)
    link.requests.clear()
    await link.ask(refusing("STALE", complaint), messages=[*history, said(later), result("c1")])
    assert len(link.requests) == 1 and "FRESH" in link.sent


async def test_a_signature_survives_refusals_that_pass():
    link = Link(provider="openrouter")
    history = [HELLO, said(await link.ask(signed_call("openrouter", "SOUND"))), result("c0")]
    for _ in range(3):
        await link.ask(refusal(400, CORRUPTED), reply("chat", "fine"), messages=history)
        assert "SOUND" in link.sent


async def test_a_refused_placeholder_is_left_out_and_then_the_refusal_stands():
    link = Link(provider="openrouter")
    history = [HELLO, said(await link.ask(signed_call("openrouter", "STALE"))), result("c0")]
    assert (await link.ask(refusing("reasoning_details", CORRUPTED), messages=history)).text
    with pytest.raises(ProviderError, match="Corrupted"):
        await link.ask(refusal(400, CORRUPTED), messages=history)


@pytest.mark.parametrize(
    ("model", "fields", "expected"),
    [
        ({}, {}, {"effort": "medium", "summary": "auto"}),
        ({}, {"sampling": Sampling(temperature=0)}, {"summary": "auto"}),
        ({}, {"tools": [], "max_tokens": 50}, {"summary": "auto"}),
        ({}, {"thinking": "high"}, {"effort": "high", "summary": "auto"}),
        ({}, {"thinking": "off"}, {"effort": "none"}),
        ({"id": "gpt-4.1"}, {}, None),
        ({"facts": ModelFacts(thinking_levels=[])}, {}, None),
    ],
)
async def test_openai_is_asked_to_reason_and_to_show_it(model, fields, expected):
    link = Link("responses", **model)
    await link.ask(**fields)
    assert link.body.get("reasoning") == expected


@pytest.mark.parametrize(
    ("word", "complaint", "expected"),
    [
        ("'reasoning':", "Unsupported parameter: 'reasoning.effort' is not supported.", None),
        ("medium", "Unsupported value: 'medium'. Supported values are: 'high'.", "high"),
    ],
)
async def test_the_usual_effort_gives_way_to_a_refusal(word, complaint, expected):
    link = Link("responses")
    await link.ask(refusing(word, complaint))
    assert link.body.get("reasoning", {}).get("effort") == expected


async def test_claude_streams_arguments_unless_a_gateway_refuses_that():
    link = Link("anthropic")
    await link.ask()
    assert link.body["tools"][0]["eager_input_streaming"] is True
    complaint = "tools.0.custom.eager_input_streaming: does not fit the schema"
    await link.ask(refusing("eager_input_streaming", complaint))
    assert [tool["name"] for tool in link.body["tools"]] == ["read"] and not link.warnings


async def test_glm_keeps_its_reasoning_and_streams_its_calls():
    link = Link(provider="zai")
    for level in (None, "max"):
        await link.ask(thinking=level)
        assert link.body["thinking"] == {"type": "enabled", "clear_thinking": False}
        assert (link.body["tool_stream"], link.body.get("reasoning_effort")) == (True, level)


@pytest.mark.parametrize("provider", ["moonshot", "zai"])
async def test_a_model_that_cannot_stop_thinking_thinks_little(provider):
    link = Link(provider=provider)
    complaint = "invalid thinking: only type=enabled is allowed for this model"
    await link.ask(refusing("disabled", complaint), thinking="off")
    assert link.body["reasoning_effort"] == "low"
