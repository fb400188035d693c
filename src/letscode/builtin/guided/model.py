"""The three things that the model is asked for: JSON under a schema, code, and an answer."""

import contextlib
import json
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import jsonschema
from msgspec.structs import replace

from letscode import (
    AssistantMessage,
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
    Turn,
    UserMessage,
)
from letscode.builtin.guided import prompts
from letscode.builtin.guided.prompts import Examples
from letscode.builtin.guided.words import NUMBER

Schema = dict[str, Any]

TRIES = 4
REMEDY = "Name the file and the change more exactly, or try a larger model with /model."
# The first try takes the likeliest reply. Another at temperature 0 would give the same.
_LATER_TEMPERATURE = 0.6
_JSON_TOKENS = 300
_ANSWER_TOKENS = 1_000


def prompt_of(ctx: Context) -> UserMessage:
    return next(m for m in reversed(ctx.session.messages) if isinstance(m, UserMessage))


def text_among(values: Sequence[str] = ()) -> Schema:
    return {"type": "string", "enum": list(values)} if values else {"type": "string"}


def object_of(**fields: Schema) -> Schema:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


class GuidedModel:
    """Asks during one turn, and shows the model's drafts as its reasoning while they arrive."""

    def __init__(self, turn: Turn, ctx: Context) -> None:
        self.turn, self._start = turn, prompts.opening(turn.request, ctx)
        self._images = [part for part in prompt_of(ctx).content if isinstance(part, Image)]
        self.drafts = ""
        self.last_reply = AssistantMessage()

    async def fill(self, question: str, schema: Schema, examples: Examples = ()) -> Any:
        """Get JSON that fits. A server may ignore the schema, so later tries spell it out."""
        for attempt in range(TRIES):
            form = f"\nReply with JSON that fits this schema: {json.dumps(schema)}" * bool(attempt)
            reply = (await self._ask(examples, question + form, attempt, _JSON_TOKENS, schema)).text
            with contextlib.suppress(ValueError, jsonschema.ValidationError):
                given, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
                jsonschema.validate(given, schema)
                return given
        raise LetscodeError(f"The model's replies did not have the form asked for. {REMEDY}")

    async def choose(self, question: str, field: str, options: Sequence[str] = ()) -> str:
        """Get one of the options, or any text if there are none. A single one needs no question."""
        if len(options) == 1:
            return options[0]
        return str((await self.fill(question, object_of(**{field: text_among(options)})))[field])

    async def code(self, examples: Examples, question: str, attempt: int, tokens: int) -> str:
        """Get a draft, or nothing if the output limit cut it off."""
        reply = await self._ask(examples, question, attempt, tokens, is_a_draft=True)
        return "" if reply.stop_reason == "max_tokens" else reply.text

    def doubt_of(self, part: str, *, unknown: float) -> float:
        """Say how unsure the model was of a part of its last reply, if the server has told.

        It is 0 if the model could have written nothing else, and 2.3 for one chance in ten.
        """
        tokens = ReplyMeta.of(self.last_reply).logprobs
        if (start := "".join(token for token, _ in tokens).find(part)) < 0:
            return unknown
        ends = accumulate(len(token) for token, _ in tokens)
        spans = ((end - len(token), end, p) for end, (token, p) in zip(ends, tokens, strict=True))
        return -sum(p for first, last, p in spans if last > start and first < start + len(part))

    async def answer(self, question: str, schema: Schema | None = None, first_try: int = 0) -> str:
        """Get the first answer whose numbers are not all made up, or else the first."""
        answers = []
        for attempt in range(first_try, first_try + TRIES):
            reply = await self._ask(prompts.ANSWERS, question, attempt, _ANSWER_TOKENS, schema)
            if reply.stop_reason != "max_tokens" and (text := reply.text.strip()):
                numbers = NUMBER.findall(text)
                if schema or not numbers or any(number in question for number in numbers):
                    return text
                answers.append(f"{text}\n\nIts numbers are not from the files that were read.")
        if not answers:
            raise LetscodeError("The model gave no answer. Reword, or try another with /model.")
        return answers[0]

    async def _ask(
        self,
        examples: Examples,
        text: str,
        attempt: int,
        tokens: int,
        schema: Schema | None = None,
        is_a_draft: bool = False,
    ) -> AssistantMessage:
        async def show(event: StreamEvent | Retry) -> None:
            if isinstance(event, ThinkingDelta) or (isinstance(event, TextDelta) and is_a_draft):
                self.drafts += event.delta
                await self.turn.report(ThinkingDelta(event.delta))
            elif isinstance(event, Retry):
                await self.turn.report(event)

        if is_a_draft and self.drafts:
            await show(TextDelta("\n"))
        temperature = _LATER_TEMPERATURE if attempt else 0
        asked = LLMMessage("user", [Text(text), *self._images])
        request = replace(
            self._start,
            messages=[*self._start.messages, *prompts.as_messages(examples), asked],
            max_tokens=tokens if self._start.thinking == "off" else None,
            answer_schema=schema,
            logprobs=True,
            # A penalty on repeats works against copying code.
            sampling=Sampling(temperature=temperature, top_p=0.8, repeat_penalty=1, seed=attempt),
        )
        self.last_reply = await self.turn.send(request, show)
        return self.last_reply
