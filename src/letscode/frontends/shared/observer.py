"""How the program around a terminal's conversation follows it, whichever frontend draws it."""

import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol


class Observed(Protocol):
    """The part of a `ConversationDriver` that its observer uses."""

    def on_attach(self) -> None: ...

    def on_abandon(self) -> None: ...

    def leave(self) -> None: ...


class Observer:
    """Is told of a conversation's course. This one does nothing with it."""

    def doing(self, activity: str | None) -> None:
        pass

    def asking(self, question: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    async def end(self, error: str | None) -> None:
        pass


OBSERVE: ContextVar[Callable[[Observed], Observer]] = ContextVar("observe")
"""Makes the observer of each conversation. A frontend has no other link to its caller."""
