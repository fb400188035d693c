"""One image, tool, level or limit that a server refuses never leaves the user stuck."""

import json

import httpx2
import pytest

from letscode import ContextOverflowError, Image, LLMMessage, ProviderError, ToolSpec
from letscode.llm.formats import reply as replies
from letscode.llm.repair.schemas import fitted
from tests.llm.wire import READ, Link, called, chunk, refusal, reply, result, sse

HELLO = LLMMessage.user("hello")
TOO_LARGE = httpx2.Response(413, content=b"<h1>413 Request Entity Too Large</h1>")


def with_images(*sizes):
    """Image number n is made of the digit n."""
    history = [HELLO]
    for n, size in enumerate(sizes):
        history += [called(f"c{n}"), result(f"c{n}", Image(str(n) * size, "image/png"))]
    return history


def images_in(body):
    return "".join(digit for digit in "0123456789" if digit * 50 in json.dumps(body))


@pytest.mark.parametrize(
    ("sizes", "server", "kept"),
    [
        ([99] * 5, lambda body: "2" in images_in(body) and refusal(400, "Too tall"), "0134"),
        ([99] * 4, lambda body: len(images_in(body)) > 2 and refusal(400, "Unclear"), "23"),
        ([99] * 4, lambda body: images_in(body)[3:] and refusal(400, "At most 3 images"), "123"),
        ([9000] * 4, lambda body: len(str(body)) > 25_000 and TOO_LARGE, "23"),
        ([99, 99, 9000], lambda body: len(str(body)) > 8000 and TOO_LARGE, "01"),
    ],
)
@pytest.mark.parametrize("api", ["chat", "anthropic"])
async def test_the_offender_or_the_oldest_images_are_left_out(api, sizes, server, kept):
    link = Link(api)
    await link.ask(server, messages=with_images(*sizes))
    asked = len(link.requests)
    await link.ask(server, messages=with_images(*sizes))
    assert images_in(link.body) == kept and len(link.requests) == asked + 1


async def test_images_stay_when_they_were_not_the_cause():
    link = Link()
    with pytest.raises(ProviderError, match="Something else"):
        await link.ask(refusal(400, "Something else"), messages=with_images(99, 99))
    await link.ask(messages=with_images(99, 99))
    assert images_in(link.body) == "01"


async def test_text_that_has_too_many_bytes_must_be_compacted():
    with pytest.raises(ContextOverflowError):
        await Link().ask(TOO_LARGE)


def failed(code, **more):
    error = {"code": code, "message": "Stopped", **more}
    return sse({"type": "response.failed", "response": {"error": error}})


async def test_an_invalid_image_is_sent_once():
    link = Link("responses")
    await link.ask(
        lambda body: images_in(body) and failed("invalid_image"), messages=with_images(99)
    )
    assert len(link.requests) == 2


@pytest.mark.parametrize(
    ("api", "answer", "words"),
    [
        ("responses", failed("bio_policy"), "Stopped"),
        (
            "responses",
            failed("misalignment_policy_violation", misalignment={"detailed_explanation": "Why"}),
            "Why",
        ),
        ("chat", refusal(403, "Your input was flagged by moderation"), "flagged"),
        ("chat", refusal(500, "No", code="content_policy_violation"), "No"),
        ("chat", sse(chunk("content_filter: PROHIBITED_CONTENT")), "prohibited"),
    ],
)
async def test_a_policy_stop_is_final_and_no_fault_of_the_key(api, answer, words):
    link = Link(api, id="claude-x")
    with pytest.raises(ProviderError, match=words) as caught:
        await link.ask(answer, messages=with_images(99))
    assert len(link.requests) == 1 and "key" not in str(caught.value)


def tools(count):
    return [ToolSpec(f"tool_{n}", "Does.", READ.parameters) for n in range(count)]


def shape(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def test_alternatives_at_the_top_become_one_object():
    by_id = shape("kind", "id", kind={"const": "a"}, id={"type": "array"})
    by_name = shape("kind", "name", kind={"const": "b"}, name={"type": "string"})
    schema = {"oneOf": [{"$ref": "#/$defs/ById"}, by_name], "$defs": {"ById": by_id}}
    assert fitted(schema, plain=True) == {
        "type": "object",
        "description": "Give: kind, id; or kind, name.",
        "required": ["kind"],
        "properties": {
            "kind": {"anyOf": [{"enum": ["a"]}, {"enum": ["b"]}]},
            "id": {"type": "array", "items": {}},
            "name": {"type": "string"},
        },
    }


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses", "ollama"])
async def test_schemas_are_fitted_in_each_format(api):
    node = shape(next={"$ref": "#/$defs/Node"}, anything=True)
    schema = {"allOf": [shape("tree", tree={"$ref": "#/$defs/Node"})], "$defs": {"Node": node}}
    link = Link(api)
    await link.ask(tools=[ToolSpec("walk", "Walks.", schema), READ])
    sent = json.dumps(link.body["tools"])
    assert "allOf" not in sent and "anything" in sent and json.dumps(READ.parameters) in sent
    assert ("$ref" in sent or "true" in sent) == (api != "ollama")


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/A", "$defs": {"A": {"anyOf": [{"$ref": "#/$defs/A"}] * 9}}},
        {"properties": {"a": {"$ref": "#/properties/a"}, "b": {"$ref": 5}}, "oneOf": 7},
        {"properties": [], "required": "a", "allOf": [True]},
    ],
)
def test_a_senseless_schema_still_gives_an_object(schema):
    assert fitted(schema, plain=True)["type"] == "object"


