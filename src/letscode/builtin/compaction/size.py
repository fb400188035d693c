"""How full the window is. This runs before every request, so it looks back as little as it can."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

from letscode import (
    AssistantMessage,
    Context,
    CustomMessage,
    LLMMessage,
    Message,
    cut_middle,
    estimate_tokens,
)
from letscode.builtin.compaction.entry import is_compaction

_MIN_RESERVE, _MAX_RESERVE = 4_000, 32_000
_MESSAGES_LOOKED_AT = 60


class Config(msgspec.Struct):
    """The `[compaction]` table. `at` caps even a larger window, since each turn pays for it."""

    at: Annotated[int, msgspec.Meta(ge=4_000)] = 120_000


class Density:
    """How many tokens the server counts for each estimated one. Minified code can reach four."""

    value = 1.0

    def learn(self, counted: int, estimated: int) -> None:
        self.value = min(max(counted / estimated, 1.0), 4.0)


def ceiling(ctx: Context) -> int:
    return ctx.settings.table("compaction", Config).at


def threshold(ctx: Context) -> int:
    """The largest request that leaves the model room to answer, and is under the ceiling.

    That room is an eighth of the window, or up to a fifth for a model that writes at length.
    """
    window, latest = ctx.agent.window, ctx.session.messages[-_MESSAGES_LOOKED_AT:]
    written = (m.usage.output_tokens for m in latest if isinstance(m, AssistantMessage) and m.usage)
    wanted = max(window // 8, _MIN_RESERVE, max(written, default=0) * 5 // 4)
    return min(window - min(wanted, window // 5, _MAX_RESERVE), ceiling(ctx))


def shorten(text: str, tokens: int) -> str:
    size = estimate_tokens(text)
    return text if size <= tokens else cut_middle(text, len(text) * tokens // size)


async def rendered(message: CustomMessage, ctx: Context) -> LLMMessage | None:
    return next(iter(await ctx.fire("render_custom_message", message=message)), None)


async def size_of(messages: Iterable[Message], ctx: Context) -> int:
    """The estimated tokens of the messages as the model gets them."""
    total = 0
    for message in messages:
        sent = await rendered(message, ctx) if isinstance(message, CustomMessage) else message
        total += estimate_tokens(sent) if sent else 0
    return total


async def reported_size(ctx: Context) -> int | None:
    """The server's last count plus an estimate of what came after, if that count still holds."""
    later: list[Message] = []
    for message in reversed(ctx.session.messages):
        if is_compaction(message):
            break
        if isinstance(message, AssistantMessage) and message.usage and message.usage.input_tokens:
            reply = max(message.usage.output_tokens, estimate_tokens(message))
            added = int(await size_of(later, ctx) * ctx.state(Density).value)
            return message.usage.input_tokens + reply + added
        later.append(message)
    return None


async def may_be_full(ctx: Context) -> bool:
    limit = threshold(ctx)
    used = await reported_size(ctx)
    if used is None:
        branch = ctx.session.messages
        # A short first prompt is not worth building the request twice, on the start-up path.
        if len(branch) < 4 and await size_of(branch, ctx) < limit // 4:
            return False
        used = estimate_tokens(await ctx.agent.next_request())
    return used > limit
