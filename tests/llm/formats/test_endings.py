"""Only a finish reason that is known to be sound makes a reply count."""

import pytest

from letscode import ReplyMeta
from letscode.core.errors import ProviderError
from letscode.core.model import ModelFacts, Rate
from letscode.llm.failures import PolicyError
from tests.llm.wire import PROVIDERS, Link, chunk, reply, sse

CALL = [("read", '{"path": "a"}')]
QWEN_CALL = (
    "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>"
)


def ended_with(api, reason, **parts):
    incomplete = {"incomplete_details": {"reason": reason}}
    last = {
        "chat": chunk(reason),
        "anthropic": {"type": "message_delta", "delta": {"stop_reason": reason}},
        "responses": {"type": "response.incomplete", "response": incomplete},
        "ollama": {"done": True, "done_reason": reason},
    }
    return reply(api, "Some words", ending=[last[api]], **parts)


@pytest.mark.parametrize("api", PROVIDERS)
@pytest.mark.parametrize("reason", ["schema_enforcement_failed", "a_reason_of_next_year"])
async def test_a_reply_with_an_unknown_ending_is_asked_for_again(api, reason):
    message = await Link(api).ask(ended_with(api, reason, calls=CALL), reply(api, "sound"))
    assert (message.text, message.tool_calls) == ("sound", [])


@pytest.mark.parametrize("api", PROVIDERS)
async def test_the_third_unknown_ending_in_a_row_is_a_failure(api):
    link = Link(api)
    with pytest.raises(ProviderError, match="ended it with 'odd'"):
        await link.ask(ended_with(api, "odd"))
    assert len(link.requests) == 3


async def test_a_discarded_reply_is_paid_for_but_does_not_fill_the_window():
    link = Link(facts=ModelFacts(rates=[Rate(1e4, 0)]))
    discarded = reply("chat", "odd").replace(b'"stop"', b'"odd"')
    usage = (await link.ask(discarded, reply("chat", "sound"))).usage
    assert (usage.input_tokens, usage.cost_usd) == (100, 2)
    with pytest.raises(ProviderError) as failure:
        await link.ask(discarded)
    assert failure.value.usage.cost_usd == 3


@pytest.mark.parametrize("status", ["cancelled", "queued", "in_progress"])
async def test_a_response_that_is_not_completed_is_no_answer(status):
    with pytest.raises(ProviderError, match=status):
        await Link("responses").ask(sse({"status": status, "output": []}))


@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "eos_token", "end_turn", "COMPLETE"])
async def test_other_servers_words_for_a_sound_ending(reason):
    body = sse(chunk("null", content="Some"), chunk(reason, content=" words"))
    assert (await Link().ask(body)).text == "Some words"


async def test_glm_s_word_for_a_filter():
    with pytest.raises(PolicyError, match="sensitive"):
        await Link().ask(ended_with("chat", "sensitive"))


async def test_commentary_alone_and_a_pause_are_not_answers():
    commentary = reply("responses", "I will look.").replace(b"final_answer", b"commentary")
    assert ReplyMeta.of(await Link("responses").ask(commentary)).unfinished
    paused = await Link("anthropic").ask(ended_with("anthropic", "pause_turn"))
    assert ReplyMeta.of(paused).unfinished
    for body in (reply("responses", "Done."), reply("responses", "I will look.", calls=CALL)):
        assert not ReplyMeta.of(await Link("responses").ask(body)).unfinished


@pytest.mark.parametrize(
    "body",
    [
        reply("chat", thinking=f"The file is needed.\n\n{QWEN_CALL}\n"),
        reply("chat", "\n\n", thinking=f"The file is needed.\n{QWEN_CALL}"),
        reply("chat", f"<think>The file is needed.\n{QWEN_CALL}"),
        reply("chat", f"<think>The file is needed.\n{QWEN_CALL}\n</think>\n"),
    ],
)
async def test_a_call_that_ends_the_reasoning_of_an_empty_reply_is_run(body):
    message = await Link().ask(body)
    assert [(call.name, call.arguments) for call in message.tool_calls] == [("read", {"path": "a"})]
    assert ReplyMeta.of(message).reasoning == "The file is needed."


@pytest.mark.parametrize(
    ("body", "is_sent_back"),
    [
        (reply("chat", "No need.", thinking=f"Hm.\n{QWEN_CALL}"), False),
        (reply("chat", thinking=f"Hm.\n{QWEN_CALL}", cut=True), False),
        (reply("chat", thinking=f"Hm.\n{QWEN_CALL}\nOr rather not."), False),
        (reply("chat", thinking=f"Hm.\n{QWEN_CALL.replace('read', 'nothing')}"), True),
        (reply("chat", thinking=f"It would look like this:\n{QWEN_CALL}"), True),
    ],
)
async def test_any_other_call_in_the_reasoning_is_only_a_thought(body, is_sent_back):
    message = await Link().ask(body)
    assert (message.tool_calls, ReplyMeta.of(message).unrun_call) == ([], is_sent_back)
