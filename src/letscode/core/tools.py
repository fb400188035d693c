"""A tool, its result, and a gate's refusal of a call."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from letscode.core.effects import Access, Effects, apparent_subject
from letscode.core.messages import Part
from letscode.core.model import ToolSpec

ROOMY_WINDOW = 32_000
"""In a context window of fewer tokens than this, the model is offered no extras."""
AnyContext = Any
"""Stands for `Context`, which cannot be imported here because it refers to these classes."""


class ToolResult(Struct):
    """What a tool returns when a string is not enough. `FileDetails` can supply a diff to show."""

    content: str | list[Part]
    is_error: bool = False
    details: dict[str, Any] = {}


class Tool(Struct, kw_only=True):
    """A tool. `ToolRegistry.add` makes one from a typed function."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any], AnyContext], Awaitable[str | ToolResult]]
    access: Access | Callable[[dict[str, Any]], Access] = "write"
    check: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """Returns the arguments as gates and `run` will see them, or raises `ToolError`."""
    effects: Callable[[dict[str, Any]], Effects] | None = None
    """Says what a call will do, from its checked arguments. Those left at a default are absent."""
    brief: ToolSpec | None = None
    """A description and parameters without the extras, for windows below 32,000 tokens."""
    offered: Callable[[AnyContext], bool] | None = None
    """Says, before each request, whether the model is told of it. `--tools` overrides that."""
    twin: str | None = None
    """A tool of the same plugin that does the same job. Either is accepted if one is offered."""

    def access_of(self, arguments: dict[str, Any]) -> Access:
        """The kind of call that these arguments make."""
        return self.access(arguments) if callable(self.access) else self.access

    def effects_of(self, arguments: dict[str, Any]) -> Effects:
        """What a call with these checked arguments will do, with its `subject` filled in."""
        if self.effects is None:
            return Effects(subject=apparent_subject(arguments))
        effects = self.effects(arguments)
        if not isinstance(effects, Effects):
            raise TypeError(f"the effects of {self.name} are {effects!r:.40}, not an Effects")
        if isinstance(effects.reads, str) or isinstance(effects.writes, str):
            raise TypeError(f"the reads and writes of {self.name} must be tuples of paths")
        effects = replace(
            effects, reads=tuple(map(str, effects.reads)), writes=tuple(map(str, effects.writes))
        )
        subject = effects.subject or effects.command or effects.address or ", ".join(effects.paths)
        return replace(effects, subject=subject)

    @property
    def spec(self) -> ToolSpec:
        """The full description and parameters."""
        return ToolSpec(self.name, self.description, self.parameters)

    def spec_for(self, window: int) -> ToolSpec:
        """What a model with a context window of this many tokens is told."""
        if self.brief and window < ROOMY_WINDOW:
            return replace(self.brief, name=self.name)
        return self.spec


class Block(Struct, frozen=True):
    """A gate's refusal. The model reads `reason` and `advice`, and the person only `reason`."""

    reason: str
    advice: str = ""
