"""Deciding what stays, what is cut and what is summarised. Sizes are estimated tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from letscode import (
    CHARS_PER_TOKEN,
    AssistantMessage,
    Compaction,
    Context,
    CustomMessage,
    Message,
    PromptMeta,
    ReplyMeta,
    Section,
    ToolMessage,
    UserMessage,
    estimate_tokens,
)
from letscode.builtin.compaction.entry import cut, is_compaction, remainder_of
from letscode.builtin.compaction.pins import as_text, earlier_prompts, plugins_pins
from letscode.builtin.compaction.size import ceiling, size_of, threshold

# Shares of the space that the system prompt and the tools leave.
_TYPED_SHARE, _REQUEST_SHARE = 0.9, 0.75
# Shares of what is left after the requests.
_PINNED_SHARE, _EARLIER_SHARE = 0.3, 0.08
# Shares of what is left after those too. Together they stay well under the next compaction.
# The recent messages and the excerpts together get `_KEPT_SHARE` of what lies below it.
_SUMMARY_SHARE, _RECENT_SHARE, _UNREAD_SHARE, _KEPT_SHARE = 0.15, 0.15, 0.7, 0.63
_MIN_SUMMARY, _MAX_SUMMARY, _MAX_EARLIER, _MAX_EXCERPTS = 100, 3_000, 4_000, 24_000
_MIN_CUT_CHARS = 200


@dataclass
class Plan:
    """What one compaction keeps, cuts and summarises.

    The branch stays in view from the index `start`, and `dropped` is summarised.

    `requests` are the user's messages that stay word for word. `cuts` is as in `Compaction`.
    `pins` follow the summary, and so do `excerpt_size` tokens of files and outputs.
    """

    previous: Compaction | None
    requests: list[UserMessage]
    request_size: int
    dropped: list[Message]
    start: int
    cuts: dict[str, int]
    summary_size: int
    pins: list[Section]
    excerpt_size: int


async def make_plan(ctx: Context, space: int, *, by_hand: bool) -> Plan:
    """Fit the conversation well inside `space`."""
    branch = ctx.session.messages
    remainder = remainder_of(branch, ctx.session.entries)
    older, first = (remainder.requests, remainder.start) if remainder else ([], 0)
    places = [index for index in range(first, len(branch)) if not is_compaction(branch[index])]
    recent = [branch[index] for index in places]

    in_view = {message.id for message in [*older, *recent]}
    requests = _current_requests(branch, in_view, int(space * _TYPED_SHARE))
    cuts, request_size = await _fit(requests, int(space * _REQUEST_SHARE), ctx, requests=True)
    pinned = {message.id for message in requests}
    free = max(space - request_size, 0)
    pins = await plugins_pins(ctx, int(min(free, ceiling(ctx)) * _PINNED_SHARE))
    earlier_size = min(int(min(free, ceiling(ctx)) * _EARLIER_SHARE), _MAX_EARLIER)
    free = max(free - sum(estimate_tokens(as_text(pin)) for pin in pins), 0)

    keep, unread_cuts, kept_size = await _choose_recent(recent, pinned, free, ctx, by_hand=by_hand)

    def dropped_before(end: int) -> list[Message]:
        return [message for message in [*older, *recent[:end]] if message.id not in pinned]

    if by_hand:
        # The user wants room, so all that precedes the last request goes, and if that frees
        # nothing, all that follows it too.
        keep = max([keep, *(i for i, m in enumerate(recent) if m.id in pinned)])
        if not await size_of(dropped_before(keep), ctx):
            keep = len(recent)
    dropped = dropped_before(keep)
    if not await size_of(dropped, ctx):
        dropped, keep = [], 0
    places.append(len(branch))
    start = places[keep] if keep else first
    earlier = [m for m in branch[:start] if isinstance(m, UserMessage) and m.id not in pinned]
    below_threshold = free * threshold(ctx) // ctx.agent.window
    excerpt_size = min(int(below_threshold * _KEPT_SHARE) - kept_size, _MAX_EXCERPTS)
    return Plan(
        previous=remainder.compaction if remainder else None,
        requests=requests,
        request_size=request_size,
        dropped=dropped,
        start=start,
        cuts=cuts | unread_cuts,
        summary_size=max(_MIN_SUMMARY, min(int(free * _SUMMARY_SHARE), _MAX_SUMMARY)),
        pins=[*earlier_prompts(earlier, earlier_size), *pins],
        excerpt_size=excerpt_size,
    )


async def _choose_recent(
    recent: list[Message], pinned: set[str], free: int, ctx: Context, *, by_hand: bool
) -> tuple[int, dict[str, int], int]:
    """The index from which `recent` stays, the cuts that make its unread end fit, and its size."""
    first_unread = _first_unread(recent)
    unread = [message for message in recent[first_unread:] if message.id not in pinned]
    cuts, unread_size = await _fit(unread, int(free * _UNREAD_SHARE), ctx)
    if unread_size > free * _UNREAD_SHARE:
        return len(recent), {}, 0
    sizes = [0 if m.id in pinned else await size_of([m], ctx) for m in recent[:first_unread]]
    budget = int(min(free, ceiling(ctx)) * _RECENT_SHARE) - unread_size
    if not by_hand:
        budget = min(budget, sum(sizes) // 2)
    keep = _first_kept(recent, sizes, budget)
    return keep, cuts, sum(sizes[keep:]) + unread_size


def _current_requests(
    branch: Sequence[Message], in_view: set[str], budget: int
) -> list[UserMessage]:
    """The last message, and as many as fit of the job's others: its request first, then remarks."""
    found: list[UserMessage] = []
    for message in reversed(branch):
        if isinstance(message, UserMessage) and message.id in in_view:
            found.insert(0, message)
        elif found and _is_final_answer(message) and not PromptMeta.of(found[0]).continues:
            break
    chosen = found[-1:]
    budget -= sum(estimate_tokens(message.typed) for message in chosen)
    for message in found[:-1]:
        if (size := estimate_tokens(message.typed)) <= budget:
            chosen.insert(-1, message)
            budget -= size
    return chosen


