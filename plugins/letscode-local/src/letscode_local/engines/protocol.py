"""What the rest of the package needs from a program that runs models."""

import ssl
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, Protocol

import httpx2

from letscode import Context, LetscodeError, Model, Provider, StreamEvent

HOST = "127.0.0.1"
# Stands for the message that the user has yet to type.
PLACEHOLDER = "\N{OBJECT REPLACEMENT CHARACTER}"
Emit = Callable[[StreamEvent], Awaitable[None]]


class UnsuitedError(LetscodeError):
    """This engine cannot run this model, though another may."""


class Launch(NamedTuple):
    command: list[str]
    environment: dict[str, str]


class Engine(Protocol):
    """One program with one model file."""

    name: str

    def launch(self, folder: Path, port: int, key: str) -> Launch:
        """Say how to start the server. `folder` is its own."""

    async def describe(self, model: Model, client: httpx2.AsyncClient) -> bool:
        """Fill in the model's window and facts, or return False while the server is loading."""

    def provider(self, model: Model, ctx: Context) -> Provider: ...


def loopback_client(model: Model, timeout: float) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        base_url=model.base_url.removesuffix("/v1"),
        headers={"Authorization": f"Bearer {model.api_key}"},
        timeout=timeout,
        trust_env=False,
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),  # Loading certificates takes time.
    )
