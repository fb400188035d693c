"""Passing events to the frontend and the plugins, and saving messages before they hear of them."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import get_args, get_type_hints

import pluggy

from letscode.agent.host import Host, log, strict
from letscode.core.context import Listener, Session
from letscode.core.errors import describe_error
from letscode.core.events import Event, MessageEnd, MessageStart
from letscode.core.messages import Message


class EventSink:
    def __init__(self, host: Host, session: Session, warn: Callable[[str], None]) -> None:
        self._host, self._session, self._warn = host, session, warn
        self._listeners: list[Listener] = []
        self._everyone: list[pluggy.HookImpl] = []
        self._by_kind: dict[type, list[pluggy.HookImpl]] = {}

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
        await self.tell_plugins(event)

    async def tell_plugins(self, event: Event) -> None:
        for impl in self._plugins_for(type(event)):
            await self._host.contained(impl, "on_event", {"event": event})

    def _plugins_for(self, kind: type) -> list[pluggy.HookImpl]:
        everyone = self._host.implementations("on_event")
        if everyone != self._everyone:  # After a reload.
            self._everyone, self._by_kind = everyone, {}
        if kind not in self._by_kind:
            self._by_kind[kind] = [impl for impl in everyone if _wants(impl.function, kind)]
        return self._by_kind[kind]

    async def record(self, message: Message, *, started: bool = False) -> None:
        """Save `message` and then announce it, so that no observer comes between it and the disk.

        `started` means that its `MessageStart` has been sent already.
        """
        self._session.append(message)
        if not started:
            await self.emit(MessageStart(message))
        await self.emit(MessageEnd(message))


def _wants(listener: Callable[..., object], kind: type) -> bool:
    """Tell from the annotation of its `event` whether a listener takes this kind of event."""
    hint = None
    with suppress(Exception):  # An annotation may name what only a type checker imports.
        hint = get_type_hints(listener).get("event")
    named = get_args(hint) or (hint,)
    return kind in named or not all(each in get_args(Event) for each in named)
