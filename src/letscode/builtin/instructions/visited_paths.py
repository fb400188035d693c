"""Where in the project the conversation has been, which decides what instructions it gets."""

import os
from pathlib import Path

from letscode import (
    AssistantMessage,
    Context,
    FileDetails,
    Message,
    PromptMeta,
    ToolMessage,
    UserMessage,
)
from letscode.util.globs import anchored, path_matches


class Visited:
    """The paths so far. Each message is read once, and each file is tried once for a pattern."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._folders: dict[str, Path] = {}
        self._files: list[str] = []
        self._named: set[str] = set()
        self._files_that_miss: dict[str, int] = {}
        """For each pattern, how many of the first `_files` are known not to match it."""
        self._messages_seen = 0
        self._last_id = ""

    def update(self, ctx: Context) -> None:
        root, messages = str(ctx.settings.config_root), ctx.session.messages
        seen = self._messages_seen
        on_same_branch = 0 < seen <= len(messages) and messages[seen - 1].id == self._last_id
        if not on_same_branch:
            self._forget()
            self._folders[root] = Path(root)
            self._enter(str(ctx.settings.cwd), root)
        for message in messages[self._messages_seen :]:
            for path in _paths_in(message, ctx):
                if (named := os.path.join(ctx.settings.cwd, path)) not in self._named:
                    self._named.add(named)
                    self._enter(os.path.realpath(named), root)
            self._messages_seen += 1
            self._last_id = message.id

    @property
    def folders(self) -> list[Path]:
        """List the root, then the others, outermost first."""
        return sorted(self._folders.values(), key=lambda folder: len(folder.parts))

    def has_file_like(self, pattern: str) -> bool:
        misses, glob = self._files_that_miss.get(pattern, 0), anchored(pattern)
        for file in self._files[misses:]:
            if path_matches(glob, file, choices=True):
                break
            misses += 1
        self._files_that_miss[pattern] = misses
        return misses < len(self._files)

    def _enter(self, path: str, root: str) -> None:
        inside = os.path.join(root, "")
        folder = path
        if path.startswith(inside) and not os.path.isdir(path):
            self._files.append(path.removeprefix(inside))
            folder = os.path.dirname(path)
        while folder not in self._folders and folder.startswith(inside):
            if os.path.basename(folder) != ".letscode":  # Its file belongs to the folder above.
                self._folders[folder] = Path(folder)
            folder = os.path.dirname(folder)


def _paths_in(message: Message, ctx: Context) -> list[str]:
    paths: list[str] = []
    if isinstance(message, UserMessage):
        paths = PromptMeta.of(message).files
    elif isinstance(message, AssistantMessage):
        paths = [path for call in message.tool_calls for path in ctx.agent.effects_of(call).paths]
    elif isinstance(message, ToolMessage) and (file := FileDetails.of(message)):
        paths = [file.path]
    return [path for path in paths if path and "\0" not in path]
