import json

import pytest

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.messages import LLMMessage
from letscode.core.model import ModelFacts, Sampling, Section
from letscode.core.records import ReplyMeta
from tests.llm.wire import Link, called, chunk, refusal, reply, result, said, sse

HELLO = LLMMessage.user("hello")
CALL = [("read", '{"path": "a"}')]
ADAPTIVE = {"type": "adaptive", "display": "summarized"}


async def thought_through(link):
    message = await link.ask(reply(link.api, "Hm", thinking="why", calls=CALL))
    return [HELLO, said(message), result("c0")]


@pytest.mark.parametrize(
    ("api", "model", "level", "expected"),
    [
        ("chat", {}, "off", {"reasoning_effort": "none"}),
        ("chat", {"provider": "openrouter"}, "xhigh", {"reasoning": {"effort": "xhigh"}}),
        ("chat", {"provider": "deepseek"}, "xhigh", {"reasoning_effort": "max"}),
        ("chat", {"provider": "deepseek"}, "off", {"thinking": {"type": "disabled"}}),
        ("chat", {"provider": "groq"}, "minimal", {"reasoning_effort": "low"}),
        ("chat", {"provider": "vllm"}, "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        (
            "chat",
            {"facts": ModelFacts(thinking_levels=["low"])},
            "high",
            {"reasoning_effort": "low"},
        ),
        ("ollama", {}, "off", {"think": False}),
        ("ollama", {"id": "gpt-oss:20b"}, "xhigh", {"think": "high"}),
        ("anthropic", {"id": "claude-opus-5-5"}, "low", {"output_config": {"effort": "low"}}),
        ("anthropic", {"id": "claude-sonnet-4-6"}, "low", {"thinking": ADAPTIVE}),
        (
            "anthropic",
            {"id": "claude-haiku-4-5-20251001"},
            "low",
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
    ],
)
async def test_thinking_in_each_dialect(api, model, level, expected):
    link = Link(api, **model)
    await link.ask()
    assert not expected.keys() & link.body.keys()
    await link.ask(thinking=level)
    assert {key: link.body.get(key) for key in expected} == expected


async def test_anthropic_returns_blocks_in_order_and_marks_the_cache():
    link = Link("anthropic")
    await link.ask(messages=[*await thought_through(link), HELLO])
    _, assistant, user = link.body["messages"]
    assert assistant["content"] == [
        {"type": "thinking", "thinking": "why", "signature": "SIGNED"},
        {"type": "text", "text": "Hm"},
        {"type": "tool_use", "id": "c0", "name": "read", "input": {"path": "a"}},
    ]
    assert [block["type"] for block in user["content"]] == ["tool_result", "text"]
    assert "cache_control" in user["content"][-1] and "cache_control" in link.body["system"][0]
    assert link.sent.count("cache_control") <= 4


@pytest.mark.parametrize("change", ["system", "tools", "message"])
async def test_anthropic_drops_thinking_whose_prefix_was_rewritten(change):
    link = Link("anthropic")
    history = await thought_through(link)
    fields = {
        "system": {"sections": [Section("", "Other.")]},
        "tools": {"tools": []},
        "message": {"messages": [LLMMessage.user("summary"), *history[1:]]},
    }[change]
    await link.ask(**{"messages": history} | fields, thinking="low")
    assert "SIGNED" not in link.sent and "thinking" not in link.body


async def test_anthropic_recovers_from_a_refused_signature_and_a_lower_limit():
    link = Link("anthropic")
    history = await thought_through(link)
    await link.ask(
        refusal(400, "Invalid `signature` in `thinking` block"),
        refusal(400, "max_tokens: 32000 > 8192, which is the maximum allowed"),
        reply("anthropic", "ok"),
        messages=history,
    )
    assert "SIGNED" not in link.sent and link.body["max_tokens"] == 8192


async def test_anthropic_never_returns_unsigned_thinking():
    link = Link("anthropic")
    message = await link.ask(reply("anthropic", "ok", thinking="why").replace(b"SIGNED", b""))
    await link.ask(messages=[HELLO, said(message), HELLO])
    assert "why" not in link.sent


async def test_responses_is_stateless_and_replays_items_in_order():
    link = Link("responses")
    await link.ask(messages=await thought_through(link), session_id="s")
    assert link.body["store"] is False and link.body["include"] == ["reasoning.encrypted_content"]
    items = link.body["input"][1:]
    assert [item.get("id") for item in items] == ["rs", "msg", "fc0", None]
    assert items[1]["phase"] == "commentary" and items[3]["call_id"] == "c0"


async def test_responses_omits_ids_with_reasoning_that_cannot_be_returned():
    link = Link("responses")
    body = reply("responses", "Hm", thinking="why", calls=CALL).replace(b"SIGNED", b"")
    await link.ask(messages=[HELLO, said(await link.ask(body)), result("c0")])
    assert not any("id" in item or "summary" in item for item in link.body["input"])
    assert link.body["input"][1]["phase"] == "commentary"


async def test_responses_failure():
    error = {"code": "insufficient_quota", "message": "No money"}
    with pytest.raises(ProviderError, match="No money"):
        await Link("responses").ask(sse({"type": "response.failed", "response": {"error": error}}))


async def test_ollama_sets_the_window_and_forbids_truncation():
    link = Link("ollama", context_window=9000)
    await link.ask(messages=[HELLO, called("x"), result("x")])
    assert link.body["options"] == {"num_ctx": 9000}
    assert link.body["truncate"] is link.body["shift"] is False
    assert link.body["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"path": "a"}
    assert link.body["messages"][3]["tool_name"] == "read"
    with pytest.raises(ContextOverflowError) as caught:
        await link.ask(b'{"error": "the input length exceeds the context length"}')
    assert caught.value.window == 9000


SCHEMA = {"type": "object", "properties": {"action": {"enum": ["read"]}}}
NAMED = {"name": "answer", "schema": SCHEMA}


@pytest.mark.parametrize(
    ("api", "expected"),
    [
        (
            "chat",
            {
                "response_format": {"type": "json_schema", "json_schema": NAMED},
                "temperature": 0,
                "stop": ["END"],
            },
        ),
        (
            "responses",
            {"text": {"format": {"type": "json_schema", "strict": False, **NAMED}}, "stop": None},
        ),
        (
            "anthropic",
            {
                "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
                "stop_sequences": ["END"],
            },
        ),
        (
            "ollama",
            {"format": SCHEMA, "options": {"num_ctx": 128_000, "temperature": 0, "stop": ["END"]}},
        ),
    ],
)
async def test_a_schema_and_sampling_values_in_each_format(api, expected):
    link = Link(api)
    await link.ask(answer_schema=SCHEMA, sampling=Sampling(temperature=0, stop=["END"]))
    assert {key: link.body.get(key) for key in expected} == expected


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_a_refused_sampling_value_is_left_out(api):
    link = Link(api)
    refused = refusal(400, "Unsupported parameter: 'temperature'")
    await link.ask(refused, reply(api, "ok"), sampling=Sampling(temperature=0, top_p=0.5))
    assert "temperature" not in link.body and link.body["top_p"] == 0.5


@pytest.mark.parametrize("api", ["chat", "ollama"])
async def test_the_probabilities_of_a_replys_text_are_kept_without_those_of_its_thinking(api):
    def event(field, token, logprob):
        rows = [{"token": token, "logprob": logprob}, {"token": None}, "junk"]
        if api == "ollama":
            return json.dumps({"message": {field: token}, "logprobs": rows}).encode() + b"\n"
        [choice] = chunk(**{field.replace("thinking", "reasoning"): token})["choices"]
        return sse({"choices": [choice | {"logprobs": {"content": rows}}]})

    link = Link(api)
    await link.ask()
    assert "logprobs" not in link.body
    pieces = [event("thinking", "Hm", -3), event("content", "O", -0.5), event("content", "K", 0)]
    message = await link.ask(b"".join(pieces) + reply(api), logprobs=True)
    assert link.body["logprobs"] and ReplyMeta.of(message).logprobs == [("O", -0.5), ("K", 0)]


async def test_a_server_that_refuses_probabilities_is_asked_without_them():
    link = Link()
    refused = refusal(400, "logprobs are not supported with this model")
    message = await link.ask(refused, reply("chat", "ok"), logprobs=True)
    assert "logprobs" not in link.body and message.text == "ok"
