import asyncio
import json

import httpx2
import pytest

from letscode.core.errors import ProviderError
from letscode.core.messages import LLMMessage, Text
from tests.llm.wire import CAPTURES, IMAGE, Link, called, chunk, refusal, reply, result, said, sse

A, B = '{"path": "a"}', '{"path": "b"}'
HELLO = LLMMessage.user("hello")


def piece(index=None, id=None, name=None, arguments=None, **more):
    fields = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    return chunk(tool_calls=[{k: v for k, v in fields.items() if v is not None} | more])


QUIRKS = {
    "interleaved": [
        piece(0, "x", "read", A[:4]),
        piece(1, "y", "read", B[:4]),
        piece(0, arguments=A[4:]),
        piece(1, arguments=B[4:]),
    ],
    "no index": [
        piece(None, "x", "read", A[:4]),
        piece(None, "y", "read", B[:4]),
        piece(arguments=B[4:]),
        piece(None, "x", arguments=A[4:]),
    ],
    "one index": [piece(0, "x", "read", A), piece(0, "y", "read"), piece(0, arguments=B)],
    "stray index": [piece(0, "x", "read"), piece(1, arguments=A), piece(2, "y", "read", B)],
    "no index or id": [piece(name="read", arguments=A), piece(None, "", "read", B)],
    "null ids": [piece(0, "null", "read", A), piece(0, "null", "read", B)],
    "one id": [
        piece(0, "x", "read"),
        piece(1, "x", "read"),
        piece(0, "x", None, A),
        piece(1, "x", None, B),
    ],
    "an id a piece": [
        piece(0, "p", "read", A[:4]),
        piece(0, "q", None, A[4:]),
        piece(1, "r", "read", B),
    ],
    "name repeated or blank": [
        piece(0, "x", "read", A[:4]),
        piece(0, "x", "read", A[4:]),
        piece(0, "x", "read", ""),
        piece(1, "y", "read"),
        piece(1, None, "", B),
    ],
    "sent again in full": [
        piece(0, "x", "read", A[:4]),
        piece(0, arguments=A[4:]),
        piece(0, "x", "read", A),
        *[piece(1, "y", "read", {"path": "b"})] * 2,
    ],
    "name late": [piece(0, "x", None, A), piece(0, None, "read"), piece(1, "y", "read", B)],
    "objects": [piece(0, "x", "read", {"path": "a"}), piece(1, "y", "read", {"path": "b"})],
    "placeholder, encoded twice": [
        piece(0, "x", "read", "{}"),
        piece(0, arguments=A),
        piece(1, "y", "read", json.dumps(B)),
    ],
}


@pytest.mark.parametrize("quirk", QUIRKS)
async def test_tool_call_pieces(quirk):
    message = await Link().ask(sse(*QUIRKS[quirk], chunk("stop"), "[DONE]"))
    calls = message.tool_calls
    assert [(c.name, c.arguments["path"]) for c in calls] == [("read", "a"), ("read", "b")]
    assert len({call.id for call in calls} - {"", "null"}) == 2


async def test_captures():
    text = await Link().ask((CAPTURES / "chat-text.sse").read_bytes())
    assert "Paris" in text.text and text.usage.output_tokens
    cut = await Link().ask((CAPTURES / "chat-tool-call-cut-by-length.sse").read_bytes())
    assert "output limit" in cut.meta["invalid_calls"][cut.tool_calls[0].id]
    link = Link()
    with pytest.raises(ProviderError):
        body = (CAPTURES / "chat-bad-history-args.json").read_bytes()
        await link.ask(httpx2.Response(500, content=body))
    assert len(link.requests) == 1


@pytest.mark.parametrize("ending", [chunk("stop"), "[DONE]"])
async def test_a_server_that_never_hangs_up(monkeypatch, ending):
    async def body():
        yield sse(chunk(content="all"), ending)
        await asyncio.Event().wait()

    monkeypatch.setattr("letscode.llm.formats.response_body.AFTER_FINISH_SECONDS", 0)
    assert (await Link().ask(httpx2.Response(200, content=body()))).text == "all"


async def test_odd_streams():
    pieces = (json.dumps(chunk(content=text)) for text in ("\ud83d", "\ude42", "\udc00!"))
    body = ": hi\n\ndata: ping\n\n" + "".join(f"data:{p}\n" for p in pieces) + "data: [DONE]"
    assert (await Link().ask(body.encode())).text == "🙂\ufffd!"


