"""`/init`: a first AGENTS.md, by the model or else from what the project's own files reveal."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from letscode import Context, LetscodeError, Prompt, Text, from_json, read_document
from letscode.builtin.instructions.documents import NAMES, file_in

Found = Iterator[tuple[str, str]]

_PURPOSES = {
    "build": "Build",
    "test": "Test",
    "check": "Check",
    "lint": "Lint",
    "typecheck": "Check types",
    "format": "Format",
    "fmt": "Format",
}
_TASK_FILES = {"Makefile": "make", "GNUmakefile": "make", "justfile": "just", "Justfile": "just"}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements*.txt")
_PYTHON_LOCKS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_PYTHON_TOOLS = {
    "pytest": ("Test", "pytest"),
    "ruff": ("Lint", "ruff check ."),
    "mypy": ("Check types", "mypy ."),
}
_BUILD_AND_TEST = {
    "Cargo.toml": ("cargo build", "cargo test"),
    "go.mod": ("go build ./...", "go test ./..."),
    "pom.xml": ("mvn package", "mvn test"),
    "build.gradle*": ("gradle build", "gradle test"),
    "CMakeLists.txt": ("cmake -B build && cmake --build build", "ctest --test-dir build"),
    "mix.exs": ("mix compile", "mix test"),
    "Package.swift": ("swift build", "swift test"),
    "*.sln": ("dotnet build", "dotnet test"),
    "*.csproj": ("dotnet build", "dotnet test"),
}
_WRAPPERS = {"gradle": "gradlew", "mvn": "mvnw"}
_BRIEF = """\
Write {path}. Coding agents read it before every job here, so each line must save them a mistake.

First read the README, the manifests, the CI and lint settings, any instructions for other agents, \
and a few typical source files and tests. Then write at most 60 lines that give:
- the exact commands to set up, build, lint, run all tests and run one test;
- the layout, in a few lines, and where new code and tests go;
- the conventions and pitfalls that one file does not show, such as generated files.

Include only what you saw in this project. Leave out general advice, lists of files and secrets. \
Change no other file, and end by saying what you could not confirm.

Start from this outline. Its commands were guessed from the manifests, so check them. Keep any \
line that starts with @, which loads that file.

{outline}"""


async def draft(wishes: str, ctx: Context) -> str | Prompt:
    root = ctx.settings.config_root
    path = root / NAMES[0]
    if os.path.lexists(path):
        return f"{path} already exists and was left as it is. Edit it with /memory edit project."
    found = [pair for detect in (_tasks, _node, _python, _others) for pair in detect(root)]
    commands = [f"- {purpose}: `{command}`" for purpose, command in dict.fromkeys(found)]
    outline = _outline(root, commands)
    if await _model_can_write(ctx):
        request = f"Read this project and draft its {path.name}. {wishes}".strip()
        return Prompt(request, (Text(_BRIEF.format(path=path, outline=outline)),))
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.write(outline)
    detected = "\n".join(commands) or "No build or test command was detected."
    return (
        f"Wrote {path} from a template, as no model can draft it here. "
        f"Add to it with /memory edit project.\n{detected}"
    )


async def _model_can_write(ctx: Context) -> bool:
    try:
        await ctx.agent.ensure_model()
    except LetscodeError:
        return False
    return ctx.agent.local and bool(ctx.agent.active_tools())


def _outline(root: Path, commands: list[str]) -> str:
    lines = [f"# {root.name}", ""]
    if hidden := file_in(root):  # The new file would take its place.
        lines += [f"@{hidden.relative_to(root)}", ""]
    lines += ["## Commands", "", *(commands or ["<!-- How to build, test and lint. -->"]), ""]
    lines += ["## Conventions", "", "<!-- Rules and pitfalls that the code does not show. -->", ""]
    return "\n".join(lines)


def _text(root: Path, pattern: str) -> str:
    return "\n".join(read_document(path) for path in sorted(root.glob(pattern)) if path.is_file())


def _by_lock(root: Path, locks: dict[str, str], default: str) -> str:
    return next((value for name, value in locks.items() if (root / name).exists()), default)


def _tasks(root: Path) -> Found:
    for name, program in _TASK_FILES.items():
        rules = re.findall(r"^@?(\w[^:=\n]*+):(?!:?=)", _text(root, name), re.MULTILINE)
        targets = {target for rule in rules for target in rule.split()}
        if "all" in targets and "build" not in targets:
            yield "Build", f"{program} all"
        yield from (
            (why, f"{program} {task}") for task, why in _PURPOSES.items() if task in targets
        )


def _node(root: Path) -> Found:
    try:
        scripts = dict(from_json(_text(root, "package.json"))["scripts"])
    except (ValueError, LookupError, TypeError):
        return
    program = _by_lock(root, _NODE_LOCKS, "npm")
    for task, purpose in _PURPOSES.items():
        if task in scripts and "no test specified" not in str(scripts[task]):
            # `bun test` is bun's own runner, not the script.
            run = "" if task == "test" and program != "bun" else "run "
            yield purpose, f"{program} {run}{task}"


def _python(root: Path) -> Found:
    text = "\n".join(_text(root, pattern) for pattern in _PYTHON_FILES)
    if any(any(root.glob(sign)) for sign in ("pytest.ini", "conftest.py", "tests/test_*.py")):
        text += "\npytest"
    prefix = _by_lock(root, _PYTHON_LOCKS, "")
    for tool, (purpose, command) in _PYTHON_TOOLS.items():
        if re.search(rf"\b{tool}\b", text):
            yield purpose, prefix + command


def _others(root: Path) -> Found:
    for pattern, commands in _BUILD_AND_TEST.items():
        if any(root.glob(pattern)):
            for purpose, command in zip(("Build", "Test"), commands, strict=True):
                program, _, rest = command.partition(" ")
                if program in _WRAPPERS and (root / _WRAPPERS[program]).exists():
                    program = f"./{_WRAPPERS[program]}"
                yield purpose, f"{program} {rest}"
