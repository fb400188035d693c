"""Any bytes that a server sends are read, or give a `ProviderError`."""

import asyncio
import contextlib
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.core.errors import ProviderError
from letscode.core.messages import LLMMessage
from letscode.llm.formats import sse
from tests.llm.wire import EVENTS, PROVIDERS, Link
from tests.llm.wire import sse as encoded

fuzz = settings(max_examples=80)
lines = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=8)


def parse(body, cuts):
    parser, edges = sse.EventParser(), [0, *sorted(cuts), len(body)]
    chunks = [body[start:end] for start, end in itertools.pairwise(edges)]
    return [event for chunk in [*chunks, b"\n\n"] for event in parser.feed(chunk)]


@fuzz
@given(
    st.lists(st.lists(lines, min_size=1, max_size=3), max_size=4),
    st.sampled_from(["\n", "\r", "\r\n"]),
    st.lists(st.integers(0, 120)),
)
def test_events_do_not_depend_on_chunks_or_line_endings(events, ending, cuts):
    blocks = ("".join(f": note{ending}data: {line}{ending}" for line in e) for e in events)
    found = parse(ending.join(blocks).encode(), cuts)
    assert [event.data.decode() for event in found] == ["\n".join(event) for event in events]


@fuzz
@given(
    st.lists(st.sampled_from([b"data:", b"event: e", b"\r", b"\n", b" ", b"\xff", b"x"])),
    st.lists(st.integers(0, 40)),
)
def test_any_bytes_split_alike(parts, cuts):
    assert parse(b"".join(parts), cuts) == parse(b"".join(parts), [])


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr("letscode.llm.http.MAX_EVENT_BYTES", 100)
    with pytest.raises(ProviderError, match="single event"):
        parse(b"x" * 200, [])


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(fuzz, max_examples=120)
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
