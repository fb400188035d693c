"""A request as the text that a model was trained on, by the chat template in its GGUF file."""

import json
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec.structs import asdict

from letscode import LLMMessage, Model, ReplyMeta, Request, Section, ToolSpec
from letscode_local.engines.gguf import Header


class ChatTemplate:
    """A GGUF file's chat template. Raises `ValueError` if the file has none that works."""

    def __init__(self, header: Header) -> None:
        source = header.values.get("tokenizer.chat_template")
        if not isinstance(source, str):
            raise ValueError("it has no chat template")
        # A template is a stranger's program. These settings are those that its author assumes.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = _to_json
        jinja.globals |= {
            "raise_exception": _refuse,
            "strftime_now": datetime.now().strftime,
            "bos_token": header.token("bos"),
            "eos_token": header.token("eos"),
        }
        engine_adds_it = header.values.get("tokenizer.ggml.add_bos_token")
        self._doubled_start = header.token("bos") if engine_adds_it else ""
        try:
            self._template = jinja.from_string(source)
        except TemplateError as error:
            raise ValueError(f"its chat template cannot be read: {error}") from None
        trial = Request(
            model=Model(id="trial"),
            sections=[Section("trial", "Be brief.")],
            messages=[LLMMessage.user("Hello.")],
            tools=[ToolSpec("trial_tool", "A tool.", {"type": "object", "properties": {}})],
        )
        self.shows_tools = "trial_tool" in self.render(trial)

    def render(self, request: Request) -> str:
        tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
        options: dict[str, Any] = {"tools": tools or None, "add_generation_prompt": True}
        # llama-server turns thinking on unless told not to, whatever the template's own default.
        options["enable_thinking"] = not request.answer_schema and request.thinking != "off"
        try:
            text = self._template.render(messages=_messages(request), **options)
        except Exception as error:  # A template can raise anything that Python can.
            raise ValueError(f"its chat template failed: {error}") from None
        return text.removeprefix(self._doubled_start)


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    if request.system:
        messages.append({"role": "system", "content": request.system})
    for message in request.messages:
        if messages and messages[-1]["role"] == message.role == "user":
            messages[-1]["content"] += f"\n\n{message.text}"  # Many templates insist on turns.
        else:
            messages.append(_message(message))
    return messages


def _message(message: LLMMessage) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": message.role, "content": message.text}
    if reasoning := ReplyMeta.of(message).reasoning:
        entry["reasoning_content"] = reasoning
    if message.tool_call_id:
        entry["tool_call_id"] = _short(message.tool_call_id)
    if message.tool_calls:
        entry["tool_calls"] = [
            {
                "id": _short(call.id),
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
    return entry


def _short(call_id: str) -> str:
    """Cut or pad an id to nine characters, the only length that Mistral's templates take."""
    return call_id[-9:].rjust(9, "0")


def _to_json(value: object, **options: Any) -> str:
    """Encode JSON as it is. Jinja's own filter sorts keys and escapes HTML."""
    return json.dumps(value, **{"ensure_ascii": False, **options})


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
