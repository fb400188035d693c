"""What each word for the end of a reply means. Gateways pass on the words of other formats."""

from typing import Literal

Ending = Literal[
    "finished", "cut off", "out of window", "paused", "filtered", "server fault", "unsound"
]

_FINISHED = (
    "stop",
    "stop_sequence",
    "end_turn",
    "completed",
    "complete",  # Cohere
    "eos",  # Together
    "eos_token",  # Text Generation Inference
    "tool_calls",
    "tool_call",
    "tool_use",
    "function_call",
)
_CUT_OFF = (
    "length",
    "max_tokens",
    "max_output_tokens",
    "incomplete",
)
_OUT_OF_WINDOW = ("model_length", "model_context_window_exceeded", "context_length_exceeded")
_SERVER_FAULT = (
    "error",
    "abort",
    "aborted",
    "network_error",
    "server_timeout",
    "insufficient_system_resource",
)
_PAUSED = ("pause_turn", "max_messages")
# Gemini adds the category, as in "content_filter: PROHIBITED_CONTENT".
_FILTERED = (
    "content_filter",
    "refusal",
    "safety",
    "sensitive",
    "prohibited",
    "recitation",
    "blocklist",
)


def ending_of(reason: str) -> Ending:
    """Classify a finish reason. One that is not known here is unsound."""
    reason = reason.lower()
    if reason in _FINISHED:
        return "finished"
    if reason in _CUT_OFF:
        return "cut off"
    if reason in _OUT_OF_WINDOW:
        return "out of window"
    if reason in _SERVER_FAULT:
        return "server fault"
    if reason in _PAUSED:
        return "paused"
    return "filtered" if reason.startswith(_FILTERED) else "unsound"
