"""From what a server says went wrong to an error that says whether to try again."""

import re
import time
from collections.abc import Mapping
from typing import Any

from letscode.core.errors import ContextOverflowError, ProviderError
from letscode.core.messages import Usage
from letscode.util.json_text import from_json, to_json
from letscode.util.text import one_line

SHORTEST_KEY = 12  # Anything shorter is a placeholder such as "none", and may well be a word.
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|prompt (is )?too long"
    r"|exceeds? (the )?(available |model's |maximum )*context|exceed the configured limit"
    r"|maximum (context|model|prompt) length|reduce the length of the messages"
    r"|input token count.{0,40}exceeds|(greater|longer) than the (model's )?context"
    r"|input is too long|context (length|window|size) (has been )?exceed|range of input length"
    r"|(prompt|input|messages)( length| tokens)?( \(?\d+\)?)? exceed|context.window.exceeded"
    r"|too many (input|prompt) tokens|too large for model|context overflow|(prompt|输入) ?超长"
    r"|context length of only|model token limit|prompt token count.{0,20}exceeds"
)
_WINDOW = (
    r'"n_ctx": ?(\d+)|context size \((\d+)|maximum (?:context|prompt) length (?:is|of) (\d+)'
    r"|> (\d+)|with (\d+) maximum context|(?:limit of|token limit:) (\d+)|tokens allowed \((\d+)"
    r"|context length (?:of only |\()(\d+)|maximum model length of (\d+)"
)
_OVER_THE_RATE = r"tokens per min.{0,30}limit:? (\d{1,12}), requested:? (\d{1,12})"
_USED_UP = (
    r"insufficient[_ ](quota|balance|credits|funds)|billing_hard_limit|credit balance"
    r"|exceeded your current quota|out of credits|(usage|spending|monthly).limit"
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|milliseconds|s|seconds?|m|minutes?|h|hours?)(?![a-z])"
# Local servers answer these with status 500, though the same request would fail again.
_FAILS_AGAIN = (
    r"failed to parse tool call arguments|image input|multimodal|mmproj|--jinja"
    r"|roles must alternate|requires more system memory|not support (image|vision)"
    r"|unexpected endpoint"
)
_REFUSES_TOOLS = (
    r"not support (tools|tool.(use|call)|function.call)|support tool use"
    r"|\btools? ((use|calls|calling) )?(is|are) not supported|enable-auto-tool-choice|--jinja"
)
_POLICY_CODE = r"_policy$|policy_violation|content_?filter|data_residency"
_POLICY_WORDS = r"(content|usage|management) polic|content.?filter|flagged|moderation|guardrail"
_IMAGE_CODE = r"(^|_)image(_|$)"
_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "invalid_api_key": 401,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "server_is_overloaded": 503,
    "overloaded_error": 529,
}
_REMEDIES = {
    "anthropic-workspace-id": (
        "Set ANTHROPIC_WORKSPACE_ID to the id that the Claude Console shows under Settings, "
        "Workspaces, or use a key that belongs to one workspace."
    ),
    "more system memory": "Choose a smaller model, or lower context_window in config.toml.",
    _REFUSES_TOOLS: "Choose a model that can use tools, or pass --no-tools.",
    "^401 |^403 .*(key|token|credential|auth|forbidden)": (
        "Check the API key; `letscode doctor` shows where it comes from."
    ),
    "^404 |unexpected endpoint": (
        "Check the base URL (most end in /v1) and the model's name (see `letscode models`)."
    ),
}


class UnreachableError(ProviderError):
    """No connection, or no answer in time."""


class SilenceError(UnreachableError):
    """The server took the request, and then sent no part of a reply for a whole timeout."""


class ConnectionLostError(ProviderError):
    """The connection broke before the reply was whole."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=True)


class TooLargeError(ContextOverflowError):
    """The request has too many bytes, which says nothing of the model's window."""


class PolicyError(ProviderError):
    """A safety or policy stop. The same request would be stopped again. It may still be billed."""

    def __init__(self, why: str, status: int | None = None, usage: Usage | None = None) -> None:
        super().__init__(f"{why.rstrip('.')}. Reword the request, or try /model.", status=status)
        self.usage = usage


class AdaptedError(ProviderError):
    """A refusal that the provider has learned from: its next request will differ."""

    def __init__(self, refusal: ProviderError) -> None:
        super().__init__(str(refusal), status=refusal.status, retryable=True, retry_after=0)


