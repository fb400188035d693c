"""What the plugin keeps for one agent."""

import asyncio

from letscode.llm.models.presets import Service


class ModelsState:
    """The lookups under way, the names to complete, and what a resumed session decided.

    `recalled` is a server that only the session names. `given_key_url` gets `--api-key`.
    """

    def __init__(self) -> None:
        self.lookups: set[asyncio.Task[None]] = set()
        self.names: list[str] = []
        self.recalled: Service | None = None
        self.given_key_url: str | None = None
