"""Bringing back, as they are now, the parts of files that the model was working on.

Only lines that the model has already been shown, or has written, come back. So nothing reaches it
that a rule or a guard has kept from it.
"""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from letscode import (
    AssistantMessage,
    Context,
    FileDetails,
    Message,
    Section,
    ToolCall,
    ToolMessage,
    UserMessage,
    code_block,
    decode_text,
    estimate_tokens,
    shown_path,
)

_LABEL = "Parts of the files that you were working on, as they are now. Read a file for the rest"
_MAX_CALLS, _MAX_FILES, _MAX_FILE_BYTES, _MAX_COMMAND_CHARS = 400, 100, 1 << 20, 2_000
_BLOCK_LINES = 12
_HEADING_TOKENS = 18
_TOPIC_MESSAGES, _MAX_MENTIONS = 6, 2
_DISTINCTIVE_CHARS = 12
_LINE_NUMBER = re.compile(r"\s*(?:[\w./-]+[:-])?\d+[\t:|→-]")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w+")
_NAME_IN_CODE = re.compile(r"\b(?=\w*(?:[a-z][A-Z]|\w_\w))\w{6,80}\b")
_CHANGE = re.compile(r"^((?:-.*\n)++)((?:\+.*\n?)*)", re.MULTILINE)
_EDITED_FILE, _EDITED_BLOCK = 2, 2  # How many times as much each is worth as what was only read.
_HALF_WORTH_CALLS = 10


@dataclass
class _Knowledge:
    """What the model knows of a file: its lines, stripped, and how many calls ago it saw each."""

    seen: dict[str, int] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)


class _Block(NamedTuple):
    worth: float
    path: Path
    lines: dict[int, str]
    """By their numbers, from 1."""


async def excerpts(
    ctx: Context, summary: str, staying: Sequence[Message], room: int
) -> list[Section]:
    """Fill `room` with the most useful blocks of lines that no message in `staying` holds."""
    in_view = {line for message in staying for line in _lines_of_message(message)}
    topic = _topic(ctx, summary)
    names = set(_NAME_IN_CODE.findall(topic))
    blocks: list[_Block] = []
    for path, knowledge in itertools.islice(_knowledge(ctx).items(), _MAX_FILES):
        for block in _blocks(path, await _lines_of_file(path, ctx), knowledge, in_view):
            mentioned = names.intersection(_NAME_IN_CODE.findall("\n".join(block.lines.values())))
            mentions = min(len(mentioned), _MAX_MENTIONS) + (path.name in topic)
            blocks.append(block._replace(worth=block.worth * (1 + mentions)))
    chosen: dict[Path, dict[int, str]] = {}
    for block in sorted(blocks, key=lambda block: -block.worth):
        lines = chosen.setdefault(block.path, {})
        joins_another = min(block.lines) - 1 in lines
        size = estimate_tokens("\n".join(block.lines.values()))
        size += 0 if joins_another else _HEADING_TOKENS
        if size <= room:
            room -= size
            lines |= block.lines
    parts = [part for path, lines in chosen.items() for part in _parts(path, lines, ctx.cwd)]
    return [Section(_LABEL, "\n".join(parts))] if parts else []


def _topic(ctx: Context, summary: str) -> str:
    """The summary and the last that was said, which name the code that the work turns to next."""
    said = (
        m for m in reversed(ctx.session.messages) if isinstance(m, AssistantMessage | UserMessage)
    )
    texts = (m.typed if isinstance(m, UserMessage) else m.text for m in said)
    return "\n".join([summary, *itertools.islice(filter(None, texts), _TOPIC_MESSAGES)])


