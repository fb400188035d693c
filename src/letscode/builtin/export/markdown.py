"""The Markdown export. Prompts and answers stay as written; all else is fenced or escaped."""

import re

from letscode.builtin.export.blocks import Block

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_MARKUP = re.compile(r"[\\`*\[\]<>&]|(?<!\w)_|_(?!\w)")


def as_markdown(title: str, blocks: list[Block]) -> str:
    return "\n\n".join([f"# {_escaped(title)}", *map(_drawn, blocks)]) + "\n"


def _drawn(block: Block) -> str:
    match block.kind:
        case "speaker":
            return f"## {block.text}"
        case "plain" | "prose":
            return _with_fences_closed(block.text)
        case "note":
            return f"*{_escaped(block.text)}*"
        case "image":
            return "*An image, which only the HTML export includes.*"
    fence = "`" * max(3, *(len(run) + 1 for run in ["", *re.findall("`+", block.text)]))
    language = "diff" if block.kind == "diff" else "text"
    return f"**{_escaped(block.label)}**\n\n{fence}{language}\n{block.text.rstrip()}\n{fence}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _with_fences_closed(text: str) -> str:
    """An answer that was cut off inside a code block must not swallow the rest of the file."""
    fence = ""
    for line in text.split("\n"):
        if not fence:
            fence = found[1] if (found := _FENCE.match(line)) else ""
        elif line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            fence = ""
    return f"{text}\n{fence}".rstrip()
