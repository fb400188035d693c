"""Notes that the model proposes from a conversation, while the user gets on with other things.

The model is shown what the user typed and what it answered, and no file, page or output. A
conversation that ends with the program leaves a `Ticket`, and is read during a later one.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from letscode import (
    CHARS_PER_TOKEN,
    AssistantMessage,
    CustomMessage,
    LetscodeError,
    Message,
    UserMessage,
    code_block,
    cut_middle,
    one_line,
    read_session,
    to_json,
)
from letscode_memory.inbox.folder import REFUSED
from letscode_memory.inbox.proposals import SAVE, action_of, offer
from letscode_memory.learning.origin import attribute
from letscode_memory.notes.draft import Draft
from letscode_memory.notes.note import TYPES
from letscode_memory.state import KIND, UNREAD, Memory
from letscode_memory.text.credentials import without_credentials
from letscode_memory.text.words import both_ends

_MAX_PROPOSALS = 3
_MIN_PROMPTS = 3
_MIN_REPLIES = 10
_TIMEOUT_SECONDS = 120
_MAX_TOKENS = 8_000
_MESSAGE_CHARS = 2_000
_EARLIER_PROPOSALS = 10
_TICKET_SECONDS = 14 * 86_400
_READ_UP_TO_HERE = {"part": "review"}
_QUESTION = f"""\
What from this conversation will still matter in a later one? Give at most {_MAX_PROPOSALS} notes, \
one a line, each a single fact that stands alone, written as `TYPE: fact`. TYPE is feedback (how \
the user wants you to work), user (who they are), project (a decision or constraint, and why) or \
reference (where something is found). Give feedback and user notes only from the user's messages, \
and in their words. Leave out secrets, the progress of this job, and whatever the code, git or \
AGENTS.md can tell. Most conversations leave nothing: then answer NONE."""
_PROPOSAL = re.compile(
    rf"\s*(?P<bullet>[-*•] |\d[.)] )?(?:[\s*`\[]*(?P<type>{'|'.join(TYPES)})[*`]*[:\]][*:]*)?(.*)",
    re.IGNORECASE,
)


class Ticket(msgspec.Struct):
    """A stretch of a saved session that is yet to be read, by the `server` that has seen it."""

    session: str
    first: str
    last: str
    server: str
    time: float


def take_notes(memory: Memory, *, now: bool) -> None:
    """Have the conversation since the last time read, `now` in the background or else later."""
    session = memory.ctx.session
    messages = _unread(session.messages)
    if not _long_enough(messages):
        return
    session.append(CustomMessage(kind=KIND, payload=dict(_READ_UP_TO_HERE)))
    file = memory.inbox.folder() / f"{messages[-1].id}{UNREAD}"
    if session.path:
        ticket = Ticket(
            str(session.path), messages[0].id, messages[-1].id, _server(memory), time.time()
        )
        memory.inbox.write(file, to_json(ticket))
    if now:
        _start(messages, file, memory)


def start_on_a_ticket(memory: Memory) -> None:
    """Start to read one conversation that was left unread, the newest."""
    tickets = {file: _ticket_in(file) for _, file in memory.inbox.files(UNREAD)}
    ours = []
    for file, ticket in tickets.items():
        if ticket is None or ticket.time < time.time() - _TICKET_SECONDS:
            memory.inbox.remove(file)
        elif ticket.server == _server(memory) and file not in memory.readers:
            ours.append((ticket.time, file, ticket))
    if ours:
        _, file, ticket = max(ours)
        _start(ticket, file, memory)


async def catch_up(memory: Memory) -> None:
    """Wait for the proposals that are on their way, since the user has asked to see them."""
    if memory.inbox.files(UNREAD):
        with contextlib.suppress(LetscodeError):
            await memory.ctx.agent.ensure_model()
            start_on_a_ticket(memory)
    if readers := [task for task in memory.readers.values() if not task.done()]:
        memory.ctx.ui.notify("The model is reading an earlier conversation. Ctrl+C stops the wait.")
        await asyncio.wait(readers)


def _unread(messages: Sequence[Message]) -> list[Message]:
    for place in reversed(range(len(messages))):
        message = messages[place]
        if isinstance(message, CustomMessage) and message.payload == _READ_UP_TO_HERE:
            return list(messages[place + 1 :])
    return list(messages)


