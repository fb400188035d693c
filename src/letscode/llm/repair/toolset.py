"""The tools that one server can be offered, so that no single tool fails every request."""

import functools
import re
from collections.abc import Callable

import msgspec

from letscode.core.model import Model, Request, ToolSpec
from letscode.llm.json_fields import Json
from letscode.llm.repair.schemas import fitted
from letscode.util.json_text import to_json

_LIMITED_TO_128 = ("openai", "groq", "deepseek")
_PLAIN_SCHEMAS = ("ollama", "gemini")
_ABOUT_A_SCHEMA = r"schema|function_declarations|tools\b.*(parameters|properties)"
_POSITION = (r"function_declarations\[(\d{1,5})\]", r"tools[.\[](\d{1,5})\b")
_COUNT_LIMIT = r"tools.*maximum (?:length|number of items is) (\d{1,5})"


class ToolSet:
    """The tools, and the count of them, that one server has refused."""

    def __init__(self, model: Model, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._refused: list[ToolSpec] = []
        limited = model.provider in _LIMITED_TO_128 or model.api == "responses"
        self._limit = 128 if limited else None

    def for_request(self, request: Request) -> list[ToolSpec]:
        """Keep those of its tools that the server has not refused, and has room for."""
        tools = [tool for tool in request.tools if tool not in self._refused]
        if self._limit is not None and (extra := tools[self._limit :]):
            self._warn(
                f"{request.model.name} takes {self._limit} tools, so these are left out: "
                f"{', '.join(tool.name for tool in extra)}. Choose the tools with --tools."
            )
        return tools[: self._limit]

    def learn(self, complaint: str, request: Request) -> bool:
        """Learn from a refusal that names a tool or a count. True if the next request differs."""
        limit = re.search(_COUNT_LIMIT, complaint)
        if limit and int(limit[1]) < len(request.tools):
            self._limit = int(limit[1])
            return True
        named = _named_in(complaint, request.tools) if is_about_a_schema(complaint) else []
        return self.leave_out(named, request.model)

    def leave_out(self, tools: list[ToolSpec], model: Model) -> bool:
        self._refused += tools
        for tool in tools:
            self._warn(f"{model.name} refuses the schema of the tool {tool.name}. It is left out.")
        return bool(tools)


def with_fitted_schemas(request: Request) -> list[ToolSpec]:
    """Return the request's tools, with their schemas in the form that its server takes."""
    model = request.model
    plain = any(name in _PLAIN_SCHEMAS for name in (model.api, model.provider, model.facts.server))
    return [
        ToolSpec(tool.name, tool.description, _fitted_once(to_json(tool.parameters), plain))
        for tool in request.tools
    ]


@functools.lru_cache(maxsize=1024)
def _fitted_once(schema: bytes, plain: bool) -> Json:
    """Fit a schema that is given as JSON. Requests repeat their schemas, and share the result."""
    return fitted(msgspec.json.decode(schema), plain=plain)


def is_about_a_schema(complaint: str) -> bool:
    return bool(re.search(_ABOUT_A_SCHEMA, complaint)) and "eager_input_streaming" not in complaint


def _named_in(complaint: str, tools: list[ToolSpec]) -> list[ToolSpec]:
    if name := re.search(r"(?:function|tool):? \\?['\"`]([\w-]+)", complaint):
        return [tool for tool in tools if tool.name.lower() == name[1]]
    for pattern in _POSITION:
        if position := re.search(pattern, complaint):
            at = int(position[1])
            return tools[at : at + 1]
    return []
