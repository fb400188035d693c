"""Replies as the server of each wire format writes them, and one exchange with such a server."""

import json
from pathlib import Path
from unittest import mock

import httpx2

from letscode.core.messages import Image, LLMMessage, Text, ToolCall
from letscode.core.model import Model, Request, Section, ToolSpec
from letscode.llm.client import send
from letscode.llm.formats.anthropic import AnthropicProvider
from letscode.llm.formats.chat import ChatProvider
from letscode.llm.formats.ollama import OllamaProvider
from letscode.llm.formats.responses import ResponsesProvider

CAPTURES = Path(__file__).parent.parent / "fixtures" / "wire"
KEY = "key-for-this-test-server"
IMAGE = Image("aW1hZ2U=", "image/png")
READ = ToolSpec("read", "Read.", {"type": "object", "properties": {"path": {"type": "string"}}})
PROVIDERS = {
    "chat": (ChatProvider, "/v1/chat/completions"),
    "anthropic": (AnthropicProvider, "/v1/messages"),
    "responses": (ResponsesProvider, "/v1/responses"),
    "ollama": (OllamaProvider, "/api/chat"),
}


def requests_answered_by(answer):
    """Stand in for the network: `answer` gets each request of every client."""
    stand_in = httpx2.MockTransport(answer).handle_async_request
    return mock.patch.object(httpx2.AsyncHTTPTransport, "handle_async_request", stand_in)


def sse(*events):
    lines = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


def chat_events(text, thinking, calls, cut):
    yield from (chunk(reasoning_content=piece) for piece in halves(thinking))
    yield from (chunk(content=piece) for piece in halves(text))
    for n, (name, arguments) in enumerate(calls):
        yield chunk(tool_calls=[{"index": n, "id": f"c{n}", "function": {"name": name}}])
        for piece in halves(arguments):
            yield chunk(tool_calls=[{"index": n, "function": {"arguments": piece}}])
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    usage["prompt_tokens_details"] = {"cached_tokens": 60}
    yield chunk("length" if cut else "stop") | {"usage": usage}


def anthropic_events(text, thinking, calls, cut):
    usage = {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
    yield {"type": "message_start", "message": {"usage": usage}}
    blocks = []
    if thinking:
        deltas = [{"thinking": piece} for piece in halves(thinking)] + [{"signature": "SIGNED"}]
        blocks.append(({"type": "thinking", "thinking": ""}, deltas))
    if text:
        blocks.append(({"type": "text", "text": ""}, [{"text": piece} for piece in halves(text)]))
    for n, (name, arguments) in enumerate(calls):
        head = {"type": "tool_use", "id": f"c{n}", "name": name, "input": {}}
        blocks.append((head, [{"partial_json": piece} for piece in halves(arguments)]))
    for index, (head, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": head}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "max_tokens" if cut else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}}


def responses_events(text, thinking, calls, cut):
    items = []
    if thinking:
        summary = [{"type": "summary_text", "text": thinking}]
        item = {"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "SIGNED"}
        items.append((item, "reasoning_summary_text", thinking))
    if text:
        content = [{"type": "output_text", "text": text}]
        phase = "commentary" if calls else "final_answer"
        item = {"type": "message", "id": "msg", "phase": phase, "content": content}
        items.append((item, "output_text", text))
    for n, (name, arguments) in enumerate(calls):
        item = {"type": "function_call", "id": f"fc{n}", "call_id": f"c{n}", "name": name}
        items.append((item | {"arguments": arguments}, "function_call_arguments", arguments))
    for item, kind, whole in items:
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}}
        for piece in halves(whole):
            yield {"type": f"response.{kind}.delta", "item_id": item["id"], "delta": piece}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}}
    response = {"usage": usage, "output": [item for item, _, _ in items]}
    yield {"type": "response.incomplete" if cut else "response.completed", "response": response}


def ollama_events(text, thinking, calls, cut):
    yield from ({"message": {"thinking": piece}} for piece in halves(thinking))
    yield from ({"message": {"content": piece}} for piece in halves(text))
    for n, (name, arguments) in enumerate(calls):
        parsed = json.loads(arguments) if arguments.endswith("}") else arguments
        call = {"id": f"c{n}", "function": {"name": name, "arguments": parsed}}
        yield {"message": {"tool_calls": [call]}}
    reason = "length" if cut else "stop"
    yield {"done": True, "done_reason": reason, "prompt_eval_count": 100, "eval_count": 7}


EVENTS = {
    "chat": chat_events,
    "anthropic": anthropic_events,
    "responses": responses_events,
    "ollama": ollama_events,
}


def reply(api, text="", *, thinking="", calls=(), cut=False, ending=None):
    """A body. `ending` is a list of events to send in place of the last one."""
    events = list(EVENTS[api](text, thinking, calls, cut))
    events = events if ending is None else events[:-1] + ending
    if api == "ollama":
        return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()
    return sse(*events)


def refusal(status, message, headers=None, **fields):
    return httpx2.Response(status, json={"error": {"message": message, **fields}}, headers=headers)


def trickle(body, size):
    async def pieces():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    return httpx2.Response(200, content=pieces())


def said(message):
    return LLMMessage("assistant", message.content, message.tool_calls, meta=message.meta)


def result(call_id, *content):
    return LLMMessage("tool", list(content) or [Text("result")], tool_call_id=call_id)


def called(call_id, **meta):
    return LLMMessage("assistant", [], [ToolCall(call_id, "read", {"path": "a"})], meta=meta)


class Link:
    """A provider, and a mock of its server."""

    def __init__(self, api="chat", **model):
        factory, self.path = PROVIDERS[api]
        defaults = {"id": "m", "base_url": "http://model.test/v1", "api_key": KEY}
        self.api, self.model = api, Model(api=api, **defaults | model)
        self.events, self.requests, self.warnings = [], [], []
        self.provider = factory(self.model, self.warnings.append)

    @property
    def body(self):
        return json.loads(self.requests[-1].content)

    @property
    def sent(self):
        return self.requests[-1].content.decode()

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def ask(self, *answers, messages=(), **fields):
        """Each answer is a body, a response, an exception or a function of the request's body.

        The last one repeats. A function that returns nothing lets the request pass.
        """
        waiting = list(answers) or [reply(self.api, "fine")]

        def answer(request):
            assert (request.method, request.url.host, request.url.path) == (
                "POST",
                "model.test",
                self.path,
            )
            self.requests.append(request)
            step = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            if callable(step):
                step = step(json.loads(request.content)) or reply(self.api, "fine")
            if isinstance(step, Exception):
                raise step
            return httpx2.Response(200, content=step) if isinstance(step, bytes) else step

        async def emit(event):
            self.events.append(event)

        fields = {"tools": [READ], "sections": [Section("", "Be brief.")]} | fields
        history = list(messages) or [LLMMessage.user("hello")]
        with requests_answered_by(answer):
            try:
                request = Request(model=self.model, messages=history, **fields)
                return await send(self.provider, request, emit)
            finally:
                await self.provider.aclose()
