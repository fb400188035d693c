"""The picture that `/context` draws."""

import contextlib
from collections import Counter

from letscode import Context, LetscodeError, one_line
from letscode.builtin.context.prefix import Outline, PrefixWatch, outline_of

_BAR_WIDTH = 20
_LABEL_WIDTH = 60
_LOOKUP_SECONDS = 2


async def draw(ctx: Context) -> str:
    await _learn_window(ctx)
    last = ctx.state(PrefixWatch).last
    rows = _rows(outline_of(await ctx.agent.next_request()), last)
    window, used = ctx.agent.window, sum(tokens for _, tokens, _ in rows)
    rows.append(("free", max(window - used, 0), ""))
    width = max(len(label) for label, _, _ in rows)
    lines = [f"About {used:,} of {window:,} tokens ({used / window:.0%}) are in use.", ""]
    for label, tokens, flag in rows:
        share = tokens / window
        bar = "█" * round(min(share, 1) * _BAR_WIDTH) or ("▏" if tokens else "")
        lines.append(f"{label:{width}} {tokens:9,} {share:6.1%}  {bar:·<{_BAR_WIDTH}}{flag}")
    cache = "The cached prefix has not been broken."
    if last and last.cause:
        cause = one_line(last.cause, 300)
        cache = f"Cached prefix last broken: {cause}. That cost about {last.cost:,} tokens."
    return "\n".join([*lines, "", cache])


async def _learn_window(ctx: Context) -> None:
    """Choose the model and wait for its window, which no request may have needed yet."""
    if ctx.settings.model or ctx.session.messages:
        with contextlib.suppress(LetscodeError):  # Without a model, the default window is drawn.
            model = await ctx.agent.ensure_model()
            await model.facts.wait(_LOOKUP_SECONDS)


def _rows(now: Outline, last: Outline | None) -> list[tuple[str, int, str]]:
    rows = []
    for section in now.sections:
        flag = ""
        if last and section not in last.sections:
            known = any(section.label == old.label for old in last.sections)
            flag = f"  {'changed' if known else 'new'} since the last request"
        rows.append((section.label, section.tokens, flag))
    groups = Counter({"tools": 0, "skills": 0})
    for piece in (*now.tools, *now.messages):
        groups[piece.label.removesuffix("_bridge")] += piece.tokens
    groups["conversation"] = groups.pop("conversation", 0)  # Moved to the last row.
    rows += [(label, tokens, "") for label, tokens in groups.items()]
    return [(one_line(label, _LABEL_WIDTH), tokens, flag) for label, tokens, flag in rows]
