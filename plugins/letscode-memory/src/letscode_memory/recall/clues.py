"""What a reply's tool calls have turned up that a note may bear on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from letscode import AssistantMessage, CommandDetails, Message, ToolMessage, one_line
from letscode_memory.recall.relevance import GOOD_MATCH, for_path, ranked
from letscode_memory.state import Memory
from letscode_memory.text.paths import paths_in
from letscode_memory.text.words import both_ends

_NOTES_A_FAILURE = 8
_MAX_ERROR_LINES = 12
_ERROR_WORDS = ("error", "fail", "fatal", "exception", "panic", "denied", "refused", "cannot")
_IN_ANY_FAILURE = re.compile(
    r"\b(?:errors?|failed|cannot|exit code|traceback|most recent call last|file|line)\b", re.I
)


class Clue(NamedTuple):
    cause: str
    keys: list[str]


def clues_in(work: list[Message], memory: Memory) -> Iterator[Clue]:
    """Find notes for the failures and paths in `work`. Other output would match by chance."""
    calls = {c.id: c for m in work if isinstance(m, AssistantMessage) for c in m.tool_calls}
    for result in work:
        if not isinstance(result, ToolMessage) or result.tool_call_id not in calls:
            continue
        effects = memory.ctx.agent.effects_of(calls[result.tool_call_id])
        command = effects.command or ""
        paths = [str(memory.ctx.env.resolve(path)) for path in effects.paths]
        paths += paths_in(both_ends(command))
        if _has_failed(result, command):
            error = _error_in(result.text)
            telling = _IN_ANY_FAILURE.sub(" ", f"{command}\n{error}")
            keys = ranked(telling, memory, GOOD_MATCH)[:_NOTES_A_FAILURE]
            yield Clue(f"the failure of `{one_line(command, 60)}`", keys)
            paths += paths_in(error)
        for path in dict.fromkeys(paths):
            name = path.removeprefix(f"{memory.store.root}/")
            yield Clue(f"the file {one_line(name, 100)}", for_path(path, memory))


def _has_failed(result: ToolMessage, command: str) -> bool:
    if ended := CommandDetails.of(result):
        return (ended.failed or ended.exit_code is None) and ended.job is None
    return bool(command) and result.is_error and result.ran


def _error_in(output: str) -> str:
    """Cut a log to the lines that speak of an error, and its end, where the cause usually is."""
    lines = [line[:300] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if any(word in line.lower() for word in _ERROR_WORDS)]
    return "\n".join([*dict.fromkeys(telling)][:_MAX_ERROR_LINES] + lines[-_MAX_ERROR_LINES:])
