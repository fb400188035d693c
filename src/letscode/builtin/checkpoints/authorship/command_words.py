"""What the words of a shell command show of the files that it changes.

This is evidence of who changed a file. It is not a guard.
"""

import contextlib
import fnmatch
import itertools
import os
import re

from letscode.workspace.shell.script import parse_script

MAY_REMOVE = re.compile(r"\b(rm|mv|gzip)\b")
_WRITERS = {"touch", "mkdir", "rm", "rmdir", "mv", "cp", "ln", "tee", "chmod", "truncate", "gzip"}
_RENAMERS = {"cp", "mv", "gzip"}  # They can make names that are not among their words.
_IN_PLACE = {"sed", "perl"}
_READERS = {"sleep", "wait", "true", "false", ":", "[", "test", "cd", "pwd", "echo", "printf"} | {
    *("ls", "cat", "head", "tail", "wc", "grep", "rg", "diff", "stat", "seq", "yes", "date"),
    *("nl", "cut", "tr", "jq", "which", "file", "du", "df", "ps", "cmp", "basename", "dirname"),
    *("export", "set"),
}
# These only read, unless they are given such an argument.
_READERS_UNLESS = {
    "find": re.compile(r"-(delete|exec|ok|fprint|fls)"),
    "sed": re.compile(r"-\w*i|--in-place"),
    "sort": re.compile(r"-\w*o|--output"),
}
_GIT_THAT_READS = re.compile(
    r"git( --no-pager| -[Cc] \S+)* "
    r"(status|diff|log|show|blame|grep|ls-files|ls-tree|rev-parse|describe|shortlog)( |$)"
)
_CHECK = re.compile(
    r"(\w+=\S* |(uv|poetry|pipenv) run |npx |timeout \S+ |python[\d.]* -m )*"
    r"(pytest|unittest|tox|mypy|pyright|jest|vitest|rspec|phpunit|ctest"
    r"|(npm|pnpm|yarn|bun|deno|cargo|go|make|just|mvn|gradlew?|dotnet|mix|swift)( run)? test\S*)"
    r"( |$)(?!(.* )?(-u\b|\S*update))"
)
_COPIERS = {"cp", "cat", "tar", "zip", "7z", "rsync", "gzip", "bzip2", "xz", "zstd"}
_PACKAGE_MANAGERS = {
    *("npm", "pnpm", "yarn", "bun", "uv", "poetry", "pipenv", "cargo", "go", "bundle", "composer")
}
_LOCK_FILES = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "bun.lockb", "go.sum")
_EXPANSION = re.compile(r"[$`{]|<<|[<>]\(")
_Parts = tuple[str, ...]


class CommandWords:
    """`targets` are the words that name what it changes, and `copied` what it may copy from."""

    def __init__(self, text: str) -> None:
        script = parse_script(text)
        self.words: set[str] = set()
        self.targets = {word.text for word in script.outputs}
        self.copied: set[str] = set()
        self.changes_git = False
        self._runs_tests = False
        self._manages_packages = False
        self._runs_anything = script.unclear
        self._split_targets: dict[bytes, tuple[set[_Parts], set[_Parts]]] = {}
        self._expands = bool(_EXPANSION.search(text))
        for part in script.parts:
            if words := [*part.assignments, *(word.text for word in part.words)]:
                self._note(words[0], words[1:])
        if self.words & _COPIERS:
            self.copied.update(word.text for word in script.inputs)

    @property
    def plain(self) -> bool:
        """Whether it changes nothing but its targets."""
        return not (self._runs_anything or self._runs_tests or self._expands)

    @property
    def changes_nothing(self) -> bool:
        return self.plain and not self.targets

    @property
    def only_checks(self) -> bool:
        """Whether it runs tests, and otherwise changes nothing but its targets."""
        return self._runs_tests and not self._runs_anything

    def _note(self, program: str, arguments: list[str]) -> None:
        self.words |= {program, *arguments}
        in_place = program in _IN_PLACE and any(re.match(r"-\w*i", word) for word in arguments)
        if program in _WRITERS or in_place:
            self.targets.update(filter(None, _changed_arguments(program, arguments)))
        if program in _COPIERS:
            self.copied.update(filter(None, arguments))
        if _only_reads(program, arguments):
            return
        self.changes_git |= "git" in (program, *arguments)
        self._manages_packages |= os.path.basename(program) in _PACKAGE_MANAGERS
        if _CHECK.match(" ".join([os.path.basename(program), *arguments])):
            self._runs_tests = True
        elif program not in _WRITERS - _RENAMERS or self.targets & {".", ".."}:
            self._runs_anything = True

    def writes_lock_file(self, path: bytes) -> bool:
        """Whether it runs a package manager, and `path` is a file that only those write."""
        name = os.fsdecode(os.path.basename(path))
        return self._manages_packages and any(fnmatch.fnmatch(name, lock) for lock in _LOCK_FILES)

    def names(self, path: bytes, root: bytes) -> bool:
        """Whether a target is `path`, which lies in `root`, or a folder between the two."""
        parts = tuple(os.fsdecode(path[len(root) + 1 :]).split("/"))
        # At any depth, since the command may have changed folder.
        spans = itertools.combinations(range(len(parts) + 1), 2)
        stretches = {parts[start:end] for start, end in spans}
        targets, globs = self._targets_in(root)
        return not targets.isdisjoint(stretches) or any(
            _fits(stretch, glob) for glob in globs for stretch in stretches
        )

    def _targets_in(self, root: bytes) -> tuple[set[_Parts], set[_Parts]]:
        """All the targets, split at their slashes, and those of them that have wildcards."""
        if root not in self._split_targets:
            inside = (target.removeprefix(os.fsdecode(root) + "/") for target in self.targets)
            targets = {
                tuple(part for part in name.split("/") if part not in ("", ".", ".."))
                for name in inside
            }
            globs = {parts for parts in targets if re.search(r"[*?[]", "".join(parts))}
            self._split_targets[root] = targets, globs
        return self._split_targets[root]


def _fits(parts: _Parts, glob: _Parts) -> bool:
    return len(parts) == len(glob) and all(
        part == word or fnmatch.fnmatchcase(part, word)
        for part, word in zip(parts, glob, strict=True)
    )


def _changed_arguments(program: str, arguments: list[str]) -> list[str]:
    """Pick the arguments that it changes. `cp`'s target comes last, unless `-t` names it."""
    if program == "cp" and not any(re.match(r"-\w*t|--target", word) for word in arguments):
        return [word for word in arguments if not word.startswith("-")][-1:]
    return arguments


def _only_reads(program: str, arguments: list[str]) -> bool:
    if program in ("source", "."):
        return "".join(arguments).endswith("bin/activate")
    if program in _READERS_UNLESS:
        return not any(map(_READERS_UNLESS[program].match, arguments))
    return program in _READERS or bool(_GIT_THAT_READS.match(" ".join([program, *arguments])))


def existing_paths(words: set[str], cwd: bytes) -> list[bytes]:
    found = []
    for word in words:
        with contextlib.suppress(ValueError):  # It holds a NUL.
            path = os.path.normpath(os.path.join(cwd, os.fsencode(os.path.expanduser(word))))
            if os.path.lexists(path):
                found.append(path)
    return found