def _knowledge(ctx: Context) -> dict[Path, _Knowledge]:
    """Go through the last calls, and return the files that they name, the most recent first."""
    files: dict[Path, _Knowledge] = {}
    calls = list(enumerate(itertools.islice(_newest_calls(ctx), _MAX_CALLS)))
    for age, (call, result) in reversed(calls):
        effects = ctx.agent.effects_of(call)
        named = _FILE_NAME.findall((effects.command or "")[:_MAX_COMMAND_CHARS])
        given = set(_lines_of_value(call.arguments)) if effects.writes else set()
        shown = set(_lines_of_value(result.text))
        folder = str(call.arguments.get("workdir") or "")
        named = [os.path.join(folder, name) for name in named[:_MAX_FILES]]
        for path in map(ctx.env.resolve, [*named, *effects.reads, *effects.writes]):
            knowledge = files[path] = files.pop(path, _Knowledge())
            written = given.union(_rewritten_lines(result, knowledge))
            knowledge.seen |= dict.fromkeys(shown | written, age)
            knowledge.written |= written
    return dict(reversed(files.items()))


def _rewritten_lines(result: ToolMessage, knowledge: _Knowledge) -> Iterator[str]:
    """Yield what an edit made of lines that the model knew, though it wrote only parts of them."""
    details = FileDetails.of(result)
    for change in _CHANGE.findall((details and details.diff) or ""):
        old, new = ([line[1:].strip() for line in lines.splitlines()] for lines in change)
        if all(line in knowledge.seen for line in old):
            yield from new


def _newest_calls(ctx: Context) -> Iterator[tuple[ToolCall, ToolMessage]]:
    results: dict[str, ToolMessage] = {}
    for message in reversed(ctx.session.messages):
        if isinstance(message, ToolMessage) and message.ran:
            results[message.tool_call_id] = message
        elif isinstance(message, AssistantMessage):
            made = reversed(message.tool_calls)
            yield from ((call, results.pop(call.id)) for call in made if call.id in results)


def _lines_of_message(message: Message) -> Iterator[str]:
    if isinstance(message, ToolMessage):
        yield from _lines_of_value(message.text)
    elif isinstance(message, AssistantMessage):
        yield from _lines_of_value([call.arguments for call in message.tool_calls])


def _lines_of_value(value: Any) -> Iterator[str]:
    """Yield each line of each text, stripped, and again without its number or a patch's sign."""
    if isinstance(value, str):
        for line in value.split("\n"):
            yield line.strip()
            if number := _LINE_NUMBER.match(line):
                yield line[number.end() :].strip()
            elif line.startswith("+"):
                yield line[1:].strip()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _lines_of_value(item)


async def _lines_of_file(path: Path, ctx: Context) -> list[str]:
    try:
        info = await ctx.env.stat(path)
        if info is None or info.kind != "file" or info.size > _MAX_FILE_BYTES:
            return []
        data = await ctx.env.read_bytes(path)
    except OSError:
        return []
    return decode_text(data).split("\n")


def _blocks(
    path: Path, lines: list[str], knowledge: _Knowledge, in_view: set[str]
) -> Iterator[_Block]:
    """Yield the blocks that have left the view. Recent and edited ones are worth the most."""
    counts = Counter(line.strip() for line in lines)
    for start in range(0, len(lines), _BLOCK_LINES):
        numbered = enumerate(lines[start : start + _BLOCK_LINES], start + 1)
        known = {
            n: line for n, line in numbered if not line.strip() or line.strip() in knowledge.seen
        }
        texts = [line.strip() for line in known.values()]
        telling = [text for text in texts if len(text) >= _DISTINCTIVE_CHARS]
        if not (gone := [text for text in telling if text not in in_view]):
            continue
        # A line that the file repeats does not show when this block was seen.
        ages = [knowledge.seen[text] for text in telling if counts[text] == 1]
        age = min(ages, default=max(knowledge.seen[text] for text in telling))
        worth = 1 / (_HALF_WORTH_CALLS + age)
        worth *= _EDITED_FILE if knowledge.written else 1
        worth *= _EDITED_BLOCK if knowledge.written.intersection(gone) else 1
        yield _Block(worth, path, known)


def _parts(path: Path, lines: dict[int, str], folder: Path) -> Iterator[str]:
    """Yield each unbroken run of `lines` under a heading."""
    for _, pairs in itertools.groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in pairs]
        text = "\n".join(lines[number] for number in numbers)
        if len(text.strip()) >= _DISTINCTIVE_CHARS:
            heading = f"{shown_path(path, folder)}, lines {numbers[0]}-{numbers[-1]}:"
            yield f"{heading}\n{code_block(text)}"
