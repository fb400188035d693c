"""A server's questions to the person: a form to fill in, or a page to visit."""

import json
import math
from typing import Any
from urllib.parse import urlsplit

import jsonschema
from mcp import types

from letscode import UI, one_line
from letscode_mcp.auth.browser import open_page

CANCELLED = types.ElicitResult(action="cancel")
_MAX_FIELDS = 100
_SEND, _FILL_IN, _DECLINE = "y", "e", "n"
_LEAVE_OUT = "leave out"


class _Dismissed(Exception):
    """The person closed a question without answering it."""


async def elicit(server: str, request: types.ElicitRequestParams, ui: UI) -> types.ElicitResult:
    try:
        if isinstance(request, types.ElicitRequestURLParams):
            return await _offer_page(server, request, ui)
        return await _offer_form(server, request, ui)
    except _Dismissed:
        return CANCELLED


async def _offer_page(
    server: str, request: types.ElicitRequestURLParams, ui: UI
) -> types.ElicitResult:
    address = urlsplit(request.url)
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError("its page is not a web address")
    host = address.hostname.encode("idna").decode()  # So that a look-alike shows as one.
    question = f"MCP server {server} asks you to visit a page at {host}. Open it?"
    if not await ui.confirm(question, detail=f"{request.message}\n{request.url}"):
        return types.ElicitResult(action="decline")
    open_page(request.url)
    return types.ElicitResult(action="accept")


async def _offer_form(
    server: str, request: types.ElicitRequestFormParams, ui: UI
) -> types.ElicitResult:
    fields = _fields_of(request.requested_schema)
    while True:
        options = {}
        if all(field.value is not None for field in fields if field.required):
            options[_SEND] = "Send" if fields else "Accept"
        if fields:
            options[_FILL_IN] = "Fill in"
        options[_DECLINE] = "Decline"
        detail = "\n".join([request.message, *(f"  {field.row()}" for field in fields)])
        choice = _answered(await ui.select(f"MCP server {server} asks you", options, detail=detail))
        if choice == _DECLINE:
            return types.ElicitResult(action="decline")
        if choice == _SEND:
            given = {field.name: field.value for field in fields if field.value is not None}
            return types.ElicitResult(action="accept", content=given)
        for field in fields:
            await field.ask(ui)


def _fields_of(schema: dict[str, Any]) -> "list[_Field]":
    properties = schema.get("properties") or {}
    if len(properties) > _MAX_FIELDS:
        raise ValueError(f"its form has more than {_MAX_FIELDS} fields")
    required = schema.get("required") or ()
    return [_Field(name, rules, name in required) for name, rules in properties.items()]


class _Field:
    def __init__(self, name: str, rules: dict[str, Any], required: bool) -> None:
        self.name, self.required = name, required
        self.value: Any = rules.get("default")
        self._kind = rules.get("type", "string")
        self._title = one_line(str(rules.get("title") or name), 80)
        self._about = one_line(str(rules.get("description") or ""), 300)
        self._choices = _choices_of(rules.get("items") or rules)
        # Only the rules that the protocol has: a `$ref` would be fetched, and a `pattern` run.
        limits = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "format")
        self._validator = jsonschema.Draft202012Validator(
            {key: rules[key] for key in ("type", *limits) if key in rules},
            format_checker=jsonschema.FormatChecker(),
        )

    def row(self) -> str:
        absent = "(required)" if self.required else "(left out)"
        return f"{self._title}: {absent if self.value is None else _shown(self.value)}"

    async def ask(self, ui: UI) -> None:
        question = f"{self._title} ({self._about})" if self._about else self._title
        if self.value is not None:
            question += f" [{_shown(self.value)}]"
        if self._choices and self._kind != "array":
            return await self._choose(question, ui)
        if self._kind == "array":
            question += f", any of {', '.join(map(str, self._choices.values()))}"
        while typed := _answered(await ui.ask(f"{question}:")).strip():
            try:
                self.value = self._checked(typed)
                return None
            except ValueError as error:
                ui.notify(f"{self._title}: {error}.", "warning")
        return None

    async def _choose(self, question: str, ui: UI) -> None:
        values = dict(enumerate(self._choices.values(), 1))
        options = {str(number): label for number, label in enumerate(self._choices, 1)}
        if not self.required:
            options[_LEAVE_OUT] = "Leave it out"
        choice = _answered(await ui.select(question, options))
        self.value = None if choice == _LEAVE_OUT else values[int(choice)]

    def _checked(self, typed: str) -> Any:
        value: Any = typed
        if self._kind in ("integer", "number"):
            value = _number(typed)
        elif self._kind == "array":
            value = [word.strip() for word in typed.split(",") if word.strip()]
            if unknown := [word for word in value if word not in self._choices.values()]:
                raise ValueError(f"{unknown[0]!r} is not one of the choices")
        if fault := next(self._validator.iter_errors(value), None):
            raise ValueError(fault.message)
        return value


def _choices_of(rules: dict[str, Any]) -> dict[str, Any]:
    """Return the values by their labels, from any of the protocol's three ways to list them."""
    if rules.get("type") == "boolean":
        return {"Yes": True, "No": False}
    if titled := rules.get("oneOf") or rules.get("anyOf"):
        return {str(choice.get("title", choice["const"])): choice["const"] for choice in titled}
    values = rules.get("enum") or []
    return dict(zip(map(str, rules.get("enumNames") or values), values, strict=True))


def _number(typed: str) -> int | float:
    try:
        number = float(typed)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{typed!r} is not a number such as 12 or 0.5")
    return int(typed) if typed.lstrip("+-").isdecimal() else number


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _answered(answer: str | None) -> str:
    if answer is None:
        raise _Dismissed
    return answer
