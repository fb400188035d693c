"""Passing events to the frontend and the plugins, and saving messages before they hear of them."""

import inspect
from collections.abc import Callable

from letscode.agent.host import Host, log, strict
from letscode.core.context import Listener, Session
from letscode.core.errors import describe_error
from letscode.core.events import Event, MessageEnd, MessageStart
from letscode.core.messages import Message


class EventSink:
    def __init__(self, host: Host, session: Session, warn: Callable[[str], None]) -> None:
        self._host, self._session, self._warn = host, session, warn
        self._listeners: list[Listener] = []

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def emit(self, event: Event) -> None:
        """Give `event` to each listener, and then to the `on_event` hook."""
        for listener in tuple(self._listeners):
            try:
                if (pending := listener(event)) is not None and inspect.isawaitable(pending):
                    await pending
            except Exception as error:
                if strict():
                    raise
                log.debug("a listener failed", exc_info=True)
                self._warn(f"Could not show an event: {describe_error(error)}")
        await self._host.all("on_event", event=event)

    async def record(self, message: Message, *, started: bool = False) -> None:
        """Save `message` and then announce it, so that no observer comes between it and the disk.

        `started` means that its `MessageStart` has been sent already.
        """
        self._session.append(message)
        if not started:
            await self.emit(MessageStart(message))
        await self.emit(MessageEnd(message))
