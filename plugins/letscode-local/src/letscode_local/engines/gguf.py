"""What a GGUF file says of its model. Only the header is read."""

import math
import mmap
import struct
from pathlib import Path
from typing import Any, NamedTuple

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip([0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12], "BbHhIif?Qqd", strict=True))


class Header(NamedTuple):
    values: dict[str, Any]
    parameters: int

    @property
    def architecture(self) -> str:
        return str(self.values.get("general.architecture", ""))

    @property
    def trained_window(self) -> int | None:
        return self.values.get(f"{self.architecture}.context_length")

    @property
    def is_split(self) -> bool:
        return bool(self.values.get("split.count", 0) > 1)

    def token(self, role: str) -> str:
        """Return the text of a special token, such as "eos"."""
        tokens = self.values.get("tokenizer.ggml.tokens", [])
        number = self.values.get(f"tokenizer.ggml.{role}_token_id", -1)
        return str(tokens[number]) if 0 <= number < len(tokens) else ""


def read_header(path: Path) -> Header:
    """Read the header. Raises `ValueError` if it is cut short or of an unknown version."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _Reader(data).header()
        except (struct.error, KeyError, OverflowError, RecursionError):
            raise ValueError("its header is damaged") from None


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data

    def header(self) -> Header:
        _, version, tensors, values = self._unpack("4sIQQ")
        if version not in (2, 3):
            raise ValueError(f"it is in version {version} of the format")
        table = {self._string(): self._value(*self._unpack("I")) for _ in range(values)}
        return Header(table, sum(self._tensor_size() for _ in range(tensors)))

    def _tensor_size(self) -> int:
        self._string()
        [rank] = self._unpack("I")
        *shape, _kind, _offset = self._unpack(f"{rank}QIQ")
        return int(math.prod(shape))

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            return self._unpack(_NUMBERS[kind])[0]
        kind, count = self._unpack("IQ")
        if kind in _NUMBERS:
            return self._unpack(f"{count}{_NUMBERS[kind]}")
        return [self._value(kind) for _ in range(count)]

    def _string(self) -> str:
        [size] = self._unpack("Q")
        if size > len(self._data):
            raise OverflowError
        return self._data.read(size).decode(errors="replace")

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        size = struct.calcsize(f"<{layout}")
        if size > len(self._data):
            raise OverflowError
        return struct.unpack(f"<{layout}", self._data.read(size))