@pytest.mark.parametrize(
    ("body", "words", "requests"),
    [
        (b"<html>Log in</html>", "web page", 1),
        (sse(chunk("content_filter")), "content filter", 1),
        (sse(chunk("error")), "gave up", 6),
        (sse({"x_groq": {"error": "over capacity"}}), "over capacity", 6),
        (sse({"error": {"code": 402, "message": "No credits"}}), "No credits", 1),
        (b'event: error\ndata: {"message": "broken"}\n\n', "broken", 6),
        (sse({"choices": 5}), "Cannot read", 6),
        (b"", "ended before", 6),
        (httpx2.ConnectError("refused"), "Cannot connect to http://model.test", 4),
        (httpx2.ReadTimeout(""), "--timeout", 4),
    ],
)
async def test_failures(body, words, requests):
    link = Link()
    with pytest.raises(ProviderError, match=words):
        await link.ask(body)
    assert len(link.requests) == requests


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "reasoning_text"])
async def test_reasoning_returns_in_its_field(field):
    link = Link()
    message = await link.ask(sse(chunk(**{field: "hm"}), chunk("stop", content="ok")))
    await link.ask(messages=[HELLO, said(message), HELLO])
    assert link.body["messages"][2] == {"role": "assistant", "content": "ok", field: "hm"}


async def test_signatures_return_unchanged():
    signature, secret = {"google": {"thought_signature": "S"}}, {"type": "reasoning.encrypted"}
    text = {"type": "reasoning.text", "index": 0}
    details = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "G"}, secret]
    link = Link(provider="gemini")
    chunks = [chunk(reasoning_details=[detail]) for detail in details]
    message = await link.ask(
        sse(*chunks, piece(0, "x", "read", A, extra_content=signature), "[DONE]")
    )
    await link.ask(messages=[HELLO, said(message), result("x"), called("foreign")])
    own, foreign = link.body["messages"][2], link.body["messages"][4]
    assert own["reasoning_details"] == [text | {"text": "ab", "signature": "G"}, secret]
    assert own["tool_calls"][0]["extra_content"] == signature
    assert "skip_thought_signature_validator" in json.dumps(foreign)


async def test_mistral():
    link = Link(provider="mistral")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    message = await link.ask(sse(chunk(content=[thought]), chunk("stop", content="ok")))
    await link.ask(messages=[HELLO, said(message), HELLO, called("toolu_01"), HELLO])
    messages = link.body["messages"]
    assert messages[2]["content"] == [thought, {"type": "text", "text": "ok"}]
    assert [m["role"] for m in messages[-3:]] == ["tool", "assistant", "user"]
    call_id = messages[-3]["tool_call_id"]
    assert len(call_id) == 9 and call_id == messages[-4]["tool_calls"][0]["id"]
    assert "stream_options" not in link.body


async def test_deepseek_gets_reasoning_on_every_call():
    link = Link(provider="deepseek")
    await link.ask(messages=[HELLO, called("x")])
    assert link.body["messages"][2]["reasoning_content"] == ""


async def test_claude_through_openrouter_is_cached():
    link = Link(provider="openrouter", id="anthropic/claude-x")
    message = await link.ask(sse(chunk("stop"), {"choices": [], "usage": {"cost": 0.25}}))
    assert link.sent.count("cache_control") == 2 and message.usage.cost_usd == 0.25


async def test_images_follow_the_results():
    link = Link()
    await link.ask(messages=[HELLO, called("x"), result("x", Text("a.png"), IMAGE)])
    tool, user = link.body["messages"][-2:]
    assert tool["content"] == "a.png"
    assert user["content"][1]["image_url"]["url"] == f"data:image/png;base64,{IMAGE.data}"


@pytest.mark.parametrize(
    ("complaint", "mended"),
    [
        ("Unknown field stream_options", lambda body: "stream_options" not in body),
        ("tool_choice is not supported", lambda body: "tool_choice" not in body),
        ("m does not support tool_choice", lambda body: "tool_choice" not in body),
        ("Tool choice is not supported", lambda body: "tool_choice" not in body),
        ("m does not support thinking", lambda body: "reasoning_effort" not in body),
        ("Use 'max_completion_tokens' instead.", lambda body: "max_tokens" not in body),
        ("Function tools with reasoning_effort", lambda body: body["reasoning_effort"] == "none"),
        (
            "Conversation roles must alternate",
            lambda body: "hello\n" in body["messages"][1]["content"],
        ),
        ("Unexpected role 'user' after role 'tool'", lambda body: len(body["messages"]) == 7),
        ("Id was x but must have a length of 9.", lambda body: "'x'" not in str(body)),
        ("Function call is missing a thought_signature", lambda body: "skip_" in str(body)),
        ("reasoning_content is missing in assistant", lambda body: "content': ''" in str(body)),
        ("property 'reasoning_content' is unsupported", lambda body: "'hm'" not in str(body)),
    ],
)
async def test_a_refusal_is_learned_from(complaint, mended):
    link = Link()
    replay = {"chat": {"field": "reasoning_content"}}
    thought = {"model": "m", "reasoning": "hm", "replay": replay} if "property" in complaint else {}
    history = [HELLO, HELLO, called("x", **thought), result("x"), HELLO]
    fields = {"messages": history, "thinking": "low", "max_tokens": 9, "tool_choice": "none"}
    await link.ask(refusal(400, complaint), reply("chat", "ok"), **fields)
    await link.ask(**fields)
    assert len(link.requests) == 3 and mended(link.body)
    assert not mended(json.loads(link.requests[0].content))
