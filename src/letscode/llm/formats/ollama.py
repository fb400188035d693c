"""Ollama's own API. Only here can the window be set, and silent truncation be turned off."""

from letscode.core.errors import ContextOverflowError
from letscode.core.messages import AssistantMessage, Image, Usage
from letscode.core.model import Emit, Model, Request
from letscode.llm.addresses import join, root_of
from letscode.llm.formats.chat import function_tool
from letscode.llm.formats.chat_dialects import three_efforts
from letscode.llm.formats.provider import WireProvider, sampling_of
from letscode.llm.formats.reply import Reply
from letscode.llm.json_fields import Json, count_at, rows_in


class OllamaProvider(WireProvider):
    one_event_a_line = True
    optional_fields = {"think": "think"}

    def url(self, model: Model) -> str:
        return join(root_of(model.base_url), "/api/chat")

    async def stream(self, request: Request, emit: Emit) -> AssistantMessage:
        try:
            return await super().stream(request, emit)
        except ContextOverflowError as error:
            # The window is what was asked for. A guess at a smaller one would shrink the real one.
            error.window = error.window or request.model.context_window
            raise

    def prepare(self, request: Request) -> tuple[Json, Reply]:
        model = request.model
        options = {"num_ctx": model.context_window, **sampling_of(request)}
        if request.max_tokens:
            options["num_predict"] = request.max_tokens
        think: bool | str | None = request.thinking and request.thinking != "off"
        if request.thinking and "gpt-oss" in model.id:  # It takes levels, and cannot stop.
            think = three_efforts(request.thinking) if think else "low"
        return {
            "model": model.id,
            "messages": _messages(request),
            "tools": [function_tool(tool) for tool in request.tools] or None,
            "think": think,
            "format": request.answer_schema,
            "options": options,
            "logprobs": request.logprobs or None,
            "truncate": False,
            "shift": False,
            "stream": True,
        }, OllamaReply()


def _messages(request: Request) -> list[Json]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    names: dict[str, str] = {}
    for message in request.messages:
        names |= {call.id: call.name for call in message.tool_calls}
        wants_thinking_back = "ollama" in message.meta.get("replay", {})
        more: Json = {
            "images": [part.data for part in message.content if isinstance(part, Image)],
            "thinking": wants_thinking_back and message.meta.get("reasoning"),
            "tool_calls": [
                {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.tool_calls
            ],
            "tool_call_id": message.tool_call_id,
            "tool_name": names.get(message.tool_call_id),
        }
        more = {key: value for key, value in more.items() if value}
        messages.append({"role": message.role, "content": message.text, **more})
    return messages


class OllamaReply(Reply):
    def take(self, event: Json) -> None:
        message = event.get("message") or {}
        self.add_reasoning(message.get("thinking"))
        self.add_text(message.get("content"))
        if message.get("content"):
            self.add_logprobs(rows_in(event, "logprobs"))
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"].get("name"), call["function"].get("arguments")
            self.add_to_call(self.open_call(call.get("id")), name, arguments)
        if event.get("done"):
            self.usage = Usage(count_at(event, "prompt_eval_count"), count_at(event, "eval_count"))
            self.take_finish_reason(str(event.get("done_reason") or "stop"))
            self.closed = True

    def replay(self) -> Json:
        return {"ollama": {"field": "thinking"}} if self.reasoning.parts else {}
