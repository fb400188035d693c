"""Which parts of a command a rule that allows, or an answer of "always", can be said to cover."""

import os
import re
import shutil
from pathlib import Path

from letscode import Context
from letscode.builtin.permissions.rules import Rule
from letscode.workspace.shell.script import Part, Word

# These read nothing but their input, and start nothing.
_FILTER = re.compile(
    r"(head|tail|wc|cat|sort|uniq)( -[a-eg-np-z\d]+| \+?\d+)*|true|(echo|sleep)( .*)?"
    r"|grep( -[ivEFcwnq]+)* [^-\s]\S*|jq( -[rc])* \.\S*"
)
_NAMES_A_PROGRAM = re.compile(r"--(rec|exe)[a-z-]*(=.*)?")  # git push's --receive-pack and --exec


class Coverage:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._project = {ctx.cwd, ctx.settings.project_root}

    def matches(self, part: Part, rules: list[Rule]) -> bool:
        """Say whether a rule matches the part, as written or without its naming the project."""
        texts = {part.written, " ".join([*part.assignments, *self._plain_words(part)])}
        return any(rule.matches_text(text) for rule in rules for text in texts)

    def only_enters_the_project(self, part: Part) -> bool:
        is_cd = not part.assignments and len(part.words) == 2 and part.words[0].text == "cd"
        return is_cd and self._is_the_project(part.words[1])

    def is_harmless(self, part: Part) -> bool:
        """Say whether it may go outside the sandbox beside an approved program, as `| tail` may."""
        if self.only_enters_the_project(part):
            return True
        is_plain = all(word.certain for word in part.words)
        return is_plain and bool(_FILTER.fullmatch(part.written)) and self.is_genuine(part)

    def is_genuine(self, part: Part) -> bool:
        """Say whether it runs the user's program, and none that a command could have written."""
        if not part.words or any(_NAMES_A_PROGRAM.fullmatch(w.text) for w in _git_arguments(part)):
            return False
        found = shutil.which(part.words[0].text)
        root = self._ctx.settings.project_root
        return not (found and Path(os.path.abspath(found)).is_relative_to(root))

    def _plain_words(self, part: Part) -> list[str]:
        if not part.words:
            return []
        program, *rest = part.words
        while program.text == "git" and len(rest) > 1:
            if rest[0].text == "--no-pager":
                del rest[0]
            elif rest[0].text == "-C" and self._is_the_project(rest[1]):
                del rest[:2]
            else:
                break
        inside = f"{self._ctx.cwd}/"
        return [program.text, *(word.text.removeprefix(inside) for word in rest)]

    def _is_the_project(self, word: Word) -> bool:
        if not word.certain or "\0" in word.text or ".." in word.text.split("/"):
            return False
        return self._ctx.env.resolve(word.text) in self._project


def _git_arguments(part: Part) -> list[Word]:
    return part.words[1:] if part.words[0].text == "git" else []
