"""What the plugin keeps for one agent."""

import asyncio
from collections.abc import Coroutine

from letscode.llm.models.presets import Service


class ModelsState:
    """The lookups under way, the names to complete, and what a resumed session decided.

    `recalled` is a server that only the session names. `given_key_url` gets `--api-key`.
    `default_lookup` asks the provider whether its default model has a successor.
    """

    def __init__(self) -> None:
        self.lookups: set[asyncio.Task[None]] = set()
        self.names: list[str] = []
        self.recalled: Service | None = None
        self.given_key_url: str | None = None
        self.default_lookup: asyncio.Task[None] | None = None

    def start(self, lookup: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """Run a lookup beside the conversation, until the agent closes."""
        task = asyncio.create_task(lookup)
        self.lookups.add(task)
        task.add_done_callback(self.lookups.discard)
        return task
