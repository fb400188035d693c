"""How servers that all speak Chat Completions differ."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from letscode.core.model import Model, Thinking
from letscode.llm.addresses import is_loopback

# Otherwise GLM drops its earlier reasoning from the prompt, and with it the cache.
_GLM_THINKS = {"thinking": {"type": "enabled", "clear_thinking": False}}


def effort(level: Thinking) -> str:
    return "none" if level == "off" else level


def three_efforts(level: Thinking) -> str:
    return {"minimal": "low", "xhigh": "high", "max": "high"}.get(level, effort(level))


def _deepseek(level: Thinking) -> dict[str, Any]:
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    strength = {"minimal": "low", "low": "low", "xhigh": "max", "max": "max"}.get(level, "high")
    return {"thinking": {"type": "enabled"}, "reasoning_effort": strength}


def _kimi(level: Thinking) -> dict[str, Any]:
    """Give DeepSeek's fields. A model that cannot stop thinking still takes the lowest effort."""
    return {"reasoning_effort": "low"} | _deepseek(level)


def _glm(level: Thinking) -> dict[str, Any]:
    return _kimi(level) | ({} if level == "off" else _GLM_THINKS)


def _in_template(level: Thinking) -> dict[str, Any]:
    strength = {} if level == "off" else {"reasoning_effort": three_efforts(level)}
    return {"chat_template_kwargs": {"enable_thinking": level != "off", **strength}}


def _any_effort(level: Thinking) -> dict[str, Any]:
    return {"reasoning_effort": effort(level)}


def _three_efforts_only(level: Thinking) -> dict[str, Any]:
    return {"reasoning_effort": three_efforts(level)}


class Dialect(Struct, frozen=True, kw_only=True):
    """What one server wants of a request. The defaults suit most.

    `thinking` gives the fields for a level, and `output_cap` names the field for the output limit.
    `reply_after_results` means that a user's message may not follow a tool's directly.
    `takes_reasoning` and `needs_reasoning` say whether earlier reasoning may or must be sent back.
    `fields` go into every request.
    `limits_output` is false where the server's own default is the model's whole limit.
    """

    thinking: Callable[[Thinking], dict[str, Any]] = _any_effort
    output_cap: str = "max_tokens"
    asks_for_usage: bool = True
    short_ids: bool = False
    reply_after_results: bool = False
    merges_users: bool = False
    thinks_with_tools: bool = True
    takes_reasoning: bool = True
    needs_reasoning: bool = False
    needs_signatures: bool = False
    takes_cache_key: bool = False
    limits_output: bool = True
    fields: dict[str, Any] = {}


DIALECTS = {
    "openai": Dialect(output_cap="max_completion_tokens", limits_output=False),
    "openrouter": Dialect(thinking=lambda level: {"reasoning": {"effort": effort(level)}}),
    "deepseek": Dialect(thinking=_deepseek, needs_reasoning=True),
    "moonshot": Dialect(thinking=_kimi, needs_reasoning=True, takes_cache_key=True),
    "zai": Dialect(thinking=_glm, fields=_GLM_THINKS | {"tool_stream": True}),
    "groq": Dialect(thinking=_three_efforts_only, asks_for_usage=False),
    "mistral": Dialect(
        thinking=lambda level: {"reasoning_effort": "none" if level == "off" else "high"},
        asks_for_usage=False,
        short_ids=True,
        takes_cache_key=True,
        reply_after_results=True,
    ),
    "gemini": Dialect(thinking=_three_efforts_only, needs_signatures=True),
    "fireworks": Dialect(thinking=_three_efforts_only),
    "lmstudio": Dialect(thinking=_three_efforts_only),
    "llamacpp": Dialect(thinking=_in_template),
    "vllm": Dialect(thinking=_in_template),
}
SAMPLING_NAMES = {
    "vllm": {"repeat_penalty": "repetition_penalty"},
    "openrouter": {"repeat_penalty": "repetition_penalty"},
    "mistral": {"seed": "random_seed"},
}
# Local servers ignore the field that they do not know.
_ON_THIS_MACHINE = Dialect(thinking=lambda level: _in_template(level) | _any_effort(level))
# Behind a gateway or a bare URL, a server's dialect shows only in what it refuses.
LESSONS: dict[str, dict[str, Any]] = {
    "use 'max_completion_tokens'": {"output_cap": "max_completion_tokens"},
    "tools with reasoning_effort": {"thinks_with_tools": False},
    "roles must alternate": {"merges_users": True, "reply_after_results": True},
    "role 'user' after role 'tool'": {"reply_after_results": True},
    "length (of )?9\\b": {"short_ids": True},
    "missing (a )?thought_signature": {"needs_signatures": True},
    "reasoning_content.{0,50}(is missing|passed back)|missing .?reasoning_content": {
        "needs_reasoning": True
    },
    "reasoning_content": {"takes_reasoning": False},
}


def dialect_of(model: Model) -> Dialect:
    unknown = _ON_THIS_MACHINE if is_loopback(model.base_url) else Dialect()
    return DIALECTS.get(model.provider, unknown)
