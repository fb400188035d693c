"""The plugin host. pluggy registers and validates; the walk is ours, so hooks can be async.

A failing plugin is contained: named once, and then passed over as if it had abstained. Where
that would not be safe, `Host.defect` stops the work.
"""

import inspect
import logging
import os
from collections.abc import Callable, Iterable, Set
from contextlib import nullcontext
from types import FunctionType, MethodType, ModuleType
from typing import Any, TypeVar

import pluggy
from msgspec.structs import replace

from letscode.agent.discovery import Candidate
from letscode.agent.guards import GUARDS
from letscode.agent.order import rank_of_builtin
from letscode.agent.plugin_code import forgotten
from letscode.core import hookspecs
from letscode.core.context import Context, PluginInfo
from letscode.core.errors import describe_error
from letscode.core.message_checks import check_inside
from letscode.core.messages import Message, ToolMessage, UserMessage
from letscode.core.registry import BaseRegistry
from letscode.core.tools import Block

R = TypeVar("R", bound=BaseRegistry[Any])

log = logging.getLogger("letscode")
# A plugin that calls `sys.exit` has failed like any other.
PLUGIN_FAILURES = (Exception, SystemExit)
# For each hook that chains: the argument that is passed along, and its type.
_CHAINS: dict[str, tuple[str, Any]] = {
    "user_input": ("message", UserMessage),
    "transform_context": ("messages", [Message]),
    "after_tool_call": ("result", ToolMessage),
}
_HOOKS = {name for name in vars(hookspecs) if name.startswith("letscode_")}
_GATES = {"letscode_before_tool_call", "letscode_before_access"}


