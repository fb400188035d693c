"""The texts that stay word for word after a summary: plugins' own, and the user's older words."""

from collections.abc import Sequence

from letscode import Context, Section, UserMessage, estimate_tokens
from letscode.builtin.compaction.size import shorten

_EARLIER = "What the user wrote before the present request, oldest first. It has been answered"
_LEAST_PROMPT_TOKENS = 50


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
