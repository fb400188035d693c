"""Which files are tests, and which decide how the tests are run."""

import os
import re
from pathlib import Path
from typing import Literal

from letscode.util.globs import anchored, path_matches
from letscode.workspace.shell.script import parse_script

Role = Literal["test", "runner", "code"]

_TEST_FOLDER = r"""(.*/)?(
    tests? | Tests | specs? | e2e | test_?data | __tests__ | __mocks__
    | _*snapshots_* | [^/]+\.Tests | __fixtures__ | goldens?
)/"""
_TEST = re.compile(
    rf"""{_TEST_FOLDER}.+ | fixtures/.+ | (.*/)?(
        test[_-][^/]+ | tests?\.\w+ | [^/]+[._-](tests?|spec|test-d|cy)\.\w+
        | [^/]+(Tests?|Spec)\.(java|kt|scala|cs|swift|php|groovy)
        | [^/]+\.(snap|ambr|golden|feature|bats)
    )""",
    re.VERBOSE,
)
_RUNNER = re.compile(
    rf"""{_TEST_FOLDER}(.*/)?__init__\.py | (pytest|unittest)\.py | (.*/)?(
        conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | setup\.cfg | noxfile\.py
        | \.coveragerc | (site|user)customize\.py | \.?mypy\.ini | \.?ruff\.toml | \.flake8
        | (GNUm|M|m)akefile | [^/]+\.mk | \.?[Jj]ustfile | Taskfile\.ya?ml | Rakefile | \.rspec
        | (vite|vitest|jest|playwright|cypress|karma|ava|eslint)\.
          ([\w-]+\.)*(config|conf|workspace|setup)\.[\w.]+
        | setupTests\.\w+ | \.mocharc[^/]* | \.eslintrc[^/]* | \.(nyc|c8)rc[^/]* | bunfig\.toml
        | \.npmrc | tsconfig[^/]*\.json | phpunit\.xml(\.dist)?
        | nextest\.toml | \.cargo/config\.toml | \.mvn/maven\.config | CTestCustom\.cmake
        | (?!test[_-])(run[_-]?)?(tests?|checks?|verify|lint|ci)([_-][^/]*)?\.(sh|bash)
        | run[_-]?tests?(\.\w+)? | scripts/(check|verify|lint|ci)\.\w+
    )""",
    re.VERBOSE,
)
NEVER_BUILT = re.compile(
    r"""(.*/)?(
        [^/]+(\.lock(b|file)?|[.-]lock\.(json|yaml)) | pylock\.[\w.]*toml | go\.sum
        | npm-shrinkwrap\.json | [^/]+\.(md|rst|txt|adoc) | [A-Z]+ | \..+
    )""",
    re.VERBOSE,
)
"""Lock files, prose and tools' settings, of which a check can hardly be running an older build."""
_SHELLS = {"bash", "dash", "sh", "zsh", "source", "."}
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|bun|deno|ruby|perl|php")
_CHECKING_NAME = re.compile(r"test|check|verify|validate|lint|spec|grade", re.IGNORECASE)


class Conventions:
    """Gives each file its role. The user's `patterns` add tests, or after `!` take some away."""

    def __init__(self, command: str, cwd: Path, root: Path, patterns: list[str]) -> None:
        self._patterns = patterns
        self._scripts = {os.path.relpath(path, root) for path in _scripts_of(command, cwd)}

    def role_of(self, name: str) -> Role:
        """Say what a file is, given its path from the project's root."""
        if (listed := self.listed(name)) is False:
            return "code"
        if _RUNNER.fullmatch(name):
            return "runner"
        if listed or _TEST.fullmatch(name):
            return "test"
        return "runner" if name in self._scripts else "code"

    def listed(self, name: str) -> bool | None:
        """Say whether the last of the user's patterns that matches adds the file or takes it."""
        for pattern in reversed(self._patterns):
            if path_matches(anchored(pattern.removeprefix("!").rstrip("/")), name, choices=True):
                return not pattern.startswith("!")
        return None


def _scripts_of(command: str, cwd: Path) -> list[Path]:
    """List the files that the check runs as its own script.

    In `python app.py` the file is more likely the code under test, so there its name decides.
    """
    script, names = parse_script(command), []
    for part in script.parts:
        names += [word.text for word in part.words[:1] if "/" in word.text]
        for program, *arguments in part.readings():
            files = [word.text for word in arguments if not word.text.startswith("-")][:1]
            if program.text in _SHELLS:
                names += files
            elif _INTERPRETER.fullmatch(program.text):
                names += [file for file in files if _CHECKING_NAME.search(file)]
    return [cwd / folder / name for folder in script.folders() for name in names]
