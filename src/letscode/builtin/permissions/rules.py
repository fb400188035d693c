"""Rules such as `bash(git push*)`, and what they match."""

import functools
import os
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from letscode import UsageError
from letscode.util.globs import folded, path_matches

_RULE = re.compile(r"\s*([\w*?.-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)
_SECOND_RULE = re.compile(r"\)[\s,]+[\w*.-]+\(")
READING = ("read",)
WRITING = ("edit", "write")
EFFECT_WORDS = (*READING, *WRITING, "bash", "unsandboxed", "fetch")
"""In a rule these name what a call does. Any other word names a tool."""


class Rule(NamedTuple):
    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return f"{self.tool}({self.pattern})" if self.pattern else self.tool

    def names(self, *tools: str) -> bool:
        return _names(self.tool, tools)

    def matches_text(self, text: str) -> bool:
        """Match with only `*` special. `git push *` and `git push:*` match a bare `git push`."""
        glob = _tidy(self.pattern).replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(text, glob) or (glob.endswith(" *") and fnmatchcase(text, glob[:-2]))

    def matches_pipeline(self, command: str) -> bool:
        """Match a rule such as `curl * | python`, which no single part of a command can fit."""
        if "|" not in _tidy(self.pattern):
            return False
        pattern = _tidy(self.pattern).replace("|", " | ").removesuffix(" *")
        words = re.sub(r"[;&()]", " ", command).replace("|", " | ").split()
        return Rule(self.tool, f"* {pattern} *").matches_text(" ".join(["", *words]))

    def matches_host(self, host: str) -> bool:
        return fnmatchcase(host.lower(), (self.pattern or "*").lower().replace("[", "[[]"))

    def could_match(self, start: str) -> bool:
        """Say whether it may match a text of which only `start` is known."""
        fixed, star, _ = _tidy(self.pattern).partition("*")
        return fixed.startswith(start) or bool(star and fixed and start.startswith(fixed))

    def matches_path(self, path: Path, root: Path, *, widely: bool) -> bool:
        """Match as .gitignore does, from `root`.

        A rule that restricts is matched `widely`: a bare name counts outside `root` too, and
        symlinks in the pattern are followed.
        """
        pattern = os.path.expanduser(self.pattern or "*").rstrip("/") or "/"
        if widely and not pattern.strip("*"):
            return True
        if "/" not in pattern and pattern not in (".", ".."):
            inside = path.parts[: len(root.parts)] == root.parts
            parts = path.parts[len(root.parts) :] if inside else path.parts
            return (inside or widely) and _fits(("**", pattern), parts, widely=widely)
        patterns = [pattern]
        if widely and pattern.startswith("/"):
            patterns.append(pattern.lstrip("/"))  # As .gitignore would read it.
        if widely and pattern.startswith("**/"):
            patterns.append(f"/{pattern}")
        return any(_under(each, root, path, widely=widely) for each in patterns)


def check_flag(texts: list[str] | str) -> None:
    """Refuse a value of `--allow` or `--deny` that is not exactly one rule."""
    for text in [texts] if isinstance(texts, str) else texts:
        if not parse_rule(text) or _SECOND_RULE.search(text):
            raise UsageError(
                f"{text!r} is not a rule. Write TOOL or TOOL(PATTERN), as in 'bash(make *)' or "
                "'edit(*.lock)', and give each rule its own --allow or --deny."
            )


def naming(rules: list[Rule], *words: str) -> list[Rule]:
    return [rule for rule in rules if rule.names(*words)]


def rule_for_host(rules: list[Rule], host: str) -> Rule | None:
    return next((rule for rule in naming(rules, "fetch") if rule.matches_host(host)), None)


def parse_rule(text: str) -> Rule | None:
    found = _RULE.fullmatch(text)
    if not found or (found[2] and not found[2].strip()):
        return None
    return Rule(found[1], found[2] and found[2].strip())


@functools.lru_cache(maxsize=4_096)
def _names(glob: str, tools: tuple[str, ...]) -> bool:
    return any(fnmatchcase(folded(tool), folded(glob)) for tool in tools)


@functools.lru_cache(maxsize=4_096)
def _tidy(pattern: str | None) -> str:
    """Give a pattern for text single spaces, and turn Claude Code's closing `:*` into ` *`."""
    return re.sub(r":\*$", " *", " ".join((pattern or "*").split()))


def _under(pattern: str, root: Path, path: Path, *, widely: bool) -> bool:
    base, globs, in_project = _split_at_first_glob(pattern, root)
    bases = [base]
    # An allow rule must not follow a symlink that the model could have made in the project.
    if (widely or not in_project) and (real := os.path.realpath(base)) != str(base):
        bases.append(Path(real))
    return any(
        _folded(path.parts[: len(start.parts)]) == _folded(start.parts)
        and _fits(globs, path.parts[len(start.parts) :], widely=widely)
        for start in bases
    )


@functools.lru_cache(maxsize=4_096)
def _split_at_first_glob(pattern: str, root: Path) -> tuple[Path, tuple[str, ...], bool]:
    """Give the path that a pattern starts with, the globs after it, and whether it is in `root`."""
    parts = Path(os.path.normpath(root / pattern)).parts
    in_project = parts[: len(root.parts)] == root.parts
    # The project's own folder name is never a glob, whatever characters it holds.
    fixed = len(root.parts) if in_project else 0
    while fixed < len(parts) and not re.search(r"[*?]", parts[fixed]):
        fixed += 1
    return Path(*parts[:fixed]), parts[fixed:], in_project


def _fits(globs: tuple[str, ...], parts: tuple[str, ...], *, widely: bool) -> bool:
    """Say whether the path of these `parts`, or a folder above it, matches."""
    glob, path = "/".join(globs), "/".join(parts)
    if sys.platform != "darwin":
        return path_matches(glob, path)
    # Folding can change the number of letters, as from ß to ss, and a `?` stands for one.
    forms = (folded, str.lower) if widely else (folded,)
    return any(path_matches(form(glob), form(path)) for form in forms)


def _folded(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(folded, parts)) if sys.platform == "darwin" else parts
