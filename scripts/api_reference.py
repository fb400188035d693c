"""Write the reference pages of the API, the hooks and the commands from the code: `make api`.

For the first two it reads the source instead of importing it, so that type aliases and fields have
docstrings too, and so that the pages are the same under every version of Python.
"""

import ast
import copy
import functools
import inspect
import itertools
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args
from unittest.mock import patch

from letscode.agent.setup import Setup
from letscode.cli.help import add_completion
from letscode.cli.parser import SHORT_FLAGS
from letscode.cli.session_commands import add_session_commands
from letscode.cli.subcommands import subcommands_in
from letscode.core.commands import Flag
from letscode.core.schema import summary_of

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs/reference"
MARK = "<!-- Made from the code by `make api`. Edit the code, and not this page. -->"
API_INTRODUCTION = """\
# API reference

Look up a name here after reading about [plugins](../extending/plugins.md) or
[using letscode from Python](../extending/python.md). The [hooks](hooks.md) have their own page.

```python
from letscode import Context, Effects, hookimpl
from letscode.testing import ScriptedModel
```

Every name on this page keeps working in later releases. A type that appears in a signature and has
no entry here cannot be imported, and nor can anything else inside the package. A class that derives
from `Struct` is a [msgspec](https://jcristharif.com/msgspec/) record: its fields are its arguments,
which must be named if it says `kw_only`, and `msgspec.structs.replace` makes a changed copy."""
HOOKS_INTRODUCTION = """\
# Hooks

To implement a hook, mark a function of its name with `@hookimpl`. The middle column below says
[how several plugins' answers combine](../extending/hooks.md#when-several-plugins-answer).

```python
@hookimpl
def letscode_run_end(run, ctx):
    ctx.ui.notify(run.error or "Done.")
```"""
COMMANDS_INTRODUCTION = """\
# Flags and commands

To see these lists with your own plugins, skills and templates in them, ask letscode:

```sh
letscode --help
letscode /help
```"""
# Each name goes under the first heading that lists the start of its module.
SECTIONS = {
    "The agent and the context": (
        "agent",
        "core.context",
        "core.hookspecs",
        "core.settings",
        "config",
    ),
    "Tools, commands and skills": (
        "core.tools",
        "core.commands",
        "core.effects",
        "core.registry",
        "core.schema",
    ),
    "Messages": ("core.messages",),
    "Records that plugins share": ("core.records", "core.adopted", "core.findings"),
    "Events": ("core.events",),
    "Errors": ("core.errors",),
    "Models and providers": ("core.model", "core.tokens", "llm"),
    "Environments and processes": ("core.env", "workspace.process"),
    "The project's files": ("workspace",),
    "A plugin's own files": ("util.files", "util.locks", "session"),
    "The user interface and frontends": ("core.ui", "core.tree", "frontends"),
    "Text": ("core", "util"),
    "Testing": ("testing",),
    "Other names": ("",),
}
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(NamedTuple):
    name: str
    node: ast.stmt
    docstring: str


def definitions(body: list[ast.stmt]) -> Iterator[Definition]:
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, Function | ast.ClassDef):
            yield Definition(node.name, node, ast.get_docstring(node) or "")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield Definition(ast.unparse(target), node, _string_in(following))


def _string_in(node: ast.stmt | None) -> str:
    return (ast.get_docstring(ast.Module([node], [])) or "") if node else ""


@functools.cache
def _defined_in(module: str) -> dict[str, Definition]:
    path = ROOT / "src/letscode" / f"{module.replace('.', '/')}.py"
    return {each.name: each for each in definitions(ast.parse(path.read_text()).body)}


