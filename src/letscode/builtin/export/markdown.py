"""The Markdown export. Prompts and answers stay as written; all else is fenced or escaped."""

import re

from letscode import code_block, missing_fence
from letscode.builtin.export.blocks import Block

_MARKUP = re.compile(r"[\\`*\[\]<>&]|(?<!\w)_|_(?!\w)")


def as_markdown(title: str, blocks: list[Block]) -> str:
    return "\n\n".join([f"# {_escaped(title)}", *map(_drawn, blocks)]) + "\n"


def _drawn(block: Block) -> str:
    match block.kind:
        case "speaker":
            return f"## {block.text}"
        case "plain" | "prose":
            # An answer that was cut off inside a code block must not swallow the rest of the file.
            return f"{block.text}\n{missing_fence(block.text)}".rstrip()
        case "note":
            return f"*{_escaped(block.text)}*"
        case "image":
            return "*An image, which only the HTML export includes.*"
    language = "diff" if block.kind == "diff" else "text"
    return f"**{_escaped(block.label)}**\n\n{code_block(block.text.rstrip(), language)}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
