"""Writing the summary: by the model if it can, else from the transcript alone."""

import re
from collections.abc import Sequence

from letscode import (
    CHARS_PER_TOKEN,
    AssistantMessage,
    Context,
    ContextOverflowError,
    CustomMessage,
    Message,
    Request,
    ToolMessage,
    cut_middle,
    describe_error,
    estimate_tokens,
    one_line,
    to_json,
)
from letscode.builtin.compaction.plan import Plan
from letscode.builtin.compaction.size import rendered, shorten

_SYSTEM = "You summarise a coding session so that it can go on without its transcript."
_INSTRUCTION = (
    "Do not go on with the task, and call no tool. Summarise the conversation above for "
    "yourself, since it is about to be replaced by this summary. Use at most {words} words, under "
    "the headings Goal, Constraints (what the user asked for or ruled out), Done, Findings and "
    "Next. Keep exact paths, names, commands and error messages. Say what is not yet verified."
)
_AMPLE_ROOM = 16_000
_TRANSCRIPT_SHARES = (0.6, 0.3, 0.15)
_MIN_EXCERPT_CHARS = 160
_ONE_SENTENCE_IS_ENOUGH_FOR_TOKENS = 1_000
_SENTENCE_BREAK = re.compile(r"[.!?]\s+\S|[。！？\n]\s*\S")
_SENTENCE_CHARS, _LEAD_IN_CHARS = 250, 300
_CALL = re.compile(
    r"^[ \t]*(<\W*(\w+\W+)?(tool.?(call|use|code)|function|invoke)|\[TOOL_CALLS]|```tool"
    r'|(```json\s*)?\[?\s*\{\s*"(name|tool|function|type)")',
    re.IGNORECASE | re.MULTILINE,
)


async def summarise(
    ctx: Context, plan: Plan, *, capacity: int, prefix: Request | None, room: int, focus: str
) -> str:
    """Summarise what the plan drops, or outline it if the model cannot.

    `prefix` is the conversation as last sent, if that still leaves `room` for an answer.
    """
    previous = plan.previous.summary if plan.previous else ""
    if not plan.dropped:
        return shorten(previous, plan.summary_size)
    lines = await _transcript_lines(
        sorted([*plan.requests, *plan.dropped], key=lambda m: m.timestamp), ctx
    )
    instruction = _INSTRUCTION.format(words=plan.summary_size // 2)
    if focus:
        instruction += f"\nThe user wants it to focus on: {focus}"
    is_long = sum(map(estimate_tokens, [previous, *lines])) > _ONE_SENTENCE_IS_ENOUGH_FOR_TOKENS
    answer = None
    try:
        if prefix:
            answer = await _ask(ctx, instruction, after=prefix, room=room)
        if _fault_of(answer, is_long):  # Without its tools before it, a model seldom goes on.
            answer = await _ask_with_transcript(ctx, instruction, previous, lines, capacity)
        problem = _fault_of(answer, is_long)
    except Exception as error:
        problem = one_line(describe_error(error), 200)
    if answer and not problem:
        return shorten(answer, plan.summary_size)
    ctx.ui.notify(f"The model wrote no summary ({problem}). Using an outline instead.", "warning")
    return _outline(previous, lines, plan.summary_size)


def _fault_of(answer: str | None, is_long: bool) -> str | None:
    """Say why `answer` cannot stand for the conversation, which may be a long one."""
    if not answer:
        return "it did not fit the window" if answer is None else "the answer was empty"
    if (call := _CALL.search(answer)) and call.start() < _LEAD_IN_CHARS:
        return "it called a tool"
    if is_long and len(answer) < _SENTENCE_CHARS and not _SENTENCE_BREAK.search(answer):
        return "it wrote only one sentence"
    return None


async def _ask_with_transcript(
    ctx: Context, instruction: str, previous: str, lines: list[str], capacity: int
) -> str | None:
    """Try ever shorter transcripts. None if even the shortest was too large."""
    for share in _TRANSCRIPT_SHARES:
        budget = int(capacity * share) - estimate_tokens(instruction)
        transcript = _transcript(previous, lines, max(budget, 100))
        prompt = f"<conversation>\n{transcript}\n</conversation>\n\n{instruction}"
        if (summary := await _ask(ctx, prompt, room=ctx.agent.window // 4)) is not None:
            return summary
    return None


async def _ask(ctx: Context, prompt: str, *, room: int, after: Request | None = None) -> str | None:
    """Ask the model, and return its answer, or None if the request was too large."""
    try:
        answer = await ctx.complete(
            prompt,
            system="" if after else _SYSTEM,
            after=after,
            # A cap that is not needed could all be spent on reasoning.
            max_tokens=None if room >= _AMPLE_ROOM else min(room, 4_096),
        )
    except ContextOverflowError:
        return None
    return answer.strip()


async def _transcript_lines(messages: Sequence[Message], ctx: Context) -> list[str]:
    lines = []
    for message in messages:
        if isinstance(message, CustomMessage):
            if sent := await rendered(message, ctx):
                lines.append(f"Note: {sent.text}")
        elif isinstance(message, ToolMessage):
            lines.append(f"{'Error' if message.is_error else 'Result'}: {message.text}")
        elif isinstance(message, AssistantMessage):
            if message.text:
                lines.append(f"Assistant: {message.text}")
            lines += (f"Call: {c.name} {to_json(c.arguments).decode()}" for c in message.tool_calls)
        else:
            lines.append(f"User: {message.text}")
    return lines


def _transcript(previous: str, lines: list[str], budget: int) -> str:
    """Fit the lines into `budget`.

    Every message gets the same allowance, so the long results give way first.
    """
    head = f"Earlier summary: {shorten(previous, budget // 3)}\n\n" if previous else ""
    budget -= estimate_tokens(head)
    chars = limit = budget * CHARS_PER_TOKEN
    while limit > _MIN_EXCERPT_CHARS and sum(min(len(line), limit + 40) for line in lines) > chars:
        limit = limit * 3 // 4
    return head + shorten("\n".join(cut_middle(line, limit) for line in lines), budget)


def _outline(previous: str, lines: list[str], budget: int) -> str:
    """Outline the conversation by rule: the user's words, then the newest steps that fit."""
    head = [shorten(previous, budget // 2)] if previous else []
    budget -= sum(map(estimate_tokens, head))
    chosen: dict[int, str] = {}
    for prompts, allowance in ((True, budget // 2), (False, budget)):
        allowance -= sum(estimate_tokens(line) + 1 for line in chosen.values())
        for index in reversed(range(len(lines))):
            if lines[index].startswith("User: ") == prompts:
                line = one_line(lines[index], 300 if prompts else 140)
                if (allowance := allowance - estimate_tokens(line) - 1) < 0:
                    break
                chosen[index] = line
    steps = [chosen[index] for index in sorted(chosen)]
    return "\n".join([*head, "An outline of the latest steps:", *steps])
