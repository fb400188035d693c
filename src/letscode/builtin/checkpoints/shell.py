"""What the words of a shell command show of the files that it changes.

This is evidence of who changed a file, not a guard: a wrong guess costs a question.
"""

import contextlib
import fnmatch
import os
import re
import shlex

MAY_REMOVE = re.compile(r"\b(rm|mv|gzip)\b")
_MAX_CHARS = 4_000
_WRITERS = {"touch", "mkdir", "rm", "rmdir", "mv", "cp", "ln", "tee", "chmod", "truncate", "gzip"}
_RENAMERS = {"cp", "mv", "gzip"}  # They can make names that are not among their words.
_IN_PLACE = {"sed", "perl"}
_READERS = {"sleep", "wait", "true", "false", ":", "[", "test", "cd", "pwd", "echo", "printf"} | {
    *("ls", "cat", "head", "tail", "wc", "grep", "rg", "diff", "stat", "seq", "yes", "date"),
}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!"}
_OPERATORS = "();<>|&\n"
_EXPANSION = re.compile(r"[$`{]|<<")


class CommandWords:
    """`targets` is the words that name what it changes. If `plain`, it changes nothing else."""

    def __init__(self, text: str) -> None:
        self.words: set[str] = set()
        self.targets: set[str] = set()
        self.plain = len(text) <= _MAX_CHARS and not _EXPANSION.search(text)
        lexer = shlex.shlex(text[:_MAX_CHARS], posix=True, punctuation_chars=_OPERATORS)
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
        tokens: list[str] = []
        try:
            for token in lexer:
                tokens.append(token)
        except ValueError:
            self.plain = False
        self._read(tokens)

    def _read(self, tokens: list[str]) -> None:
        words: list[str] = []
        redirected = False
        for token in [*tokens, ";"]:
            is_operator = bool(token) and not token.strip(_OPERATORS)
            if redirected and not is_operator:
                self.targets.add(token)
            elif not is_operator and (words or token not in _KEYWORDS):
                words.append(token)
            elif is_operator and not {"<", ">"} & set(token) and words:
                self._note(words[0], words[1:])
                words = []
            redirected = is_operator and ">" in token

    def _note(self, program: str, arguments: list[str]) -> None:
        self.words |= {program, *arguments}
        in_place = program in _IN_PLACE and any(re.match(r"-\w*i", word) for word in arguments)
        if program in _WRITERS or in_place:
            self.targets.update(filter(None, arguments))
        if program not in _READERS | _WRITERS - _RENAMERS or self.targets & {".", ".."}:
            self.plain = False

    def names(self, path: bytes, root: bytes) -> bool:
        """Whether a target is `path`, which lies in `root`, or a folder between the two."""
        parts = os.fsdecode(path[len(root) + 1 :]).split("/")
        for target in self.targets:
            inside = target.removeprefix(os.fsdecode(root) + "/")
            wanted = [part for part in inside.split("/") if part not in ("", ".", "..")]
            # At any depth, since the command may have changed folder.
            for start in range(len(parts) - len(wanted) + 1 if wanted else 0):
                pairs = zip(parts[start:], wanted, strict=False)
                if all(part == word or fnmatch.fnmatchcase(part, word) for part, word in pairs):
                    return True
        return False

    def existing_targets(self, cwd: bytes) -> list[bytes]:
        found = []
        for target in self.targets:
            with contextlib.suppress(ValueError):  # It holds a NUL.
                path = os.path.normpath(os.path.join(cwd, os.fsencode(os.path.expanduser(target))))
                if os.path.lexists(path):
                    found.append(path)
        return found