def public_names() -> Iterator[tuple[str, Definition]]:
    """List the public definitions, each after its module."""
    for listing in ("__init__.pyi", "testing/__init__.py"):
        for node in ast.parse((ROOT / "src/letscode" / listing).read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module:
                module = node.module.removeprefix("letscode.")
                yield from ((module, _defined_in(module)[alias.name]) for alias in node.names)


def _private_bases(module: str, node: ast.ClassDef) -> dict[ast.expr, ast.ClassDef]:
    named = {base: ast.unparse(base).partition("[")[0] for base in node.bases}
    found = {base: _defined_in(module).get(name) for base, name in named.items() if name[0] == "_"}
    return {b: d.node for b, d in found.items() if d and isinstance(d.node, ast.ClassDef)}


def members(module: str, node: ast.stmt) -> list[Definition]:
    """List a class's public fields and methods, with those of its private bases."""
    if not isinstance(node, ast.ClassDef):
        return []
    own = list(definitions(node.body))
    inherited = [m for base in _private_bases(module, node).values() for m in members(module, base)]
    first_of_each: dict[str, Definition] = {}
    for member in filter(_is_public, (*own, *inherited)):
        first_of_each.setdefault(member.name, member)
    return list(first_of_each.values())


def _is_public(member: Definition) -> bool:
    if member.name == "__init__" and isinstance(member.node, Function):
        return ast.unparse(member.node.args) != "self"
    return not member.name.startswith("_")


def undocumented() -> Iterator[str]:
    """List the public names and methods without a docstring. Fields need none."""
    for module, (name, node, docstring) in public_names():
        if not docstring:
            yield f"{module}:{name}"
        for member in members(module, node):
            is_method = isinstance(member.node, Function) and member.name != "__init__"
            if is_method and not member.docstring:
                yield f"{module}:{name}.{member.name}"


def _signature(module: str, node: ast.stmt) -> str:
    if isinstance(node, Function):
        return _function_signature(node)
    if not isinstance(node, ast.ClassDef):
        return ast.unparse(node)
    hidden = _private_bases(module, node)
    bases = [b for base in node.bases for b in (hidden[base].bases if base in hidden else [base])]
    options = [option for option in node.keywords if option.arg in ("kw_only", "frozen", "tag")]
    inside = ", ".join(map(ast.unparse, [*bases, *options]))
    for base in hidden:
        if isinstance(base, ast.Subscript):  # It fills in the private base's type variable.
            inside = re.sub(r"\bT\b", ast.unparse(base.slice), inside)
    return f"class {node.name}({inside}):" if inside else f"class {node.name}:"


def _function_signature(node: Function) -> str:
    arguments = copy.deepcopy(node.args)
    for group in (arguments.posonlyargs, arguments.args):
        group[:] = [argument for argument in group if argument.arg not in ("self", "cls")]
    result = ast.unparse(node.returns) if node.returns else "None"
    decorators = set(map(ast.unparse, node.decorator_list))
    if any(decorator.endswith("property") for decorator in decorators):
        return f"{node.name}: {result}  # A property."
    start = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    shown = sorted(decorators & {"classmethod", "contextmanager", "contextlib.contextmanager"})
    prefix = "".join(f"@{decorator.rpartition('.')[2]}\n" for decorator in shown)
    listed = re.sub(r"=_\w+", "=...", ast.unparse(arguments))  # A default with a private name.
    return f"{prefix}{start} {node.name}({listed}) -> {result}: ..."


def _page(*parts: str) -> str:
    """Join a page's parts, with its code laid out as `make format` leaves it."""
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", f"{REFERENCE}/page.md"]
    text = "\n\n".join([MARK, *parts]) + "\n"
    return subprocess.check_output(command, input=text, encoding="utf-8")


def _entry(module: str, definition: Definition) -> str:
    found = members(module, definition.node)
    lines = [_signature(module, definition.node)]
    lines += [textwrap.indent(_signature(module, member.node), "    ") for member in found]
    code = "\n".join(lines) if found else re.sub(":$", ": ...", lines[0])
    notes = [f"- `{m.name}`: {_indented(m.docstring)}" for m in found if m.docstring]
    parts = [f"### `{definition.name}`", definition.docstring, f"```python\n{code}\n```"]
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _indented(docstring: str) -> str:
    return textwrap.indent(docstring, "  ").lstrip()


def api_page() -> str:
    sections: dict[str, list[tuple[str, Definition]]] = {heading: [] for heading in SECTIONS}
    for module, definition in public_names():
        heading = next(h for h, starts in SECTIONS.items() if module.startswith(starts))
        sections[heading].append((module, definition))
    parts = [API_INTRODUCTION]
    for heading, named in sections.items():
        if named:
            in_order = sorted(named, key=lambda pair: pair[1].name)
            parts += [f"## {heading}", *(_entry(*pair) for pair in in_order)]
    return _page(*parts)


def hooks_page() -> str:
    rows, entries = ["| Hook | Combines | Use it to |", "|---|---|---|"], []
    for name, node, docstring in _defined_in("core.hookspecs").values():
        if isinstance(node, Function):
            short = name.removeprefix("letscode_")
            summary, _, details = docstring.partition("\n\n")
            combines, _, purpose = summary.partition(". ")
            rows.append(f"| [`{short}`](#{short}) | {combines} | {purpose} |")
            code = f"```python\n{_function_signature(node)}\n```"
            entries += filter(None, [f"### `{short}`", code, details])
    return _page(HOOKS_INTRODUCTION, "\n".join(rows), *entries)


def commands_page() -> str:
    """List what letscode has in an empty home folder, with the packages that are installed."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, HOME=home, clear=True):
        cli = Setup.discover(Path(home), {}, [], installed=True).command_line()
        ask = [sys.executable, "-m", "letscode", "/help"]
        listing = subprocess.check_output(ask, cwd=home, input="", encoding="utf-8")
    add_completion(cli)
    add_session_commands(cli, lambda _: None)
    flags = [_flag_line(flag) for flag in cli.values() if isinstance(flag, Flag)]
    subcommands = [_subcommand_line(*pair) for pair in sorted(subcommands_in(cli).items())]
    return _page(
        COMMANDS_INTRODUCTION,
        *("## Flags", "\n".join(flags)),
        *("## Subcommands", "\n".join(subcommands)),
        *("## Slash commands", f"```text\n{listing}```"),
        "A conversation also has `/detach`, `/vi` and `/worktree`. The full screen adds `/panel`.",
    )


def _flag_line(flag: Flag) -> str:
    choices = [choice for choice in get_args(flag.type) if isinstance(choice, str)]
    value = "" if flag.type is bool else " " + ("|".join(choices) or "VALUE")
    short = f"`{SHORT_FLAGS[flag.name]}`, " if flag.name in SHORT_FLAGS else ""
    return f"- {short}`{flag.name}{value}`: {flag.help}"


def _subcommand_line(name: str, function: Callable[..., Any]) -> str:
    words = ["letscode", name]
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "ctx":
            continue
        word = parameter.name.upper()
        if parameter.kind is parameter.KEYWORD_ONLY:
            word = f"--{parameter.name.replace('_', '-')}"
            word += "" if parameter.default is False else " VALUE"
        elif parameter.kind is parameter.VAR_POSITIONAL:
            word += "..."
        words.append(word if parameter.default is parameter.empty else f"[{word}]")
    return f"- `{' '.join(words)}`: {summary_of(function)}"


PAGES = {"api.md": api_page, "hooks.md": hooks_page, "commands.md": commands_page}

if __name__ == "__main__":
    for page, text_of in PAGES.items():
        (REFERENCE / page).write_text(text_of())
    if missing := list(undocumented()):
        sys.exit(f"These public names have no docstring: {' '.join(missing)}")
