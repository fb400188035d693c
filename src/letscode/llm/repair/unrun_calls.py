"""Whether a reply ends in something that was meant as a tool call, and not as other JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from letscode.core.model import ToolSpec
from letscode.llm.repair.call_openers import MAX_OPENERS
from letscode.llm.repair.text_calls import announces_an_example, is_quoted, states_an_intent
from letscode.util.json_text import from_json

_WRAPPER_KEYS = ("function", "function_call", "tool_call", "tool_calls", "tool_use")
_TOOL_KEYS = ("tool", "tool_name")
_NAME_KEYS = (*_TOOL_KEYS, "name", "function", "action")
_ARGUMENT_KEYS = (
    "arguments",
    "args",
    "parameters",
    "params",
    "input",
    "tool_input",
    "action_input",
)
# The start of a call in JSON that cannot be read, as with single quotes or a missing brace.
_MANGLED_CALL = re.compile(
    rf"""\[?\s*\{{\s*(?:["'](?:id|type)["']\s*:\s*["'][\w-]*["']\s*,\s*"""
    rf"""|["'](?:{"|".join(_WRAPPER_KEYS)})["']\s*:\s*\[?\s*\{{\s*){{0,4}}"""
    rf"""["'](?:{"|".join(_NAME_KEYS)})["']\s*:\s*["'](?P<name>[\w.-]+)["']\s*,\s*"""
    rf"""["'](?P<key>{"|".join(_ARGUMENT_KEYS)})["']\s*:\s*["']?\{{"""
    r"""(?!\s*["']type["']\s*:\s*["']object)"""  # That would be the definition of a tool.
)
_JSON = json.JSONDecoder(strict=False)
_TAG = (
    r"(?:<|(?<!\w)\[)[^<>\[\]\s]{0,24}"
    r"(?:tool.?(?:call|use|code|request)|function.?call|use.?(?:mcp.)?tool)[^<>\[\]\n]{0,80}[>\]]"
)
_MARKUP = re.compile(
    rf"{_TAG}(?=\s*(?:[<{{\[`]|[\w.:-]+\s*[<{{\[(]|\Z))"
    r"|<function=|<[^<>\s]{0,24}invoke\b|<(?:tools?|function) name="
    r"|<(?:tools?|function|action)>\s*(?:\{|<name>)"
    r"|\bto=functions\.|<\|python_tag\|>|^Action: *[\w-]+\nAction Input:|^\[Calling tool\b",
    re.I | re.M,
)
_END_OF_CALL = re.compile(r"""(<[/|｜][^<>\s]+>|\|>|/>|\}[\])]*|["']\)\]?|[_/][A-Z_]+\])\Z""")
_CLOSING_TAG = re.compile(r"</|\[/|\[END|_end\b|▁end|call\|>")
_START_OF_JSON = re.compile(r"(?m)(?:^|(?<=[.:!] ))[\[{]")
_LAST_BLOCK = re.compile(r"(?:\A|\n)```(\w*)\n((?:(?!\n```).)*+)\n```\Z", re.S)
_PATCH = re.compile(r"(?m)^(?:.{0,200}apply_patch.{0,40}\n)?\*\*\* Begin Patch *\n\*\*\* \w+ File:")
_END_OF_PATCH = re.compile(r"\n\*\*\* End Patch\W{0,4}(?:\n[A-Z_]{1,20})?\Z")
_FILE_TOOLS = ("apply_patch", "edit")


def ends_in_call(text: str, tools: Mapping[str, ToolSpec]) -> bool:
    text = text.strip().replace("\r\n", "\n")
    if block := _LAST_BLOCK.search(text):
        return _block_is_a_call(text[: block.start()], block[1], block[2].strip(), tools)
    if (patch := _start_of_patch(text, tools)) is not None:
        return not is_quoted(text[:patch]) and not announces_an_example(text[:patch])
    if _is_json(text):  # What its strings say does not matter.
        return is_json_call(text, 0, tools, any_tool=True)
    marks = [mark.start() for mark in islice(_MARKUP.finditer(text), MAX_OPENERS)]
    if _END_OF_CALL.search(text[-80:]):
        marks += _calls_without_markup(text, tools)
    else:
        marks = [at for at in marks[-1:] if _was_broken_off(text, at)]
    return any(not is_quoted(text[:at]) for at in marks)


def _block_is_a_call(prose: str, language: str, code: str, tools: Mapping[str, ToolSpec]) -> bool:
    """Whether a closing code block is nothing but a call. Answers often end in other code."""
    if announces_an_example(prose):
        return False
    if language in ("tool_code", "tool_call") or _start_of_patch(code, tools) == 0:
        return True
    about_to_act = not prose or states_an_intent(prose)
    if _MARKUP.match(code):
        return about_to_act
    return is_json_call(code, 0, tools, any_tool=about_to_act)


def _start_of_patch(text: str, tools: Mapping[str, ToolSpec]) -> int | None:
    """Find the patch that ends the text, if the model could have applied it."""
    could_apply = any(name in tools for name in _FILE_TOOLS)
    start = _PATCH.search(text) if could_apply and _END_OF_PATCH.search(text[-80:]) else None
    return start.start() if start else None


def _calls_without_markup(text: str, tools: Mapping[str, ToolSpec]) -> list[int]:
    """Find lines that start like `read(path=`, `<read>`, `<read_file><path>` or a JSON call."""
    names = "|".join(map(re.escape, tools))
    keys = {key for tool in tools.values() for key in tool.parameters.get("properties", ())}
    parameters = "|".join(map(re.escape, keys))
    named = re.finditer(
        rf"(?m)^(?:\[?(?:\w+\.)?(?:{names})\((?:\w+=|\{{)"
        rf"|<(?:{names})(?:>| (?:{parameters})=)|<[a-z]+_[a-z_]+>\s*<(?:{parameters})>)",
        text,
    )
    json_starts = [start.start() for start in _START_OF_JSON.finditer(text)][-MAX_OPENERS:]
    in_json = [at for at in json_starts if is_json_call(text, at, tools, any_tool=True)]
    return [found.start() for found in islice(named, MAX_OPENERS)] + in_json


def _was_broken_off(text: str, at: int) -> bool:
    """Whether the markup at `at` starts a line, and is never closed nor followed by a paragraph."""
    starts_a_line = at == 0 or text[at - 1] == "\n"
    return starts_a_line and not _CLOSING_TAG.search(text, at) and "\n\n" not in text[at:]


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def is_json_call(text: str, at: int, tools: Mapping[str, ToolSpec], *, any_tool: bool) -> bool:
    """Whether a call starts at `at`. With `any_tool`, that of a tool not on offer counts too."""
    try:
        return _is_call(_JSON.raw_decode(text, at)[0], tools, any_tool)
    except (ValueError, RecursionError):
        found = _MANGLED_CALL.match(text, at)
    return bool(found and (found["name"] in tools or (any_tool and found["key"] == "arguments")))


def is_requested_answer(text: str, schema: dict[str, Any]) -> bool:
    """Whether `text` is JSON, perhaps among words, with only the keys that `schema` asks for."""
    start = re.search(r"[<{\[]", text)  # After a tag, the JSON would be a call's.
    try:
        value = _JSON.raw_decode(text, start.start())[0] if start else None
    except (ValueError, RecursionError):
        return False
    asked_for = set(_property_names(schema))
    items = value if isinstance(value, list) else [value]
    return bool(items) and all(isinstance(x, dict) and x and x.keys() <= asked_for for x in items)


def _is_call(value: Any, tools: Mapping[str, ToolSpec], any_tool: bool) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_call(item, tools, any_tool) for item in value)
    if not isinstance(value, dict):
        return False
    if any(_is_call(value.get(key), tools, any_tool) for key in _WRAPPER_KEYS):
        return True
    if len(value) == 1:  # {"read": {"path": "a.py"}}
        [(name, arguments)] = value.items()
        return name in tools and _are_arguments_of(tools[name], arguments)
    names = (key for key in _NAME_KEYS if isinstance(value.get(key), str))
    return any(_calls_by_name(value, key, tools, any_tool) for key in names)


def _calls_by_name(
    value: dict[str, Any], name_key: str, tools: Mapping[str, ToolSpec], any_tool: bool
) -> bool:
    tool = tools.get(value[name_key])
    argument_keys = [key for key in _ARGUMENT_KEYS if _holds_arguments(value.get(key))]
    if tool is None:
        # Other data has a name and parameters too.
        is_plain = "arguments" in argument_keys or (argument_keys and name_key in _TOOL_KEYS)
        return any_tool and bool(is_plain)
    beside_the_name = {key: item for key, item in value.items() if key != name_key}
    return bool(argument_keys) or _are_arguments_of(tool, beside_the_name)


def _holds_arguments(value: Any) -> bool:
    if isinstance(value, str):
        return value.startswith("{")
    return isinstance(value, dict) and value.get("type") != "object"  # Else it defines a tool.


def _are_arguments_of(tool: ToolSpec, value: Any) -> bool:
    known = tool.parameters.get("properties", ())
    return isinstance(value, dict) and bool(value) and all(key in known for key in value)


def _property_names(schema: Any) -> Iterator[str]:
    """Yield the names at every depth, so that references and alternatives need no following."""
    if isinstance(schema, dict):
        for keyword in ("properties", "required"):
            if isinstance(names := schema.get(keyword), dict | list):
                yield from map(str, names)
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _property_names(part)
