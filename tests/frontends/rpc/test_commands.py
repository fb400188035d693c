import json

from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.frontends.rpc.commands import parse
from letscode.util.json_text import from_json, to_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
COMMANDS = st.fixed_dictionaries(
    {"cmd": st.sampled_from(["hello", "prompt", "move", "ui_response", "bye"]) | VALUES},
    optional=dict.fromkeys(["id", "text", "protocol", "ui", "entry_id", "request_id"], VALUES),
)


@settings(max_examples=150)
@given(VALUES | COMMANDS)
def test_any_line_is_a_command_or_a_problem_that_can_be_sent_back(value):
    received = parse(from_json(json.dumps(value)))
    assert bool(received.name) != bool(received.problem)
    assert json.loads(to_json([received.id, received.problem]))[1] == received.problem
