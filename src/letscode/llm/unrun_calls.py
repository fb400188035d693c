"""Whether a reply ends in something that was meant as a tool call, in any form and of any tool."""

import re
from collections.abc import Mapping
from itertools import islice

from letscode.core.model import ToolSpec
from letscode.llm.json_calls import is_json_call
from letscode.llm.openers import MAX_OPENERS
from letscode.llm.text_calls import announces_an_example, is_quoted, states_an_intent
from letscode.util.json_text import from_json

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


def ends_in_call(text: str, tools: Mapping[str, ToolSpec]) -> bool:
    text = text.strip().replace("\r\n", "\n")
    if block := _LAST_BLOCK.search(text):
        return _block_is_a_call(text[: block.start()], block[1], block[2].strip(), tools)
    if _is_json(text):  # What its strings say does not matter.
        return is_json_call(text, 0, tools, any_tool=True)
    marks = [mark.start() for mark in islice(_MARKUP.finditer(text), MAX_OPENERS)]
    if _END_OF_CALL.search(text[-80:]):
        marks += _calls_without_markup(text, tools)
    else:
        marks = [at for at in marks[-1:] if _was_broken_off(text, at)]
    return any(not is_quoted(text[:at]) for at in marks)


def _block_is_a_call(prose: str, language: str, code: str, tools: Mapping[str, ToolSpec]) -> bool:
    """Answers often end in code, so only a block that is nothing but a call counts."""
    if announces_an_example(prose):
        return False
    if language in ("tool_code", "tool_call"):
        return True
    about_to_act = not prose or states_an_intent(prose)
    if _MARKUP.match(code):
        return about_to_act
    return is_json_call(code, 0, tools, any_tool=about_to_act)


def _calls_without_markup(text: str, tools: Mapping[str, ToolSpec]) -> list[int]:
    """Where a line starts like `read(path=`, `<read>`, `<read_file><path>` or a call in JSON."""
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
