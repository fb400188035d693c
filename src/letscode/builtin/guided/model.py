"""The three things that the model is asked for: JSON under a schema, code, and an answer."""

import contextlib
import json
from itertools import accumulate, takewhile
from typing import Any

import jsonschema
from msgspec.structs import replace

from letscode import (
    CHARS_PER_TOKEN,
    Context,
    Image,
    LetscodeError,
    LLMMessage,
    ReplyMeta,
    Retry,
    Sampling,
    StreamEvent,
    Text,
    TextDelta,
    ThinkingDelta,
    cut_middle,
    one_line,
)
from letscode.builtin.guided import prompts
from letscode.builtin.guided.prompts import Examples
from letscode.builtin.guided.relay import Relay, prompt_of
from letscode.builtin.guided.words import NUMBER

Schema = dict[str, Any]

TRIES = 4
REMEDY = "Name the file and the change more exactly, or try a larger model with /model."
# The first try takes the likeliest reply. Another at temperature 0 would give the same.
_LATER_TEMPERATURE = 0.6
_SHOWN_CHARS = 12_000
_JSON_TOKENS = 300
_ANSWER_TOKENS = 1_000


class GuidedModel:
    """Asks on behalf of the present turn, and shows the model's drafts as its reasoning."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._relay = ctx, ctx.state(Relay)
        self.room = min(ctx.agent.window * CHARS_PER_TOKEN // 4, _SHOWN_CHARS)
        """How many characters of files the model may be shown at once."""
        self.readable: dict[str, bool] = {}
        messages = self._relay.turn.request.messages
        talk = [m for m in messages if not (m.kind or m.tool_calls or m.role == "tool")]
        self.last_job = "\n".join(f"Earlier {m.role}: {one_line(m.text, 300)}" for m in talk[-3:-1])
        news = takewhile(lambda m: m.role != "assistant" or m.tool_calls, reversed(messages))
        self.notes = [message.text for message in news if message.kind][::-1]
        self.notes += (part.text for part in prompt_of(ctx).content[1:] if isinstance(part, Text))

    def question(self, *parts: str) -> str:
        """Put the plugins' notes and the user's attachments before what the model is asked."""
        in_view = tuple(f'<file path="{name}">' for name, ok in self.readable.items() if ok)
        notes = (cut_middle(x, self.room // 4) for x in self.notes if not x.startswith(in_view))
        return "\n\n".join(filter(None, [*notes, *parts]))

    async def fill(self, question: str, field: str, form: Schema, examples: Examples = ()) -> Any:
        """Get a value that fits. A server may ignore the schema, so later tries spell it out."""
        closed = {"required": [field], "additionalProperties": False}
        schema = {"type": "object", "properties": {field: form}, **closed}
        for attempt in range(TRIES):
            hint = f"\nReply with JSON that fits this schema: {json.dumps(schema)}" * bool(attempt)
            reply = await self.ask(examples, question + hint, attempt, _JSON_TOKENS, schema)
            with contextlib.suppress(ValueError, jsonschema.ValidationError):
                given, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
                jsonschema.validate(given, schema)
                return given[field]
        raise LetscodeError(f"The model's replies did not have the form asked for. {REMEDY}")

    async def choose(self, text: str, field: str, among: list[str], examples: Examples = ()) -> str:
        """Get one of the options, or any text if there are none. A single one needs no question."""
        form = {"type": "string", "enum": among} if among else {"type": "string"}
        return among[0] if len(among) == 1 else str(await self.fill(text, field, form, examples))

    def doubt_of(self, part: str, *, unknown: float) -> float:
        """Say how unsure the model was of a part of its last reply, if the server has told.

        It is 0 if the model could have written nothing else, and 2.3 for one chance in ten.
        """
        if (start := "".join(token for token, _ in self._tokens).find(part)) < 0:
            return unknown
        spans = zip(accumulate(len(token) for token, _ in self._tokens), self._tokens, strict=True)
        return -sum(p for end, (token, p) in spans if start < end < start + len(part) + len(token))

    async def answer(self, question: str, schema: Schema | None = None, first_try: int = 0) -> str:
        """Get the first answer whose numbers are not all made up."""
        for attempt in range(first_try, first_try + TRIES):
            text = await self.ask(prompts.ANSWERS, question, attempt, _ANSWER_TOKENS, schema)
            numbers = [] if schema else NUMBER.findall(text)
            if text and (not numbers or any(number in question for number in numbers)):
                return text
        raise LetscodeError(f"The model gave no answer that the files bear out. {REMEDY}")

    async def ask(
        self, examples: Examples, text: str, attempt: int, tokens: int, schema: Schema | None = None
    ) -> str:
        """Get a reply, or nothing if the output limit cut it off."""
        turn, own = self._relay.turn, self._relay.reply

        async def show(event: StreamEvent | Retry) -> None:
            is_a_draft = not schema and examples is not prompts.ANSWERS
            if isinstance(event, ThinkingDelta) or (isinstance(event, TextDelta) and is_a_draft):
                own.meta["reasoning"] = own.meta.get("reasoning", "") + event.delta
                await turn.report(ThinkingDelta(event.delta))
            elif isinstance(event, Retry):
                await turn.report(event)

        if "reasoning" in own.meta:
            await show(TextDelta("\n"))
        start = prompts.opening(turn.request, self._ctx)
        images = (part for part in prompt_of(self._ctx).content if isinstance(part, Image))
        asked = LLMMessage("user", [Text(text), *images])
        temperature = _LATER_TEMPERATURE if attempt else 0
        request = replace(
            start,
            messages=[*start.messages, *prompts.as_messages(examples), asked],
            max_tokens=tokens if start.thinking == "off" else None,
            answer_schema=schema,
            logprobs=True,
            # A penalty on repeats works against copying code.
            sampling=Sampling(temperature=temperature, top_p=0.8, repeat_penalty=1, seed=attempt),
        )
        reply = await turn.send(request, show)
        # A reply's usage shows how full the window is, so it is that of the last request alone.
        own.usage, self._tokens = reply.usage, ReplyMeta.of(reply).logprobs
        return "" if reply.stop_reason == "max_tokens" else reply.text.strip()
