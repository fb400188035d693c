"""Tool calls that a model wrote as text, because its server did not parse them.

Running an example would do harm, so the rule is narrow: the calls end the reply, stand outside
any code or quotation, follow no words that announce an example, and name tools on offer. Whatever
else ends like a call is not run, but is no answer either: the model is asked again.
"""

import re
from collections.abc import Mapping
from itertools import chain, islice

from letscode.core.fences import missing_fence
from letscode.core.model import ToolSpec
from letscode.llm.call_forms import TextCall, read_calls
from letscode.llm.openers import MAX_OPENERS, OPENER

_EXAMPLE = re.compile(
    r"\b((example|sample)s?\b(?! (file|data|script|config|project|test))|e\.g\b|for instance"
    r"|looks? like|like (this|so)|here('s| is) how|illustrat|demonstrat|explain"
    r"|show (you|how|what)\b|(format|syntax):"
    r"|(do not|don't|never|not) (run|execute|call))|\?$",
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
_MARKUP = re.compile(
    r"[<\[][^<>\[\]\s]{0,24}(tool.?(call|use|code|request)|function.?(call|=)|use.?(mcp.)?tool"
    r"|invoke\b)|<(tools?|function|action)( name=|>\s*(\{|<name>))"
    r"|\bto=functions\.|<\|python_tag\|>",
    re.I,
)
_END_OF_CALL = re.compile(r"""(<[/|｜][^<>\s]+>|\|>|/>|\}[\])]*|["']\)\]?|[_/][A-Z_]+\])\Z""")
_CALL_OBJECT = re.compile(
    r"""\{\s*["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([\w.-]+)["']\s*,"""
    r"""\s*["'](arguments|args|parameters|params|input|action_input)["']\s*:"""
)
_LAST_BLOCK = re.compile(r"(?:\A|\n)```(\w*)\n((?:(?!\n```).)*+)\n```\Z", re.S)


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
            calls = read_calls(rest, tools, cut_off)
            return (prose.rstrip(), calls) if calls else (text, [])
    return text, []


def ends_in_call(text: str, tools: Mapping[str, ToolSpec]) -> bool:
    """Whether `text` ends in what looks like a call, in any form and of any tool."""
    text = text.rstrip()
    if block := _LAST_BLOCK.search(text):
        language, code, prose = block[1], block[2].strip(), text[: block.start()]
        if _announces_an_example(_last_paragraph(prose)):
            return False
        if language in ("tool_code", "tool_call") or (not prose and _MARKUP.match(code)):
            return True
        return code.startswith(("{", "[")) and _has_call_object(code, tools)
    if not _END_OF_CALL.search(text[-80:]):
        return False
    names = "|".join(map(re.escape, tools))
    named = re.finditer(rf"(?m)^(<({names})[ >]|\[?({names})\(\w+=)", text)
    objects = (found for found in _CALL_OBJECT.finditer(text) if _is_call(found, tools))
    signs = chain(_MARKUP.finditer(text), named, objects)
    return any(not _is_quoted(text[: sign.start()]) for sign in islice(signs, MAX_OPENERS))


def may_start_call(prose: str) -> bool:
    """Whether a call that comes straight after `prose` is meant to be made."""
    line = prose.rpartition("\n")[2].strip()
    if line and not line.endswith((".", "!", ":", "。", "：")):
        return False
    return not _is_quoted(prose) and not _announces_an_example(_last_paragraph(prose))


def _is_quoted(before: str) -> bool:
    """Whether what follows `before` is in code or in a quotation."""
    line = before.rpartition("\n")[2]
    indented = before.strip() and not line.strip() and (len(line) >= 4 or "\t" in line)
    in_code = indented or line.count("`") % 2 or missing_fence(before)
    return bool(in_code or line.lstrip().startswith(">"))


def _last_paragraph(prose: str) -> str:
    return prose.rstrip()[-400:].rpartition("\n\n")[2]


def _has_call_object(code: str, tools: Mapping[str, ToolSpec]) -> bool:
    return any(_is_call(found, tools) for found in _CALL_OBJECT.finditer(code))


def _is_call(found: re.Match[str], tools: Mapping[str, ToolSpec]) -> bool:
    """Other data has a name and parameters too."""
    return found[1] in tools or found[2] == "arguments"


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
    return read_calls(text, tools, False, tagged=False) if text.startswith(("{", "[")) else []
