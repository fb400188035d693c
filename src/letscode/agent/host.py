"""The plugin host. pluggy registers and validates; the walk is ours, so hooks can be async.

A failing plugin is contained: named once, and then passed over as if it had abstained.
"""

import inspect
import logging
import os
from collections.abc import Callable, Iterable
from typing import Any

import pluggy

from letscode.agent.discovery import Candidate
from letscode.core import hookspecs
from letscode.core.context import PluginInfo
from letscode.core.errors import describe_error

log = logging.getLogger("letscode")
# A plugin that calls `sys.exit` has failed like any other.
PLUGIN_FAILURES = (Exception, SystemExit)


def strict() -> bool:
    """Whether a plugin's exception is raised instead of contained, as tests want."""
    return os.environ.get("LETSCODE_STRICT") == "1"


class Host:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.plugins: dict[str, PluginInfo] = {}
        self.context_for: Callable[[str], object] = lambda _: None
        self._warn = warn
        self._manager = pluggy.PluginManager("letscode")
        self._manager.add_hookspecs(hookspecs)
        self._ordered: dict[tuple[str, bool], list[pluggy.HookImpl]] = {}
        self._reported: set[tuple[str, str]] = set()

    def load(self, candidates: Iterable[Candidate], disabled: Iterable[str] = ()) -> list[str]:
        """Register those not seen before, and return their names."""
        loaded = []
        for name, version, origin, load in candidates:
            if name in self.plugins and self.plugins[name].origin != origin:
                name = f"{name} ({origin})"
            if (known := self.plugins.get(name)) and not (known.error or known.disabled):
                continue
            off = name in disabled or origin in disabled
            error = None if off else self._register(name, load)
            self.plugins[name] = PluginInfo(name, version, origin, error, off)
            if error:
                self._warn(f"Plugin {name} was skipped: {error}")
            elif not off:
                loaded.append(name)
        self._ordered.clear()
        return loaded

    def _register(self, name: str, load: Callable[[], object]) -> str | None:
        try:
            plugin = load()
            plugin = plugin() if isinstance(plugin, type) else plugin
            self._manager.register(plugin, name)
            for caller in self._manager.get_hookcallers(plugin) or ():
                own = (i for i in caller.get_hookimpls() if i.plugin is plugin)
                if not caller.has_spec() and not any(i.optionalhook for i in own):
                    raise LookupError(f"there is no hook {caller.name}")
        except PLUGIN_FAILURES as error:
            if strict():
                raise
            log.debug("loading %s failed", name, exc_info=True)
            if self._manager.has_plugin(name):
                self._manager.unregister(name=name)
            return describe_error(error)
        return None

    def implementations(self, hook: str, *, latest_first: bool = False) -> list[pluggy.HookImpl]:
        if (hook, latest_first) not in self._ordered:
            caller = getattr(self._manager.hook, f"letscode_{hook}", None)
            step = -1 if latest_first else 1
            places = {name: step * place for place, name in enumerate(self.plugins)}
            self._ordered[hook, latest_first] = sorted(
                caller.get_hookimpls() if caller else (),
                key=lambda i: (i.trylast - i.tryfirst, places[i.plugin_name]),
            )
        return self._ordered[hook, latest_first]

    def invoke(self, impl: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
        """Call one implementation, with nothing contained and nothing awaited."""
        values = []
        for name in impl.argnames:
            if name == "ctx":
                values.append(self.context_for(impl.plugin_name))
            elif name == "registry":
                values.append(arguments[name]._view(impl.plugin_name))
            else:
                values.append(arguments[name])
        return impl.function(*values)

    async def ask(self, impl: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
        result = self.invoke(impl, arguments)
        return await result if result is not None and inspect.isawaitable(result) else result

    def all_sync(self, hook: str, **arguments: Any) -> None:
        for impl in self.implementations(hook):
            try:
                if inspect.iscoroutinefunction(impl.function):
                    raise TypeError("this hook cannot be async")
                self.invoke(impl, arguments)
            except PLUGIN_FAILURES as error:
                self.failed(impl, hook, error)

    async def all(self, hook: str, returns: Any = object, /, **arguments: Any) -> list[Any]:
        answers = [
            await self.contained(impl, hook, arguments, returns)
            for impl in self.implementations(hook)
        ]
        return [answer for answer in answers if answer is not None]

    async def first(self, hook: str, returns: Any, /, **arguments: Any) -> Any:
        for impl in self.implementations(hook, latest_first=True):
            if (answer := await self.contained(impl, hook, arguments, returns)) is not None:
                return answer
        return None

    async def chain(self, hook: str, key: str, returns: Any, /, **arguments: Any) -> Any:
        """Pass `arguments[key]` from each implementation to the next."""
        for impl in self.implementations(hook):
            value = arguments[key]
            # A copy, so that a transform that fails halfway has changed nothing.
            own = arguments | {key: list(value)} if isinstance(value, list) else arguments
            if (answer := await self.contained(impl, hook, own, returns)) is not None:
                arguments[key] = answer
        return arguments[key]

    async def contained(
        self, impl: pluggy.HookImpl, hook: str, arguments: dict[str, Any], returns: Any = object
    ) -> Any:
        """The answer, or None if it failed. `returns` is a type, or `[type]` for a list of it."""
        try:
            answer = await self.ask(impl, arguments)
            if answer is not None and not _fits(answer, returns):
                raise TypeError(f"it returned the wrong type: {answer!r:.80}")
        except PLUGIN_FAILURES as error:
            self.failed(impl, hook, error)
            return None
        return answer

    def failed(self, impl: pluggy.HookImpl, hook: str, error: BaseException) -> None:
        if strict():
            raise error
        log.debug("%s failed in %s", impl.plugin_name, hook, exc_info=error)
        if (impl.plugin_name, hook) not in self._reported:
            self._reported.add((impl.plugin_name, hook))
            self._warn(f"Plugin {impl.plugin_name} failed in {hook}: {describe_error(error)}")


def _fits(answer: object, returns: Any) -> bool:
    if isinstance(returns, list):
        return isinstance(answer, list) and all(isinstance(item, returns[0]) for item in answer)
    return isinstance(answer, returns)
