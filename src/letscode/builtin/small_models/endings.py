"""A reply that ends a run without being an answer is sent back, and in the end fails the run."""

from collections import Counter
from typing import NamedTuple

from letscode import AssistantMessage, Context, CustomMessage, ReplyMeta


class Fault(NamedTuple):
    """A way in which a reply fails to be an answer.

    The model reads `request` at most `chances` times in a row. Then the user reads `failure`.
    """

    request: str
    chances: int
    failure: str


FAULTS = {
    "empty": Fault(
        "Your reply was empty. Go on with the task, or give your answer if it is done.",
        1,
        "The model gave an empty reply twice. Reword the request, or try another with /model.",
    ),
    "cut_off": Fault(
        "Your reply reached the output limit. Go on from exactly where it stopped, with no "
        "preface and no repetition. If you were still thinking, be brief now.",
        3,
        "The model reached its output limit four times without finishing. Ask for less at a "
        "time, lower --thinking, or raise the limit on its server.",
    ),
    "unfinished": Fault(
        "Go on with the task, or give your final answer if it is done.",
        3,
        "The model keeps saying what it will do without doing it. Reword the request, or try "
        "another with /model.",
    ),
    "unrun_call": Fault(
        "Your reply ends in a tool call that was not run: its form could not be read, its tool "
        "does not exist, or it read as an example. To run it, send only the call, in the form "
        "you were given. If it was an example, answer again, and put a sentence after it.",
        2,
        "The model keeps writing tool calls that cannot be run. Check that its server reads "
        "them (`letscode doctor`), or try --guided or another model.",
    ),
}


class Endings:
    def __init__(self) -> None:
        self.chances_given: Counter[str] = Counter()

    def judge(self, reply: AssistantMessage, ctx: Context) -> None:
        if (name := _fault_of(reply)) is None:
            self.chances_given.clear()
        elif self.chances_given[name] == FAULTS[name].chances:
            ctx.agent.give_up(FAULTS[name].failure)
        else:
            self.chances_given[name] += 1
            tools = list(ctx.agent.active_tools()) if name == "unrun_call" else []
            ctx.agent.follow_up(CustomMessage("nudge", {"fault": name, "tools": tools}))


def nudge_text(nudge: CustomMessage) -> str:
    request = FAULTS.get(nudge.payload.get("fault", ""), FAULTS["empty"]).request
    tools = nudge.payload.get("tools")
    return f"{request} The tools are: {', '.join(tools)}." if tools else request


def _fault_of(reply: AssistantMessage) -> str | None:
    if reply.tool_calls:
        return None
    if reply.stop_reason == "max_tokens":
        return "cut_off"
    if ReplyMeta.of(reply).unrun_call:
        return "unrun_call"
    if ReplyMeta.of(reply).unfinished:
        return "unfinished"
    return None if reply.text.strip() else "empty"
