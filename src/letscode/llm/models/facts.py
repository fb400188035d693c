"""What is known of each model, kept between launches so that no request has to wait for it."""

import contextlib
from pathlib import Path

import msgspec

from letscode.core.model import Model, Rate, ServerKind, Thinking
from letscode.llm.addresses import shown_url
from letscode.util.files import user_folder, write_atomically
from letscode.util.stored import stored

OLLAMA_WINDOW = 32_768
_MAX_REMEMBERED = 200


class Facts(msgspec.Struct, omit_defaults=True):
    """What the server and the price list said of a model. None means unknown.

    `priced` is when the price list was last consulted.
    `window` is the server's word, and `listed_window` the price list's.
    `overflow` is the window that an error named, and when.
    `line` is the maker's name for the model's line, and `retiring` means that its end is announced.
    """

    window: int | None = None
    max_output: int | None = None
    vision: bool | None = None
    tools: bool | None = None
    parameters: int | None = None
    server: ServerKind | None = None
    thinking_levels: list[Thinking] | None = None
    thinking_types: list[str] | None = None
    listed_window: int | None = None
    loaded: bool = False
    line: str | None = None
    retiring: bool = False
    rates: list[Rate] = []
    priced: float = 0
    overflow: tuple[int, float] | None = None


def remembered(model: Model) -> Facts | None:
    return _all().get(_key(model))


def remember(model: Model, facts: Facts) -> None:
    known = _all()
    if known.pop(_key(model), None) != facts:
        newest = [*known.items(), (_key(model), facts)][-_MAX_REMEMBERED:]
        with contextlib.suppress(OSError):  # It will be asked for again.
            write_atomically(_path(), msgspec.json.encode(dict(newest)))


def _path() -> Path:
    return user_folder() / "cache" / "models.json"


def _key(model: Model) -> str:
    return f"{model.api} {shown_url(model.base_url)} {model.id}"


def _all() -> dict[str, Facts]:
    return stored(_path(), dict[str, Facts]) or {}
