"""Which failures are waited out, and for how long."""

import itertools
from types import SimpleNamespace

import httpx2
import pytest

from letscode import ContextOverflowError, ProviderError, Retry
from letscode.llm import client
from letscode.llm.failures import failure_of
from tests.llm.wire import Link, chunk, refusal, reply, sse

REFUSED = httpx2.ConnectError("refused")


@pytest.fixture
def waits(monkeypatch):
    """The real schedule of waits, which take no time."""
    made = []

    async def sleep(seconds):
        made.append(seconds)

    monkeypatch.setattr(client, "FIRST_DELAY", 0.5)
    monkeypatch.setattr(client, "asyncio", SimpleNamespace(sleep=sleep))
    return made


@pytest.mark.parametrize(
    "failure",
    [
        refusal(529, "Overloaded"),
        refusal(429, "20 requests per minute"),
        refusal(429, "Wait", {"Retry-After": "1"}),
        sse({"error": {"type": "overloaded_error", "message": "Overloaded"}}),
        httpx2.RemoteProtocolError("Server disconnected"),
        REFUSED,
    ],
)
async def test_an_outage_is_waited_out_for_ten_minutes(waits, failure):
    link = Link()
    await link.ask()
    with pytest.raises(ProviderError):
        await link.ask(failure)
    assert 590 < sum(waits) < 601 and max(waits) == 30


async def test_a_wait_that_the_server_asks_for_may_pass_the_cap(waits):
    await Link().ask(refusal(429, "Wait", {"Retry-After": "120"}), reply("chat", "ok"))
    assert waits == [120]


@pytest.mark.parametrize(
    ("failure", "requests"),
    [
        (REFUSED, 4),
        (httpx2.ReadTimeout("silent"), 4),
        (refusal(400, "Bad call", code="tool_use_failed"), 6),
        (refusal(429, "No money", code="insufficient_quota"), 1),
    ],
)
async def test_what_time_does_not_mend_is_not_waited_out(waits, failure, requests):
    link = Link()
    with pytest.raises(ProviderError):
        await link.ask(failure)
    assert len(link.requests) == requests


@pytest.mark.parametrize("filler", [b": PROCESSING\n\n", sse(chunk(content="")), b"\n"])
async def test_keep_alives_do_not_defeat_the_timeout(filler, clock):
    async def stalled():
        for piece in itertools.chain([sse(chunk(content="Let me"))], itertools.repeat(filler)):
            yield piece
            await clock.run_ahead(5)

    link = Link()
    message = await link.ask(
        httpx2.Response(200, content=stalled()), reply("chat", "recovered"), timeout=30
    )
    assert message.text == "recovered" and "--timeout" in link.of(Retry)[0].reason


def test_a_request_above_the_whole_rate_limit_must_shrink():
    def failure(counts):
        words = f"Request too large for gpt on tokens per min (TPM): {counts}."
        return failure_of({"error": {"message": words}}, 429)

    assert failure("Limit 30000, Requested 42389").window == 30_000
    assert failure("Limit 30000, Used 20000, Requested 15000").retryable


@pytest.mark.parametrize("reason", ["model_context_window_exceeded", "model_length"])
async def test_an_overflow_as_a_finish_reason(reason):
    with pytest.raises(ContextOverflowError):
        await Link().ask(sse(chunk(reason)))
    assert (await Link().ask(sse(chunk(reason, content="Half")))).stop_reason == "max_tokens"
    stop = {"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}
    with pytest.raises(ContextOverflowError):
        await Link("anthropic").ask(reply("anthropic", ending=[stop]))


@pytest.mark.parametrize(
    "words", ["Prompt exceeds max length", "Prompt 超长", "Input length 9000 exceeds 8192"]
)
def test_overflows_in_other_words(words):
    assert isinstance(failure_of({"error": {"message": words}}, 400), ContextOverflowError)
