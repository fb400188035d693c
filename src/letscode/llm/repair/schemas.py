"""Tools' JSON schemas, fitted to what servers take.

A fitted schema may allow more than the original. The tool still checks its own arguments.
"""

from typing import Any

from letscode.llm.json_fields import Json, rows_in

_CHOICES = ("oneOf", "anyOf")
_REFUSED_AT_THE_TOP = ("oneOf", "anyOf", "allOf", "not", "enum", "const", "$ref")
_DEFINITIONS = ("$defs", "definitions")
_ONE_SCHEMA = ("items", "additionalProperties")
_MAX_DEPTH = 24
# References may nest so that writing them all out takes for ever.
_MAX_EXPANSIONS = 200


def fitted(schema: Json, *, plain: bool) -> Json:
    """Fit a schema to one object at the top. `plain` also writes out `$ref` and `true`."""
    references = _References(schema)
    top = _as_one_object(schema, references)
    if plain:
        top = {key: value for key, value in top.items() if key not in _DEFINITIONS}
    result: Json = _walk(top, references if plain else None, 0)
    return result


class _References:
    def __init__(self, root: Json) -> None:
        self._root, self._left = root, _MAX_EXPANSIONS
        self.open: list[str] = []

    def follow(self, schema: Json) -> Json:
        """Write out the schema's `$ref`. One that is circular or unknown allows all."""
        own = {key: value for key, value in schema.items() if key != "$ref"}
        pointer, target = str(schema["$ref"]), self._root
        self._left -= 1
        if self._left < 0 or pointer in self.open or not pointer.startswith("#/"):
            return own
        for step in pointer.split("/")[1:]:
            found = target.get(step.replace("~1", "/").replace("~0", "~"))
            target = found if isinstance(found, dict) else {}
        return target | own


def _as_one_object(schema: Json, references: _References) -> Json:
    """Merge alternatives into one object with the properties of all, requiring what all do."""
    while "$ref" in schema:
        schema = references.follow(schema)
    merged = {key: value for key, value in schema.items() if key not in _REFUSED_AT_THE_TOP}
    properties, required = dict(_table(schema, "properties")), _names(schema)
    for keyword in ("allOf", *_CHOICES):
        parts = [_as_one_object(part, references) for part in rows_in(schema, keyword)]
        for part in parts:
            for name, shape in part["properties"].items():
                properties[name] = _either(properties.get(name, shape), shape)
        needs = [_names(part) for part in parts]
        for name in (name for names in needs for name in names):
            if keyword == "allOf" or all(name in names for names in needs):
                required.append(name)
        if keyword in _CHOICES and any(names != needs[0] for names in needs):
            sets = "; or ".join(", ".join(names) or "none" for names in needs)
            merged["description"] = f"{merged.get('description', '')} Give: {sets}.".strip()
    merged |= {"type": "object", "properties": properties}
    return merged | {"required": list(dict.fromkeys(required))} if required else merged


def _either(first: Any, second: Any) -> Any:
    known = first["anyOf"] if isinstance(first, dict) and first.keys() == {"anyOf"} else [first]
    return first if first == second or second in known else {"anyOf": [*known, second]}


def _walk(schema: Any, references: _References | None, depth: int) -> Any:
    """Make a fitted copy. With `references` it is also made plain, and they are written out."""
    if references and (isinstance(schema, bool) or depth > _MAX_DEPTH):
        return {}
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return schema
    if references and "$ref" in schema:
        target = references.follow(schema)
        references.open.append(str(schema["$ref"]))
        written_out = _walk(target, references, depth + 1)
        references.open.pop()
        return written_out
    result = _in_plain_terms(schema) if references else dict(schema)
    if references and "$ref" in result:
        return _walk(result, references, depth + 1)
    if result.get("type") == "array":
        result.setdefault("items", {})  # OpenAI and Gemini refuse an array without.
    for key, value in result.items():
        if key in ("properties", *_DEFINITIONS) and isinstance(value, dict):
            result[key] = {name: _walk(one, references, depth + 1) for name, one in value.items()}
        elif key in ("allOf", *_CHOICES) and isinstance(value, list):
            result[key] = [_walk(one, references, depth + 1) for one in value]
        elif key in _ONE_SCHEMA and (key == "items" or isinstance(value, dict)):
            result[key] = _walk(value, references, depth + 1)
    return result


def _in_plain_terms(schema: Json) -> Json:
    """Rewrite `oneOf`, a lone `allOf` and `const`, since Ollama keeps only `anyOf` and `enum`."""
    plain = dict(schema)
    if "oneOf" in plain and "anyOf" not in plain:
        plain["anyOf"] = plain.pop("oneOf")
    if "const" in plain:
        plain["enum"] = [plain.pop("const")]
    if len(parts := rows_in(plain, "allOf")) == 1:
        del plain["allOf"]
        plain = parts[0] | plain
    return plain


def _table(schema: Json, key: str) -> Json:
    value = schema.get(key)
    return value if isinstance(value, dict) else {}


def _names(schema: Json) -> list[str]:
    names = schema.get("required")
    return [str(name) for name in names] if isinstance(names, list) else []
