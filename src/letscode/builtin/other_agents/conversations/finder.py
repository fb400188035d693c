"""Finds a project's conversations from the first lines of each file, however large it is."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from letscode import Message, OtherConversation, UserMessage, main_checkout, one_line
from letscode.builtin.other_agents.conversations import claude_code, codex, pi
from letscode.builtin.other_agents.conversations.transcript import Lines, lines_of
from letscode.workspace.git import project_root

_HEAD_LINES = (12, 200)
"""The first prompt is sought in the shorter head, and only then in the longer."""
_TITLE_WIDTH = 100
_UUID_CHARS = 36


class _Format(NamedTuple):
    agent: str
    variable: str
    """Moves the agent's folder from `home`."""
    home: str
    files: str
    folder_of: Callable[[Iterable[bytes]], str]
    messages_of: Callable[[Lines], list[Message]]


_FORMATS = (
    _Format(
        "Claude Code",
        "CLAUDE_CONFIG_DIR",
        "~/.claude",
        "projects/*/*.jsonl",
        claude_code.folder_of,
        claude_code.messages_of,
    ),
    _Format(
        "Codex",
        "CODEX_HOME",
        "~/.codex",
        "sessions/*/*/*/rollout-*.jsonl",
        codex.folder_of,
        codex.messages_of,
    ),
    _Format(
        "pi",
        "PI_CODING_AGENT_DIR",
        "~/.pi/agent",
        "sessions/*/*.jsonl",
        pi.folder_of,
        pi.messages_of,
    ),
)


def conversations_of(root: Path) -> list[OtherConversation]:
    """List those that began in the project at `root`, in a subfolder or in a worktree."""
    is_ours = functools.cache(functools.partial(_belongs, main_checkout(root)))
    found: list[OtherConversation] = []
    for format in _FORMATS:
        home = Path(os.path.expanduser(os.environ.get(format.variable) or format.home))
        for path in home.glob(format.files):
            with contextlib.suppress(OSError, ValueError):
                head = lines_of(path, _HEAD_LINES[-1])
                if path.is_file() and is_ours(format.folder_of(head)):
                    found += filter(None, [_conversation(path, format)])
    return found


def _belongs(project: Path, folder: str) -> bool:
    if not os.path.isabs(folder):
        return False
    return main_checkout(project_root(Path(folder))) == project


def _conversation(path: Path, format: _Format) -> OtherConversation | None:
    """Describe a file by its first prompt. None if it has no prompt."""
    for count in _HEAD_LINES:
        for message in format.messages_of(functools.partial(lines_of, path, count)):
            if isinstance(message, UserMessage):
                return OtherConversation(
                    agent=format.agent,
                    id=one_line(path.stem[-_UUID_CHARS:], _UUID_CHARS),
                    title=one_line(message.typed, _TITLE_WIDTH),
                    modified=path.stat().st_mtime,
                    read=lambda: format.messages_of(functools.partial(lines_of, path)),
                )
    return None
