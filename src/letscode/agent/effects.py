"""The effects of each call, worked out once for the gates, the plugins and the frontend."""

import contextlib

from letscode.agent.host import PLUGIN_FAILURES
from letscode.core.effects import Effects, apparent_subject
from letscode.core.messages import ToolCall
from letscode.core.registry import ToolRegistry


class KnownEffects:
    def __init__(self, tools: ToolRegistry) -> None:
        self._tools = tools
        self._known: dict[str, tuple[tuple[ToolCall, ...], Effects]] = {}

    def note(self, effects: Effects, *forms: ToolCall) -> None:
        """Keep the effects of a call, whose `forms` are as the model made it and as checked."""
        self._known[forms[0].id] = forms, effects

    def of(self, call: ToolCall) -> Effects:
        """Give the effects of any call. If it is faulty, they hold only a subject."""
        # Some servers use the same id in every reply.
        forms, effects = self._known.get(call.id, ((), None))
        if effects and call in forms:
            return effects
        if tool := self._tools.get(call.name):
            with contextlib.suppress(*PLUGIN_FAILURES):
                self.note(effects := tool.effects_of(tool.check(call.arguments)), call)
                return effects
        return Effects(subject=apparent_subject(call.arguments))
