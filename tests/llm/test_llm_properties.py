import asyncio
import contextlib
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.core.errors import ProviderError
from letscode.core.messages import LLMMessage, Text, ToolCall
from letscode.llm import sse
from letscode.llm.history import repair_history
from tests.llm.wire import EVENTS, IMAGE, PROVIDERS, Link, called, result
from tests.llm.wire import sse as encoded

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)
lines = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=8)


def parse(body, cuts):
    parser, edges = sse.EventParser(), [0, *sorted(cuts), len(body)]
    chunks = [body[start:end] for start, end in itertools.pairwise(edges)]
    return [event for chunk in [*chunks, b"\n\n"] for event in parser.feed(chunk)]


@seeded
@given(
    st.lists(st.lists(lines, min_size=1, max_size=3), max_size=4),
    st.sampled_from(["\n", "\r", "\r\n"]),
    st.lists(st.integers(0, 120)),
)
def test_events_do_not_depend_on_chunks_or_line_endings(events, ending, cuts):
    blocks = ("".join(f": note{ending}data: {line}{ending}" for line in e) for e in events)
    found = parse(ending.join(blocks).encode(), cuts)
    assert [event.data.decode() for event in found] == ["\n".join(event) for event in events]


@seeded
@given(
    st.lists(st.sampled_from([b"data:", b"event: e", b"\r", b"\n", b" ", b"\xff", b"x"])),
    st.lists(st.integers(0, 40)),
)
def test_any_bytes_split_alike(parts, cuts):
    assert parse(b"".join(parts), cuts) == parse(b"".join(parts), [])


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(sse, "MAX_EVENT_BYTES", 100)
    with pytest.raises(ProviderError, match="single event"):
        parse(b"x" * 200, [])


ids = st.sampled_from(["a", "b", "", "odd id!", "x" * 70])
content = st.lists(st.sampled_from([Text("hi"), Text(""), Text(" \n"), IMAGE]), max_size=2)
calls = st.builds(ToolCall, ids, st.sampled_from(["read", "", "a b"]), st.sampled_from([{}, "x"]))
messages = st.one_of(
    st.builds(lambda parts: LLMMessage("user", parts), content),
    st.builds(lambda p, c: LLMMessage("assistant", p, c), content, st.lists(calls, max_size=3)),
    st.builds(lambda parts, id: LLMMessage("tool", parts, [], id), content, ids),
)


@seeded
@given(st.lists(messages, max_size=10), st.lists(messages, max_size=5))
def test_any_history_becomes_valid_and_is_extended_by_the_next(history, more):
    repaired, waiting, seen = repair_history(history, "m"), [], set()
    assert repaired[0].role == "user" and repaired[-1].role != "assistant"
    for message in repaired:
        assert message.content or message.tool_calls
        assert all(part == IMAGE or part.text.strip() for part in message.content)
        if message.role == "tool":
            assert message.tool_call_id == waiting.pop(0)
            continue
        assert not waiting
        for call in message.tool_calls:
            assert call.id.isalnum() and len(call.id) <= 40 and call.id not in seen
            assert call.name.isidentifier() and call.arguments == {}
            seen.add(call.id)
            waiting.append(call.id)
    assert not waiting
    assert repair_history(repaired, "m") == repaired
    longer = repair_history([*history, LLMMessage.assistant("reply"), *more], "m")
    assert longer[: len(repaired)] == repaired


def test_a_result_moves_up_to_its_call():
    hello, note = LLMMessage.user("hello"), LLMMessage.user("note")
    repaired = repair_history([hello, called("a"), note, result("a"), result("orphan")], "m")
    assert repaired == [hello, called("a"), result("a"), note]


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(seeded, max_examples=120)
@given(
    st.sampled_from(list(PROVIDERS)),
    st.integers(0, 500),
    st.sampled_from([None, 1, "x", [], [1], {}, {"a": 1}, True]),
)
def test_a_reply_of_any_shape_is_read_or_is_a_provider_error(api, place, value):
    events = json.loads(json.dumps(list(EVENTS[api]("text", "why", [("read", "{}")], False))))
    spots = list(places(events))
    holder, key = spots[place % len(spots)]
    holder[key] = value
    body = "\n".join(map(json.dumps, events)).encode() if api == "ollama" else encoded(*events)

    async def exchange():
        link = Link(api)
        with contextlib.suppress(ProviderError):
            message = await link.ask(body)
            own = LLMMessage("assistant", message.content, message.tool_calls, meta=message.meta)
            assert (await link.ask(messages=[LLMMessage.user("hello"), own])).text == "fine"

    asyncio.run(exchange())
