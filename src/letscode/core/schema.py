"""From a typed function to a tool: its JSON schema, and the checking of its arguments."""

import asyncio
import functools
import inspect
import re
import typing
from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from letscode.core.errors import ToolError
from letscode.core.tools import AnyContext, Tool, ToolResult
from letscode.util.json_text import from_json, to_json

# Names that models bring along from other agents' tools, compared without case or underscores.
_SYNONYMS = {
    "path": {"filepath", "filename", "file", "targetfile", "absolutepath"},
    "content": {"contents", "text", "filetext", "filecontent"},
    "old_string": {"oldstr", "oldtext", "old", "search"},
    "new_string": {"newstr", "newtext", "new", "replacement"},
    "command": {"cmd", "script"},
    "workdir": {"cwd", "dir", "directory", "dirpath", "workingdir", "workingdirectory"},
    "offset": {"startline", "line"},
    "input": {"patch", "patchtext"},
}
# Commentary that some models attach to every call.
_REMARKS = {"description", "explanation", "justification", "reason"}
# What models that fill in every argument give for those that they do not mean.
_BLANKS: tuple[object, ...] = (None, "", [], {})
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@functools.lru_cache(maxsize=256)  # Each request asks about every call in the history.
def valid_tool_name(name: str) -> bool:
    return _TOOL_NAME.fullmatch(name) is not None


def summary_of(function: Callable[..., Any]) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


async def call_with(function: Callable[..., Any], **offered: Any) -> Any:
    """Call a sync or async function with those of the offered arguments that it names."""
    wanted = inspect.signature(function).parameters
    result = function(**{name: value for name, value in offered.items() if name in wanted})
    return await result if inspect.isawaitable(result) else result


def tool_from_function(function: Callable[..., Any]) -> Tool:
    """The `Tool` that `ToolRegistry.add` would make, for changing before it is added."""
    signature = inspect.signature(function)
    shape = _arguments_struct(function, signature)
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    takes_context = "ctx" in signature.parameters

    async def run(arguments: dict[str, Any], ctx: AnyContext) -> str | ToolResult:
        values = msgspec.structs.asdict(msgspec.convert(arguments, shape, strict=False))
        call = functools.partial(function, **values, **({"ctx": ctx} if takes_context else {}))
        if inspect.iscoroutinefunction(function):
            result = await call()
        else:
            # On a thread, so that a slow function cannot freeze the prompt or Ctrl+C.
            result = await asyncio.to_thread(call)
        while inspect.isawaitable(result):  # An async function under a plain decorator.
            result = await result
        if isinstance(result, str | ToolResult):
            return result
        return "done" if result is None else to_json(result).decode()

    return Tool(
        name=getattr(function, "__name__", ""),
        description=" ".join((inspect.getdoc(function) or "").split()),
        parameters=_schema_of(shape),
        run=run,
        check=functools.partial(_checked, fields),
    )


def _arguments_struct(function: Callable[..., Any], signature: inspect.Signature) -> Any:
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    fields: list[Any] = []
    for name, parameter in signature.parameters.items():
        if name == "ctx":
            continue
        kind: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
        if isinstance(kind, str):
            # One at a time: the annotation of `ctx` may name something imported only for mypy.
            kind = eval(kind, namespace)
        if typing.get_origin(kind) is Annotated:
            base, *notes = typing.get_args(kind)
            notes = [msgspec.Meta(description=n) if isinstance(n, str) else n for n in notes]
            kind = Annotated[(base, *notes)]
        required = parameter.default is parameter.empty
        fields.append((name, kind) if required else (name, kind, parameter.default))
    return msgspec.defstruct("Arguments", fields, kw_only=True)


def _schema_of(shape: Any) -> dict[str, Any]:
    definitions = msgspec.json.schema(shape)["$defs"]
    own = definitions.pop("Arguments")
    properties = {name: _plain(schema) for name, schema in own["properties"].items()}
    schema = {"type": "object", "properties": properties}
    if own.get("required"):
        schema["required"] = own["required"]
    return schema | ({"$defs": definitions} if definitions else {})


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop what costs tokens and confuses small models: null branches and empty defaults."""
    schema = {key: value for key, value in schema.items() if key != "default" or value}
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    if len(branches) == 1:
        del schema["anyOf"]
        schema = branches[0] | schema
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        schema = {"type": "string"} | schema
    return schema


def _checked(fields: dict[str, msgspec.structs.FieldInfo], given: dict[str, Any]) -> dict[str, Any]:
    """Mend slips that have one possible meaning, and refuse the rest."""
    wrapper = next(iter(given), "")
    if len(given) == 1 and wrapper in ("arguments", "parameters") and wrapper not in fields:
        inner = _parsed(given[wrapper])
        given = inner if isinstance(inner, dict) else given
    arguments: dict[str, Any] = {}
    for key, value in given.items():
        name = key if key in fields else _meant(key, [n for n in fields if n not in given])
        if name is None and (key in _REMARKS or value in _BLANKS):
            continue
        if name is None or name in arguments:
            raise ToolError(
                f"Unknown argument `{key}`.", advice=f"The arguments are: {', '.join(fields)}."
            )
        if fields[name].required or not _means_nothing(value, fields[name].type):
            arguments[name] = _converted(name, value, fields[name].type)
    if missing := [name for name, f in fields.items() if f.required and name not in arguments]:
        raise ToolError(f"Missing required argument: {', '.join(missing)}.")
    return arguments


def _means_nothing(value: Any, kind: Any) -> bool:
    """Whether a value is null, or a blank that its type cannot hold, as "" is for a number."""
    if value not in _BLANKS:
        return False
    try:
        return msgspec.convert(value, kind) is None
    except msgspec.ValidationError:
        return True


def _meant(key: str, free: list[str]) -> str | None:
    bare = re.sub(r"[_\- ]", "", key.lower())
    fits = [n for n in free if bare == n.replace("_", "") or bare in _SYNONYMS.get(n, ())]
    return fits[0] if len(fits) == 1 else None


def _converted(name: str, value: Any, kind: Any) -> Any:
    try:
        try:
            return msgspec.to_builtins(msgspec.convert(value, kind, strict=False))
        except msgspec.ValidationError:
            return msgspec.to_builtins(msgspec.convert(_parsed(value), kind, strict=False))
    except msgspec.ValidationError as error:
        raise ToolError(f"Invalid argument `{name}`: {error}.") from None


def _parsed(value: Any) -> Any:
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError:
        return value
