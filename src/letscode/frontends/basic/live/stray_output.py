"""Catches what plugins print and what `--debug` logs, which would tear the live rows."""

import asyncio
import contextlib
import io
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TextIO


class _Lines(io.StringIO):
    """Hands whole lines to `show` on the event loop, from any thread."""

    def __init__(self, original: TextIO, show: Callable[[str], None]) -> None:
        super().__init__()
        self._original = original
        self._show = show
        self._loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()
        self._partial = ""
        self.active = True

    def write(self, text: str) -> int:
        if not self.active:  # Someone has kept a reference.
            return self._original.write(text)
        lines, newline, self._partial = (self._partial + text).rpartition("\n")
        if newline and threading.current_thread() is self._thread:
            self._show(lines)
        elif newline:
            self._loop.call_soon_threadsafe(self._show, lines)
        return len(text)

    def fileno(self) -> int:
        return self._original.fileno()


@contextlib.contextmanager
def stray_output_to(show: Callable[[str], None]) -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        for name in ("stdout", "stderr"):
            original = getattr(sys, name)
            if not original.isatty():
                continue
            lines = _Lines(original, show)
            setattr(sys, name, lines)
            restore.callback(setattr, sys, name, original)
            restore.callback(setattr, lines, "active", False)
            for handler in logging.getLogger().handlers:
                if isinstance(handler, logging.StreamHandler) and handler.stream is original:
                    restore.callback(handler.setStream, handler.setStream(lines))
        yield
