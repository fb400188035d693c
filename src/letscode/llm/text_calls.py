"""Tool calls that a model wrote as text, because its server did not parse them.

Running an example would do harm, so the rule is narrow: the calls end the reply, stand outside
any code or quotation, follow no words that announce an example, and name tools on offer.
"""

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from letscode.core.fences import missing_fence
from letscode.core.jsontext import from_json
from letscode.core.model import ToolSpec
from letscode.llm.reply import parse_arguments

OPENERS = ("<tool_call>", "<function=", "[TOOL_CALLS]", "[TOOL_REQUEST]", "<tools>")
OPENER = re.compile("|".join(map(re.escape, OPENERS)))
MAX_OPENERS = 64

_NAME = r"([A-Za-z0-9_-]{1,64})"
_BETWEEN = re.compile(
    r"(?:\s+|</?tool_call>|</?tools>|\[TOOL_CALLS\]|\[(?:END_)?TOOL_REQUEST\]|</function>|[,;})]"
    r"|```(?:json|xml)?|<\|(?:im_end|eom_id|eot_id)\|>|</s>)*+"
)
_FUNCTION = re.compile(rf"<function={_NAME}\s*[>=(]?\s*")
_MISTRAL = re.compile(rf"{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{{)")
_GLM = re.compile(rf"{_NAME}\s*(?=<arg_key>|</tool_call>)")
_PARAMETER = re.compile(r"<parameter=([^<>\n]{1,100})>(.*?)</parameter>\s*", re.S)
_ARG = re.compile(r"<arg_key>([^<>\n]{1,100})</arg_key>\s*<arg_value>(.*?)</arg_value>\s*", re.S)
_CLOSERS = ("</tool_call>", "</function>", "[END_TOOL_REQUEST]", "</tools>")
_BROKEN = re.compile(rf'\s*(?:<function=|\{{\s*[\'"]?name[\'"]?\s*:\s*[\'"]){_NAME}')
_EXAMPLE = re.compile(
    r"\b((example|sample)s?\b(?! (file|data|script|config|project|test))|e\.g\b|for instance"
    r"|looks? like|like (this|so)|here('s| is) how|illustrat|demonstrat|show\b|explain"
    r"|(format|syntax):|(do not|don't|never|not) (run|execute|call))|\?$",
    re.I,
)
_DESCRIPTION = re.compile(
    r"\b(example|sample|such as|as follows|the following|would|could|\w+'d|format|syntax|shape"
    r"|tags?|tool.calls?|to (call|use|invoke)|you (can|might|should|write|send)|(is|are) written"
    r"|(says|said|contains|reads|wrote|shows|emits|outputs|prints|sends|use)( this)?(?=:))\b"
    r"|<(pre|code|blockquote)>",
    re.I,
)
_INTENT = re.compile(
    r"\b(I('ll| will| need| am going|'m going|('d| would) like)|let( me|'s))\b", re.I
)
_JSON = json.JSONDecoder(strict=False)


class TextCall(NamedTuple):
    """`arguments` is None if they could not be read."""

    name: str
    arguments: dict[str, Any] | None


def find_calls(
    text: str, tools: Mapping[str, ToolSpec], cut_off: bool = False
) -> tuple[str, list[TextCall]]:
    """The prose, and the calls that follow it. With no calls the prose is all of `text`."""
    if not cut_off and (calls := _bare_json(text.strip(), tools)):
        return "", calls
    for opener in islice(OPENER.finditer(text), MAX_OPENERS):
        prose, rest = text[: opener.start()], text[opener.start() :].rstrip()
        if may_start_call(prose):
            # Only this one: a later opener may be inside this call's arguments.
            calls = _read(rest, tools, cut_off)
            return (prose.rstrip(), calls) if calls else (text, [])
    return text, []


def may_start_call(prose: str) -> bool:
    """Whether a call that comes straight after `prose` is meant to be made."""
    line = prose.rpartition("\n")[2]
    if line.strip():
        if not line.rstrip().endswith((".", "!", ":", "。", "：")) or line.count("`") % 2:
            return False
        if line.lstrip().startswith(">"):
            return False
    elif prose.strip() and (len(line) >= 4 or "\t" in line):  # An indented code block.
        return False
    paragraph = prose.rstrip()[-400:].rpartition("\n\n")[2]
    return not missing_fence(prose) and not _announces_an_example(paragraph)


def _announces_an_example(paragraph: str) -> bool:
    # Names of files and functions are not words of the sentence.
    words = re.sub(r"`[^`\n]*`|\S*\w[./_]\w\w\S*", " ", paragraph.replace("’", "'"))
    sentence = re.split(r"[.!?]\s+(?=[A-Z])", words)[-1]
    if _INTENT.search(sentence):
        return bool(_EXAMPLE.search(sentence))
    return bool(_EXAMPLE.search(words) or _DESCRIPTION.search(sentence))


def _bare_json(text: str, tools: Mapping[str, ToolSpec]) -> list[TextCall]:
    text = text.removeprefix("<|python_tag|>")
    if text.startswith("```") and text.endswith("```"):
        text = re.sub(r"^```(json|tool_call)?\s*", "", text[:-3])
    return _read(text, tools, False, tagged=False) if text.startswith(("{", "[")) else []


def _read(
    text: str, tools: Mapping[str, ToolSpec], cut_off: bool, tagged: bool = True
) -> list[TextCall]:
    calls: list[TextCall] = []
    at = 0
    while (between := _BETWEEN.match(text, at)) and (at := between.end()) < len(text):
        try:
            found, at = _next_calls(text, at, tools, tagged)
        except (ValueError, RecursionError):
            # The model is told of a call that it mangled, but words after a call make it prose.
            broken = _BROKEN.match(text, at)
            if not (tagged and broken and (cut_off or text.endswith(_CLOSERS))):
                return []
            found, at = [TextCall(broken[1], None)], len(text)
        calls += found
    if cut_off and calls and not text.endswith(_CLOSERS):
        calls[-1] = TextCall(calls[-1].name, None)
    return calls if all(call.name in tools for call in calls) else []


def _next_calls(
    text: str, at: int, tools: Mapping[str, ToolSpec], tagged: bool
) -> tuple[list[TextCall], int]:
    if text[at] in "{[":
        value, at = _json_at(text, at)
        items = value if isinstance(value, list) else [value]
        return [_from_object(item, tagged) for item in items], at
    head = _FUNCTION.match(text, at) or _GLM.match(text, at) or _MISTRAL.match(text, at)
    if not head:
        raise ValueError("not a call")
    name, at = head[1], head.end()
    if text.startswith("{", at):
        arguments, at = _json_at(text, at)
        return [TextCall(name, arguments)], at + text.startswith(">", at)
    schemas = tools[name].parameters.get("properties", {}) if name in tools else {}
    arguments = {}
    while pair := _PARAMETER.match(text, at) or _ARG.match(text, at):
        key, value, at = pair[1].strip(), pair[2], pair.end()
        if pair.re is _PARAMETER:
            value = value.removeprefix("\n").removesuffix("\n")
        arguments[key] = _typed(value, schemas.get(key))
    if not text.startswith(_CLOSERS, at):
        raise ValueError("the call is not closed")
    return [TextCall(name, arguments)], at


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
