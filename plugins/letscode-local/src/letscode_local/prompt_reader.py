"""The wait while a server reads a prompt: starting on it early, and showing how far it has got.

A server reports nothing useful until it has read a whole batch, which can take a minute. So the
progress is worked out from the length of the new text and the speed of the last long reading.
"""

import asyncio
import contextlib
import os
import time
from pathlib import Path

from msgspec.structs import replace

from letscode import (
    CHARS_PER_TOKEN,
    AssistantMessage,
    Context,
    LetscodeError,
    LLMMessage,
    Provider,
    Request,
    StreamEvent,
    to_json,
    write_atomically,
)
from letscode_local.engines.protocol import PLACEHOLDER, Emit
from letscode_local.figures import bar

QUIET_SECONDS = 2.0
_TICK_SECONDS = 0.5
_LINE_SECONDS = 30
_LONG_ENOUGH_TO_TIME = 1000


class PromptReader:
    """Sends prompts to one server, and tracks how much is unread. Lengths are in characters."""

    def __init__(self, speed_file: Path) -> None:
        self._speed_file = speed_file
        self._last_prompt = ""
        self._unread = 0
        self._since = 0.0
        self._ahead: asyncio.Task[None] | None = None

    def read_ahead(self, provider: Provider, ctx: Context) -> None:
        """Have the server read the conversation so far, while the user types the next message."""
        if self._ahead is None or self._ahead.done():
            self._ahead = asyncio.create_task(self._read_ahead(provider, ctx))

    async def stop(self) -> None:
        if self._ahead:
            self._ahead.cancel()
            await asyncio.wait([self._ahead])

    async def ask(self, provider: Provider, request: Request, emit: Emit) -> AssistantMessage:
        """Send a request, and time how long the server takes to read what is new in it."""
        prompt = _flattened(request)
        new = len(prompt) - len(os.path.commonprefix([prompt, self._last_prompt]))  # noqa: RUF071
        self._last_prompt = prompt
        if not self._unread:
            self._since = time.monotonic()
        self._unread += new

        async def time_first_event(event: StreamEvent) -> None:
            nonlocal new
            if new:
                self._note_read(new)
                new = 0
            await emit(event)

        try:
            return await provider.stream(request, time_first_event)
        finally:
            self._unread -= new

    def progress(self) -> str:
        seconds = time.monotonic() - self._since
        tokens = f"about {max(round(self._unread / CHARS_PER_TOKEN, -2), 100):,.0f} tokens"
        with contextlib.suppress(OSError, ValueError):
            read = int(seconds * float(self._speed_file.read_text()))
            if read < self._unread:  # Past that the estimate was wrong, and a full bar would lie.
                return f"reading {bar(read, self._unread)} of {tokens}"
        return f"reading {tokens}, {seconds:.0f} s so far"

    def _note_read(self, length: int) -> None:
        now = time.monotonic()
        if length >= _LONG_ENOUGH_TO_TIME:
            with contextlib.suppress(OSError):
                write_atomically(self._speed_file, f"{length / (now - self._since):.0f}")
        self._unread -= length
        self._since = now

    async def _read_ahead(self, provider: Provider, ctx: Context) -> None:
        async def ignore(event: StreamEvent) -> None:
            pass

        # Whatever goes wrong here goes wrong for the real request too, which reports it.
        with contextlib.suppress(LetscodeError):
            async with contextlib.aclosing(provider):
                request = await ctx.agent.next_request()
                if others := await ctx.fire("opening_request", request=request):
                    request = others[-1]
                if not self._unread:  # A message already sent needs no help.
                    messages = [*request.messages, LLMMessage.user(PLACEHOLDER)]
                    opening = replace(request, messages=messages, max_tokens=1)
                    await self.ask(provider, opening, ignore)


class WatchedProvider:
    """Shows the progress among the agent's labels until the reply begins."""

    def __init__(self, inner: Provider, reader: PromptReader, ctx: Context) -> None:
        self._inner, self._reader, self._ctx = inner, reader, ctx

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        display = asyncio.create_task(self._show_progress())

        async def end_display(event: StreamEvent) -> None:
            display.cancel()
            await emit(event)

        try:
            return await self._reader.ask(self._inner, request, end_display)
        finally:
            display.cancel()
            await asyncio.wait([display])

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def _show_progress(self) -> None:
        labels, ui = self._ctx.agent.labels, self._ctx.ui
        next_line = time.monotonic() + _LINE_SECONDS
        try:
            await asyncio.sleep(QUIET_SECONDS)
            while True:
                labels["reading"] = self._reader.progress()
                if not ui.interactive and time.monotonic() > next_line:
                    next_line += _LINE_SECONDS
                    ui.notify(f"The model is {labels['reading']}.")
                await asyncio.sleep(_TICK_SECONDS)
        finally:
            labels.pop("reading", None)


def _flattened(request: Request) -> str:
    parts = [to_json(request.tools).decode(), request.system]
    for message in request.messages:
        parts += [message.text, *(to_json(call).decode() for call in message.tool_calls)]
    return "\n".join(parts)