def failure_of(
    body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
) -> ProviderError:
    """Classify what a server said went wrong, and add a remedy.

    `body` is raw or decoded JSON. An error inside a stream has no `status`.
    """
    headers = headers or {}
    error = _innermost(body)
    words = one_line(_words(error), 600) or "no reason given"
    everything = to_json(error)[:20_000].decode(errors="replace").lower()
    message = f"{words} (HTTP {status})" if status else words
    status = status or _implied_status(error)

    code = str(error.get("code") or "").lower() if isinstance(error, dict) else ""
    if re.search(_IMAGE_CODE, code):
        return ProviderError(message, status=400)
    worded_as_policy = status in (None, 400, 403) and re.search(_POLICY_WORDS, everything)
    # A complaint about a schema quotes a tool's name, which may be any word.
    if re.search(_POLICY_CODE, code) or (worded_as_policy and "schema" not in everything):
        return PolicyError(message, status)
    if (status == 413 and "tokens" not in everything) or "request_too_large" in everything:
        return TooLargeError(message)

    if (rate := re.search(_OVER_THE_RATE, everything)) and int(rate[2]) > int(rate[1]):
        return ContextOverflowError(message, window=int(rate[1]))  # No wait would let it through.
    rate_limited = status == 429 or re.search(r"rate.?limit|per minute", everything)
    if status == 413 or (re.search(_OVERFLOW, everything) and not rate_limited):
        return ContextOverflowError(message, window=_window_named(everything))

    wait = _wait_asked(headers, everything)
    retryable = status is None or is_passing(status)
    if "x-should-retry" in headers:
        retryable = headers["x-should-retry"] == "true"
    elif "tool_use_failed" in everything:
        retryable = True
    elif re.search(_FAILS_AGAIN, everything) or _used_up(everything, wait):
        retryable = False
    remedies = (
        cure for sign, cure in _REMEDIES.items() if re.search(sign, f"{status} {everything}")
    )
    if remedy := next(remedies, None):
        message += f". {remedy}"
    elif location := headers.get("location"):
        message += f". Redirects are not followed; this one leads to {one_line(location, 200)}"
    return ProviderError(message, status=status, retryable=retryable, retry_after=wait)


def is_passing(status: int) -> bool:
    """Whether an HTTP status speaks of the server's state, and not of the request."""
    return status in (408, 409, 429) or status >= 500


def is_outage(error: ProviderError) -> bool:
    """Whether the fault is the service's, so that another might take the same request."""
    return error.retryable or error.status == 429 or error.retry_after is not None


def refuses_tools(error: ProviderError) -> bool:
    """Whether the server said that it takes no tools at all for this model."""
    return not isinstance(error, PolicyError) and bool(re.search(_REFUSES_TOOLS, str(error), re.I))


def hide_key(error: ProviderError, key: str | None) -> ProviderError:
    """Take the key out of the error's message. Some servers quote the key that they refuse."""
    if key and len(key) >= SHORTEST_KEY:
        error.args = (str(error).replace(key, "[key]"),)
    return error


def _window_named(words: str) -> int | None:
    named = re.search(_WINDOW, re.sub(r"(?<=\d),(?=\d{3})", "", words))
    return int(named[named.lastindex or 0][:12]) if named else None


def _used_up(words: str, wait: float | None) -> bool:
    """Whether a quota or a balance has run out, so that a short wait will not help."""
    if "retrydelay" in words:  # Gemini calls every limit a quota, and always names a short wait.
        return "perday" in words
    # Some daily limits roll on, and then the server says when there is room again.
    return bool(re.search(_USED_UP, words) or (wait is None and re.search("per.day|daily", words)))


def _innermost(body: Any) -> Any:
    if isinstance(body, bytes):
        try:
            body = from_json(body)
        except ValueError:
            return re.sub(r"<[^<>]*>", " ", body[:20_000].decode(errors="replace"))
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        return body["error"]
    return body


def _words(error: Any) -> str:
    if isinstance(error, dict):
        said = error.get("message") or error.get("error") or error.get("detail") or error
        words = said if isinstance(said, str) else to_json(said).decode()
        for table, key in (("metadata", "raw"), ("misalignment", "detailed_explanation")):
            if isinstance(error.get(table), dict) and error[table].get(key):
                words += f": {error[table][key]}"
        return words
    return str(error or "")


def _implied_status(error: Any) -> int | None:
    if not isinstance(error, dict):
        return None
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return _STATUS_OF_KIND.get(code) or _STATUS_OF_KIND.get(str(error.get("type")))


def _wait_asked(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if date := headers.get("retry-after"):
        from email.utils import mktime_tz, parsedate_tz

        try:
            if parsed := parsedate_tz(date):
                return max(mktime_tz(parsed) - time.time(), 0.0)
        except (ValueError, OverflowError):
            return None
    # An error inside a stream has no headers, and says it in words.
    said = re.search(rf'(?:"retrydelay":"|(?:try again|retry) (?:in|after) )(?:{_SPAN} ?)+', body)
    spans = re.findall(_SPAN, said[0].replace("milliseconds", "ms")) if said else []
    return sum(float(n) * _SECONDS_IN.get(u, _SECONDS_IN[u[0]]) for n, u in spans) or None
