"""How the program around a terminal's conversation follows it, whichever frontend draws it."""

import contextlib
from contextvars import ContextVar
from typing import Protocol


class Observed(Protocol):
    """The part of a `ConversationDriver` that its observer uses."""

    def on_attach(self) -> None: ...

    def on_abandon(self) -> None: ...

    def leave(self) -> None: ...


class Observer:
    """Is told of a conversation's course. This one does nothing with it."""

    def begin(self, conversation: Observed) -> None:
        pass

    def doing(self, activity: str | None) -> None:
        pass

    def asking(self, question: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    async def end(self, error: str | None) -> None:
        pass


OBSERVER: ContextVar[Observer] = ContextVar("observer")
