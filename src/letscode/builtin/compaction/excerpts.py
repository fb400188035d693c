"""Bringing back the parts of files and outputs that the model was working with.

Only lines that the model has already been shown, or has written, come back. So nothing reaches it
that a rule or a guard has kept from it.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from letscode import (
    AssistantMessage,
    Context,
    Message,
    Section,
    UserMessage,
    code_block,
    estimate_tokens,
)
from letscode.builtin.compaction.sources import (
    Source,
    lines_of_message,
    newest_calls,
    sources,
)

_FILES = "Parts of the files that you were working on, as they are now. Read a file for the rest"
_OUTPUTS = "Parts of what earlier commands printed. It may be out of date"
_BLOCK_LINES = 12
_HEADING_TOKENS = 7
_TOPIC_MESSAGES, _TOPIC_CALLS, _MAX_MENTIONS = 6, 20, 2
_DISTINCTIVE_CHARS = 12
_NAME_IN_CODE = re.compile(r"\b(?=\w*(?:[a-z][A-Z]|\w_\w))\w{6,80}\b")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_FRESH_CALLS = 5  # Added to a block's age, so that the last few calls count much alike.
_HEAD_LINES = 24
# How many times as much each is worth as other lines. Most changes touch a file's imports too.
_EDITED_BLOCK, _HEAD_OF_FILE = 2, 2


class _Block(NamedTuple):
    worth: float
    """For each token that it takes."""
    size: int
    source: Source
    lines: dict[int, str]
    """By their numbers, from 1."""
    gone: set[str]
    """Its distinctive lines that have left the view."""


async def excerpts(
    ctx: Context, summary: str, staying: Sequence[Message], room: int
) -> list[Section]:
    """Fill `room` with the most useful blocks of lines that no message in `staying` holds."""
    if room <= 0:
        return []
    in_view = {line for message in staying for line in lines_of_message(message)}
    topic = _Topic(ctx, summary, staying)
    blocks = [block for source in await sources(ctx) for block in _blocks(source, in_view)]
    chosen: dict[Source, dict[int, str]] = {}
    for block in sorted(blocks, key=lambda block: -block.worth * topic.nearness(block)):
        lines = chosen.get(block.source, {})
        size = block.size + (0 if min(block.lines) - 1 in lines else _HEADING_TOKENS)
        size += 0 if lines else estimate_tokens(block.source.title)
        if size <= room and not block.gone <= in_view:
            room -= size
            chosen[block.source] = lines | block.lines
            in_view |= block.gone
    sections = []
    for label, is_file in ((_OUTPUTS, False), (_FILES, True)):
        parts = [_shown(s, lines) for s, lines in chosen.items() if s.is_file == is_file]
        sections += [Section(label, "\n".join(parts))] if parts else []
    return sections


class _Topic:
    """What was last said, searched for and changed, which names the code that comes next."""

    def __init__(self, ctx: Context, summary: str, staying: Sequence[Message]) -> None:
        messages = reversed(ctx.session.messages)
        said = (m for m in messages if isinstance(m, AssistantMessage | UserMessage))
        texts = (m.typed if isinstance(m, UserMessage) else m.text for m in said)
        latest = itertools.islice(filter(None, texts), _TOPIC_MESSAGES)
        requests = (m.typed for m in staying if isinstance(m, UserMessage))
        talk = "\n".join([summary, *requests, *latest])
        calls = itertools.islice(newest_calls(ctx), _TOPIC_CALLS)
        commands = (ctx.agent.effects_of(call).command or "" for call, _ in calls)
        self._words = _words_in(talk)
        self._names = set(_NAME_IN_CODE.findall("\n".join([talk, *commands])))

    def nearness(self, block: _Block) -> float:
        """Score a block, from 1 up, by the words and the names in code that it shares."""
        text = "\n".join([*block.gone, *(path.name for path in block.source.paths)])
        words = self._words & _words_in(text)
        names = self._names.intersection(_NAME_IN_CODE.findall(text))
        return math.sqrt(1 + len(words)) * (1 + min(len(names), _MAX_MENTIONS))


def _words_in(text: str) -> set[str]:
    """Give its words, with names split, so that "the price total" finds `totalPrice`."""
    return set(map(str.lower, _WORD.findall(text)))


def _blocks(source: Source, in_view: set[str]) -> Iterator[_Block]:
    """Yield the blocks that have left the view. Recent and edited ones are worth the most."""
    bare = list(map(source.bare, source.lines))
    counts = Counter(bare)
    for start in range(0, len(bare), _BLOCK_LINES):
        rows = range(start, min(start + _BLOCK_LINES, len(bare)))
        known = [row for row in rows if not bare[row] or bare[row] in source.seen]
        telling = [bare[row] for row in known if len(bare[row]) >= _DISTINCTIVE_CHARS]
        if not (gone := set(telling) - in_view) or source.superseded.intersection(telling):
            continue
        # A line that the file repeats does not show when this block was seen.
        ages = [source.seen[text] for text in telling if counts[text] == 1]
        age = min(ages, default=max(source.seen[text] for text in telling))
        worth = 1 / math.sqrt(_FRESH_CALLS + age)
        worth *= _EDITED_BLOCK if source.written & gone else 1
        worth *= _HEAD_OF_FILE if source.is_file and start < _HEAD_LINES else 1
        lines = {row + 1: source.lines[row] for row in known}
        size = estimate_tokens("\n".join(lines.values()))
        yield _Block(worth / (size + _HEADING_TOKENS), size, source, lines, gone)


def _shown(source: Source, lines: dict[int, str]) -> str:
    """Put each unbroken run of `lines` under a heading."""
    parts = [f"{source.title}:"]
    for _, pairs in itertools.groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in pairs]
        text = "\n".join(lines[number] for number in numbers)
        if len(text.strip()) >= _DISTINCTIVE_CHARS:
            heading = f"Lines {numbers[0]}-{numbers[-1]}:" if source.is_file else "A part:"
            parts += [heading, code_block(text)]
    return "\n".join(parts)