def _long_enough(messages: list[Message]) -> bool:
    prompts = sum(isinstance(m, UserMessage) for m in messages)
    replies = sum(isinstance(m, AssistantMessage) and m.stop_reason != "error" for m in messages)
    return bool(prompts and replies) and (prompts >= _MIN_PROMPTS or replies >= _MIN_REPLIES)


def _server(memory: Memory) -> str:
    model = memory.ctx.agent.model
    return f"{model.provider} {urlsplit(model.base_url).hostname}" if model else ""


def _ticket_in(file: Path) -> Ticket | None:
    with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError):
        return msgspec.json.decode(file.read_bytes(), type=Ticket)
    return None


def _messages_of(source: list[Message] | Ticket) -> list[Message]:
    if not isinstance(source, Ticket):
        return source
    with contextlib.suppress(OSError, LetscodeError, ValueError):
        messages = read_session(Path(source.session))
        ids = [message.id for message in messages]
        return messages[ids.index(source.first) : ids.index(source.last) + 1]
    return []  # The user has deleted the session.


def _start(source: list[Message] | Ticket, file: Path, memory: Memory) -> None:
    memory.readers[file] = asyncio.create_task(_read(source, file, memory))


async def _read(source: list[Message] | Ticket, file: Path, memory: Memory) -> None:
    """Ask the model, and offer its notes. If the program ends first, the ticket stays."""
    try:
        room = min(memory.ctx.agent.window // 2, _MAX_TOKENS) * CHARS_PER_TOKEN
        messages = await asyncio.to_thread(_messages_of, source)
        question = _question(await asyncio.to_thread(_transcript, messages, room), memory)
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            answer = await memory.ctx.complete(question) if messages else ""
        _offer_notes(answer, messages, memory)
    except (LetscodeError, TimeoutError) as error:
        problem = str(error) or f"the model gave no answer in {_TIMEOUT_SECONDS} seconds"
        memory.ctx.warn_once(f"Could not take notes from a conversation: {problem}")
    with contextlib.suppress(LetscodeError):
        memory.inbox.remove(file)
    if not memory.ctx.agent.busy:
        memory.announce_inbox()


def _question(transcript: str, memory: Memory) -> str:
    parts = ["This is a conversation between the user and you.", transcript]
    earlier = [p for p in (*memory.inbox.read(REFUSED), *memory.inbox.read()) if not p.problem]
    if texts := [f"- {one_line(p.body, 120)}" for p in earlier if action_of(p) == SAVE]:
        parts.append("\n".join(["Do not propose these again:", *texts[-_EARLIER_PROPOSALS:]]))
    return "\n\n".join([*parts, _QUESTION])


def _transcript(messages: list[Message], room: int) -> str:
    """Write what fits in `room` characters. The user's messages go in first, newest first."""
    prompts = [(n, "User", m.typed) for n, m in enumerate(messages) if isinstance(m, UserMessage)]
    answers = [
        (n, "You", m.text)
        for n, m in enumerate(messages)
        if isinstance(m, AssistantMessage) and not m.tool_calls
    ]
    kept = {}
    for place, speaker, text in (*reversed(prompts), *reversed(answers)):
        if text.strip() and min(len(text), _MESSAGE_CHARS) <= room:
            shown = cut_middle(without_credentials(both_ends(text)), _MESSAGE_CHARS)
            kept[place] = f"{speaker}: {shown}"
            room -= len(kept[place])
    return code_block("\n\n".join(kept[place] for place in sorted(kept)))


def _offer_notes(answer: str, messages: list[Message], memory: Memory) -> None:
    memory.store.refresh()
    offered = 0
    for found in filter(None, map(_PROPOSAL.match, answer.split("\n")[:50])):
        text = found[3].strip()
        text = text.removesuffix("`") if text.count("`") % 2 else text
        if not (found["bullet"] or found["type"]) or text.lower().strip(".") in ("", "none"):
            continue
        type = (found["type"] or "project").lower()
        draft = Draft(text=text, type=type, scope="global" if type == "user" else "project")
        try:
            draft.check(memory)
            why = attribute(draft, messages)
        except LetscodeError:
            continue  # Nobody asked for this note, so nobody is told that it was unfit.
        offered += offer(draft, why, memory)
        if offered == _MAX_PROPOSALS:
            return
