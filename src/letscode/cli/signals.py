"""Running a frontend or a subcommand to its end, through any signal."""

import asyncio
import gc
import os
import signal
from collections.abc import Awaitable, Callable
from typing import Any

from letscode.agent.agent import LocalAgent

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# With Python's 700, the parts of each request would be examined many times while they are in use.
# This is also more than the imports before the first request make.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


async def supervised(agent: LocalAgent, work: Callable[[LocalAgent], Awaitable[int]]) -> int:
    """Turn a signal into a cancellation, and close the agent whatever happens."""
    working = asyncio.ensure_future(work(agent))
    task: asyncio.Future[Any] = working
    received: list[int] = []

    def stop(number: int) -> None:
        # A hung-up terminal signals twice; only a person's second Ctrl+C cuts the clean-up short.
        if not received or number == signal.SIGINT:
            received.append(number)
            task.cancel()

    def exit_at_once(number: int, _frame: object) -> None:
        first_signal = received[0] if received else number
        os._exit(128 + first_signal)

    loop = asyncio.get_running_loop()
    for number in _SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN
        if not under_nohup:
            loop.add_signal_handler(number, stop, number)
    gc.freeze()  # `main` turned the collector off for the start-up.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    try:
        await asyncio.wait([task])
    finally:
        task = asyncio.ensure_future(agent.close("interrupt" if received else "done"))
        await asyncio.wait([task])
        # The interpreter still waits for any tool on a thread, which only a signal can cut short.
        for number in _SIGNALS:
            if loop.remove_signal_handler(number):
                signal.signal(number, exit_at_once)
    if received:
        for ended in (working, task):  # What a dead terminal raised is of no interest.
            if not ended.cancelled():
                ended.exception()
        return 128 + received[0]
    task.result()
    return working.result()
