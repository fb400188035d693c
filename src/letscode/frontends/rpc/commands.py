"""What a host may send."""

from typing import Any

import msgspec
from msgspec import Struct

from letscode.core.errors import LetscodeError

PROTOCOL = "letscode-rpc/1"


class Hello(Struct):
    protocol: Any = PROTOCOL
    deltas_only: bool = False
    ui: bool = False
    session_events: bool = False
    prompt_area: bool = False
    wake: bool | None = None


class WithText(Struct):
    text: str


class Compact(Struct):
    text: str = ""


class SetModel(Struct):
    model: str


class Move(Struct):
    entry_id: str | None


class UiResponse(Struct):
    request_id: str
    value: Any = None


class Bare(Struct):
    pass


_SHAPES: dict[str, type[Struct]] = {
    "hello": Hello,
    "prompt": WithText,
    "redirect": WithText,
    "steer": WithText,
    "follow_up": WithText,
    "abort": Bare,
    "reset": Bare,
    "bye": Bare,
    "state": Bare,
    "set_model": SetModel,
    "compact": Compact,
    "command": WithText,
    "commands": Bare,
    "messages": Bare,
    "tree": Bare,
    "move": Move,
    "ui_response": UiResponse,
}


class Received(Struct):
    """One line. If it is no valid command, `name` is empty and `problem` says why."""

    id: Any = None
    name: str = ""
    fields: Any = None
    problem: str = ""


def parse(data: object) -> Received:
    if not isinstance(data, dict):
        return Received(problem="a line must be a JSON object")
    id = data.get("id")
    if isinstance(id, dict | list):
        return Received(problem="id must be a string or a number")
    try:
        return Received(id, *_command(data))
    except LetscodeError as error:
        return Received(id, problem=str(error))


def _command(data: dict[str, Any]) -> tuple[str, Struct]:
    name = data.get("cmd")
    if not isinstance(name, str):
        raise LetscodeError("cmd is missing, or is not a string")
    if name not in _SHAPES:
        raise LetscodeError(f"unknown command: {name[:80]!r}")
    try:
        fields = msgspec.convert(data, _SHAPES[name])
    except msgspec.ValidationError as error:
        raise LetscodeError(f"{name}: {str(error).replace('$.', '')}") from None
    if isinstance(fields, WithText) and not fields.text.strip():
        raise LetscodeError(f"{name}: text is empty")
    return name, fields
