"""Standard input and output as a transport for the SDK."""

import asyncio
from collections.abc import Callable
from typing import Any

from acp import RequestError

from letscode import JsonLinesInput, JsonLinesOutput, LetscodeError

MAX_LINE_BYTES = 64 << 20


class Wire:
    """Carries the SDK's messages, and tells `sent` of each once nothing can overtake it."""

    def __init__(self, sent: Callable[[dict[str, Any]], None]) -> None:
        self.broken = asyncio.Event()
        self.output = JsonLinesOutput(on_broken=self.broken.set)
        self._input = JsonLinesInput(MAX_LINE_BYTES)
        self._sent = sent

    async def send(self, message: dict[str, Any]) -> None:
        self.output.send(message)
        self._sent(message)
        await self.output.drain()
        if self.output.broken:
            raise ConnectionError("the editor has stopped reading")

    async def receive(self) -> dict[str, Any] | None:
        while True:
            try:
                message = await self._input.receive()
            except EOFError:
                return None
            except ValueError:
                problem = RequestError.parse_error()
            except LetscodeError:
                limit = f"A message may take at most {MAX_LINE_BYTES >> 20} MB."
                problem = RequestError(RequestError.invalid_request().code, limit)
            else:
                if isinstance(message, dict) and message.keys() & {"method", "id"}:
                    return message
                problem = RequestError.invalid_request()
            self.output.send({"jsonrpc": "2.0", "id": None, "error": problem.to_error_obj()})
            await self.output.drain()

    async def close(self) -> None:
        """Keep the descriptors, since plugins may print until the program ends."""
