"""Finding the plan in a conversation."""

from collections.abc import Sequence

from letscode import AssistantMessage, Message, ModeChange


def latest_plan(messages: Sequence[Message]) -> str:
    """Return what the model last answered in plan mode, or "" if it never did.

    The last answer may only amend the plan, so a much shorter one is added to the one before.
    """
    answers: list[str] = []
    planning = is_new = False
    for message in messages:
        if change := ModeChange.of(message):
            is_new = is_new or not planning
            planning = change.mode == "plan"
        elif planning and isinstance(message, AssistantMessage) and not message.tool_calls:
            # An answer of about the same size is the plan written again.
            replaces = is_new or not answers or len(message.text) * 2 > len(answers[0])
            answers, is_new = [message.text] if replaces else [*answers, message.text], False
    return "\n\n".join(answers).strip()
