"""What the plugin keeps for one agent."""

import asyncio

from letscode.llm.models.presets import Service
from letscode.util.tasks import Tasks


class ModelsState:
    """The lookups under way, the names to complete, and what a resumed session decided.

    `recalled` is a server that only the session names. `given_key_url` gets `--api-key`.
    `default_lookup` asks the provider whether its default model has a successor.
    """

    def __init__(self) -> None:
        self.lookups = Tasks()
        self.names: list[str] = []
        self.recalled: Service | None = None
        self.given_key_url: str | None = None
        self.default_lookup: asyncio.Task[None] | None = None