def strict() -> bool:
    """Tell whether a plugin's exception is raised instead of contained, as tests want."""
    return os.environ.get("LETSCODE_STRICT") == "1"


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Read a module's marks directly. pluggy's care with properties would slow each launch."""
        if not isinstance(plugin, ModuleType):
            return super().parse_hookimpl_opts(plugin, name)
        value = vars(plugin).get(name)
        is_function = type(value) in (FunctionType, MethodType)
        return getattr(value, "letscode_impl", None) if is_function else None

    def marks_of(self, plugin: object) -> dict[str, pluggy.HookimplOpts]:
        """Give the options of each `@hookimpl` in `plugin`, by the name of its function."""
        marks = ((name, self.parse_hookimpl_opts(plugin, name)) for name in dir(plugin))
        return {name: options for name, options in marks if options is not None}


class Host:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.plugins: dict[str, PluginInfo] = {}
        self.context_for: Callable[[str], Context] = _no_context
        """Gives a plugin its `ctx`. The agent sets it; until there is one, no hook takes `ctx`."""
        self.defect: str | None = None
        """Why no work may be done until the next `reload`: a part of letscode itself has failed."""
        self._warn = warn
        self._manager = _Manager("letscode")
        self._manager.add_hookspecs(hookspecs)
        self._ordered: dict[tuple[str, bool], list[pluggy.HookImpl]] = {}
        self._running: dict[str, Candidate] = {}
        self._reported: set[tuple[str, str]] = set()

    def load(self, candidates: Iterable[Candidate], disabled: Iterable[str] = ()) -> list[str]:
        """Register those that are new or whose code has changed, and return their names."""
        loaded = []
        for candidate in candidates:
            name, version, origin = candidate.name, candidate.version, candidate.origin
            if name in self.plugins and self.plugins[name].origin != origin:
                name = f"{name} ({origin})"
            if name in self._running:
                if self._renew(name, candidate):
                    loaded.append(name)
                continue
            off = name in disabled or origin in disabled
            error = None if off else self._register(name, candidate)
            gate_missing = bool(error) and candidate.may_have_gate()
            self.plugins[name] = PluginInfo(name, version, origin, error, off, gate_missing)
            if error:
                self._warn(f"Plugin {name} was skipped: {error}")
                if self._is_built_in(name):
                    self._note_defect(name, f"did not load ({error})")
            elif not off:
                loaded.append(name)
        self._ordered.clear()
        return loaded

    def _register(self, name: str, candidate: Candidate) -> str | None:
        is_retry = name in self.plugins and self.plugins[name].error
        try:
            with forgotten(candidate.code) if candidate.code and is_retry else nullcontext():
                self._install(name, candidate.load())
        except PLUGIN_FAILURES as error:
            return _load_failure(name, error)
        self._running[name] = candidate
        return None

    def _renew(self, name: str, candidate: Candidate) -> bool:
        """Replace a running plugin if its code has changed. One that fails leaves the old one."""
        code = self._running[name].code
        if not (code and code.has_changed()):
            return False
        old = self._manager.get_plugin(name)
        had = _checked_hooks(self._manager.marks_of(old))
        try:
            with forgotten(code):
                new = candidate.load()
                self._manager.unregister(name=name)
                self._install(name, new, had)
        except PLUGIN_FAILURES as error:
            if not self._manager.has_plugin(name):
                self._manager.register(old, name)
            self._warn(f"Plugin {name} goes on with its old code: {_load_failure(name, error)}")
            return False
        self._running[name] = candidate
        self._reported = {failure for failure in self._reported if failure[0] != name}
        self.plugins[name] = replace(self.plugins[name], version=candidate.version)
        return True

    def _install(self, name: str, plugin: object, had: Set[str] = frozenset()) -> None:
        """Register `plugin`, or raise and leave no trace. `had` are its last version's hooks."""
        plugin = plugin() if isinstance(plugin, type) else plugin
        try:
            self._manager.register(plugin, name)
            hooks = _checked_hooks(self._manager.marks_of(plugin))
            # A file that is half saved, or has lost a decorator, must not let calls through.
            if lost := (had & _GATES) - hooks:
                raise LookupError(f"{min(lost)} is gone, and only a new start removes a gate")
        except BaseException:
            if self._manager.has_plugin(name):
                self._manager.unregister(name=name)
            raise
        for hook in sorted(_HOOKS.intersection(dir(plugin)) - hooks):
            self._warn(f"Plugin {name}: {hook} never runs, as it lacks @hookimpl.")

    def _is_built_in(self, plugin: str) -> bool:
        return plugin in self.plugins and self.plugins[plugin].origin == "built-in"

    def view_for(self, plugin: str, registry: R) -> R:
        """Give `registry` as `plugin` sees it, so that what it adds is recorded as its own."""
        return registry._view(plugin, built_in=self._is_built_in(plugin))

    def implementations(self, hook: str, *, latest_first: bool = False) -> list[pluggy.HookImpl]:
        """List the implementations of `hook` in the order in which they are called."""
        if (hook, latest_first) not in self._ordered:
            step = -1 if latest_first else 1
            registered = {name: step * place for place, name in enumerate(self.plugins)}

            def rank(impl: pluggy.HookImpl) -> tuple[int, ...]:
                name = impl.plugin_name
                if not self._is_built_in(name):
                    return impl.trylast - impl.tryfirst, step, registered[name]
                band, place = rank_of_builtin(name, hook)
                return band, 0, place, registered[name]

            caller = getattr(self._manager.hook, f"letscode_{hook}", None)
            found = caller.get_hookimpls() if caller else ()
            self._ordered[hook, latest_first] = sorted(found, key=rank)
        return self._ordered[hook, latest_first]

    def invoke(self, impl: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
        """Call one implementation, with nothing contained and nothing awaited."""
        values = []
        for name in impl.argnames:
            if name == "ctx":
                values.append(arguments.get("ctx") or self.context_for(impl.plugin_name))
            elif name == "registry":
                values.append(self.view_for(impl.plugin_name, arguments[name]))
            else:
                values.append(arguments[name])
        return impl.function(*values)

    async def ask(self, impl: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
        """Call one implementation and wait for its answer, with nothing contained."""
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
        answers = []
        for impl in self.implementations(hook):
            if (answer := await self.contained(impl, hook, arguments, returns)) is not None:
                answers.append(answer)
        return answers

    async def first(self, hook: str, returns: Any, /, **arguments: Any) -> Any:
        for impl in self.implementations(hook, latest_first=True):
            if (answer := await self.contained(impl, hook, arguments, returns)) is not None:
                return answer
        return None

    async def fire(self, hook: str, arguments: dict[str, Any]) -> list[Any]:
        """Call any hook for a plugin that asks, and return the answers in order."""
        if hook in _CHAINS:
            return await self._chained_answers(hook, arguments)
        return await self.all(hook, **arguments)

    async def chain(self, hook: str, /, **arguments: Any) -> Any:
        """Pass one of the arguments from each implementation to the next."""
        answers = await self._chained_answers(hook, arguments)
        return answers[-1] if answers else arguments[_CHAINS[hook][0]]

    async def _chained_answers(self, hook: str, arguments: dict[str, Any]) -> list[Any]:
        key, returns = _CHAINS[hook]
        value, answers = arguments[key], []
        for impl in self.implementations(hook):
            own = _working_copy(value)  # So that one that fails halfway has changed nothing.
            try:
                answer = await self.ask(impl, arguments | {key: own})
                if answer is None and not isinstance(own, list) and own != value:
                    answer = own  # It was amended in place.
                if answer is not None:
                    _check(answer, returns, known=value)
                    answers.append(value := answer)
            except PLUGIN_FAILURES as error:
                self.failed(impl, hook, error)
        return answers

    async def gate(self, hook: str, /, **arguments: Any) -> Block | None:
        """Return the first refusal. A gate that fails has refused."""
        for impl in self.implementations(hook):
            try:
                if (verdict := await self.ask(impl, arguments)) is not None:
                    _check(verdict, Block)
                    return Block(verdict.reason, verdict.advice)
            except PLUGIN_FAILURES as error:
                self.failed(impl, hook, error)
                return Block(f"Denied: the plugin {impl.plugin_name} could not judge this call.")
        return None

    async def contained(
        self, impl: pluggy.HookImpl, hook: str, arguments: dict[str, Any], returns: Any = object
    ) -> Any:
        """Return the answer, or None if it failed. `returns` is a type, or `[type]` for a list."""
        try:
            answer = await self.ask(impl, arguments)
            if answer is not None and returns is not object:
                _check(answer, returns)
        except PLUGIN_FAILURES as error:
            self.failed(impl, hook, error)
            return None
        return answer

    def failed(self, impl: pluggy.HookImpl, hook: str, error: BaseException) -> None:
        if strict():
            raise error
        log.debug("%s failed in %s", impl.plugin_name, hook, exc_info=error)
        if self._is_built_in(impl.plugin_name) and hook in GUARDS.get(impl.plugin_name, ()):
            self._note_defect(impl.plugin_name, f"failed in {hook} ({describe_error(error)})")
        if (impl.plugin_name, hook) not in self._reported:
            self._reported.add((impl.plugin_name, hook))
            self._warn(f"Plugin {impl.plugin_name} failed in {hook}: {describe_error(error)}")

    def _note_defect(self, plugin: str, what: str) -> None:
        self.defect = self.defect or (
            f"The built-in plugin {plugin} {what}, so letscode cannot go on. "
            "/reload tries again. If that does not help, mend the installation with `make install`."
        )


def _checked_hooks(marks: dict[str, pluggy.HookimplOpts]) -> set[str]:
    """Name the hooks that the marked functions implement, and raise for one that cannot run."""
    hooks = set()
    for function, options in marks.items():
        hook = options.get("specname") or function
        if options.get("wrapper") or options.get("hookwrapper"):
            raise TypeError(
                f"{hook} is a hook wrapper, and wrappers are not supported. Write "
                "a plain hook, and order it with tryfirst or trylast"
            )
        if hook not in _HOOKS and not options.get("optionalhook"):
            raise LookupError(f"there is no hook {hook}")
        hooks.add(hook)
    return hooks


def _load_failure(name: str, error: BaseException) -> str:
    if strict():
        raise error
    log.debug("loading %s failed", name, exc_info=error)
    return describe_error(error)


def _no_context(plugin: str) -> Context:
    raise RuntimeError(f"{plugin} cannot have a context before there is an agent")


def _working_copy(value: Any) -> Any:
    if isinstance(value, list):
        return list(value)
    if isinstance(value, ToolMessage):
        return replace(value, content=list(value.content), details=dict(value.details))
    return replace(value, content=list(value.content), meta=dict(value.meta))


def _check(answer: Any, returns: Any, known: Any = ()) -> None:
    """Raise `TypeError` unless `answer` is sound. `known` is what the hook was given."""
    many = isinstance(returns, list)
    items, kind = (answer, returns[0]) if many else ([answer], returns)
    sound = set(map(id, known)) if many else set()
    new = [item for item in items if id(item) not in sound] if isinstance(items, list) else None
    if new is None or not all(isinstance(item, kind) for item in new):
        raise TypeError(f"it returned the wrong type: {answer!r:.80}")
    for item in new:
        check_inside(item)
    if isinstance(known, ToolMessage) and answer.tool_call_id != known.tool_call_id:
        raise TypeError("it returned a result with another tool_call_id")
