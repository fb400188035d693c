"""What every wire format must do."""

import asyncio
import json

import httpx2
import pytest

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import Retry, Stop, TextDelta, ThinkingDelta, ToolCallStart
from letscode.core.messages import LLMMessage, Text
from letscode.core.model import Section
from tests.llm.wire import (
    CAPTURES,
    IMAGE,
    KEY,
    PROVIDERS,
    Link,
    called,
    refusal,
    reply,
    result,
    said,
    trickle,
)

HELLO = LLMMessage.user("hello")
TWO_CALLS = [("read", '{"path": "a"}'), ("read", '{"path": "b"}')]


@pytest.fixture(params=PROVIDERS)
def link(request):
    return Link(request.param)


async def test_text_reasoning_and_usage_survive_any_chunking(link):
    text = "naïve 日本語 🙂 a\u2028b"
    body = reply(link.api, text, thinking="Let me see.").replace(b"\n", b"\r\n")
    message = await link.ask(trickle(body, 3))
    assert message.text == text == "".join(event.delta for event in link.of(TextDelta))
    assert message.meta["reasoning"] == "".join(e.delta for e in link.of(ThinkingDelta))
    assert message.meta["reasoning"] == "Let me see."
    assert (message.usage.input_tokens, message.usage.output_tokens) == (100, 7)
    assert message.usage.cache_read_tokens == (0 if link.api == "ollama" else 60)
    assert message.usage.cost_usd is None
    assert link.events[-1] == Stop("end_turn")


async def test_the_request_has_the_key_one_system_prompt_and_extras(link):
    sections = [Section("a", "First."), Section("b", "Second.")]
    await link.ask(sections=sections, extra={"seed": 4}, max_tokens=77)
    assert KEY in str(link.requests[0].headers.raw)
    assert link.sent.count("First.\\n\\nSecond.") == 1
    assert link.body["seed"] == 4 and ":77" in link.sent
    assert None not in link.body.values()


async def test_calls_and_their_results_go_round(link):
    message = await link.ask(reply(link.api, "Reading.", calls=TWO_CALLS))
    assert [call.arguments for call in message.tool_calls] == [{"path": "a"}, {"path": "b"}]
    assert [event.tool_call_id for event in link.of(ToolCallStart)] == ["c0", "c1"]
    assert message.stop_reason == "tool_calls"
    await link.ask(messages=[HELLO, said(message), result("c1", Text("BEE")), result("c0")])
    assert link.sent.count('"c0"') == link.sent.count('"c1"') == 2
    assert link.sent.index("Reading.") < link.sent.index("BEE")


@pytest.mark.parametrize("arguments", ['{"path": "b', '{"path": "b"}', ""])
async def test_a_cut_off_call_is_invalid_even_if_it_parses(link, arguments):
    message = await link.ask(reply(link.api, calls=[TWO_CALLS[0], ("read", arguments)], cut=True))
    assert list(message.meta["invalid_calls"]) == ["c1"]
    assert [call.arguments for call in message.tool_calls] == [{"path": "a"}, {}]
    assert message.stop_reason == "max_tokens"


@pytest.mark.parametrize("arguments", ["path is a", "[1]"])
async def test_broken_arguments_are_explained(link, arguments):
    message = await link.ask(reply(link.api, calls=[("read", arguments)]))
    assert message.tool_calls[0].arguments == {}
    assert arguments in message.meta["invalid_calls"]["c0"]


async def test_reasoning_goes_back_only_to_its_author(link):
    message = await link.ask(reply(link.api, "Hm", thinking="PRIVATE", calls=TWO_CALLS[:1]))
    message.meta = json.loads(json.dumps(message.meta))
    history = [HELLO, said(message), result("c0")]
    await link.ask(messages=history)
    assert "PRIVATE" in link.sent
    assert ("SIGNED" in link.sent) == (link.api in ("anthropic", "responses"))
    for api in PROVIDERS:
        other = Link(api, id="other")
        await other.ask(messages=history)
        assert "PRIVATE" not in other.sent and "SIGNED" not in other.sent and "Hm" in other.sent


async def test_a_stream_that_breaks_off_or_carries_an_error_is_tried_again(link):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    message = await link.ask(
        reply(link.api, "half", ending=[]),
        reply(link.api, "half", ending=[error]),
        httpx2.RemoteProtocolError("Server disconnected"),
        reply(link.api, "whole")[:-9],
        reply(link.api, "whole"),
    )
    assert message.text == "whole"
    assert [retry.attempt for retry in link.of(Retry)] == [2, 3, 4, 5]
    assert "Overloaded" in link.of(Retry)[1].reason


async def test_retries_end(link):
    with pytest.raises(ProviderError, match="busy"):
        await link.ask(refusal(503, "busy"), retry_for=60)
    assert len(link.requests) == 8


async def test_a_bad_key_stops_at_once_and_is_not_shown(link):
    with pytest.raises(ProviderError, match="Incorrect API key") as caught:
        await link.ask(refusal(401, f"Incorrect API key: {KEY}"))
    assert len(link.requests) == 1 and KEY not in str(caught.value)


async def test_overflow_names_the_window(link):
    body = (CAPTURES / "chat-overflow.json").read_bytes()
    with pytest.raises(ContextOverflowError) as caught:
        await link.ask(httpx2.Response(400, content=body))
    assert caught.value.window == 2048 and len(link.requests) == 1


async def test_a_refused_image_becomes_a_note_for_good(link):
    history = [HELLO, called("c0"), result("c0", IMAGE)]
    await link.ask(
        refusal(400, "content must be a string"), reply(link.api, "ok"), messages=history
    )
    assert IMAGE.data.encode() in link.requests[0].content
    await link.ask(messages=history)
    assert len(link.requests) == 3
    assert IMAGE.data not in link.sent and "image was left out" in link.sent


async def test_lone_surrogates_are_not_sent(link):
    await link.ask(messages=[LLMMessage.user("a\udc80b")])
    assert "a\ufffdb" in link.sent


async def test_cancellation_passes_through(link):
    started = asyncio.Event()

    async def stall():
        yield reply(link.api, "partial", ending=[])
        started.set()
        await asyncio.Event().wait()

    run = asyncio.create_task(link.ask(httpx2.Response(200, content=stall())))
    await started.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert "".join(event.delta for event in link.of(TextDelta)) == "partial"


async def test_a_side_request_that_gets_calls_is_repeated_without_tools(link):
    answers = reply(link.api, calls=TWO_CALLS), reply(link.api, "summary")
    message = await link.ask(*answers, tool_choice="none")
    assert message.text == "summary" and "tools" not in link.body


@pytest.mark.parametrize("api", ["chat", "anthropic", "responses"])
async def test_a_call_captured_from_llama_server(api):
    message = await Link(api).ask((CAPTURES / f"{api}-tool-call.sse").read_bytes())
    assert [(c.name, c.arguments) for c in message.tool_calls] == [
        ("read_file", {"path": "README.md"})
    ]
    assert message.usage.input_tokens > 100 and "invalid_calls" not in message.meta


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", {"choices": [{"message": {"content": "whole"}}]}),
        ("anthropic", {"type": "message", "content": [{"type": "text", "text": "whole"}]}),
        ("responses", {"output": [{"type": "message", "content": [{"text": "whole"}]}]}),
        ("ollama", {"message": {"content": "whole"}, "done": True}),
    ],
)
async def test_a_reply_in_one_json_body(api, body):
    text = json.dumps(body, indent=None if api == "ollama" else 2)
    assert (await Link(api).ask(trickle(text.encode(), 7))).text == "whole"
