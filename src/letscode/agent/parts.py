"""What the loop, the calls and the plugins' contexts are given to work with."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from letscode.agent.alarm import Alarm
from letscode.agent.call_guard import CallGuard
from letscode.agent.conversation import Conversation
from letscode.agent.effects import KnownEffects
from letscode.agent.events import EventSink
from letscode.agent.host import Host
from letscode.agent.masker import Masker
from letscode.agent.models import ModelChoice
from letscode.core.context import Agent
from letscode.core.messages import AssistantMessage
from letscode.core.model import Report, Request


class RunningCall(Struct, frozen=True, eq=False):
    """A call whose tool is at work. `plugin` is the tool's owner."""

    plugin: str
    guard: CallGuard
    progress: Callable[[str], Awaitable[None]]
    remark: asyncio.Event


class Parts(Struct, frozen=True):
    """An agent as plugins see it, and the parts of it that they do not see."""

    agent: Agent
    host: Host
    events: EventSink
    effects: KnownEffects
    session: Conversation
    models: ModelChoice
    masker: Masker
    alarm: Alarm
    send: Callable[[Request, Report], Awaitable[AssistantMessage]]
    """Makes one request to the model, and counts what it used."""
    warn_once: Callable[[str], None]
    states: dict[object, Any] = {}
    """What `ctx.state` has made, by its factory."""
    running_calls: list[RunningCall] = []