@pytest.mark.parametrize(
    ("api", "complaint"),
    [
        ("anthropic", "tools.5.custom.input_schema: JSON schema is invalid"),
        ("responses", "Invalid schema for function 'tool_5': 'x' is not valid"),
        ("chat", "tools[0].function_declarations[5].parameters: missing field"),
        ("ollama", "cannot unmarshal number into Go struct field .tools.function.parameters"),
    ],
)
async def test_a_refused_tool_is_named_and_left_out(api, complaint):
    link = Link(api)
    await link.ask(lambda body: "tool_5" in str(body) and refusal(400, complaint), tools=tools(9))
    assert len(link.body["tools"]) == 8 and "tool_5" in link.warnings[0]


async def test_tools_past_the_servers_count_are_named_and_left_out():
    link = Link("responses")
    await link.ask(tools=tools(130))
    assert len(link.body["tools"]) == 128 and "tool_128, tool_129" in link.warnings[0]
    link = Link()
    too_many = refusal(400, "Invalid 'tools': too long. Expected an array with maximum length 4")
    await link.ask(too_many, reply("chat", "ok"), tools=tools(5))
    assert len(link.body["tools"]) == 4


@pytest.mark.parametrize(
    ("level", "complaint", "effort"),
    [
        ("max", "Unsupported value: 'max'. Supported values are: 'low' and 'high'.", "high"),
        ("off", "Unsupported value: 'none'. Supported values are: 'low' and 'high'.", "low"),
        ("off", "Reasoning is mandatory for this endpoint", "minimal"),
        ("max", "This model does not support effort level 'max'", "xhigh"),
        ("high", "`reasoning_effort` must be one of `none` or `default`", None),
    ],
)
async def test_a_refused_level_gives_way_to_the_nearest(level, complaint, effort):
    link = Link()
    await link.ask(refusal(400, complaint), reply("chat", "ok"), thinking=level)
    assert link.body.get("reasoning_effort") == effort


@pytest.mark.parametrize(
    ("model", "complaint", "expected"),
    [
        ("claude-sonnet-5-5", "", {"thinking": {"type": "between_tools"}}),
        (
            "alias",
            'To turn thinking off, send {"type": "between_tools"} instead of {"type": "disabled"}',
            {"thinking": {"type": "between_tools"}},
        ),
        (
            "claude-opus-5-5",
            '"thinking.type.disabled" is not supported for this model. '
            'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.',
            {"output_config": {"effort": "low"}},
        ),
    ],
)
async def test_claude_thinks_as_little_as_it_can(model, complaint, expected):
    link = Link("anthropic", id=model)
    await link.ask(lambda body: "disabled" in str(body) and refusal(400, complaint), thinking="off")
    assert expected.items() <= link.body.items()


@pytest.mark.parametrize(
    ("status", "complaint", "limit"),
    [
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        (
            402,
            "Fewer max_tokens. You requested up to 32000 tokens, but can only afford 5000.",
            4500,
        ),
        (400, "maximum context length is 8192 tokens. However, you requested 32900 tokens", None),
        (400, "Unknown field max_tokens", None),
    ],
)
async def test_a_refused_output_limit_is_lowered(status, complaint, limit):
    link = Link(provider="deepseek")
    await link.ask(refusal(status, complaint), reply("chat", "ok"))
    assert json.loads(link.requests[0].content)["max_tokens"] == 32_000
    assert link.body.get("max_tokens") == limit


async def test_an_empty_balance_stops_the_request():
    link = Link(provider="openrouter")
    with pytest.raises(ProviderError, match="afford 9"):
        await link.ask(refusal(402, "You requested up to 32000 tokens, but can only afford 9."))
    assert len(link.requests) == 1


async def test_a_plugin_may_ask_anthropic_for_a_long_reply():
    link = Link("anthropic")
    await link.ask(max_tokens=100_000)
    assert link.body["max_tokens"] == 100_000


@pytest.mark.parametrize(
    "delta",
    [
        {"content": "x" * 100},
        {"reasoning_details": [{"data": "x" * 100}]},
        {"tool_calls": [{"function": {"name": "read", "arguments": "{}" * 50}}]},
    ],
)
async def test_an_endless_reply_is_stopped(monkeypatch, delta):
    monkeypatch.setattr(replies, "MAX_REPLY_CHARACTERS", 10_000)

    async def endless():
        while True:
            yield sse(chunk(**delta))

    link = Link()
    with pytest.raises(ProviderError, match="limit of 10,000 characters"):
        await link.ask(httpx2.Response(200, content=endless()))
    assert len(link.requests) == 1


async def test_looking_for_an_image_costs_claude_no_cache_markers():
    link = Link(id="claude-x")
    await link.ask(
        lambda body: "1" in images_in(body) and refusal(400, "Bad request"),
        messages=with_images(99, 99, 99),
    )
    assert images_in(link.body) == "02" and "cache_control" in link.sent


async def test_what_a_model_repeats_is_not_taken_for_the_servers_complaint():
    link = Link()
    endless = sse(*[chunk(content="Start it with --jinja. " * 2_000)] * 12)
    answer = await link.ask(endless, reply("chat", "ok"))
    assert answer.text == "ok" and link.model.facts.tools is not False
