"""`/context`: what fills the window, and what last broke the provider's cached prefix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from letscode.core.context import Context
from letscode.core.hookspecs import hookimpl
from letscode.core.messages import LLMMessage
from letscode.core.model import Request, Section, ToolSpec
from letscode.core.registry import CommandRegistry
from letscode.core.text import one_line
from letscode.core.tokens import estimate_tokens

_BAR_WIDTH = 20
_LABEL_WIDTH = 60


@dataclass
class _Sent:
    """The last request, and the last time that one did not extend the one before it."""

    request: Request | None = None
    model: str = ""
    cause: str = ""
    cost: int = 0


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("context", _context)


@hookimpl
def letscode_session_start(ctx: Context) -> None:
    sent = ctx.state(_Sent)
    sent.request, sent.cause = None, ""


@hookimpl(trylast=True)
def letscode_on_request(request: Request, ctx: Context) -> None:
    sent = ctx.state(_Sent)
    old, old_model = sent.request, sent.model
    sent.request, sent.model = request, request.model.name
    if old is None:
        return
    if old_model != sent.model:
        cause, shared = f"the model changed to {sent.model}", 0
    elif difference := _first_difference(old, request):
        cause, shared = difference
    else:
        return
    # What either request has beyond the other's length was never going to come from the cache.
    sent.cause = cause
    sent.cost = min(_tokens(_parts(side)[shared:]) for side in (old, request))


def _parts(request: Request) -> list[ToolSpec | Section | LLMMessage]:
    return [*request.tools, *request.sections, *request.messages]


def _tokens(parts: Iterable[ToolSpec | Section | LLMMessage]) -> int:
    return sum(estimate_tokens(p.text if isinstance(p, Section) else p) for p in parts)


def _shared(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(old), len(new)))


def _first_difference(old: Request, new: Request) -> tuple[str, int] | None:
    """Why `new` does not extend `old`, and how many of their parts come before that."""
    if old.tools != new.tools:
        return "the tools changed", _shared(old.tools, new.tools)
    if old.sections != new.sections:
        before, after = ({s.label: s.text for s in side.sections} for side in (old, new))
        changes = [
            f"{label} {'changed' if label in before else 'was added'}"
            for label, text in after.items()
            if before.get(label) != text
        ] + [f"{label} was removed" for label in before if label not in after]
        cause = ", ".join(changes) or "the system prompt changed"
        return cause, len(new.tools) + _shared(old.sections, new.sections)
    if old.messages == new.messages[: len(old.messages)]:
        return None
    place = _shared(old.messages, new.messages)
    first = [*new.messages[place : place + 1], old.messages[place]]
    fresh = [m for m in new.messages[place:] if m.kind == "compaction" and m not in old.messages]
    kind = next((message.kind for message in first if message.kind), "the conversation")
    cause = "compaction" if fresh else f"{kind} changed"
    return cause, len(new.tools) + len(new.sections) + place


async def _context(ctx: Context) -> str:
    """Show what fills the context window"""
    request, sent = await ctx.agent.next_request(), ctx.state(_Sent)
    rows = _rows(request, sent.request)
    window, used = ctx.agent.window, sum(tokens for _, tokens, _ in rows)
    rows.append(("free", max(window - used, 0), ""))
    width = max(len(label) for label, _, _ in rows)
    lines = [f"About {used:,} of {window:,} tokens ({used / window:.0%}) are in use.", ""]
    for label, tokens, flag in rows:
        share = tokens / window
        bar = "█" * round(min(share, 1) * _BAR_WIDTH) or ("▏" if tokens else "")
        lines.append(f"{label:{width}} {tokens:9,} {share:6.1%}  {bar:·<{_BAR_WIDTH}}{flag}")
    if sent.cause:
        cause = one_line(sent.cause, 300)
        cache = f"Cached prefix last broken: {cause}. That cost about {sent.cost:,} tokens."
    else:
        cache = "The cached prefix has not been broken since this conversation was opened."
    return "\n".join([*lines, "", cache])


def _rows(request: Request, last: Request | None) -> list[tuple[str, int, str]]:
    rows = []
    for section in request.sections:
        flag = ""
        if last and section not in last.sections:
            known = any(section.label == old.label for old in last.sections)
            flag = f"  {'changed' if known else 'new'} since the last request"
        rows.append((section.label, estimate_tokens(section.text), flag))
    groups = Counter({"tools": 0, "skills": 0})
    for tool in request.tools:
        groups["skills" if tool.name.startswith("skill_") else "tools"] += estimate_tokens(tool)
    for message in request.messages:
        groups[message.kind or "conversation"] += estimate_tokens(message)
    groups["conversation"] = groups.pop("conversation", 0)
    rows += [(label, tokens, "") for label, tokens in groups.items()]
    return [(one_line(label, _LABEL_WIDTH), tokens, flag) for label, tokens, flag in rows]
