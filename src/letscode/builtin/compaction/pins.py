"""The texts that stay word for word after a summary: plugins' own, and the user's older words."""

from collections.abc import Sequence

from letscode import Context, CustomMessage, Message, Section, UserMessage, estimate_tokens
from letscode.builtin.compaction.entry import Remainder
from letscode.builtin.compaction.size import shorten, threshold

_EARLIER = "What the user wrote before the present request, oldest first. It has been answered"
_LEAST_PROMPT_TOKENS = 50
_LATE_SHARE = 0.25


class _LatePins(dict[str, list[str]]):
    """The late pins by their compaction's id, kept so that each request extends the last."""


async def plugins_pins(ctx: Context, room: int) -> list[Section]:
    """Ask the plugins. If their texts exceed `room`, the longest are cut to an equal size."""
    answers = await ctx.fire("pinned", room=room)
    pins = [pin for answer in answers if isinstance(answer, list) for pin in answer]
    pins = [pin for pin in pins if isinstance(pin, Section) and pin.text]
    room -= sum(estimate_tokens(pin.label) for pin in pins)
    share = 0
    for number, size in enumerate(sorted(estimate_tokens(pin.text) for pin in pins)):
        share = min(size, max(room, 0) // (len(pins) - number))
        room -= share
    return [Section(pin.label, shorten(pin.text, share)) for pin in pins]


async def late_pins(ctx: Context, remainder: Remainder) -> list[str]:
    """Return the plugins' texts for a compaction that was stored without them."""
    known, key = ctx.state(_LatePins), remainder.entry.id
    if key not in known:
        pins = await plugins_pins(ctx, int(threshold(ctx) * _LATE_SHARE))
        staying = [*remainder.requests, *ctx.session.messages[remainder.start :]]
        known[key] = list(map(as_text, out_of_view(pins, staying)))
    return known[key]


def out_of_view(pins: Sequence[Section], staying: Sequence[Message]) -> list[Section]:
    in_view = "\n".join(m.text for m in staying if not isinstance(m, CustomMessage))
    return [pin for pin in pins if pin.text not in in_view]


def earlier_prompts(prompts: Sequence[UserMessage], room: int) -> list[Section]:
    """Keep the newest of `prompts` that fit, since a job often takes several, or ends in "yes"."""
    kept: list[str] = []
    for prompt in reversed(prompts):
        if room < _LEAST_PROMPT_TOKENS:
            break
        kept.append(f"<message>\n{shorten(prompt.typed, room * 3 // 4)}\n</message>")
        room -= estimate_tokens(kept[-1])
    return [Section(_EARLIER, "\n".join(reversed(kept)))] if kept else []


def as_text(pin: Section) -> str:
    return f"[{pin.label}:]\n{pin.text}"
