"""The package that `letscode plugins new` writes."""

import re
from collections.abc import Container
from pathlib import Path
from string import Template

from letscode import UsageError

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "letscode-$name"
version = "0.1.0"
description = "A plugin for letscode."
readme = "README.md"
requires-python = ">=3.11"
dependencies = ["letscode>=2"]

[project.entry-points.letscode]
$short = "letscode_$short"

[tool.pytest.ini_options]
asyncio_mode = "auto"
asyncio_default_fixture_loop_scope = "function"
pythonpath = ["src"]
""",
    "README.md": """\
# letscode-$name

A plugin for letscode, with one tool and one command to replace by your own.

Install it so that your edits take effect at the next start, and run its tests:

    letscode plugins install -e .
    letscode plugins test
""",
    "src/letscode_$short/__init__.py": '''\
"""A plugin for letscode."""

from typing import Annotated

from letscode import CommandRegistry, Context, ToolRegistry, hookimpl


@hookimpl
def letscode_register_tools(registry: ToolRegistry) -> None:
    registry.add(count_words, name="${short}_count_words", access="read")


@hookimpl
def letscode_register_commands(registry: CommandRegistry) -> None:
    registry.add("$name-greet", greet, usage="[NAME]")


def count_words(text: Annotated[str, "The text to measure"]) -> str:
    """Count the words in a text."""
    return str(len(text.split()))


def greet(args: str, ctx: Context) -> str:
    """Say hello. The greeting comes from the [$short] table of the config."""
    return f"{ctx.config.get('greeting', 'Hello')}, {args or 'world'}!"
''',
    "tests/test_$short.py": """\
from letscode.testing import RecordingUI, ScriptedModel, call

import letscode_$short as plugin


async def test_the_model_can_count_words(make_agent):
    model = ScriptedModel(call("${short}_count_words", text="one two three"), "Three.")
    agent = await make_agent(model, plugins=[plugin])
    await agent.prompt("How many words?")
    assert model.result() == "3"


async def test_the_command_greets_as_configured(make_agent, letscode_home):
    (letscode_home / ".letscode").mkdir()
    (letscode_home / ".letscode/config.toml").write_text('$short.greeting = "Hi"')
    ui = RecordingUI()
    agent = await make_agent(ui=ui, plugins=[plugin])
    await agent.submit("/$name-greet tests")
    assert ui.shown == ["Hi, tests!"]
""",
}


def write_package(parent: Path, given: str, taken: Container[str]) -> Path:
    name = re.sub(r"^letscode-", "", given.lower().replace("_", "-"))
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f"{given!r} cannot name a plugin. Use a letter, then up to 39 letters, digits and -."
        )
    folder = parent / f"letscode-{name}"
    values = {"name": name, "short": name.replace("-", "_")}
    if values["short"] in taken:
        raise UsageError(f"{name} is a built-in plugin. Choose another name.")
    if folder.exists():
        raise UsageError(f"{folder} exists already. Choose another name.")
    for path, text in _FILES.items():
        file = folder / Template(path).substitute(values)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template(text).substitute(values))
    return folder
