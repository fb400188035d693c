"""The forms in which families of models write a tool call."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from letscode.core.model import ToolSpec
from letscode.llm.repair.call_openers import DSML
from letscode.llm.tool_calls import parse_arguments
from letscode.util.json_text import from_json

_NAME = r"([A-Za-z0-9_-]{1,64})"
_WRAPPER = (
    rf"</?(?:minimax:|{DSML})?(?:tool_calls?|function_calls|tools)>"
    rf"|</(?:function|(?:{DSML})?invoke)>|\[TOOL_CALLS\]|\[(?:END_)?TOOL_REQUEST\]"
    r"|<[|｜]tool[_▁]calls?(?:_section)?[_▁](?:begin|end)[|｜]>"
    r"|<\|tool_call>|<tool_call\|>|<\|tool_response>|<(?:start|end)_function_call>"
)
_END_OF_TURN = r"<\|(?:im_end|eom_id|eot_id)\|>|</s>|<turn\|>|<｜end▁of▁sentence｜>"
_BETWEEN = re.compile(rf"(?:\s+|{_WRAPPER}|{_END_OF_TURN}|[,;}})]|```(?:json|xml)?)*+")
_CLOSED = re.compile(rf"(?:{_WRAPPER})\Z")
_INVOKE = re.compile(rf'<(?:{DSML})?invoke name="{_NAME}">\s*')
_DEEPSEEK = re.compile(
    rf"(?:function<｜tool▁sep｜>(?!\s*\{{))?{_NAME}(?:<｜tool▁sep｜>|\s*```json)\s*(?=\{{)"
)
_KIMI = re.compile(rf"(?:functions\.)?{_NAME}(?::\w+)?\s*<\|tool_call_argument_begin\|>\s*")
_GEMMA = re.compile(rf"call:{_NAME}(?=\{{)")
_GEMMA_PIECE = re.compile(
    r'(?P<quote><\|"\|>|<escape>)(?P<text>.*?)(?P=quote)|"(?:[^"\\]|\\.)*+"|(?P<key>[\w-]+)(?=:)'
    r"|[\w.+-]+|[^<]",
    re.S,
)
_NAMED = re.compile(
    rf'<(?P<prefix>(?:{DSML})?)parameter name="(?P<key>[^"<>\n]{{1,100}})"[^<>\n]{{0,30}}>'
    r"(?P<value>.*?)</(?P=prefix)parameter>\s*",
    re.S,
)
_FUNCTION = re.compile(rf"<function={_NAME}\s*[>=(]?\s*")
_MISTRAL = re.compile(rf"{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{{)")
_GLM = re.compile(rf"{_NAME}\s*(?=<arg_key>|</tool_call>)")
_HEADS = (_FUNCTION, _INVOKE, _DEEPSEEK, _KIMI, _GLM, _MISTRAL)
_PARAMETER = re.compile(
    r"<parameter=(?P<key>[^<>\n]{1,100})>\n?(?P<value>.*?)\n?</parameter>\s*", re.S
)
_ARG = re.compile(
    r"<arg_key>(?P<key>[^<>\n]{1,100})</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>\s*", re.S
)
_BROKEN = re.compile(
    rf'\s*(?:<function=|<(?:{DSML})?invoke name="|call:|functions\.'
    rf'|\{{\s*[\'"]?name[\'"]?\s*:\s*[\'"]){_NAME}'
)
_JSON = json.JSONDecoder(strict=False)


class TextCall(NamedTuple):
    """A call that was written as text. `arguments` is None if they could not be read."""

    name: str
    arguments: dict[str, Any] | None


def read_calls(
    text: str, tools: Mapping[str, ToolSpec], cut_off: bool, tagged: bool = True
) -> list[TextCall]:
    """Read the calls that make up all of `text`, or none if any names a tool not on offer."""
    closed = bool(_CLOSED.search(text[-40:]))
    calls: list[TextCall] = []
    at = 0
    while (between := _BETWEEN.match(text, at)) and (at := between.end()) < len(text):
        try:
            found, at = _next_calls(text, at, tools, tagged)
        except (ValueError, RecursionError):
            # The model is told of a call that it mangled, but words after a call make it prose.
            broken = _BROKEN.match(text, at)
            if not (tagged and broken and (cut_off or closed)):
                return []
            found, at = [TextCall(broken[1], None)], len(text)
        calls += found
    if cut_off and calls and not closed:
        calls[-1] = TextCall(calls[-1].name, None)
    return calls if all(call.name in tools for call in calls) else []


def _next_calls(
    text: str, at: int, tools: Mapping[str, ToolSpec], tagged: bool
) -> tuple[list[TextCall], int]:
    if text[at] in "{[":
        value, at = _json_at(text, at)
        items = value if isinstance(value, list) else [value]
        return [_from_object(item, tagged) for item in items], at
    if gemma := _GEMMA.match(text, at):
        arguments, at = _gemma_object(text, gemma.end())
        return [TextCall(gemma[1], arguments)], at
    head = next(filter(None, (form.match(text, at) for form in _HEADS)), None)
    if not head:
        raise ValueError("not a call")
    name, at = head[1], head.end()
    if text.startswith("{", at):
        arguments, at = _json_at(text, at)
        return [TextCall(name, arguments)], at + text.startswith(">", at)
    schemas = tools[name].parameters.get("properties", {}) if name in tools else {}
    arguments = {}
    while pair := _PARAMETER.match(text, at) or _ARG.match(text, at) or _NAMED.match(text, at):
        key, at = pair["key"].strip(), pair.end()
        arguments[key] = _typed(pair["value"], schemas.get(key))
    if not re.match(_WRAPPER, text[at : at + 40]):
        raise ValueError("the call is not closed")
    return [TextCall(name, arguments)], at


def _gemma_object(text: str, at: int) -> tuple[Any, int]:
    """Read Gemma's arguments: JSON, but with bare keys and a token for quotation marks."""
    pieces: list[str] = []
    depth = 0
    while piece := _GEMMA_PIECE.match(text, at):
        string, at = piece["key"] or piece["text"], piece.end()
        pieces.append(piece[0] if string is None else json.dumps(string))
        depth += {"{": 1, "}": -1}.get(piece[0], 0)
        if depth == 0:
            return from_json("".join(pieces)), at
    raise ValueError("the call is not closed")


def _json_at(text: str, at: int) -> tuple[Any, int]:
    end = _JSON.raw_decode(text, at)[1]
    return from_json(text[at:end]), end


def _from_object(item: Any, tagged: bool) -> TextCall:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str):
        raise ValueError("not a call")
    given = [item[key] for key in ("arguments", "parameters") if key in item]
    if item.keys() - {"name", "arguments", "parameters", "id", "type"} or not (given or tagged):
        raise ValueError("some other object, such as a tool's definition")
    arguments = given[0] if given else {}
    if not isinstance(arguments, dict | str):
        raise ValueError("the arguments are not an object")
    arguments = parse_arguments(arguments) if isinstance(arguments, str) else arguments
    return TextCall(item["name"], arguments)


def _typed(value: str, schema: Any) -> Any:
    kind = schema.get("type") if isinstance(schema, dict) else None
    if kind in ("integer", "number", "boolean", "array", "object"):
        try:
            return from_json(value.lower() if kind == "boolean" else value)
        except ValueError:
            pass
    return value
