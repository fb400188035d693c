"""Write letscode's copy of the price list from the installed genai-prices. Run it after an upgrade.

The library holds its data as Python objects, so they are turned back into its published JSON.
"""

import dataclasses
import gzip
import importlib.metadata
from datetime import date

import msgspec
from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from letscode.llm.models.price_list import SHIPPED, Prices


def published(value: object) -> object:
    """Turn a part of the library's data into plain values, with only the prices that we read."""
    if isinstance(value, list):
        return [published(item) for item in value]
    if isinstance(value, types.ModelPrice):
        return fields_of(value, Prices.__struct_fields__)
    if dataclasses.is_dataclass(value):
        return fields_of(value, [field.name for field in dataclasses.fields(value)])
    return value


def fields_of(record: object, names: list[str]) -> dict[str, object]:
    values = {name.removesuffix("_"): getattr(record, name, None) for name in names}
    return {name: published(value) for name, value in values.items() if value is not None}


def sellers() -> list[dict[str, object]]:
    return [
        fields_of(provider, ["id", "api_pattern", "fallback_model_providers"])
        | {
            "models": [
                fields_of(m, ["id", "match", "prices", "context_window"]) for m in provider.models
            ]
        }
        for provider in get_snapshot().providers
    ]


def encoded(value: object) -> bytes:
    # A model a line, so that `zdiff` can show what an update changed.
    text = msgspec.json.Encoder(decimal_format="number").encode(value)
    return text.replace(b'{"id":', b'\n{"id":') + b"\n"


if __name__ == "__main__":
    library = importlib.metadata.distribution("genai-prices")
    copy = {
        "source": f"genai-prices {library.version}, https://github.com/pydantic/genai-prices",
        "licence": library.read_text("licenses/LICENSE"),
        "made": date.today(),
        "sellers": sellers(),
    }
    SHIPPED.write_bytes(gzip.compress(encoded(copy), mtime=0))
