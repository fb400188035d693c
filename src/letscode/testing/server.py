"""A scripted model as a Chat Completions server on loopback, for tests that start a process."""

import asyncio
import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from letscode.core import events
from letscode.core.errors import ProviderError
from letscode.core.messages import Image, LLMMessage, Part, Text, ToolCall
from letscode.core.model import Model, Request, Section, ToolSpec
from letscode.testing.model import ScriptedModel
from letscode.util.json_text import from_json, to_json

_FINISH = {"end_turn": "stop", "max_tokens": "length"}


class ScriptedServer:
    """Serves a script inside a `with` block, pausing `delay` seconds before each piece.

    `bodies` holds each request as it came. A `ProviderError` in the script becomes an HTTP error.
    On the wire, a request without tools looks like a side request, and is answered as one.
    """

    def __init__(self, model: ScriptedModel, delay: float = 0.0) -> None:
        self.model, self.delay = model, delay
        self.bodies: list[dict[str, Any]] = []
        handler = type("Handler", (_Handler,), {"owner": self})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "LETSCODE_MODEL": "scripted"}

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    owner: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Tests kill and cancel the client on purpose.
            super().handle()

    def do_GET(self) -> None:
        listing = {"data": [{"id": "scripted", "context_length": self.owner.model.window}]}
        self._reply(*((200, listing) if self.path.endswith("/v1/models") else (404, {})))

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size or not self.path.endswith("/completions"):
            return self._reply(404, {})
        self.owner.bodies.append(body := from_json(data))
        self._calls = -1
        self._streaming = False
        try:
            asyncio.run(self.owner.model.stream(_request(body), self._emit))
        except ProviderError as error:
            wait = {} if error.retry_after is None else {"Retry-After": str(error.retry_after)}
            status = error.status or (500 if error.retryable else 400)
            return self._reply(status, {"error": {"message": str(error)}}, wait)
        self._send(b"[DONE]")
        self.wfile.write(b"0\r\n\r\n")
        return None

    async def _emit(self, event: events.StreamEvent) -> None:
        await asyncio.sleep(self.owner.delay)
        choice: dict[str, Any] = {"index": 0, "delta": {}}
        chunk: dict[str, Any] = {"choices": [choice]}
        match event:
            case events.TextDelta(delta):
                choice["delta"] = {"content": delta}
            case events.ThinkingDelta(delta):
                choice["delta"] = {"reasoning_content": delta}
            case events.ToolCallStart(call_id, name):
                self._calls += 1
                piece = {"index": self._calls, "id": call_id, "function": {"name": name}}
                choice["delta"] = {"tool_calls": [piece]}
            case events.ToolCallArgsDelta(_, delta):
                piece = {"index": self._calls, "function": {"arguments": delta}}
                choice["delta"] = {"tool_calls": [piece]}
            case events.Stop(reason):
                choice["finish_reason"] = _FINISH.get(reason, reason)
            case events.UsageReport(usage):
                counts = {
                    "prompt_tokens": usage.input_tokens,
                    "completion_tokens": usage.output_tokens,
                    "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
                    "cost": usage.cost_usd,
                }
                chunk = {"choices": [], "usage": counts}
        self._send(to_json(chunk))

    def _send(self, data: bytes) -> None:
        if not self._streaming:
            self._streaming = True
            self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.wfile.write(b"%x\r\ndata: %s\n\n\r\n" % (len(data) + 8, data))

    def _reply(self, status: int, body: object, headers: dict[str, str] | None = None) -> None:
        data = to_json(body)
        own = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        self._head(status, own | (headers or {}))
        self.wfile.write(data)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _part(part: dict[str, Any]) -> Part:
    if part["type"] != "image_url":
        return Text(part["text"])
    mime_type, _, data = part["image_url"]["url"].removeprefix("data:").partition(";base64,")
    return Image(data, mime_type)


def _request(body: dict[str, Any]) -> Request:
    request = Request(model=Model(id=body["model"]))
    for message in body["messages"]:
        content = message.get("content") or ""
        pieces = [{"type": "text", "text": content}] if isinstance(content, str) else content
        calls = [
            ToolCall(made["id"], made["function"]["name"], from_json(made["function"]["arguments"]))
            for made in message.get("tool_calls") or ()
        ]
        answers = message.get("tool_call_id", "")
        received = LLMMessage(message["role"], [*map(_part, pieces)], calls, answers)
        if message["role"] == "system":
            request.sections.append(Section("system", received.text))
        else:
            request.messages.append(received)
    for spec in (tool["function"] for tool in body.get("tools") or ()):
        request.tools.append(ToolSpec(spec["name"], spec["description"], spec["parameters"]))
    request.tool_choice = body.get("tool_choice") or ("auto" if request.tools else "none")
    return request
