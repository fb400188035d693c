import json
import time
from email.utils import formatdate

import pytest

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.events import Retry
from letscode.llm.failures import failure_of
from tests.llm.wire import Link, refusal, reply


def error(message, **fields):
    return json.dumps({"error": {"message": message, **fields}}).encode()


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("This model's maximum context length is 8,192 tokens. However", 8192),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", 200_000),
        ("Your input exceeds the context window of this model", None),
        ("Input tokens exceed the configured limit of 272000 tokens", 272_000),
        ("Please reduce the length of the messages or completion", None),
        ("Prompt is too large for model with 32768 maximum context length", 32_768),
        ("The input token count (9) exceeds the maximum number of tokens allowed (8)", 8),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192),
        ("prompt token count of 140000 exceeds the limit of 128000", 128_000),
        ("Your request exceeded model token limit: 262144", 262_144),
        ("context window exceeds limit", None),
        ("The number of tokens to keep is greater than the context length", None),
    ],
)
def test_overflow(message, window):
    failure = failure_of(error(message), 400)
    assert isinstance(failure, ContextOverflowError) and failure.window == window


@pytest.mark.parametrize(
    ("status", "body", "retryable", "words"),
    [
        (429, error("Rate limit: reduce the length of the messages"), True, "Rate limit"),
        (429, error("Used up", code="insufficient_quota"), False, "Used up"),
        (429, error("Rate limit exceeded: free-models-per-day"), False, "per-day"),
        (429, error("Limit of tokens per day. Try again in 7s."), True, "per day"),
        (429, error("Quota", details=[{"id": "RequestsPerDay", "retryDelay": "9s"}]), False, "Q"),
        (429, error("You have hit your usage limit"), False, "usage limit"),
        (500, error("This model does not support images"), False, "images"),
        (400, b'{"error": "gemma does not support tools"}', False, "--no-tools"),
        (None, b'{"error": "Unexpected endpoint or method."}', False, "/v1"),
        (529, error("Overloaded"), True, "Overloaded"),
        (400, error("Bad sample", code="tool_use_failed"), True, "Bad sample"),
        (400, error("Provider error", metadata={"raw": "upstream"}), False, "upstream"),
        (400, b'[{"error": {"message": "in an array"}}]', False, "in an array"),
        (422, b'{"object": "error", "message": {"detail": "nested"}}', False, "nested"),
        (404, b'{"error": "no such model"}', False, "letscode models"),
        (502, b"<h1>Bad \x1b[31mGateway</h1>", True, "Bad Gateway (HTTP 502)"),
    ],
)
def test_kinds(status, body, retryable, words):
    failure = failure_of(body, status)
    assert type(failure) is ProviderError
    assert failure.retryable == retryable and words in str(failure)


def test_a_request_too_large_for_the_rate_limit_must_shrink():
    body = error("Request too large on tokens per minute (TPM): Limit 8000, Requested 9000")
    assert isinstance(failure_of(body, 413), ContextOverflowError)


def test_waits():
    def wait(headers, body=b"{}"):
        return failure_of(body, 429, headers).retry_after

    assert wait({"retry-after": "1.5"}) == 1.5
    assert wait({"retry-after": "9", "retry-after-ms": "250"}) == 0.25
    assert 500 < wait({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert wait({"retry-after": "nan"}) is None
    assert wait({}, error("You exceeded your current quota", details=[{"retryDelay": "37s"}])) == 37
    assert wait({}, error("Please try again in 6m30.5s. Need more?")) == 390.5
    assert wait({}, error("Try again in 250ms.")) == 0.25
    assert wait({}, error("Please retry after 2 minutes")) == 120
    assert wait({}, error("Try again in 2 months")) is None
    assert not failure_of(b"{}", 500, {"x-should-retry": "false"}).retryable


async def test_a_short_wait_is_kept_and_a_long_one_stops():
    link = Link()
    await link.ask(refusal(429, "Slow down", {"Retry-After": "0.01"}), reply("chat", "ok"))
    assert link.of(Retry) == [Retry(2, 26, 0.01, "Slow down (HTTP 429)")]
    with pytest.raises(ProviderError, match=r"Slow down.*900 s.*--retry-for"):
        await link.ask(refusal(429, "Slow down", {"Retry-After": "900"}))
    assert len(link.requests) == 3
