"""Reading a server's list of models, in which each kind of server has its own fields."""

import contextlib
import re
from typing import Any, get_args

from letscode.core.model import Rate, ServerKind, Thinking
from letscode.llm.json_fields import Json, count_at, value_at
from letscode.llm.models.facts import Facts

_WINDOW_FIELDS = (
    ("meta", "n_ctx"),
    ("max_model_len",),
    ("max_input_tokens",),
    ("context_length",),
    ("context_window",),
    ("max_context_length",),
    ("inputTokenLimit",),
)
_OUTPUT_FIELDS = (
    ("max_tokens",),
    ("max_output_tokens",),
    ("max_completion_tokens",),
    ("top_provider", "max_completion_tokens"),
    ("outputTokenLimit",),
)
_END_DATE_FIELDS = ("shutdown_date", "expiration_date", "deprecation")
_SERVER_OF_OWNER: dict[str, ServerKind] = {
    "llamacpp": "llamacpp",
    "vllm": "vllm",
    "organization_owner": "lmstudio",
}


def id_of(row: Json) -> str:
    name = str(row.get("id") or "")
    return name.removeprefix("models/") if row.get("owned_by") == "google" else name


def flag_in(table: Any, key: str, default: bool | None = None) -> bool | None:
    value = value_at(table, key)
    return value if isinstance(value, bool) else default


def size_in(label: Any) -> int | None:
    """Read the count of parameters from words such as "7B" or "134.52M"."""
    if isinstance(label, dict):
        label = label.get("parameter_size")
    size = re.fullmatch(r"(\d{1,4}(?:\.\d+)?)([MBT])", str(label))
    return round(float(size[1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[size[2]]) if size else None


def facts_in(row: Json) -> Facts:
    """Read what one row of a listing says of its model."""
    inputs = value_at(row, "architecture", "input_modalities")
    sees = "image" in inputs if isinstance(inputs, list) else None
    abilities = row.get("capabilities")
    sees = flag_in(value_at(abilities, "image_input"), "supported", sees)
    accepted = row.get("supported_parameters")
    calls = "tools" in accepted if isinstance(accepted, list) else None
    return Facts(
        window=next(filter(None, (count_at(row, *path) for path in _WINDOW_FIELDS)), None),
        max_output=next(filter(None, (count_at(row, *path) for path in _OUTPUT_FIELDS)), None),
        vision=flag_in(abilities, "vision", sees),
        tools=flag_in(abilities, "function_calling", calls),
        parameters=count_at(row, "meta", "n_params") or None,
        server=_SERVER_OF_OWNER.get(str(row.get("owned_by"))),
        thinking_levels=_thinking_levels(row),
        thinking_types=_supported(value_at(abilities, "thinking", "types")),
        rates=_rates(row.get("pricing")),
        loaded=value_at(row, "status", "value") == "loaded",
        line=line if isinstance(line := row.get("line"), str) else None,
        retiring=row.get("lifecycle") in ("deprecated", "retired")
        or any(map(row.get, _END_DATE_FIELDS)),
    )


def _supported(table: Any) -> list[str] | None:
    """List the supported names in Anthropic's form, `{"low": {"supported": true}, ...}`."""
    if not isinstance(table, dict):
        return None
    return [name for name, ability in table.items() if flag_in(ability, "supported")]


def _thinking_levels(row: Json) -> list[Thinking] | None:
    if flag_in(value_at(row, "capabilities", "thinking"), "supported") is False:
        return []
    types = _supported(value_at(row, "capabilities", "thinking", "types")) or []
    if "adaptive" in types:
        efforts = _supported(value_at(row, "capabilities", "effort"))
        can_stop = "disabled" in types or "between_tools" in types
    else:  # OpenRouter's form.
        efforts = value_at(row, "reasoning", "supported_efforts")
        can_stop = not value_at(row, "reasoning", "mandatory")
    if not efforts or not isinstance(efforts, list):
        return None
    return [
        level for level in get_args(Thinking) if level in efforts or (level == "off" and can_stop)
    ]


def _rates(pricing: Any) -> list[Rate]:
    """Read prices for one token, written as text. A negative one means that it varies."""
    with contextlib.suppress(TypeError, ValueError, KeyError):
        keys = ("prompt", "completion", "input_cache_read", "input_cache_write")
        each = {key: float(pricing[key]) * 1e6 for key in keys if key in pricing}
        if all(0 <= price < 1e9 for price in each.values()):
            read, write = each.get("input_cache_read"), each.get("input_cache_write")
            return [Rate(each["prompt"], each["completion"], read, write)]
    return []
