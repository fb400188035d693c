"""A plugin that makes a turn's reply itself."""

from letscode import AssistantMessage, MessageUpdate, Text, TextDelta, hookimpl
from letscode.testing import ScriptedModel


class Parrot:
    @hookimpl
    def letscode_responder(self, request):
        async def respond(turn):
            return AssistantMessage([Text(request.messages[-1].text)], stop_reason="end_turn")

        return respond


async def test_a_reply_that_was_not_streamed_is_shown_once(make_agent):
    agent = await make_agent(ScriptedModel(), plugins=[Parrot()])
    events = []
    agent.subscribe(events.append)
    await agent.prompt("Hello")
    updates = [event.stream_event for event in events if isinstance(event, MessageUpdate)]
    assert [update.delta for update in updates if isinstance(update, TextDelta)] == ["Hello"]
