"""The review: the model says what to keep, before a conversation leaves its view."""

import asyncio
import re

from msgspec.structs import replace

from letscode import (
    AssistantMessage,
    Context,
    ContextOverflowError,
    CustomMessage,
    LetscodeError,
    Request,
    UserMessage,
    estimate_tokens,
)
from letscode_memory.notes.draft import SCOPES, Draft, saved_notice, settle
from letscode_memory.notes.note import TYPES
from letscode_memory.state import KIND, Memory
from letscode_memory.text.likeness import restates

MAX_PROPOSALS = 3
MIN_PROMPTS = 3
MIN_REPLIES = 10
TIMEOUT_SECONDS = 120
_ANSWER_TOKENS = 300
_REVIEWED = {"part": "review"}
_QUESTION = f"""\
What from this conversation will still matter in a later one? Give at most {MAX_PROPOSALS} notes, \
one a line, each a single fact that stands alone, written as `TYPE: fact`. TYPE is feedback (how \
the user wants you to work), user (who they are), project (a decision or constraint, and why) or \
reference (where something is found). Leave out secrets, what is already noted, and whatever the \
code, git or AGENTS.md can tell. If nothing is left, answer NONE."""
_PROPOSAL = re.compile(
    rf"\s*(?P<bullet>[-*•] |\d[.)] )?(?:[\s*`\[]*(?P<type>{'|'.join(TYPES)})[*`]*[:\]][*:]*)?(.*)",
    re.IGNORECASE,
)


async def review(memory: Memory) -> None:
    """Have the model propose notes, and save those that the user chooses."""
    ctx = memory.ctx
    if _too_short(ctx) or (memory.must_ask and not ctx.ui.interactive):
        return
    try:
        drafts = _worth_keeping(await _ask_model(ctx), memory)
        for draft in await _chosen(drafts, memory) if drafts else ():
            close, note = draft.closest(memory.store), draft.save(memory)
            ctx.ui.notify(f"{saved_notice(note)}: {draft.text}")
            if close:
                ctx.ui.notify(await settle(note, close, memory, ask=memory.must_ask))
    except (LetscodeError, TimeoutError) as error:
        problem = str(error) or f"the model gave no answer in {TIMEOUT_SECONDS} seconds"
        ctx.ui.notify(f"Could not take notes from this conversation: {problem}", "warning")


def _too_short(ctx: Context) -> bool:
    """Say whether too little has been said since the last review to be worth another."""
    prompts = replies = 0
    for message in reversed(ctx.session.messages):
        if isinstance(message, CustomMessage) and message.payload == _REVIEWED:
            break
        prompts += isinstance(message, UserMessage)
        replies += isinstance(message, AssistantMessage) and message.stop_reason != "error"
    return not replies or (prompts < MIN_PROMPTS and replies < MIN_REPLIES)


async def _ask_model(ctx: Context) -> str:
    whole = await ctx.agent.next_request()
    room = ctx.agent.window - estimate_tokens(_QUESTION) - _ANSWER_TOKENS
    # Marked first, so that after Ctrl+C or a failure the next /reset or compaction goes ahead.
    ctx.session.append(CustomMessage(kind=KIND, payload=dict(_REVIEWED)))
    ctx.ui.notify("Looking for anything worth remembering. Ctrl+C stops this.")
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while request := _start_of(whole, room):
            try:
                return await ctx.complete(_QUESTION, after=request)
            except ContextOverflowError:
                room = estimate_tokens(request) * 3 // 4
    raise LetscodeError("it no longer fits the model's window.")


def _start_of(request: Request, room: int) -> Request | None:
    """Drop the newest messages until the request fits, since the window is full at a compaction."""
    messages, size = list(request.messages), estimate_tokens(request)
    lost_a_result = False  # Its call must go too, or it would pass for an interrupted one.
    while messages and (size > room or lost_a_result):
        dropped = messages.pop()
        size -= estimate_tokens(dropped)
        lost_a_result = dropped.role == "tool"
    return replace(request, messages=messages) if messages else None


def _worth_keeping(answer: str, memory: Memory) -> list[Draft]:
    memory.store.refresh()
    drafts: list[Draft] = []
    for found in filter(None, map(_PROPOSAL.match, answer.split("\n")[:50])):
        text = found[3].strip()
        text = text.removesuffix("`") if text.count("`") % 2 else text
        if not (found["bullet"] or found["type"]) or text.lower().strip(".") in ("", "none"):
            continue
        type = (found["type"] or "project").lower()
        draft = Draft(text=text, type=type, scope="global" if type == "user" else "project")
        try:
            draft.check()
        except LetscodeError as error:
            memory.ctx.ui.notify(f"Dropped a note that the model proposed. {error}", "warning")
            continue
        if twin := draft.twin(memory.store):
            memory.ctx.ui.notify(f"Already noted in {twin.name}: {text}")
        elif not any(restates(text, other.text) for other in drafts):
            drafts.append(draft)
    return drafts[:MAX_PROPOSALS]


def _described(draft: Draft, memory: Memory) -> str:
    close = draft.closest(memory.store)
    remark = f"\n   Close to the older note: {close.text}" if close else ""
    return f"{draft.type}, for {SCOPES[draft.scope]}: {draft.text}{remark}"


async def _chosen(drafts: list[Draft], memory: Memory) -> list[Draft]:
    if not memory.must_ask:
        return drafts
    ui = memory.ctx.ui
    numbered = {str(number): draft for number, draft in enumerate(drafts, 1)}
    ui.show("\n".join(f"{n}. {_described(draft, memory)}" for n, draft in numbered.items()))
    while True:
        answer = await ui.ask("Save these notes? (yes, no, or numbers such as 1,3)")
        words = re.findall(r"[^\s,;.]+", (answer or "").lower())
        if words in ([], ["n"], ["no"], ["none"]):
            return []
        if words in (["y"], ["yes"], ["a"], ["all"]):
            memory.always_allowed = words == ["a"]
            return drafts
        if set(words) - {"and"} <= numbered.keys():
            return [draft for number, draft in numbered.items() if number in words]
        ui.notify(f"Answer yes, no, or numbers from 1 to {len(drafts)}.", "warning")
