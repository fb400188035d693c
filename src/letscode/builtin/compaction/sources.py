"""The files and outputs that the model has been working with, and what it has seen of each."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from letscode import (
    AssistantMessage,
    Context,
    FileDetails,
    Message,
    ToolCall,
    ToolMessage,
    decode_text,
    one_line,
    shown_path,
)

_MAX_CALLS, _MAX_FILES, _MAX_FILE_BYTES, _MAX_COMMAND_CHARS = 400, 100, 1 << 20, 2_000
_LINE_NUMBER = re.compile(r"\s*(?:[\w./-]+[:-])?\d+[\t:|→-]")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w+")
_CHANGE_OF_FOLDER = re.compile(r"""\s*cd +(['"]?)([^\n'"&;]+?)\1 *(?:&&|;|\n)""")
_CHANGE = re.compile(r"^((?:-.*\n)++)((?:\+.*\n?)*)", re.MULTILINE)


@dataclass(eq=False)
class Source:
    """A file as it is now, or what a command printed.

    `seen` has the lines that the model knows, stripped, and how many calls ago it saw each.
    `written` has those that it wrote. `time` is when the file was saved or the output printed.
    `superseded` has the lines of an output that were since edited, or that a file stands for.
    """

    title: str
    is_file: bool
    paths: list[Path]
    lines: list[str] = field(default_factory=list)
    seen: dict[str, int] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    time: float = 0
    superseded: set[str] = field(default_factory=set)

    def bare(self, line: str) -> str:
        number = None if self.is_file else _LINE_NUMBER.match(line)
        return line[number.end() if number else 0 :].strip()


async def sources(ctx: Context) -> list[Source]:
    """Return the files that the last calls name, and then the outputs.

    An output is left out once a file that its command names has changed.
    """
    files: dict[Path, Source] = {}
    outputs: dict[str, Source] = {}
    replaced: set[str] = set()
    calls = list(enumerate(itertools.islice(newest_calls(ctx), _MAX_CALLS)))
    for age, (call, result) in reversed(calls):
        effects = ctx.agent.effects_of(call)
        command = effects.command or ""
        paths = list(map(ctx.env.resolve, [*_named_in(command), *effects.reads, *effects.writes]))
        given = set(_lines_of_value(call.arguments)) if effects.writes else set()
        shown = dict.fromkeys(_lines_of_value(result.text), age)
        changes = list(_changes(result))
        replaced.update(*(old - new for old, new in changes))
        for path in paths:
            unseen = Source(shown_path(path, ctx.cwd), True, [path])
            file = files[path] = files.pop(path, unseen)
            # An edit may write only parts of lines, but the model knows what it made of them.
            written = given.union(*(new for old, new in changes if old <= file.seen.keys()))
            file.seen |= shown | dict.fromkeys(written, age)
            file.written |= written
        outputs.pop(command, None)
        if command and not result.is_error:  # An old failure would look like one that remains.
            title = f"Earlier output of `{one_line(_without_cd(command)[1], 100)}`"
            lines = result.text.split("\n")
            outputs[command] = Source(title, False, paths, lines, shown, time=result.timestamp)
    newest = list(itertools.islice(reversed(files.values()), _MAX_FILES))
    for file in newest:
        file.lines, file.time = await _on_disk(file.paths[0], ctx)
    current = []
    for output in reversed(outputs.values()):
        named = [files[path] for path in set(output.paths)]
        if all(file.time <= output.time for file in named):
            elsewhere = itertools.chain(replaced, *(map(str.strip, file.lines) for file in named))
            output.superseded = output.seen.keys() & elsewhere
            current.append(output)
    return [*newest, *current]


def _without_cd(command: str) -> tuple[str, str]:
    """Split a command into the folder that it first enters, if any, and the rest."""
    entered = _CHANGE_OF_FOLDER.match(command)
    return (entered[2], command[entered.end() :].strip()) if entered else ("", command)


def _named_in(command: str) -> list[str]:
    folder, rest = _without_cd(command[:_MAX_COMMAND_CHARS])
    return [os.path.join(folder, name) for name in _FILE_NAME.findall(rest)[:_MAX_FILES]]


def _changes(result: ToolMessage) -> Iterator[tuple[set[str], set[str]]]:
    """Yield the old and the new lines of each replacement in a result's diff."""
    details = FileDetails.of(result)
    for change in _CHANGE.findall((details and details.diff) or ""):
        old, new = ({line[1:].strip() for line in lines.splitlines()} for lines in change)
        yield old, new


def newest_calls(ctx: Context) -> Iterator[tuple[ToolCall, ToolMessage]]:
    results: dict[str, ToolMessage] = {}
    for message in reversed(ctx.session.messages):
        if isinstance(message, ToolMessage) and message.ran:
            results[message.tool_call_id] = message
        elif isinstance(message, AssistantMessage):
            made = reversed(message.tool_calls)
            yield from ((call, results.pop(call.id)) for call in made if call.id in results)


def lines_of_message(message: Message) -> Iterator[str]:
    if isinstance(message, ToolMessage):
        yield from _lines_of_value(message.text)
    elif isinstance(message, AssistantMessage):
        yield from _lines_of_value([call.arguments for call in message.tool_calls])


def _lines_of_value(value: Any) -> Iterator[str]:
    """Yield each line of each text, stripped, and again without its number or a patch's sign."""
    for text in _texts_in(value):
        for line in text.split("\n"):
            yield line.strip()
            if number := _LINE_NUMBER.match(line):
                yield line[number.end() :].strip()
            elif line.startswith("+"):
                yield line[1:].strip()


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


async def _on_disk(path: Path, ctx: Context) -> tuple[list[str], float]:
    """Return a file's lines and the time of its last change."""
    try:
        info = await ctx.env.stat(path)
        if info is None or info.kind != "file" or info.size > _MAX_FILE_BYTES:
            return [], 0
        data = await ctx.env.read_bytes(path)
    except OSError:
        return [], 0
    return decode_text(data).split("\n"), info.mtime_ns / 1e9
