"""Subcommands. Words name one only when the whole line fits it; otherwise they are a prompt."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from letscode.agent.agent import LocalAgent
from letscode.core.errors import UsageError
from letscode.core.offers import Flag
from letscode.core.registry import CliRegistry
from letscode.core.schema import summary_of


class Subcommand(NamedTuple):
    function: Callable[..., Any]
    owner: str
    words: list[str]

    async def run(self, agent: LocalAgent) -> int:
        agent.settings.flags["subcommand"] = True
        values: list[object] = list(self.words)
        named: dict[str, object] = {}
        for place, parameter in enumerate(inspect.signature(self.function).parameters.values()):
            if parameter.name == "ctx":
                await agent.start()
                if parameter.kind is parameter.KEYWORD_ONLY or place > len(values):
                    named["ctx"] = agent.context_for(self.owner)
                else:
                    values.insert(place, agent.context_for(self.owner))
        result = self.function(*values, **named)
        return int((await result if inspect.isawaitable(result) else result) or 0)


def find_subcommand(words: list[str], registry: CliRegistry) -> Subcommand | None:
    for name in sorted(registry, key=len, reverse=True):
        function, head = registry[name], name.split()
        if isinstance(function, Flag) or words[: len(head)] != head:
            continue
        try:
            inspect.Signature(_word_parameters(function)).bind(*words[len(head) :])
        except TypeError:
            required = [p for p in _word_parameters(function) if _is_required(p)]
            if len(words) < len(head) + len(required):
                raise UsageError(f"Usage: letscode {_usage(name, function)}") from None
            continue
        return Subcommand(function, registry.owner(name), words[len(head) :])
    return None


def describe_subcommands(registry: CliRegistry) -> str:
    rows = {
        _usage(name, function): summary_of(function)
        for name, function in registry.items()
        if not isinstance(function, Flag)
    }
    width = max(map(len, rows), default=0)
    return "\n".join(f"  {usage:{width}}  {summary}" for usage, summary in sorted(rows.items()))


def _usage(name: str, function: Callable[..., Any]) -> str:
    words = [
        p.name.upper() if _is_required(p) else f"[{p.name.upper()}]"
        for p in _word_parameters(function)
    ]
    return " ".join([name, *words])


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL


def _word_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.name != "ctx" and p.kind is not p.KEYWORD_ONLY]
