"""Arguments that come as JSON text, and results that come as data."""

import pytest

from letscode_mcp.offers.arguments import decoded

NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}


@pytest.mark.parametrize(
    ("schema", "sent", "meant"),
    [
        ({"type": "object"}, '{"a": "1"}', {"a": "1"}),
        ({"type": "array", "items": {"type": "integer"}}, '["1", 2]', [1, 2]),
        ({"type": "number"}, "3", 3),
        ({"type": ["boolean", "null"]}, "false", False),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]}, {"next": "{}"}, {"next": {}}),
        ({"additionalProperties": {"type": "array"}}, {"a": "[]"}, {"a": []}),
        ({"type": "string"}, "[1]", "[1]"),
        ({"anyOf": [{"type": "string"}, {"type": "array"}]}, "[1]", "[1]"),
        ({"type": "array"}, "3", "3"),
        ({"type": "object"}, "{broken", "{broken"),
        ({"$ref": "#/properties/x"}, "[1]", "[1]"),
        ({}, "[1]", "[1]"),
    ],
)
def test_text_is_decoded_only_into_what_the_schema_wants(schema, sent, meant):
    whole = {"type": "object", "properties": {"x": schema}, "$defs": {"Node": NODE}}
    assert decoded(whole, {"x": sent}) == {"x": meant}


@pytest.mark.parametrize(
    ("text", "data", "added"),
    [
        ("Found 2 orders.", {"ids": ["A-1", "A-2"]}, True),
        ("Found 12 orders.", {"count": 2}, True),
        ('{"name": "caf\\u00e9\\nbar", "open": true}', {"name": "café\nbar", "open": True}, False),
        ("hello there", {"result": "hello there"}, False),
    ],
)
async def test_data_is_shown_if_the_text_lacks_it(configure, plain, start, use, text, data, added):
    configure({"s": plain()})
    agent, model, _ = await start()
    reply = {"content": [{"type": "text", "text": text}], "structuredContent": data}
    result = await use(agent, model, "mcp__s__reply", **reply)
    assert result.content[0].text == text and len(result.content) == 1 + added
