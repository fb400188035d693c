"""What a command is for, as far as its words tell."""

import itertools
import re

from letscode_memory.learning.command_line import Command, Words, is_assignment, is_context, name_of
from letscode_memory.text.word_lists import word_list

_PURPOSES = {
    "lint": re.compile(
        r"lint(?::\w+)?(?:\.sh)?|ruff|flake8|eslint|pylint|golangci-lint|clippy|vet"
    ),
    "types": re.compile(r"type-?check|check-types|mypy|pyright|tsc"),
    "test": re.compile(
        r"(?:py|vi|unit|c|nex|run[_-]?)?tests?(?:[:-][\w-]+)?(?:\.sh|\.py)?|check(?:\.sh)?"
        r"|jest|mocha|rspec|phpunit|tox|nox"
    ),
    "build": re.compile(r"(?:build|compile)(?:[:-][\w-]+)?(?:\.sh)?"),
}
_TASK_PLACES = 6
_CHANGES_CODE = re.compile(r"\b(?:fix|fmt|format|write|update|upgrade|add|remove|bless|deploy)\b")
_PACKAGE_ACTIONS = word_list("package_actions")
_EVASIONS = word_list("evasions")
_SET_UP = word_list("set_up")
_ONE_OFF = word_list("one_off_programs")
_FROM_A_TEMPLATE = re.compile(r"cp (?:-n )?\S+[._-](?:example|sample|template|dist)\S* \S+")
_OTHER_SET_UP = re.compile(
    r"mkdir .*|git (?:submodule (?:update|init)|lfs pull)\b.*|.*(?:alembic|db) upgrade(?: heads?)?"
)
_NAMED_PACKAGE = re.compile(r"\binstall(?: -[^re ]\S*)* (?![-.'\"]\W|[-.])")
_REMOTE = re.compile(r"://(?!(?:\S*@)?(?:localhost|127\.0\.0\.1)(?![\w.-])|/)")
_INLINE_CODE = ("-c", "-e", "--eval")
_SELECTOR = re.compile(
    r"(?:-k|-t|-g|-run|--grep|--filter|--tests|--testNamePattern|-Dtest|[A-Z_]*(?:TEST|ARGS)S?)"
    r"(?:=.+)?|\S+::\S+|\S*(?:test_\w+|[._](?:test|spec))\.\w{1,4}(?::\d+)?"
)
_WELL_KNOWN_RUNNER = re.compile(
    r"(?:python3? -m )?(?:pytest|unittest)|(?:go|cargo|bun|deno|dotnet|mvn|mix|\./gradlew) test"
    r"|npx (?:jest|vitest|mocha)|(?:bundle exec )?rspec"
)


def purpose(command: Command) -> str:
    """Name what a command checks or makes: lint, types, test or build. Empty for anything else."""
    return _purpose_and_runner(command.words)[0]


def _purpose_and_runner(command: Words) -> tuple[str, Words]:
    if name_of(command[0]) in _ONE_OFF or is_about_packages(command):
        return "", ()
    for place, word in enumerate(command[:_TASK_PLACES]):
        for name, pattern in _PURPOSES.items():
            if pattern.fullmatch(name_of(word)):
                return name, command[: place + 1]
    return "", ()


def is_about_packages(command: Words) -> bool:
    """Say whether a command installs or looks up a program that it names, and does not run it."""
    return not _PACKAGE_ACTIONS.isdisjoint(command[:_TASK_PLACES])


def only_checks(command: Command) -> bool:
    """Say whether a command tests or lints, and changes nothing while it does."""
    is_check = purpose(command) in ("lint", "types", "test")
    return is_check and not may_change_code(command) and all(map(is_context, command.before))


def may_change_code(command: Command) -> bool:
    """Say whether a command's words speak of a change, as a formatter's or an update's do."""
    named = (w for w in " ".join((*command.before, *command.words)).split() if "/" not in w)
    return "-u" in command.words or _CHANGES_CODE.search(" ".join(named)) is not None


def is_set_up(step: str) -> bool:
    """Say whether a step prepares the project. To install a package by name is to change it."""
    if _FROM_A_TEMPLATE.fullmatch(step) or _OTHER_SET_UP.fullmatch(step):
        return True
    first = [name_of(word) for word in step.split()[:_TASK_PLACES] if "=" not in word]
    if not first or first[0] in _ONE_OFF or "-c" in first:
        return False
    named = _parts(" ".join(word for word in first if not word.startswith("-")))
    is_change = _CHANGES_CODE.search(" ".join(first)) or _NAMED_PACKAGE.search(step)
    return not is_change and (not _SET_UP.isdisjoint(named) or "up" in first)


def is_one_off(command: Command) -> bool:
    """Say whether a command belongs to its moment, like one with code written on the spot."""
    runs_code = any(
        option in _INLINE_CODE and code[0] in "\"'" and " " in code
        for option, code in itertools.pairwise(command.words)
    )
    return command.program in _ONE_OFF or runs_code or reaches_outside(command)


def reaches_outside(command: Command) -> bool:
    """Say whether a command works on a place outside the project, or on another machine."""
    places = (*(step.removeprefix("cd ") for step in command.before), *command.words[1:])
    elsewhere = any(place.lstrip("\"'").startswith(("/", "~", "../", "$")) for place in places)
    in_scratch = command.words[0].startswith(("/tmp/", "/var/", "/private/"))
    return elsewhere or in_scratch or _REMOTE.search(str(command)) is not None


def one_test_runner(command: Command) -> str:
    """Return how a command starts, if it runs one test in a way that could not be guessed."""
    kind, runner = _purpose_and_runner(command.words)
    arguments = command.words[len(runner) :]
    others = [word for word in arguments if not _SELECTOR.fullmatch(word)]
    if kind != "test" or len(others) == len(arguments) or any(map(evades, others)):
        return ""
    start = str(command._replace(words=runner))
    is_guessable = not command.variables and _WELL_KNOWN_RUNNER.fullmatch(" ".join(runner))
    return "" if is_guessable or not only_checks(command) else start


def is_option(word: str) -> bool:
    return word.startswith("-") or is_assignment(word)


def evades(word: str) -> bool:
    """Say whether an option or a variable would make a check pass by doing less of it."""
    name = word.partition("=")[0].removeprefix("-D")
    return is_option(word) and not _EVASIONS.isdisjoint(_parts(name))


def _parts(name: str) -> list[str]:
    """Split `skipTests`, `SKIP_TESTS` and `skip-tests` alike."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
