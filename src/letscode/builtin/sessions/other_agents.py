"""Carries on a conversation of another agent's, as a new session of ours."""

import asyncio

from letscode import Context, LetscodeError, OtherConversation, Record


class CarriedOn(Record):
    """The messages before this entry are a copy of the conversation `id` with another `agent`."""

    kind = "carried_on"
    agent: str
    id: str

    @property
    def text(self) -> str:
        return (
            f"The conversation up to here took place in {self.agent}, whose tools are gone. Use "
            "only the tools that you have now, and read a file again before you change it."
        )


async def other_conversations(ctx: Context) -> list[OtherConversation]:
    return [one for found in await ctx.fire("other_conversations") for one in found]


async def carry_on(conversation: OtherConversation, ctx: Context) -> None:
    """Copy the messages into a new session. Each request repairs what its provider would refuse."""
    try:
        messages = await asyncio.to_thread(conversation.read)
    except OSError as error:
        raise LetscodeError(f"Cannot read that conversation: {error}") from None
    await ctx.session.new([*messages, CarriedOn(conversation.agent, conversation.id).entry()])
    ctx.ui.notify(
        f"Carrying on from {conversation.agent} in a new session. The original stays as it is."
    )
