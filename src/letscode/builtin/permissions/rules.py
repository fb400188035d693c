"""Rules such as `bash(git push*)`, and what they match."""

import os
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_RULE = re.compile(r"\s*([\w*?.-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)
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
        return any(fnmatchcase(tool.lower(), self.tool.lower()) for tool in tools)

    def matches_text(self, text: str) -> bool:
        """Only `*` is special. `git push *` and `git push:*` take in a bare `git push` too."""
        pattern = self._text_pattern
        glob = re.sub(r"[\[?]", r"[\g<0>]", pattern)
        return fnmatchcase(text, glob) or (pattern.endswith(" *") and fnmatchcase(text, glob[:-2]))

    def matches_pipeline(self, command: str) -> bool:
        """A rule such as `curl * | python` is about several commands, so no one of them fits it."""
        if "|" not in self._text_pattern:
            return False
        pattern = self._text_pattern.replace("|", " | ").removesuffix(" *")
        words = re.sub(r"[;&()]", " ", command).replace("|", " | ").split()
        return Rule(self.tool, f"* {pattern} *").matches_text(" ".join(["", *words]))

    def matches_host(self, host: str) -> bool:
        return fnmatchcase(host.lower(), (self.pattern or "*").lower().replace("[", "[[]"))

    def could_match(self, start: str) -> bool:
        """Whether it may match a text of which only `start` is known."""
        fixed, star, _ = self._text_pattern.partition("*")
        return fixed.startswith(start) or bool(star and fixed and start.startswith(fixed))

    @property
    def _text_pattern(self) -> str:
        return re.sub(r":\*$", " *", " ".join((self.pattern or "*").split()))

    def matches_path(self, path: Path, root: Path, *, anywhere: bool) -> bool:
        """As in .gitignore, from `root`. With `anywhere`, a bare name also matches outside it."""
        pattern = os.path.expanduser(self.pattern or "*").rstrip("/") or "/"
        if "/" not in pattern and pattern not in (".", ".."):
            inside = path.is_relative_to(root)
            parts = path.relative_to(root).parts if inside else path.parts
            return (inside or anywhere) and _fits_with_plain_brackets(("**", pattern), parts)
        starts = [root / pattern]
        if anywhere and pattern.startswith("/"):
            starts.append(root / pattern.lstrip("/"))  # As .gitignore would read it.
        if anywhere and pattern.startswith("**/"):
            starts.append(Path("/", pattern))
        return any(_under(start, root, path, follow=anywhere) for start in starts)


def naming(rules: list[Rule], *words: str) -> list[Rule]:
    return [rule for rule in rules if rule.names(*words)]


def parse_rule(text: str) -> Rule | None:
    found = _RULE.fullmatch(text)
    if not found or (found[2] and not found[2].strip()):
        return None
    return Rule(found[1], found[2] and found[2].strip())


def _under(pattern: Path, root: Path, path: Path, *, follow: bool) -> bool:
    parts = Path(os.path.normpath(pattern)).parts
    # The project's own folder name is never a glob, whatever characters it holds.
    known = len(root.parts) if parts[: len(root.parts)] == root.parts else 0
    fixed = next((n for n in range(known, len(parts)) if re.search(r"[*?]", parts[n])), len(parts))
    base = Path(*parts[:fixed])
    # An allow rule must not follow a symlink that the model could have made in the project.
    bases = {base, Path(os.path.realpath(base))} if follow or not known else {base}
    return any(
        _folded(path.parts[: len(b.parts)]) == _folded(b.parts)
        and _fits_with_plain_brackets(parts[fixed:], path.parts[len(b.parts) :])
        for b in bases
    )


def _fits_with_plain_brackets(globs: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    """Whether `parts` or a folder above it matches. `app/[id]/` must not match `app/i/`."""
    parts, reached = _folded(parts), {0}
    for glob in _folded(globs):
        if glob == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            glob = glob.replace("[", "[[]")
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
    return bool(reached)


def _folded(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts) if sys.platform == "darwin" else parts
