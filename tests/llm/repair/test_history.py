"""Any history becomes a valid request."""

from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.core.messages import LLMMessage, Text, ToolCall
from letscode.llm.repair.history import repair_history
from tests.llm.wire import IMAGE, called, result

fuzz = settings(max_examples=80)

ids = st.sampled_from(["a", "b", "", "odd id!", "x" * 70])
content = st.lists(st.sampled_from([Text("hi"), Text(""), Text(" \n"), IMAGE]), max_size=2)
calls = st.builds(ToolCall, ids, st.sampled_from(["read", "", "a b"]), st.sampled_from([{}, "x"]))
messages = st.one_of(
    st.builds(lambda parts: LLMMessage("user", parts), content),
    st.builds(lambda p, c: LLMMessage("assistant", p, c), content, st.lists(calls, max_size=3)),
    st.builds(lambda parts, id: LLMMessage("tool", parts, [], id), content, ids),
)


@fuzz
@given(st.lists(messages, max_size=10), st.lists(messages, max_size=5))
def test_any_history_becomes_valid_and_is_extended_by_the_next(history, more):
    repaired, waiting, seen = repair_history(history, "m"), [], set()
    assert repaired[0].role == "user" and repaired[-1].role != "assistant"
    for message in repaired:
        assert message.content or message.tool_calls
        assert all(part == IMAGE or part.text.strip() for part in message.content)
        if message.role == "tool":
            assert message.tool_call_id == waiting.pop(0)
            continue
        assert not waiting
        for call in message.tool_calls:
            assert call.id.isalnum() and len(call.id) <= 40 and call.id not in seen
            assert call.name.isidentifier() and call.arguments == {}
            seen.add(call.id)
            waiting.append(call.id)
    assert not waiting
    assert repair_history(repaired, "m") == repaired
    longer = repair_history([*history, LLMMessage.assistant("reply"), *more], "m")
    assert longer[: len(repaired)] == repaired


def test_a_result_moves_up_to_its_call():
    hello, note = LLMMessage.user("hello"), LLMMessage.user("note")
    repaired = repair_history([hello, called("a"), note, result("a"), result("orphan")], "m")
    assert repaired == [hello, called("a"), result("a"), note]