def _is_final_answer(message: Message) -> bool:
    return (
        isinstance(message, AssistantMessage)
        and not message.tool_calls
        and not ReplyMeta.of(message).aborted
        and message.stop_reason not in ("error", "max_tokens")
    )


def _first_unread(messages: Sequence[Message]) -> int:
    """Where the part begins that the model has yet to read, with the calls that it answers."""
    for index in reversed(range(len(messages))):
        if isinstance(message := messages[index], AssistantMessage):
            return index if message.tool_calls else index + 1
    return 0


def _first_kept(messages: Sequence[Message], sizes: list[int], budget: int) -> int:
    """The earliest index that the budget allows: at a prompt if possible, never at a tool result.

    `sizes` are those of the messages that the model has read. The rest stay in any case.
    """
    start, prompt, in_batch = len(sizes), None, False
    for index in reversed(range(len(messages))):
        message = messages[index]
        if index < len(sizes) and (budget := budget - sizes[index]) < 0:
            break
        if not isinstance(message, CustomMessage):
            in_batch = isinstance(message, ToolMessage)
        if index <= len(sizes) and not in_batch:
            start = index
            prompt = index if isinstance(message, UserMessage) else prompt
    return start if prompt is None else prompt


async def _fit(
    messages: Sequence[Message], budget: int, ctx: Context, *, requests: bool = False
) -> tuple[dict[str, int], int]:
    """Cut the longest texts until the messages fit, if they can. Returns the cuts and the size."""
    size = await size_of(messages, ctx)
    limit, cuts = max(budget * CHARS_PER_TOKEN, _MIN_CUT_CHARS), {}
    while size > budget:
        shortened = [cut(message, limit, requests) for message in messages]
        cuts = {old.id: limit for old, new in zip(messages, shortened, strict=True) if old != new}
        size = await size_of(shortened, ctx)
        if limit == _MIN_CUT_CHARS:
            break
        limit = max(limit * 7 // 8, _MIN_CUT_CHARS)
    return cuts, size
