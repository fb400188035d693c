"""Arguments that a model sent as JSON text, where the tool's schema wants something else."""

import contextlib
from typing import Any

from letscode import from_json

Schema = dict[str, Any]
_JSON_TYPES: dict[type, tuple[str, ...]] = {
    dict: ("object",),
    list: ("array",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    type(None): ("null",),
}


def decoded(schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """Decode such text at any depth. Where the schema allows a string, it stays one."""
    mended: dict[str, Any] = _decoded(arguments, [schema], schema)
    return mended


def _decoded(value: Any, schemas: list[Any], root: Schema) -> Any:
    forms = _forms(schemas, root)
    types = {name for form in forms for name in _types_of(form)}
    if isinstance(value, str) and "string" not in types:
        with contextlib.suppress(ValueError):
            if types.intersection(_JSON_TYPES.get(type(meant := from_json(value)), ())):
                value = meant
    if forms and isinstance(value, dict):
        return {
            key: _decoded(item, [_of_property(form, key) for form in forms], root)
            for key, item in value.items()
        }
    if forms and isinstance(value, list):
        return [_decoded(item, [form.get("items") for form in forms], root) for item in value]
    return value


def _forms(schemas: list[Any], root: Schema) -> list[Schema]:
    """List the schemas with all that they refer to or choose among. References may form a loop."""
    found: dict[int, Schema] = {}
    waiting = list(schemas)
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting.append(_referred_to(schema.get("$ref"), root))
            for key in ("anyOf", "oneOf", "allOf"):
                waiting += _as_list(schema.get(key))
    return list(found.values())


def _referred_to(reference: object, root: Schema) -> Any:
    if not (isinstance(reference, str) and reference.startswith("#")):
        return None
    target: Any = root
    for key in reference.split("/")[1:]:
        target = target.get(key) if isinstance(target, dict) else None
    return target


def _types_of(schema: Schema) -> list[str]:
    if "type" in schema:
        return [str(name) for name in _as_list(schema["type"])]
    if "properties" in schema or "items" in schema:
        return ["object" if "properties" in schema else "array"]
    choices = _as_list(schema.get("enum", schema.get("const")))
    return [name for choice in choices for name in _JSON_TYPES.get(type(choice), ("string",))]


def _of_property(schema: Schema, key: str) -> Any:
    listed = schema.get("properties")
    is_listed = isinstance(listed, dict) and key in listed
    return schema["properties"][key] if is_listed else schema.get("additionalProperties")


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
