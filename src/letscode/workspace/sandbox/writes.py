"""The report of each change that a watched command is about to make to a file."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from letscode.workspace.sandbox.origin import Origin

Kind = Literal["write", "make", "remove", "rename", "exchange", "link", "mode", "attributes"]


class Write(NamedTuple):
    """A change that has not happened yet, and that the kernel may still refuse.

    A `write` opens a file for writing or truncates it. `make` makes a folder, a symlink or a pipe.
    A `rename` or a `link` leads from `source` to `path`, and an `exchange` swaps the two.
    `attributes` are the owner, the times and the extended attributes. Paths are resolved.
    """

    kind: Kind
    path: str
    existed: bool
    origin: Origin
    source: str | None = None


Subscriber = Callable[[Write], str | None]
"""It runs on the command's supervising thread, and the write waits until it returns.

To refuse the write it returns the reason, which the model is told. An exception refuses it too.
"""

_subscribers: list[Subscriber] = []


def subscribe(subscriber: Subscriber) -> Callable[[], None]:
    """Hear of the writes of all watched commands in this process. Call the result to stop."""
    _subscribers.append(subscriber)
    return lambda: _subscribers.remove(subscriber)


def announce(write: Write) -> str | None:
    """Tell the subscribers, and return the reason if one of them refuses."""
    for subscriber in tuple(_subscribers):
        if reason := subscriber(write):
            return reason
    return None
