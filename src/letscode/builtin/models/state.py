"""What the plugin keeps for one agent."""

import asyncio


class ModelsState:
    def __init__(self) -> None:
        self.lookups: set[asyncio.Task[None]] = set()
        self.names: list[str] = []
