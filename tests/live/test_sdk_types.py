"""The requests of a long conversation, checked against the vendors' SDKs: make test-sdks"""

import collections.abc
import importlib
import json
import types
import typing

import pytest
import typing_extensions

from letscode import LLMMessage, Sampling, Text, ToolCall, ToolSpec
from letscode.core.model import RequestDefaults
from letscode.llm.repair.thinking_levels import LEVELS
from tests.llm.wire import IMAGE, READ, Link, reply, result, said

pytest.importorskip("openai", reason="make test-sdks installs the SDKs")

CHOICE = ToolSpec("find", "Find.", {"oneOf": [READ.parameters, {"properties": {"any": True}}]})
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}}


async def long_conversation(link):
    """Each kind of message, level and option, and then all of it again after a compaction."""
    foreign = LLMMessage("assistant", [Text("Another model's.")], [ToolCall("a.b", "read", {})])
    history = [LLMMessage("user", [Text("Look."), IMAGE]), foreign]
    calls = [("read", '{"path": "a"}'), ("find", "{}")]
    fields = {"tools": [READ, CHOICE], "session_id": "session"}
    for level in (None, *LEVELS):
        thinking = "why" if link.api != "chat" else ""
        answer = reply(link.api, "Reading.", thinking=thinking, calls=calls)
        history.append(said(await link.ask(answer, messages=history, thinking=level, **fields)))
        history += [result("c0", Text("a.png"), IMAGE), result("c1")]
        history.append(said(await link.ask(messages=history, thinking=level, **fields)))
        history.append(LLMMessage.user("Go on."))
    for choice in ("none", "required"):
        await link.ask(messages=history, tool_choice=choice, max_tokens=2000, **fields)
    await link.ask(messages=history, answer_schema=SCHEMA, sampling=Sampling(stop=["END"]))
    await link.ask(messages=[LLMMessage.user("Summary."), *history[-9:]], **fields)
    return [json.loads(request.content) for request in link.requests]


def faults(value, shape, where="body"):
    """Where `value` departs from a type. Unlike pydantic, this also minds unknown keys."""
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if typing_extensions.is_typeddict(shape) and isinstance(value, dict):
        hints = typing_extensions.get_type_hints(shape)
        marked = typing_extensions.get_type_hints(shape, include_extras=True)
        required = {key for key in marked if typing.get_origin(marked[key]) is typing.Required}
        found = [f"{where} lacks {key}" for key in required - value.keys()]
        if getattr(shape, "__extra_items__", None) is not object:
            found += [f"{where} has the unknown key {key}" for key in value.keys() - hints.keys()]
        for key in value.keys() & hints.keys():
            found += faults(value[key], hints[key], f"{where}.{key}")
        return found
    if origin in (typing.Union, types.UnionType):
        return min((faults(value, option, where) for option in arguments), key=len)
    if origin is typing.Literal:
        fits = value in arguments
    elif origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        if isinstance(value, list):
            items = enumerate(value)
            return [f for n, item in items for f in faults(item, arguments[0], f"{where}[{n}]")]
        fits = False
    else:
        kind = origin or shape
        plain = kind in (object, str, bool, int, float, dict, types.NoneType)
        fits = plain and isinstance(value, int | float if kind is float else kind)
    return [] if fits else [f"{where} is {value!r:.60}, not {shape!r:.80}"] * 3


def sdk_type(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


ANTHROPIC = "anthropic.types.message_create_params.MessageCreateParamsStreaming"
CHAT = "openai.types.chat.completion_create_params.CompletionCreateParamsStreaming"
RESPONSES = "openai.types.responses.response_create_params.ResponseCreateParamsStreaming"


@pytest.mark.parametrize(
    ("api", "model", "request_type"),
    [
        ("anthropic", {"id": "claude-sonnet-5-6"}, ANTHROPIC),
        (
            "anthropic",
            {"id": "claude-haiku-4-5", "defaults": RequestDefaults(cache="1h")},
            ANTHROPIC,
        ),
        ("responses", {"provider": "openai"}, RESPONSES),
        ("chat", {"provider": "openai"}, CHAT),
    ],
)
async def test_requests_fit_the_typed_dicts(api, model, request_type):
    bodies = await long_conversation(Link(api, **model))
    shape = sdk_type(request_type)
    assert {fault for body in bodies for fault in faults(body, shape)} == set()
    assert faults(bodies[0] | {"tools": [{"unheard_of": 1}]}, shape)


@pytest.mark.parametrize(
    ("api", "model", "request_type"),
    [
        ("ollama", {}, "ollama._types.ChatRequest"),
        ("chat", {"provider": "mistral"}, "mistralai.client.models.ChatCompletionStreamRequest"),
    ],
)
async def test_requests_fit_the_pydantic_models(api, model, request_type):
    shape = sdk_type(request_type)
    for body in await long_conversation(Link(api, **model)):
        for message in body["messages"]:  # Ollama's SDK wraps an image until it is sent.
            if "images" in message:
                message["images"] = [{"value": image} for image in message["images"]]
        assert shape.model_validate(body).model == body["model"]
