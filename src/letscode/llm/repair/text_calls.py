"""Tool calls that a model wrote as text, because its server did not parse them.

Running an example would do harm, so the rule is narrow: the calls end the reply, stand outside
any code or quotation, follow no words that announce an example, and name tools on offer. Whatever
else ends like a call is not run, but is no answer either: the model is asked again.
"""

import re
from collections.abc import Mapping
from itertools import islice

from letscode.core.model import ToolSpec
from letscode.llm.repair.call_forms import TextCall, read_calls
from letscode.llm.repair.call_openers import MAX_OPENERS, OPENER
from letscode.util.fences import missing_fence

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


def find_calls(
    text: str, tools: Mapping[str, ToolSpec], cut_off: bool = False
) -> tuple[str, list[TextCall]]:
    """Split text into prose and the calls that follow. With no calls, all of it is prose."""
    if not cut_off and (calls := _bare_json(text.strip(), tools)):
        return "", calls
    for opener in islice(OPENER.finditer(text), MAX_OPENERS):
        prose, rest = text[: opener.start()], text[opener.start() :].rstrip()
        if may_start_call(prose):
            # Only this one: a later opener may be inside this call's arguments.
            calls = read_calls(rest, tools, cut_off)
            return (prose.rstrip(), calls) if calls else (text, [])
    return text, []


def may_start_call(prose: str) -> bool:
    """Whether a call that comes straight after `prose` is meant to be made."""
    line = prose.rpartition("\n")[2].strip()
    if line and not line.endswith((".", "!", ":", "。", "：")):
        return False
    return not is_quoted(prose) and not announces_an_example(prose)


def is_quoted(before: str) -> bool:
    """Whether what follows `before` is in code or in a quotation."""
    line = before.rpartition("\n")[2]
    indented = before.strip() and not line.strip() and (len(line) >= 4 or "\t" in line)
    in_code = indented or line.count("`") % 2 or missing_fence(before)
    return bool(in_code or line.lstrip().startswith(">"))


def announces_an_example(prose: str) -> bool:
    """Whether the end of `prose` says that what follows is only shown."""
    sentences = _last_sentences(prose)
    if _INTENT.search(sentences[-1]):
        return bool(_EXAMPLE.search(sentences[-1]))
    return any(map(_EXAMPLE.search, sentences)) or bool(_DESCRIPTION.search(sentences[-1]))


def states_an_intent(prose: str) -> bool:
    """Whether `prose` ends in words such as "Let me look" or "I will run it"."""
    return bool(_INTENT.search(_last_sentences(prose)[-1]))


def _last_sentences(prose: str) -> list[str]:
    """Split the last paragraph into sentences, without the names of files and functions."""
    paragraph = prose.rstrip()[-400:].rpartition("\n\n")[2].replace("’", "'")
    words = re.sub(r"`[^`\n]*`|\S*\w[./_]\w\w\S*", " ", paragraph)
    return re.split(r"[.!?]\s+(?=[A-Z])", words)


def _bare_json(text: str, tools: Mapping[str, ToolSpec]) -> list[TextCall]:
    text = text.removeprefix("<|python_tag|>")
    if text.startswith("```") and text.endswith("```"):
        text = re.sub(r"^```(json|tool_call)?\s*", "", text[:-3])
    return read_calls(text, tools, False, tagged=False) if text.startswith(("{", "[")) else []
