"""The shell parser: the programs that a bash command would run, and the files that it redirects.

It takes linear time. A command past one of the limits below is `unclear`.
"""

import contextlib
import functools
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from letscode.workspace.grammars import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CHARS = 1_000_000
_MAX_WORD_CHARS = 100_000  # shlex takes quadratic time.
_MAX_DEPTH = 32  # Of substitutions and shells within one another.
_MAX_REREADINGS = 8  # All the code for `eval` and other shells, in lengths of the command.
_MAX_WRAPPED = 64  # Places in one command where a wrapped program may be named.
_MAX_FOLDERS = 16
_WRAPPERS = {
    *("builtin", "command", "coproc", "doas", "env", "exec", "flock", "ionice", "nice"),
    *("nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "watch", "xargs"),
}
_PRINTERS = {
    *("awk", "base64", "bat", "cat", "cut", "egrep", "grep", "head", "jq", "less", "more"),
    *("nl", "od", "rg", "sed", "sort", "strings", "tac", "tail", "xxd"),
}
_SHELLS = {"bash", "dash", "ksh", "sh", "zsh"}
_GIT_OPTIONS_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
_SIMPLE = {"command", "declaration_command", "unset_command"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_EXPANDED_LEAVES = {"word", "string_content", "heredoc_body", "heredoc_content", "regex"}
_CHAINS = {"list", "pipeline", "negated_command"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\$`]|\\.)*\"""", re.DOTALL)
_SUBSTITUTES = re.compile(r"""[$`("]""")
_GLOBS = re.compile(r"[*?]|^[^{\n]*\{.*(,|\.\.)|^[^[\n]*\[.+\]", re.MULTILINE)
_HIDDEN_COMMAND = re.compile(r"(?<!\\)(?:\\\\)*(?:`|\$\()")


class Word(NamedTuple):
    """A word without its quotes. It is not `certain` if bash will expand it, like `$x` or `*`."""

    text: str
    certain: bool


FROM_INPUT = Word("", False)
"""Stands for what a program will read from its input: the words of `xargs`, the code of `sh`."""


class Part(NamedTuple):
    """One simple command. `typed` is its text after the assignments, quotes and all."""

    assignments: list[str]
    words: list[Word]
    typed: str = ""

    @property
    def written(self) -> str:
        return " ".join([*self.assignments, *(word.text for word in self.words)])

    def readings(self) -> Iterator[list[Word]]:
        """Give its words, and those of each command that it may wrap, as `sudo` does."""
        has_xargs = any(word.text == "xargs" for word in self.words)
        for start in itertools.islice(_command_starts(self.words), _MAX_WRAPPED):
            name, rest = _program(self.words[start]), self.words[start + 1 :]
            if has_xargs and start:
                rest.append(FROM_INPUT)
            yield [name, *rest]
            if name.text == "git":
                yield [name, *_after_git_options(rest)]


class _Place(NamedTuple):
    """A node and what lies above it. Asking a node for its parent takes time by its depth."""

    node: "Node"
    depth: int
    parent: "Node | None" = None
    redirected_by: "Node | None" = None

    def children(self) -> Iterator["_Place"]:
        """Give its children, the last one first. A chain's redirections are its last command's."""
        node, kind = self.node, self.node.type
        depth = self.depth + (kind in _SUBSTITUTIONS)
        inherited = self.redirected_by if kind in _CHAINS else None
        for child in reversed(node.children):
            yield _Place(child, depth, node, node if kind == "redirected_statement" else inherited)
            inherited = None


class Script:
    """A parsed command line. It is `unclear` if it may run something that is not in `parts`.

    `inputs` and `outputs` are the files of its redirections.
    """

    def __init__(self, command: str) -> None:
        self.parts: list[Part] = []
        self.inputs: list[Word] = []
        self.outputs: list[Word] = []
        self.has_pipe = False
        self.unclear = False
        self._chars_left = len(command) * (1 + _MAX_REREADINGS)
        self._parse(command, 0)

    def readings(self) -> Iterator[list[Word]]:
        """Give the words of every command that it may run."""
        for part in self.parts:
            yield from part.readings()

    def spellings(self) -> set[str]:
        """Give each command that it may run as a text, for a rule that restricts to match."""
        commands = (*(part.words for part in self.parts), *self.readings())
        texts = {" ".join(word.text for word in words) for words in commands}
        return texts | {part.written for part in self.parts}

    def folders(self) -> list[str]:
        """List where its commands may run: where it starts, which is "", or after any `cd`."""
        folders = [""]
        for part in self.parts:
            if len(part.words) > 1 and part.words[0].text in ("cd", "pushd"):
                target = os.path.expanduser(part.words[-1].text)
                folders += [target, os.path.join(folders[-1], target)]
                del folders[_MAX_FOLDERS:]
        return list(dict.fromkeys(folders))

    def paths(self, words: list[Word]) -> list[str]:
        """List what the words name, as they are written, in each of those folders."""
        names = [os.path.expanduser(word.text) for word in words]
        return [os.path.join(folder, name) for folder in self.folders() for name in names]

    def printed(self) -> list[str]:
        """List what may be a file that it plainly shows, as `cat` does."""
        words = list(self.inputs)
        for program, *arguments in self.readings():
            if program.text in _PRINTERS:
                words += arguments
        return self.paths(words)

    def _parse(self, command: str, depth: int) -> None:
        self._chars_left -= len(command)
        if len(command) > _MAX_CHARS or self._chars_left < 0:
            self.unclear = True
            return
        root = parse("bash", command.encode(errors="replace"))
        # The grammar takes each of these for a break between words, and bash does not.
        self.unclear |= root.has_error or bool(re.search(r"\S\\\n\S|\\[ \t]#|[\r\f\v]", command))
        pending = [_Place(root, depth)]
        while pending:
            place = pending.pop()
            if place.depth > _MAX_DEPTH:
                self.unclear = True
            else:
                pending += place.children()
                self._visit(place)

    def _visit(self, place: _Place) -> None:
        node, kind, parent = place.node, place.node.type, place.parent
        if kind in _SIMPLE:
            self._command(place)
        elif kind == "variable_assignment" and parent and parent.type not in _SIMPLE:
            self.parts.append(Part([_text(node)], []))
        elif kind == "pipeline":
            self.has_pipe = True
        elif kind == "file_redirect":
            self._redirect(node)
        elif kind == "command_substitution" and re.match(r"`.*\\`", _text(node), re.DOTALL):
            self.unclear = True
        elif kind in _EXPANDED_LEAVES and not node.children and not _in_quoted_heredoc(place):
            self.unclear |= bool(_HIDDEN_COMMAND.search(_text(node)))

    def _command(self, place: _Place) -> None:
        node, statement = place.node, place.redirected_by
        children = [child for child in node.children if child.type not in _REDIRECTS]
        leading = list(itertools.takewhile(lambda c: c.type == "variable_assignment", children))
        rest = [*children[len(leading) :], *_after_redirects(statement)]
        typed = [*node.children[len(leading) :], *(statement.children[1:] if statement else ())]
        part = Part([*map(_text, leading)], [*map(_word, rest)], " ".join(map(_text, typed)))
        self.parts.append(part)
        self.unclear |= len(list(_command_starts(part.words))) > _MAX_WRAPPED
        for reading in part.readings():
            if self._chars_left >= 0 and (code := _code_in(reading)) is not None:
                self.unclear |= not code.certain
                self._parse(code.text, place.depth + 1)

    def _redirect(self, node: "Node") -> None:
        target = node.child_by_field_name("destination")
        operator = next((child.type for child in node.children if not child.is_named), "")
        if target is None or target.type == "process_substitution":
            return
        word = _word(target)
        if operator.endswith("&") and re.fullmatch(r"\d+|-", word.text):
            return
        if not re.fullmatch(r"/dev/(null|stdin|stdout|stderr)", word.text):
            (self.outputs if ">" in operator else self.inputs).append(word)


@functools.lru_cache(maxsize=4)
def parse_script(command: str) -> Script:
    """Parse a command. All who look at one call share the result, so do not change it."""
    return Script(command)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: "Node") -> Word:
    text = _text(node)
    bare = _QUOTED.sub("_", text)
    if len(text) <= _MAX_WORD_CHARS and not _SUBSTITUTES.search(bare):
        with contextlib.suppress(ValueError):
            return Word("".join(shlex.split(text)), certain=not _GLOBS.search(bare))
    return Word(text.replace('"', ""), False)


def _after_git_options(words: list[Word]) -> list[Word]:
    n = 0
    while n < len(words) and words[n].text.startswith("-"):
        n += 2 if words[n].text in _GIT_OPTIONS_WITH_VALUE else 1
    return words[n:]


def _program(word: Word) -> Word:
    """Give the program's name without its folder. `$HOME/bin/git` is certainly git."""
    name = word.text.rpartition("/")[2]
    plain = name != word.text and re.fullmatch(r"[\w.+-]+", name)
    return Word(name, True) if word.certain or plain else word


def _command_starts(words: list[Word]) -> Iterator[int]:
    """Find where a program may be named. A wrapper's options are not known, so it errs on more."""
    texts = [_program(word).text if n == 0 else word.text for n, word in enumerate(words)]
    if texts:
        yield 0
    if texts[:1] == ["find"]:
        yield from (n + 1 for n, text in enumerate(texts[:-1]) if re.match("-exec|-ok", text))
    elif (
        texts and texts[0] in _WRAPPERS and texts[:2] not in (["command", "-v"], ["command", "-V"])
    ):
        for n in range(1, len(texts)):
            if re.match(r"[-\d]|\w+=", texts[n]):
                continue
            yield n
            may_be_a_value = texts[n - 1].startswith("-") or texts[n - 1] == "flock"
            if not may_be_a_value and _program(words[n]).text not in _WRAPPERS:
                return


def _after_redirects(statement: "Node | None") -> Iterator["Node"]:
    """Give the words that follow a redirection: in `git >log push`, `push` is filed under it."""
    redirects = statement.children_by_field_name("redirect") if statement else []
    for redirect in redirects:
        redirects += redirect.children_by_field_name("redirect")
        yield from redirect.children_by_field_name("destination")[1:]
        yield from redirect.children_by_field_name("argument")


def _in_quoted_heredoc(place: _Place) -> bool:
    redirect = place.parent if place.node.type == "heredoc_body" else None
    starts = [c for c in redirect.children if c.type == "heredoc_start"] if redirect else []
    return any(re.search(r"""['"\\]""", _text(start)) for start in starts)


def _code_in(words: list[Word]) -> Word | None:
    """Find the shell code that these words hand to `eval`, `trap` or another shell."""
    name, *rest = words
    if name.text == "eval":
        return Word(" ".join(word.text for word in rest), all(word.certain for word in rest))
    operands = [word for word in rest if not word.text.startswith("-")]
    if name.text == "trap":
        return next(iter(operands), None)
    if name.text not in _SHELLS:
        return None
    for n, word in enumerate(rest):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word.text):
            return next((w for w in rest[n:] if not w.text.startswith("-")), FROM_INPUT)
    reads_its_input = not operands or any(word.text == "-s" for word in rest)
    only_answers = any(word.text in ("--version", "--help") for word in rest)
    return FROM_INPUT if reads_its_input and not only_answers else None
