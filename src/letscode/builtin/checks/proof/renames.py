"""The names that a job changed in the code, and that its tests merely followed."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

_WORD = re.compile(rb"\w+")
_DEFINED = re.compile(
    rb"""\b(?:def|class|function|func|fn|fun|const|let|var|type|struct|enum|interface|trait)
            [ \t]+(?:\([^()\n]{0,200}\)[ \t]*)?(\w+)
        | ^(\w+)[ \t]*(?::[^=\n]{0,200})?=
        | ^[ \t]*(?:[\w<>\[\]*]+[ \t]+){0,6}\*?(\w+)\([^()\n]{0,300}\)[^;={}\n]{0,200}\{""",
    re.MULTILINE | re.VERBOSE,
)


def defined_in(files: Iterable[tuple[Path, bytes]]) -> set[bytes]:
    """List the modules among `files`, and the names that they appear to define."""
    names = set()
    for path, data in files:
        names.add(path.stem.encode(errors="replace"))
        names.update(b"".join(groups) for groups in _DEFINED.findall(data))
    return names


def followed(gone: set[bytes], come: set[bytes], old: bytes, new: bytes) -> dict[bytes, bytes]:
    """Pair each name that is `gone` with the one that has `come` to its place in a test."""
    gone = gone.intersection(_WORD.findall(old)).difference(_WORD.findall(new))
    come = come.intersection(_WORD.findall(new)).difference(_WORD.findall(old))
    if not (gone and come):
        return {}
    old_lines, new_lines = _by_shape(old, gone), _by_shape(new, come)
    pairs: dict[bytes, bytes] = {}
    # A line with one name is the surer sign, since imports are sorted anew.
    for shape in sorted(old_lines.keys() & new_lines.keys(), key=lambda s: (s.count(b"\0"), s)):
        for name, successor in zip(old_lines[shape], new_lines[shape], strict=False):
            pairs.setdefault(name, successor)
    return pairs


def _by_shape(data: bytes, names: set[bytes]) -> dict[bytes, list[bytes]]:
    """Map each line that uses some of `names`, with those blanked out, to the ones that it uses."""
    blanks, lines = dict.fromkeys(names, b"\0"), {}
    for line in data.splitlines():
        if used := [word for word in _WORD.findall(line) if word in names]:
            lines[renamed(line, blanks).strip()] = used
    return lines


def renamed(data: bytes, names: Mapping[bytes, bytes]) -> bytes:
    return _WORD.sub(lambda word: names.get(word[0], word[0]), data) if names else data
